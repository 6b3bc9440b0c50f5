//! Why a call gave no result.

use crate::permissions::Denial;
use crate::permissions::policy::Refusal;

/// The ways to fail, sorted by who can act on them.
#[derive(Debug)]
pub enum Error {
    /// The call was sound and did not work. The text tells the model what to do next.
    Failed(String),
    /// The code that the model wrote is of no use, as when it does not parse.
    BadEdit(String),
    /// The edit would leave its file as it is.
    NoChange(String),
    /// The call itself is wrong. The text tells the model how to mend it.
    Malformed(String),
    /// The user or the mode did not allow it. The text tells the model so.
    Denied(String),
    Cancelled,
    /// The log cannot be written.
    Fatal(anyhow::Error),
}

pub type Result<T = String> = std::result::Result<T, Error>;

impl From<Denial> for Error {
    fn from(denial: Denial) -> Self {
        let text = match denial {
            Denial::Cancelled => return Self::Cancelled,
            Denial::RejectedBecause(reason) => {
                return Self::Denied(format!("The user rejected this, and said: {reason}"));
            }
            Denial::Refused(Refusal::OutsideProject) => {
                "Error: the path is outside the project, which is not allowed in this mode."
            }
            Denial::Refused(Refusal::PlanMode) => {
                "Error: plan mode does not allow this. Submit your plan with update_plan."
            }
            Denial::Refused(Refusal::DenyRule) => {
                "Error: the user's rules deny this. Do not try it another way."
            }
            Denial::Rejected => {
                "This was rejected.\nDo not try it another way; ask the user what they want."
            }
            Denial::Unattended => {
                "This needs the user's approval, and nobody is there to give it. Go on without it if \
                 you can, and say so in your answer."
            }
            Denial::PlanRejected => "The user did not approve the plan. Ask what should change.",
        };
        Self::Denied(text.into())
    }
}
