//! Keeps an eye on the background jobs around each call.

use anyhow::Result;

use super::conversation::Conversation;
use crate::event::Frontend;
use crate::tools;
use crate::workspace::Workspace;

/// Disarms whatever a confined job has created that would run by itself.
pub async fn end_watch(workspace: &Workspace, frontend: &dyn Frontend) {
    if let Some(remark) = tools::describe_held(workspace.sandbox.end_watch().await, workspace) {
        frontend.notice(&remark);
    }
}

/// Notes what the project holds after a call, since the user may have allowed a new such file.
pub async fn begin_watch(workspace: &Workspace) {
    if workspace.jobs.has_any_in_sandbox() {
        workspace.sandbox.watch().await;
    }
}

/// Tells the user and the model of each job that has ended by itself.
pub fn tell_of_ended(conversation: &mut Conversation, frontend: &dyn Frontend) -> Result<()> {
    for job in conversation.workspace.jobs.take_ended() {
        let news = tools::describe_job(&job);
        frontend.notice(&news);
        let log = job.log.path.display();
        conversation.record_note(&format!("{news} Its output is in {log}"))?;
    }
    Ok(())
}
