//! Keeps an eye on the background jobs around each call.

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;

use super::calls::CallOutcome;
use super::controls::Controls;
use super::conversation::Conversation;
use super::halt::TurnResult;
use super::observer::Observer;
use super::turn::Turn;
use crate::event::{Answer, Card, Event, Frontend, Kind, Question, Status};
use crate::workspace::{Workspace, sandbox};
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
/// The user may as well have made them, and so is asked. With no answer they are disarmed.
/// `written` is a file that the model has just written with permission.
pub async fn review_new_files(
    workspace: &Workspace,
    written: Option<&Path>,
    controls: &Controls<'_>,
) {
    let mut new = newcomers(workspace).await;
    let written = written.map(|path| workspace.place(path).real);
    new.retain(|path| {
        !written
            .as_ref()
            .is_some_and(|written| written.starts_with(path))
    });
    if new.is_empty() {
        return;
    }
    let mut card = Card {
        id: text::new_id(),
        title: format!("{} Is it yours?", describe_new(&new, workspace)),
        ..Card::default()
    };
    let asking = controls.frontend.ask(Question {
        card: card.clone(),
        once: "Keep it".into(),
        always: None,
        auto: None,
        no: "Rename it".into(),
        consent: false,
    });
    let is_kept = controls.cancel.run_until_cancelled(asking).await == Some(Answer::Once);
    card.status = if is_kept {
        Status::Done
    } else {
        Status::Failed
    };
    controls.frontend.emit(Event::Card(card));
    if !is_kept && let Some(remark) = tools::describe_held(sandbox::hold(&new), workspace) {
        controls.frontend.notice(&remark);
    }
}

/// Like [`review_new_files`], when the thread ends and nobody can be asked.
pub async fn warn_of_new_files(workspace: &Workspace, frontend: &dyn Frontend) {
    let new = newcomers(workspace).await;
    if !new.is_empty() {
        frontend.notice(&format!(
            "{} Check that it is yours.",
            describe_new(&new, workspace)
        ));
    }
}

async fn newcomers(workspace: &Workspace) -> Vec<PathBuf> {
    workspace
        .sandbox
        .newcomers(workspace.jobs.has_any_in_sandbox())
        .await
}

fn describe_new(paths: &[PathBuf], workspace: &Workspace) -> String {
    let names: Vec<String> = paths
        .iter()
        .map(|path| text::code(&workspace.name_of(path)))
        .collect();
    format!(
        "{} appeared while a job ran in the sandbox. Other programs execute it automatically.",
        names.join(", ")
    )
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
