//! A weak model seldom finds its way out of a file that it has broken, so it may leave none.
//! Nor may it lose code by sending a part of a file as the whole.

use std::path::Path;

use async_trait::async_trait;

use crate::agent::{CallOutcome, Next, Observer, Turn, TurnResult};
use crate::code::{self, Grammar, Item, syntax};
use crate::event::Kind;
use crate::text;
use crate::undo::standing::{self, Reach};
use crate::undo::{self, Revision};
use crate::workspace::blocking;

pub struct Soundness;

#[async_trait]
impl Observer for Soundness {
    async fn before_attempt(&mut self, turn: &mut Turn<'_>) -> TurnResult {
        turn.edit_rules = &[breaks_syntax, drops_definitions];
        Ok(())
    }

    /// What a command does to a file is known only afterwards, so that is taken back.
    async fn after_calls(
        &mut self,
        turn: &mut Turn<'_>,
        calls: &[CallOutcome],
    ) -> TurnResult<Next> {
        let Some(command) = calls.iter().find(|call| call.card.kind == Kind::Execute) else {
            return Ok(Next::GoOn);
        };
        let workspace = turn.conversation.workspace.clone();
        let revisions =
            undo::revisions(&turn.conversation.log, &workspace, command.first_line).await?;
        let broken: Vec<String> =
            blocking::run(|| revisions.into_iter().filter_map(name_if_broken).collect()).await;
        if broken.is_empty() {
            return Ok(Next::GoOn);
        }
        let is_broken = |path: &Path| broken.contains(&workspace.name_of(path));
        let changes = standing::changes(
            turn.conversation.entries(),
            Reach::Line(command.first_line),
            is_broken,
        );
        turn.conversation.undoer(true).undo(changes).await?;
        let names: Vec<String> = broken.iter().map(|name| text::code(name)).collect();
        let news = format!(
            "The command left {} unable to parse, so that was taken back.",
            names.join(", ")
        );
        turn.controls.frontend.notice(&news);
        Ok(Next::Tell(news))
    }
}

fn name_if_broken(revision: Revision) -> Option<String> {
    breaks_syntax(
        &revision.name,
        revision.old.as_deref(),
        revision.new.as_deref()?,
    )?;
    Some(revision.name)
}

fn breaks_syntax(name: &str, old: Option<&str>, new: &str) -> Option<String> {
    let errors = syntax::added_errors(name, old, new)?;
    Some(format!("`{name}` would not parse as {errors}"))
}

/// One definition may go at a time, which is enough for a removal or a rename.
fn drops_definitions(name: &str, old: Option<&str>, new: &str) -> Option<String> {
    let grammar = Grammar::for_file(name)?;
    let kept = code::items(&grammar, new);
    let is_kept = |name: &str| name.is_empty() || kept.iter().any(|item| item.name == name);
    let is_lost = |item: &Item| !is_kept(&item.name) && is_kept(&item.owner);
    let lost = code::items(&grammar, old?).into_iter().filter(is_lost);
    let lost: Vec<String> = lost.map(|item| text::code(&item.name)).collect();
    (lost.len() > 1).then(|| {
        format!(
            "this would delete {} from `{name}`. Remove one definition at a time.",
            lost.join(", ")
        )
    })
}
