//! Keeps an eye on the background jobs around each call.

use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;

use super::calls::CallOutcome;
use super::controls::Controls;
use super::conversation::Conversation;
use super::halt::TurnResult;
use super::observer::Observer;
use super::turn::Turn;
use crate::event::{Frontend, Kind, Status};
use crate::tools::protected_files::Review;
use crate::workspace::Workspace;
use crate::workspace::sandbox::Newcomers;
use crate::{text, tools};

pub struct JobWatch;

#[async_trait]
impl Observer for JobWatch {
    async fn before_turn(&mut self, turn: &mut Turn<'_>) -> TurnResult {
        Ok(tell_of_ended(turn.conversation, turn.controls.frontend)?)
    }

    async fn after_call(&mut self, turn: &mut Turn<'_>, call: &CallOutcome) -> TurnResult {
        let has_written = call.card.kind == Kind::Edit && call.card.status == Status::Done;
        let written = call.card.path.as_deref().filter(|_| has_written);
        review_new_files(&turn.conversation.workspace, written, &turn.controls).await;
        Ok(tell_of_ended(turn.conversation, turn.controls.frontend)?)
    }

    async fn after_turn(&mut self, turn: &mut Turn<'_>) {
        review_new_files(&turn.conversation.workspace, None, &turn.controls).await;
    }
}

/// Looks for new files that run by themselves, since a confined job may have planted them.
/// `written` is a file that the model has just written with permission.
pub async fn review_new_files(
    workspace: &Workspace,
    written: Option<&Path>,
    controls: &Controls<'_>,
) {
    let mut new = newcomers(workspace).await;
    let written = written.map(|path| workspace.place(path).real);
    for paths in [&mut new.planted, &mut new.others] {
        paths.retain(|path| written.as_ref().is_none_or(|it| !it.starts_with(path)));
    }
    let review = Review {
        workspace,
        frontend: controls.frontend,
        cancel: &controls.cancel,
    };
    review.after_command(new, false).await;
}

/// Like [`review_new_files`], when the thread ends and nobody can be asked.
pub async fn warn_of_new_files(workspace: &Workspace, frontend: &dyn Frontend) {
    let planted = newcomers(workspace).await.planted;
    let names: Vec<String> = planted
        .iter()
        .map(|it| text::code(&workspace.name_of(it)))
        .collect();
    if !names.is_empty() {
        frontend.notice(&format!(
            "{} appeared while a job ran in the sandbox. Other programs execute it automatically. \
             Check that it is yours.",
            names.join(", ")
        ));
    }
}

async fn newcomers(workspace: &Workspace) -> Newcomers {
    workspace
        .sandbox
        .newcomers(workspace.jobs.has_any_in_sandbox())
        .await
}

/// Tells the user and the model of each job that has ended by itself.
fn tell_of_ended(conversation: &mut Conversation, frontend: &dyn Frontend) -> Result<()> {
    for job in conversation.workspace.jobs.take_ended() {
        let news = tools::describe_job(&job);
        frontend.notice(&news);
        let log = job.log.path.display();
        conversation.record_note(&format!("{news} Its output is in {log}"))?;
    }
    Ok(())
}
