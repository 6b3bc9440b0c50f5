//! Our diagnostic log. It goes to stderr, with the keys hidden.

use std::io::{self, Write};

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::output;
use crate::host::{Env, Host, Secrets};

/// `level` is the level of our own messages, unless the environment gives a filter.
pub fn start(host: &Host, level: LevelFilter) {
    let secrets = host.secrets.clone();
    let layer =
        tracing_subscriber::fmt::layer().with_writer(move || RedactingWriter(secrets.clone()));
    tracing_subscriber::registry()
        .with(layer)
        .with(filter(&host.env, level))
        .init();
}

/// The filter that `DO_SOMETHING_LOG` gives, or the default if that is unset or not valid.
fn filter(env: &Env, level: LevelFilter) -> Targets {
    if let Some(text) = env.get("DO_SOMETHING_LOG")
        && let Ok(filter) = text.parse()
    {
        return filter;
    }
    Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        .with_target("do_something", level)
}

/// Hides the keys in each write. A record comes in one write, so no key is split between two.
struct RedactingWriter(Secrets);

impl Write for RedactingWriter {
    fn write(&mut self, record: &[u8]) -> io::Result<usize> {
        output::stderr(&self.0.redact(&String::from_utf8_lossy(record)));
        Ok(record.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
