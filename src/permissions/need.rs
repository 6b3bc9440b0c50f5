//! What a tool asks leave to do.

use std::fmt;

use crate::config::Destination;
use crate::workspace::Place;

#[derive(Clone, Copy)]
pub enum Need<'a> {
    Read(&'a Place),
    Write(&'a Place),
    Command(&'a str),
    /// To run a command outside the sandbox.
    Unconfined(&'a str),
    /// To fetch a page from this host.
    Fetch(&'a url::Url),
    /// To let a confined command connect to a host.
    Reach {
        destination: &'a Destination,
        /// It is one of the usual registries, or the user's mirror of one.
        has_packages: bool,
    },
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
            Self::Fetch(url) => write!(f, "fetch({:?})", url.authority()),
            Self::Reach { destination, .. } => write!(f, "reach({destination:?})"),
            Self::Mcp { name, .. } => write!(f, "mcp({name:?})"),
            Self::Plan => write!(f, "plan"),
        }
    }
}
