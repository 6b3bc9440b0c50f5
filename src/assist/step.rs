//! What a weak model may reply at each step of an attempt.

use super::briefing::Briefing;
use super::task::Task;
use crate::agent::{Restriction, Turn};
use crate::config::Mode;
use crate::model::plain::Command::{self, *};
use crate::model::plain::{Answer, Form};

/// A weak model picks its command almost at random. So none that removes code is among these, and
/// a rename is held to the names in the user's words.
const WRITING: &[Command] = &[Edit, Create, Rename];
const LOOKING: &[Command] = &[Read, Search, Run, Fetch, Call];
/// A mended function takes no more tokens than this, beyond one for each two bytes of the code
/// that was shown and of the request.
const SPARE_TOKENS: u64 = 200;

/// Where an attempt stands.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Step {
    #[default]
    First,
    /// The last step was an edit that was made.
    AfterEdit,
    /// The model has described a change in words, and has not made it.
    Described,
    /// The last step went wrong in a way that the model can put right.
    Retry,
    /// The model has repeated itself, or the user has said no.
    Last,
    Other,
}

pub fn restrict(step: Step, briefing: &Briefing, turn: &Turn<'_>, restriction: &mut Restriction) {
    let mut form = Form {
        commands: [WRITING, LOOKING].concat(),
        editable: briefing.paths.clone(),
        definitions: briefing.names.clone(),
        renames: briefing.renames.clone(),
        ..Form::default()
    };
    for name in turn.changed_in_attempt() {
        form.add_path(name);
    }
    let listings = briefing.listings(turn.attempt.number);
    match (step, briefing.task) {
        (Step::Last, _) => form.commands.clear(),
        _ if turn.controls.mode.get() == Mode::Plan => form.commands = [LOOKING, &[Plan]].concat(),
        // The user's word in mid-turn may ask for anything.
        _ if !turn.conversation.steering.is_empty() => {}
        (Step::Described, _) if listings.is_empty() => {
            (form.commands, form.answer) = (vec![Edit, Create], Answer::None);
        }
        (Step::Described, _) => {
            form.editable = listings.into_iter().map(|it| it.file).collect();
            (form.commands, form.answer) = (vec![Edit], Answer::None);
        }
        (Step::AfterEdit, _) => {
            form.commands = vec![Edit, Create, Read, Run];
            form.answer = Answer::OneWord;
        }
        (Step::First, task) if briefing.is_mending() && !listings.is_empty() => {
            let code: usize = listings.iter().map(|it| it.text.len()).sum();
            let bytes = code + turn.words.as_ref().map_or(0, String::len);
            let limit = SPARE_TOKENS + bytes as u64 / 2;
            restriction.output_limit = (task == Task::Bug).then_some(limit);
            form.editable = listings.into_iter().map(|it| it.file).collect();
            form.editable.dedup();
            form.commands = vec![Edit];
            form.answer = Answer::ThoughtFirst;
        }
        // It would otherwise take any file that is there for the one that is wanted.
        (Step::First, Task::Change) if briefing.wants_only_a_new_file(turn) => {
            (form.commands, form.answer) = (vec![Create], Answer::None);
        }
        (Step::First | Step::Other, Task::Remove)
            if !briefing.named_files().is_empty() || !listings.is_empty() =>
        {
            let whole = briefing.whole_files(turn.attempt.number);
            form.commands = vec![Edit, Delete, Read, Run];
            if step == Step::First && !whole.is_empty() {
                (form.commands, form.editable, form.answer) =
                    (vec![Rewrite, Run], whole, Answer::None);
            }
        }
        (Step::First, Task::Bug | Task::Change | Task::Rename)
            if briefing.needs_thought(turn.attempt.number) =>
        {
            form.answer = Answer::ThoughtFirst;
        }
        (Step::First, Task::Bug | Task::Change | Task::Rename) => {
            if !briefing.named_files().is_empty() {
                form.editable = briefing.named_files().to_vec();
            }
            form.answer = Answer::None;
        }
        (_, Task::Remove) => form.commands.push(Delete),
        (Step::First | Step::Retry, Task::Run) => {
            form.commands = vec![Run];
            form.answer = Answer::None;
        }
        (Step::Retry, _) => {
            form.commands = vec![Edit, Create, Read];
            form.answer = Answer::ThoughtFirst;
        }
        (_, Task::Unsure { .. }) => form.commands = [&[Edit, Create, Delete], LOOKING].concat(),
        (_, Task::Question) => form.commands = LOOKING.to_vec(),
        // What it has read is of no use until it has changed something.
        (Step::Other, Task::Bug | Task::Change)
            if turn.changed_in_attempt().is_empty()
                && !turn.has_run_commands(turn.attempt.first_line) =>
        {
            form.answer = Answer::ThoughtFirst;
        }
        _ => {}
    }
    restriction.form = Some(form);
}
