//! Slash commands. To add one, write its function and give it a row in [`BUILT_IN`].

mod actions;
mod custom;
mod goal;
mod invocation;
mod jobs;
mod permissions;
mod reports;
mod rewind;
mod undo;

use futures::future::BoxFuture;

pub use self::invocation::{Invocation, Response};
use crate::agent::TurnResult;
use crate::agent::input::{self, Part};
use crate::text;
use crate::workspace::Workspace;
use crate::workspace::instructions::prompts::{self, PromptFile};

const LONGEST_DESCRIPTION: usize = 80;

struct Command {
    name: &'static str,
    description: &'static str,
    /// What the editor shows in place of the argument, if the command takes one.
    hint: Option<&'static str>,
    run: fn(Invocation<'_>) -> BoxFuture<'_, TurnResult<Response>>,
}

const BUILT_IN: &[Command] = &[
    Command {
        name: "help",
        description: "List the commands",
        hint: None,
        run: |invocation| Box::pin(help(invocation)),
    },
    Command {
        name: "profiles",
        description: "List the profiles",
        hint: None,
        run: |invocation| Box::pin(reports::profiles(invocation)),
    },
    Command {
        name: "status",
        description: "Show the server, its speed and its cache",
        hint: None,
        run: |invocation| Box::pin(reports::status(invocation)),
    },
    Command {
        name: "context",
        description: "Show what fills the context window",
        hint: None,
        run: |invocation| Box::pin(reports::context(invocation)),
    },
    Command {
        name: "compact",
        description: "Summarise the conversation to make room",
        hint: Some("what to keep"),
        run: |invocation| Box::pin(actions::compact(invocation)),
    },
    Command {
        name: "clear",
        description: "Start afresh; the model forgets this conversation",
        hint: None,
        run: |invocation| Box::pin(actions::clear(invocation)),
    },
    Command {
        name: "goal",
        description: "Make attempts until the project's check passes",
        hint: Some("what is wrong, or what to build"),
        run: |invocation| Box::pin(goal::run(invocation)),
    },
    Command {
        name: "undo",
        description: "Take back what the last turn did to files",
        hint: Some("one file only"),
        run: |invocation| Box::pin(undo::undo(invocation)),
    },
    Command {
        name: "redo",
        description: "Take back the last undo",
        hint: None,
        run: |invocation| Box::pin(undo::redo(invocation)),
    },
    Command {
        name: "rewind",
        description: "Take back the last turn, with its files and conversation",
        hint: Some("number of turns"),
        run: |invocation| Box::pin(rewind::rewind(invocation)),
    },
    Command {
        name: "retry",
        description: "Take back the last turn, and send its prompt again",
        hint: None,
        run: |invocation| Box::pin(rewind::retry(invocation)),
    },
    Command {
        name: "permissions",
        description: "List what is always allowed here, or revoke it",
        hint: Some("revoke NUMBER, or revoke all"),
        run: |invocation| Box::pin(permissions::run(invocation)),
    },
    Command {
        name: "jobs",
        description: "List the background jobs, or stop them",
        hint: Some("stop PID, or stop all"),
        run: |invocation| Box::pin(jobs::run(invocation)),
    },
    Command {
        name: "mcp",
        description: "List the MCP servers and their tools",
        hint: None,
        run: |invocation| Box::pin(reports::mcp(invocation)),
    },
    Command {
        name: "diff",
        description: "Show what this thread has changed",
        hint: None,
        run: |invocation| Box::pin(reports::diff(invocation)),
    },
    Command {
        name: "review",
        description: "Review the working tree, a branch or a commit",
        hint: Some("a branch or commit, and what to look for"),
        run: |invocation| Box::pin(actions::review(invocation)),
    },
    Command {
        name: "init",
        description: "Draft AGENTS.md for this project",
        hint: Some("what to stress"),
        run: |invocation| Box::pin(actions::init(invocation)),
    },
    Command {
        name: "doctor",
        description: "Check the llama.cpp setup",
        hint: None,
        run: |invocation| Box::pin(reports::doctor(invocation)),
    },
    Command {
        name: "unload",
        description: "Stop the server and free its memory",
        hint: None,
        run: |invocation| Box::pin(actions::unload(invocation)),
    },
];

/// A command as the editor's menu shows it.
pub struct Listing {
    pub name: String,
    pub description: String,
    pub hint: Option<String>,
}

/// A prompt that begins with `/NAME`.
pub struct Typed {
    pub name: String,
    /// All that follows the name, with each mention as a name in backticks.
    pub argument: String,
}

pub fn parse(parts: &[Part], workspace: &Workspace) -> Option<Typed> {
    if !matches!(parts.first(), Some(Part::Text(_))) {
        return None;
    }
    let text = input::as_typed(parts, workspace);
    let command = text.trim().strip_prefix('/')?;
    let (name, rest) = command
        .split_once(char::is_whitespace)
        .unwrap_or((command, ""));
    (!name.is_empty()).then(|| Typed {
        name: name.to_owned(),
        argument: rest.trim().to_owned(),
    })
}

pub async fn run(name: &str, invocation: Invocation<'_>) -> TurnResult<Response> {
    if let Some(command) = built_in(name) {
        // "/clear should also reset the form" is about the user's own program.
        if command.hint.is_none() && !invocation.argument.is_empty() {
            return Ok(Response::Answer(format!(
                "`/{name}` takes no text, so nothing was done. \
                 To send this to the model, put a word before it."
            )));
        }
        tracing::debug!(name, "Running a slash command");
        return (command.run)(invocation).await;
    }
    let workspace = &invocation.conversation.workspace;
    let commands = custom_commands(workspace);
    Ok(match commands.iter().find(|command| command.name == name) {
        Some(command) => Response::Prompt(custom::expand(command, invocation.argument, workspace)),
        None => Response::NoSuchCommand,
    })
}

pub fn list(workspace: &Workspace) -> Vec<Listing> {
    let built_in = BUILT_IN.iter().map(|command| Listing {
        name: command.name.into(),
        description: command.description.into(),
        hint: command.hint.map(Into::into),
    });
    let custom = custom_commands(workspace)
        .into_iter()
        .map(|command| Listing {
            hint: custom::takes_argument(&command).then(|| "arguments".into()),
            name: command.name,
            description: text::clip(&command.description, LONGEST_DESCRIPTION).into_owned(),
        });
    built_in.chain(custom).collect()
}

fn built_in(name: &str) -> Option<&'static Command> {
    BUILT_IN.iter().find(|command| command.name == name)
}

/// The user's and the project's commands and skills, but for those that a built-in one hides.
fn custom_commands(workspace: &Workspace) -> Vec<PromptFile> {
    let mut commands = prompts::commands_and_skills(workspace);
    commands.retain(|command| built_in(&command.name).is_none());
    commands
}

async fn help(invocation: Invocation<'_>) -> TurnResult<Response> {
    let mut text = String::new();
    for command in list(&invocation.conversation.workspace) {
        text += &format!("- `/{}`: {}\n", command.name, command.description);
    }
    Ok(Response::Answer(text))
}
