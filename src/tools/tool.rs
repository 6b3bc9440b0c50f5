//! What every tool provides.

use crate::permissions::Denial;
use crate::permissions::policy::Refusal;
use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::arguments::{self, Alias};
use super::context::Context;
use crate::model::{self, ToolSpec};

#[async_trait]
pub trait Tool: Sync {
    /// The arguments of a call that has been checked against the schema.
    type Arguments: DeserializeOwned + Send;

    /// What the model is told. Every token of it is prefilled for every thread, so describe a
    /// parameter only where its name is not enough.
    fn spec(&self) -> ToolSpec;

    /// Other agents' names for the parameters, which models have learnt and use here too.
    fn aliases(&self) -> &[Alias] {
        &[]
    }

    /// Words in the names of parameters that this tool lacks and must not ignore, because going on
    /// without one would do something other than was meant. They are spelt as in [`Alias::names`].
    fn unsupported_parameters(&self) -> &[&str] {
        &[]
    }

    /// Puts right a mistake that is particular to this tool, before the arguments are checked.
    fn mend(&self, _given: &mut model::Arguments) {}

    /// Does the work, and gives the text that the model gets.
    async fn run(&self, arguments: Self::Arguments, context: &mut Context<'_>) -> Result;
}

/// A [`Tool`] with the type of its arguments hidden, so that different tools fit in one list.
#[async_trait]
pub trait AnyTool: Sync {
    fn spec(&self) -> ToolSpec;

    fn aliases(&self) -> &[Alias];

    /// Checks the arguments against the spec that the model was offered, and runs the tool.
    async fn call(
        &self,
        offered: &ToolSpec,
        given: &model::Arguments,
        context: &mut Context<'_>,
    ) -> Result;
}

#[async_trait]
impl<T: Tool> AnyTool for T {
    fn spec(&self) -> ToolSpec {
        Tool::spec(self)
    }

    fn aliases(&self) -> &[Alias] {
        Tool::aliases(self)
    }

    async fn call(
        &self,
        offered: &ToolSpec,
        given: &model::Arguments,
        context: &mut Context<'_>,
    ) -> Result {
        let unsupported = self.unsupported_parameters();
        let mut given = given.clone();
        self.mend(&mut given);
        let checked = arguments::check(offered, given, Tool::aliases(self), unsupported)?;
        let typed = serde_json::from_value(Value::Object(checked))
            .map_err(|error| Error::Malformed(format!("Error: {error}.")))?;
        self.run(typed, context).await
    }
}

/// The schema of an object that has these properties.
pub fn object_schema(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}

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
                "Error: the user's rules deny this command. Do not try it another way."
            }
            Denial::Rejected => {
                "This was rejected.\nDo not try it another way; ask the user what they want."
            }
            Denial::PlanRejected => "The user did not approve the plan. Ask what should change.",
        };
        Self::Denied(text.into())
    }
}
