//! Our log, on stderr and without keys.

use std::io::{self, Write};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::secrets;

struct Redacted;

impl Write for Redacted {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        super::terminal::err(&secrets::redact(&String::from_utf8_lossy(line)));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start() {
    let ours = Targets::new()
        .with_default(Level::WARN)
        .with_target("do_something", Level::INFO);
    let filter = crate::secrets::variable("DO_SOMETHING_LOG")
        .and_then(|filter| filter.parse().ok())
        .unwrap_or(ours);
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(|| Redacted))
        .with(filter)
        .init();
}
