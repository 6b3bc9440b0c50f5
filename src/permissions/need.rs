//! What a tool asks leave to do.

use std::fmt;

use crate::workspace::Place;

#[derive(Clone, Copy)]
pub enum Need<'a> {
    Read(&'a Place),
    Write(&'a Place),
    Command(&'a str),
    /// To run a command again, outside the sandbox that has stopped it.
    Unconfined(&'a str),
    /// To fetch a page from this host, which has its port unless that is the usual one.
    Fetch(&'a str),
    Mcp {
        name: &'a str,
        /// The server says that this tool changes nothing.
        read_only: bool,
    },
    /// To show a plan, which in plan mode the user must approve.
    Plan,
}

/// Names the need for the debug log. A command line is left out, since it may hold a file's text.
impl fmt::Display for Need<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(place) => write!(f, "read({:?})", place.name),
            Self::Write(place) => write!(f, "write({:?})", place.name),
            Self::Command(_) => write!(f, "command"),
            Self::Unconfined(_) => write!(f, "unconfined"),
            Self::Fetch(host) => write!(f, "fetch({host:?})"),
            Self::Mcp { name, .. } => write!(f, "mcp({name:?})"),
            Self::Plan => write!(f, "plan"),
        }
    }
}
