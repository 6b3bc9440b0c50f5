//! Logs what a command does to the project's files, so that `/undo` can take it back.

use std::collections::HashSet;

use crate::text;
use crate::tools::context::Context;
use crate::tools::error::{Error, Result};
use crate::workspace::checkpoint::Difference;

/// How many files a notice names.
const MAX_NAMED: usize = 5;

/// Call this before the command runs.
pub async fn begin(context: &Context<'_>) -> Result<()> {
    let taking = context.workspace.checkpoints.before_command();
    context.unless_cancelled(taking).await
}

/// Call this after the command, however it ended.
pub async fn end(context: &mut Context<'_>) -> Result<()> {
    let checkpoints = &context.workspace.checkpoints;
    let gap = match checkpoints.after_command(context.outputs.to_owned()).await {
        Ok(Difference { changes, uncovered }) => {
            // Nobody can tell beforehand what a command will change.
            let mut folders_done = HashSet::new();
            for change in &changes {
                if folders_done.insert(change.path.parent()) {
                    context.give_rules_for(&change.path)?;
                }
            }
            let recording = context.ledger.record_file_changes(changes);
            recording.await.map_err(Error::Fatal)?;
            if uncovered.is_empty() {
                return Ok(());
            }
            let names = uncovered
                .iter()
                .map(|path| text::code(&context.workspace.name_of(path)));
            format!(
                "`/undo` cannot take back what a command did to {}. No copy is kept of what is \
                 secret, ignored or very large.",
                text::some_of(names.collect(), MAX_NAMED)
            )
        }
        Err(why) => format!("`/undo` cannot take back what commands do here: {why:#}."),
    };
    context.card.warn_once(&gap);
    context.ledger.record_uncovered(gap).map_err(Error::Fatal)
}
