//! Asks the model what kind of request it has. Unlike a list of words, that works in any language.

use crate::agent::{Turn, TurnResult};
use crate::config::Mode;
use crate::history::query;
use crate::text;

/// Of a longer request, half of this is read at each end.
const MAX_BYTES: usize = 300;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Task {
    /// Code does something wrong.
    Bug,
    /// Something is to be added or changed. A model often takes a bug for this.
    Change,
    Remove,
    Rename,
    /// The user wants words.
    Question,
    Run,
    Plan,
    /// The server cannot hold the model to a choice.
    #[default]
    Unknown,
}

const CHOICES: [(&str, Task); 6] = [
    ("bug", Task::Bug),
    ("edit", Task::Change),
    ("remove", Task::Remove),
    ("rename", Task::Rename),
    ("question", Task::Question),
    ("run", Task::Run),
];

pub async fn of(turn: &mut Turn<'_>) -> TurnResult<Task> {
    if turn.controls.mode.get() == Mode::Plan {
        return Ok(Task::Plan);
    }
    let prompt = query::unanswered_prompt(turn.conversation.entries());
    let Some((_, prompt)) = prompt.filter(|_| turn.conversation.prefix().is_plain) else {
        return Ok(Task::Unknown);
    };
    let request = match &turn.words {
        None if prompt.text.starts_with('/') => prompt.for_model(),
        None => &prompt.text,
        Some(words) => words,
    };
    let question = format!(
        "Which kind is this request?\n\"{}\"",
        text::clip_middle(request, MAX_BYTES)
    );
    let chosen = turn
        .choose(&question, &CHOICES.map(|(word, _)| word))
        .await?;
    Ok(chosen.map_or(Task::Unknown, |index| CHOICES[index].1))
}
