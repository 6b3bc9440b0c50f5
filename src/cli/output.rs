//! Writing to stdout and stderr. Unlike `println!`, these functions do not panic on a closed pipe.

use std::io::{self, IsTerminal, Write};

use crate::host::Env;

pub fn stdout(text: &str) {
    let mut stdout = io::stdout().lock();
    if stdout.write_all(text.as_bytes()).is_ok() {
        let _ = stdout.flush();
    }
}

pub fn stdout_line(text: &str) {
    stdout(&format!("{text}\n"));
}

pub fn stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn stderr_line(text: &str) {
    stderr(&format!("{text}\n"));
}

/// Each value is the colour's code in an ANSI escape sequence.
#[derive(Clone, Copy)]
pub enum Colour {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

/// Colours the text for one stream, if that stream is a terminal and `NO_COLOR` is not set.
#[derive(Clone, Copy)]
pub struct Painter {
    enabled: bool,
}

impl Painter {
    pub fn for_stream(stream: &impl IsTerminal, env: &Env) -> Self {
        Self {
            enabled: stream.is_terminal() && !env.is_set("NO_COLOR"),
        }
    }

    pub fn is_enabled(self) -> bool {
        self.enabled
    }

    pub fn paint(self, text: &str, colour: Colour) -> String {
        if self.enabled {
            format!("\x1b[{}m{text}\x1b[0m", colour as u8)
        } else {
            text.to_owned()
        }
    }
}
