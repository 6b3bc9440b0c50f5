//! The slash commands that only a chat has. An editor has buttons for these.

use std::sync::Arc;

use crate::session::{Listing, Picker, PickerId, Session};
use crate::text;

const PICKERS: [(&str, PickerId, &str); 4] = [
    (
        "mode",
        PickerId::PermissionMode,
        "Show or set what the agent may do unasked",
    ),
    ("model", PickerId::Model, "Show or set the model"),
    ("profile", PickerId::Profile, "Show or set the profile"),
    (
        "thinking",
        PickerId::Thinking,
        "Show or set how much the model reasons",
    ),
];

const KEYS: &str = "
`@path` attaches a file, and `!command` runs a command. Tab completes a command or a path.
Alt-Enter begins a new line. Up and Ctrl-R find earlier prompts.
What you send in mid-turn reaches the model at its next step. Esc or Ctrl-C ends the turn.
Shift-Tab changes the mode, and Ctrl-O shows all of the last output that was folded.";

pub enum Command<'a> {
    Exit,
    Help,
    /// The id of a thread, or nothing for a list to pick from.
    Resume(&'a str),
    /// An empty value asks for the choices.
    Pick(PickerId, &'a str),
}

/// Gives `None` for a line that is the session's business.
pub fn parse(line: &str) -> Option<Command<'_>> {
    let words: Vec<&str> = line.strip_prefix('/')?.split_whitespace().collect();
    match words[..] {
        ["exit" | "quit"] => Some(Command::Exit),
        ["resume"] => Some(Command::Resume("")),
        ["resume", id] => Some(Command::Resume(id)),
        ["help"] => Some(Command::Help),
        [name, ..] => {
            let (_, value) = line.split_once(name)?;
            Some(Command::Pick(picker_id(name)?, value.trim()))
        }
        [] => None,
    }
}

fn picker_id(command: &str) -> Option<PickerId> {
    let (_, id, _) = PICKERS.iter().find(|(name, ..)| *name == command)?;
    Some(*id)
}

/// The picker that a command sets, if the session has it at present.
pub fn picker_for(command: &str, session: &Session) -> Option<Picker> {
    let id = picker_id(command)?;
    session.pickers().into_iter().find(|picker| picker.id == id)
}

/// Our commands and the session's, in the order of their names.
pub fn list(session: &Session) -> Vec<Listing> {
    let own = PICKERS
        .iter()
        .map(|(name, _, description)| (*name, *description));
    let mut commands = session.commands();
    for (name, description) in own.chain([
        ("exit", "Leave the chat"),
        ("resume", "Go on with another thread"),
    ]) {
        commands.retain(|command| command.name != name);
        commands.push(Listing {
            name: name.into(),
            description: description.into(),
            hint: None,
        });
    }
    commands.sort_by(|one, other| one.name.cmp(&other.name));
    commands
}

pub fn help(session: &Session) -> String {
    let mut text = String::new();
    for command in list(session) {
        text += &format!("- `/{}`: {}\n", command.name, command.description);
    }
    text + KEYS
}

/// Applies a pick or lists the choices, and gives Markdown for the user.
pub fn pick(session: &Arc<Session>, id: PickerId, value: &str) -> String {
    let Some(picker) = session.pickers().into_iter().find(|picker| picker.id == id) else {
        let model = text::code(&session.model_name());
        return format!("No model but {model} is known on this server. `/profile` offers others.");
    };
    if value.is_empty() {
        return list_choices(&picker);
    }
    match session.pick(id.key(), value) {
        Ok(()) => format!("{}: {}", id.label(), text::code(value)),
        Err(error) => format!("{error:#}"),
    }
}

fn list_choices(picker: &Picker) -> String {
    let mut text = String::new();
    for option in &picker.options {
        text += &format!("- {}", text::code(&option.value));
        if option.value == picker.current {
            text += " **(in use)**";
        }
        if let Some(description) = &option.description {
            text += &format!(": {description}");
        }
        text.push('\n');
    }
    text
}
