//! Recognises a test runner's output, and shortens one with failures to what they have to say.

use std::io::{Read, Seek};

use tempfile::SpooledTempFile;

use crate::failures::TestReport;
use crate::tools::context::Context;
use crate::tools::output::saving;
use crate::workspace::blocking;
use crate::{failures, text};

/// Longer output is not read as a whole.
const MAX_BYTES: u64 = 8 << 20;
/// Output of at most this many bytes is left as it is.
const SHORT: usize = 800;
const SUMMARY_BYTES: usize = 2000;

pub struct TestRun {
    pub report: TestReport,
    whole: String,
}

/// Gives the output back, ready to be read from the start.
pub async fn recognise(
    mut output: SpooledTempFile,
    context: &Context<'_>,
) -> (SpooledTempFile, Option<TestRun>) {
    let root = context.workspace.real_root.clone();
    let secrets = context.workspace.host.secrets.clone();
    blocking::run(move || {
        let mut bytes = Vec::new();
        let read = (&mut output).take(MAX_BYTES).read_to_end(&mut bytes);
        if read.and(output.rewind()).is_err() || bytes.len() as u64 == MAX_BYTES {
            return (output, None);
        }
        let lines = bytes.split(|byte| *byte == b'\n').map(text::as_on_screen);
        let whole = secrets
            .redact(&lines.collect::<Vec<_>>().join("\n"))
            .into_owned();
        let run = failures::read(&whole, &root).map(|report| TestRun { report, whole });
        (output, run)
    })
    .await
}

impl TestRun {
    /// The failures in few words, and where the whole output is. It is `None` if that gains little.
    pub async fn shortened(&self, context: &Context<'_>) -> Option<String> {
        if self.report.failures.is_empty() || self.whole.len() <= SHORT {
            return None;
        }
        let whole = std::io::Cursor::new(self.whole.clone());
        let saved = saving::save(whole, context).await.ok()?;
        let summary = self.report.summary(SUMMARY_BYTES.min(context.limit / 2));
        let summary = text::clip_middle(&summary, context.limit);
        Some(format!("{summary}[Whole output: {}]", saved.display()))
    }
}
