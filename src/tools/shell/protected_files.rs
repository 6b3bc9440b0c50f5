//! Asks the user about new files that other programs execute automatically.

use std::fs;
use std::path::PathBuf;

use tokio_util::sync::CancellationToken;

use crate::event::{Answer, Card, Event, Frontend, Question, Status};
use crate::text;
use crate::workspace::Workspace;
use crate::workspace::sandbox::{Newcomers, hold};

const MAX_NAMED: usize = 8;

pub struct Review<'a> {
    pub workspace: &'a Workspace,
    pub frontend: &'a dyn Frontend,
    pub cancel: &'a CancellationToken,
}

impl Review<'_> {
    /// What a command has planted is renamed until the user agrees to it, unless a rule of theirs
    /// says that the command `is_wanted`. Gives the words for the model if it stays renamed.
    pub async fn after_command(&self, new: Newcomers, is_wanted: bool) -> Option<String> {
        if !new.others.is_empty() {
            self.frontend.notice(&format!(
                "{} appeared while a command ran in the sandbox, and seems to be yours. \
                 Other programs execute it automatically.",
                self.names(new.others.iter())
            ));
        }
        if new.planted.is_empty() || is_wanted {
            return None;
        }
        let remark = match hold(&new.planted) {
            Ok(held) if self.is_kept(&new.planted).await && release(&held) => return None,
            Ok(held) => format!(
                "A command wrote a file that other programs execute automatically, so it was renamed \
                 to {}. The user can rename it back.",
                self.names(held.iter().map(|(_, new_path)| new_path))
            ),
            Err(error) => {
                format!(
                    "A command wrote a file that other programs execute automatically: {error:#}."
                )
            }
        };
        self.frontend.notice(&remark);
        Some(remark)
    }

    async fn is_kept(&self, paths: &[PathBuf]) -> bool {
        let mut card = Card {
            id: text::new_id(),
            title: format!(
                "Keep {}? A command in the sandbox wrote it, and other programs execute it automatically.",
                self.names(paths.iter())
            ),
            ..Card::default()
        };
        let asking = self.frontend.ask(Question {
            card: card.clone(),
            once: "Keep it".into(),
            always: None,
            auto: None,
            no: "Rename it".into(),
            consent: false,
            flags: None,
        });
        let is_kept = self.cancel.run_until_cancelled(asking).await == Some(Answer::Once);
        card.status = if is_kept {
            Status::Done
        } else {
            Status::Failed
        };
        self.frontend.emit(Event::Card(card));
        is_kept
    }

    fn names<'p>(&self, paths: impl Iterator<Item = &'p PathBuf>) -> String {
        let names = paths.map(|path| text::code(&self.workspace.name_of(path)));
        text::some_of(names.collect(), MAX_NAMED)
    }
}

/// Gives the files their names back, and says whether all have them.
fn release(held: &[(PathBuf, PathBuf)]) -> bool {
    let mut newest_first = held.iter().rev();
    newest_first.all(|(old, new)| old.symlink_metadata().is_err() && fs::rename(new, old).is_ok())
}
