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
    /// It may be a question or a change. The model's reply will show which.
    Unsure {
        has_question_mark: bool,
    },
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
    let has_question_mark = is_short_and_asks(request);
    let quoted = format!("\"{}\"", text::clip_middle(request, MAX_BYTES));
    let question = format!("Which kind is this request?\n{quoted}");
    let chosen = turn
        .choose(&question, &CHOICES.map(|(word, _)| word))
        .await?;
    let task = chosen.map_or(Task::Unknown, |index| CHOICES[index].1);
    // A mistake forces an edit that nobody wants, or forbids the one that is wanted. So the model is
    // asked again, in words that lean towards its first answer.
    let is_unsure = match task {
        _ if turn.goal.is_some() => false,
        Task::Change | Task::Remove if has_question_mark => true,
        Task::Change | Task::Remove => {
            let question =
                format!("{quoted}\nIs the goal to change the project, or to understand it?");
            turn.choose(&question, &["change", "understand"]).await? == Some(1)
        }
        Task::Question => {
            let question = format!("{quoted}\nIs this a question to answer, or a change to make?");
            turn.choose(&question, &["question", "change"]).await? == Some(1)
        }
        _ => false,
    };
    Ok(if is_unsure {
        Task::Unsure { has_question_mark }
    } else {
        task
    })
}

/// In a long text, such as a specification, a question mark says nothing of the whole.
fn is_short_and_asks(request: &str) -> bool {
    let mut words = request.split_whitespace();
    request.len() <= MAX_BYTES
        && (words.any(|word| word.ends_with('?')) || request.contains(['？', '؟']))
}
