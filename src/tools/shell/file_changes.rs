//! Logs what a command does to the project's files, so that `/undo` can take it back.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::history::{OtherThreads, Write, Writes, store};
use crate::text;
use crate::tools::context::Context;
use crate::tools::error::{Error, Result};
use crate::workspace::blocking;
use crate::workspace::checkpoint::{Difference, FileChange, Version};

/// How many files a notice names.
const MAX_NAMED: usize = 5;

/// How things stood before a command.
pub struct Recording {
    /// If the command changed one of these, it could not be brought back.
    pub uncopied: Vec<PathBuf>,
    other_threads: OtherThreads,
}

impl Recording {
    pub async fn begin(context: &Context<'_>) -> Result<Self> {
        let own_log = store::log_path(&context.workspace.host.paths, context.ledger.session());
        let other_threads = blocking::run(|| OtherThreads::beside(own_log)).await;
        let taking = context.workspace.checkpoints.before_command();
        Ok(Self {
            uncopied: context.unless_cancelled(taking).await?,
            other_threads,
        })
    }

    /// Call this after the command, however it ended.
    pub async fn end(
        self,
        _deeds: Option<crate::workspace::sandbox::Deeds>,
        context: &mut Context<'_>,
    ) -> Result<()> {
        let checkpoints = &context.workspace.checkpoints;
        let mut difference = match checkpoints.after_command(context.outputs.to_owned()).await {
            Ok(difference) => difference,
            Err(why) => {
                let gap = format!("`/undo` cannot take back what commands do here: {why:#}.");
                return report_gap(gap, context);
            }
        };
        if !difference.changes.is_empty() {
            let writes = blocking::run(move || self.other_threads.writes_since()).await;
            leave_out(&writes, &mut difference);
        }
        tell_of_ignored(&difference.changes, context)?;

        let Difference { changes, uncovered } = difference;
        // Nobody can tell beforehand what a command will change.
        let mut folders_done = HashSet::new();
        for change in changes.iter().filter(|change| !change.is_ignored) {
            if folders_done.insert(change.path.parent()) {
                context.give_rules_for(&change.path)?;
            }
        }
        let recording = context.ledger.record_file_changes(changes);
        recording.await.map_err(Error::Fatal)?;
        if uncovered.is_empty() {
            return Ok(());
        }
        let gap = format!(
            "`/undo` cannot take back what a command did to {}. That is so for a secret, a very \
             large file, a database in use, and what another thread changes at the same time.",
            names(uncovered.iter(), context)
        );
        report_gap(gap, context)
    }
}

/// Leaves out what other threads wrote, and the folders that they made for it.
fn leave_out(writes: &Writes, Difference { changes, uncovered }: &mut Difference) {
    let folders: HashSet<_> = writes.keys().flat_map(|path| path.ancestors()).collect();
    changes.retain(|change| {
        let Some(write) = writes.get(&change.path) else {
            return change.before != Version::Absent || !folders.contains(change.path.as_path());
        };
        if !matches!(write, Write::Certain(digest) if digest.as_ref() == change.after.digest()) {
            uncovered.push(change.path.clone());
        }
        false
    });
}

/// Neither git nor the turn's last card would show these.
fn tell_of_ignored(changes: &[FileChange], context: &mut Context<'_>) -> Result<()> {
    let elsewhere: HashSet<_> = changes.iter().filter_map(|it| it.after.digest()).collect();
    let were_there: HashSet<_> = changes.iter().filter_map(|it| it.before.digest()).collect();
    let (mut deleted, mut changed) = (Vec::new(), Vec::new());
    for change in changes.iter().filter(|change| change.is_ignored) {
        match (change.before.digest(), &change.after) {
            (Some(old), Version::Absent) if !elsewhere.contains(old) => deleted.push(&change.path),
            (Some(_), Version::Absent) => {}
            (None, new) if new.digest().is_none_or(|it| were_there.contains(it)) => {}
            _ => changed.push(&change.path),
        }
    }
    if !deleted.is_empty() {
        context.card.warn_once(&format!(
            "A command deleted {}, which git ignores. `/undo` brings that back.",
            names(deleted.into_iter(), context)
        ));
    }
    if changed.is_empty() {
        return Ok(());
    }
    let gap = format!(
        "{} changed during a command, and git ignores it. Another program may be using it, so only \
         `/undo FILE` puts it back.",
        names(changed.into_iter(), context)
    );
    report_gap(gap, context)
}

fn names<'a>(paths: impl Iterator<Item = &'a PathBuf>, context: &Context<'_>) -> String {
    let names = paths.map(|path| text::code(&context.workspace.name_of(path)));
    text::some_of(names.collect(), MAX_NAMED)
}

fn report_gap(gap: String, context: &mut Context<'_>) -> Result<()> {
    context.card.warn_once(&gap);
    context.ledger.record_uncovered(gap).map_err(Error::Fatal)
}
