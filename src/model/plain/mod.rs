//! The tool protocol for a weak model, in which code is written as it stands in a file. Pure.
//!
//! A reply is an answer, or one command in capitals with any code in a fence below it. Code inside
//! JSON strings costs such a model much of its skill. A grammar holds it to what suits the step.

mod decoder;
mod grammar;
mod text;

pub use self::decoder::PlainDecoder;
pub use self::grammar::{Answer, Form, Renames, grammar};
pub use self::text::{describe_commands, with_further_commands, write_reply};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Edit,
    /// On a file that exists it is an edit, since a weak model mixes the two up.
    Create,
    Rewrite,
    Delete,
    Rename,
    Read,
    Search,
    Run,
    Fetch,
    Plan,
    /// Any other tool, with its arguments in JSON.
    Call,
}

impl Command {
    pub const ALL: [Self; 11] = [
        Self::Edit,
        Self::Create,
        Self::Rewrite,
        Self::Delete,
        Self::Rename,
        Self::Read,
        Self::Search,
        Self::Run,
        Self::Fetch,
        Self::Plan,
        Self::Call,
    ];

    fn word(self) -> String {
        format!("{self:?}").to_uppercase()
    }

    /// The tool that carries it out, and the parameter that the rest of its line is.
    fn tool(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Edit | Self::Create => Some(("write_code", "path")),
            Self::Rewrite => Some(("write_file", "path")),
            Self::Delete => Some(("edit_file", "path")),
            Self::Rename => Some(("rename", "names")),
            Self::Read => Some(("read_code", "name")),
            Self::Search => Some(("search", "pattern")),
            Self::Run => Some(("run_shell", "command")),
            Self::Fetch => Some(("fetch", "url")),
            Self::Plan => Some(("update_plan", "steps")),
            Self::Call => None,
        }
    }

    /// The parameter that its code block is, if it has one.
    fn block(self) -> Option<&'static str> {
        match self {
            Self::Edit | Self::Create => Some("code"),
            Self::Rewrite => Some("content"),
            Self::Delete => Some("old_text"),
            _ => None,
        }
    }
}
