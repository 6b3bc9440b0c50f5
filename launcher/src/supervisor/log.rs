//! The server's log with the supervisor's events between its lines: two files of bounded size.

use std::fs::{self, File};
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use crate::{paths, unix};

const MAX_FILE: u64 = 4 << 20;

#[derive(Clone)]
pub struct Log {
    file: Arc<Mutex<Option<File>>>,
    echo: bool,
}

fn open() -> Option<File> {
    unix::private_file()
        .create(true)
        .append(true)
        .open(paths::log())
        .ok()
}

impl Log {
    /// With `echo`, events also go to stderr.
    pub fn open(echo: bool) -> Self {
        Self {
            file: Arc::new(Mutex::new(open())),
            echo,
        }
    }

    /// A full disk costs log lines, never the server.
    pub fn line(&self, line: &str) {
        let mut file = self.file.lock().unwrap();
        if file
            .as_ref()
            .and_then(|file| file.metadata().ok())
            .is_some_and(|metadata| metadata.len() > MAX_FILE)
        {
            let _ = fs::rename(paths::log(), paths::log().with_added_extension("1"));
            *file = open();
        }
        if let Some(file) = file.as_mut() {
            let _ = file.write_all(format!("{line}\n").as_bytes());
        }
    }

    pub fn event(&self, text: &str) {
        let line = format!(
            "{} {text}",
            humantime::format_rfc3339_seconds(SystemTime::now())
        );
        self.line(&format!("[do-something] {line}"));
        if self.echo {
            let _ = writeln!(std::io::stderr(), "{line}");
        }
    }
}
