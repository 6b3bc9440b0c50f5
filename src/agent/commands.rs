//! Slash commands: those that the agent answers itself, and those that expand to a prompt.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use do_something_launcher::lease;

use super::input::Part;
use super::turn::Turn;
use super::{Step, instructions};
use crate::config::{self, Mode};
use crate::event::Event;
use crate::history::{Entry, Prompt, context};
use crate::permissions::Approvals;
use crate::setup::Target;
use crate::workspace::{Workspace, git};
use crate::{doctor, text};

const BUILT_IN: &[(&str, &str, Option<&str>)] = &[
    ("help", "List the commands", None),
    ("profiles", "List the profiles", None),
    ("status", "Show the server, its speed and its cache", None),
    ("context", "Show what fills the context window", None),
    ("compact", "Summarise the conversation to make room", None),
    (
        "clear",
        "Start afresh; the model forgets this conversation",
        None,
    ),
    ("undo", "Take back the last turn's edits", None),
    (
        "permissions",
        "List what is always allowed here, or revoke it",
        Some("revoke NUMBER, or revoke all"),
    ),
    (
        "review",
        "Review the working tree's diff",
        Some("what to look for"),
    ),
    ("init", "Draft AGENTS.md for this project", None),
    ("doctor", "Check the llama.cpp setup", None),
    ("unload", "Stop the server and free its memory", None),
];

pub struct Listing {
    pub name: String,
    pub description: String,
    pub hint: Option<String>,
}

struct Custom {
    name: String,
    description: String,
    prompt: String,
}

/// Markdown files in `commands/` beside the user's config, and in the project's `do-something/commands/`.
fn custom(workspace: &Workspace) -> Vec<Custom> {
    let files = |folder: PathBuf| {
        let mut paths: Vec<PathBuf> = std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|file| file.path())
            .take(200)
            .collect();
        paths.sort();
        paths
    };
    let parse = |path: &Path, text: Option<String>| {
        let name = path.file_name()?.to_str()?.strip_suffix(".md")?;
        let text = text.filter(|_| {
            name.chars()
                .all(|c| c.is_alphanumeric() || "-_".contains(c))
        })?;
        let (front, prompt) = text
            .strip_prefix("---\n")
            .and_then(|rest| rest.split_once("\n---\n"))
            .unwrap_or(("", &text));
        let described = front
            .lines()
            .find_map(|line| line.strip_prefix("description:"))
            .or(prompt.trim().lines().next());
        let description = text::clip(described?.trim_matches([' ', '#', '"']), 80).into_owned();
        Some(Custom {
            name: name.to_owned(),
            description,
            prompt: prompt.trim().to_owned(),
        })
    };
    let own = files(workspace.host.paths.user_config().join("commands"))
        .into_iter()
        .filter_map(|path| parse(&path, instructions::read(&path)));
    let project = files(workspace.root.join("do-something/commands")).into_iter();
    let mut commands: Vec<Custom> = Vec::new();
    for command in own.chain(
        project.filter_map(|path| parse(&path, instructions::read_in_project(workspace, &path))),
    ) {
        if !commands
            .iter()
            .map(|known| known.name.as_str())
            .chain(BUILT_IN.iter().map(|known| known.0))
            .any(|name| name == command.name)
        {
            commands.push(command);
        }
    }
    commands
}

pub fn list(workspace: &Workspace) -> Vec<Listing> {
    let built_in = BUILT_IN.iter().map(|&(name, about, hint)| Listing {
        name: name.into(),
        description: about.into(),
        hint: hint.map(Into::into),
    });
    let listing = |Custom {
                       name,
                       description,
                       prompt,
                   }| Listing {
        name,
        description,
        hint: prompt.contains("$ARGUMENTS").then(|| "arguments".into()),
    };
    built_in
        .chain(custom(workspace).into_iter().map(listing))
        .collect()
}

impl Turn<'_> {
    /// The prompt for the model, or `None` if it was a command that has now been answered.
    pub async fn obey_or_expand(&mut self, parts: Vec<Part>) -> Step<Option<Prompt>> {
        let typed = if let Some(Part::Text(text)) = parts.first() {
            text.trim()
        } else {
            ""
        };
        let command = typed.strip_prefix('/').unwrap_or_default();
        let (name, rest) = command
            .split_once(char::is_whitespace)
            .map_or((command, ""), |(name, rest)| (name, rest.trim()));
        let with_rest = |prompt: &str| Some(format!("{prompt}\n\n{rest}").trim_end().to_owned());
        let expanded = match name {
            "" => None,
            "init" => with_rest(instructions::INIT),
            "review" => {
                match self
                    .unless_cancelled(git::working_tree_diff(
                        &self.session.workspace,
                        self.result_limit(),
                    ))
                    .await??
                {
                    Some(diff) => {
                        with_rest(instructions::REVIEW).map(|prompt| format!("{prompt}\n\n{diff}"))
                    }
                    None => {
                        return Ok(self.say("The working tree has no changes to review.".into()));
                    }
                }
            }
            _ if BUILT_IN.iter().any(|known| known.0 == name) => {
                return self.answer(name, rest).await.map(|text| self.say(text));
            }
            _ => custom(&self.session.workspace)
                .into_iter()
                .find(|known| known.name == name)
                .and_then(|known| {
                    if known.prompt.contains("$ARGUMENTS") {
                        Some(known.prompt.replace("$ARGUMENTS", rest))
                    } else {
                        with_rest(&known.prompt)
                    }
                }),
        };
        self.assemble(parts, expanded).await.map(Some)
    }

    fn say(&self, text: String) -> Option<Prompt> {
        self.frontend.emit(Event::Text {
            text: crate::secrets::redact(&text).into_owned(),
        });
        None
    }

    async fn answer(&mut self, name: &str, rest: &str) -> Step<String> {
        let broken = self.session.choices.lock().unwrap().broken.clone();
        if let Some(why) =
            broken.filter(|_| ["profiles", "status", "context", "compact"].contains(&name))
        {
            return Err(anyhow!("{why}").into());
        }
        Ok(match name {
            "profiles" => self.profiles(),
            "status" => self.status().await?,
            "context" => self.context(),
            "compact" => self.compact().await?,
            "clear" => self.clear()?,
            "undo" => self.undo().await?,
            "permissions" => self.permissions(rest).await?,
            "doctor" => self.doctor().await?,
            "unload" => self.unload().await?.into(),
            _ => self
                .session
                .commands()
                .iter()
                .map(|command| format!("- `/{}`: {}\n", command.name, command.description))
                .collect(),
        })
    }

    async fn unload(&mut self) -> Step<&'static str> {
        // A warm-up would load the model again.
        self.owed = None;
        Ok(
            match self
                .unless_cancelled(lease::stop(true))
                .await??
                .is_running()
            {
                true => "The server is stopped. The next prompt starts it again.",
                false => "No server of ours is running.",
            },
        )
    }

    fn profiles(&self) -> String {
        let choices = self.session.choices.lock().unwrap();
        let line = |profile: &config::Profile| {
            format!(
                "- {}{}: {}\n",
                text::code(&profile.name),
                if profile.name == self.profile.name {
                    " (active)"
                } else {
                    ""
                },
                profile.summary
            )
        };
        choices.config.profiles.iter().map(line).collect()
    }

    async fn status(&self) -> Step<String> {
        let link = &self.state.link;
        let server = match (&link.target, self.profile.server.base_url()) {
            (Some(Target::Endpoint(api)), _) => format!("{}, not managed by do-something", api.url),
            (None, Some(url)) if self.profile.server.source().is_none() => {
                format!("{}, not managed by do-something", url)
            }
            _ => self.unless_cancelled(lease::status()).await??.to_string(),
        };
        let model = link
            .backend
            .as_ref()
            .map(|backend| format!("- Model: {}\n", text::code(&backend.model)))
            .unwrap_or_default();
        Ok(format!(
            "- Profile: `{}`\n- Server: {server}\n{model}{}",
            self.profile.name,
            self.state.stats.report()
        ))
    }

    fn context(&self) -> String {
        let (used, weight) = (self.used(), self.weight().max(1) as u64);
        let results = context::messages(self.entries())
            .into_iter()
            .filter(|message| matches!(message, crate::model::Message::Result { .. }));
        let [fixed, results] = [
            self.prefix_weight(),
            super::budget::weigh(&results.collect::<Vec<_>>()),
        ]
        .map(|part| used * part as u64 / weight);
        let window = match self.state.link.window().or(self.profile.context_window) {
            Some(window) => format!(" of {window} ({}%)", used * 100 / window),
            None => ", in a window of unknown size".into(),
        };
        let rest = used.saturating_sub(fixed + results);
        format!(
            "About {used} tokens{window}.\n\n- Instructions and tools: {fixed}\n- Tool results: {results}\n- Messages: {rest}\n"
        )
    }

    async fn compact(&mut self) -> Step<String> {
        if context::messages(self.entries()).len() < 2 {
            return Ok("There is nothing to compact yet.".into());
        }
        self.get_ready().await?;
        // A note that has not gone out yet must not be summarised away.
        let is_sent = |entry: &Entry| {
            matches!(
                entry,
                Entry::User(_) | Entry::Reply(_) | Entry::Result { .. } | Entry::Nudge { .. }
            )
        };
        self.summarise(
            self.entries()
                .iter()
                .rposition(is_sent)
                .map_or(0, |line| line + 1),
            self.state.link.window().unwrap_or(self.used() + 16384),
        )
        .await?;
        self.show_usage();
        Ok(format!(
            "The conversation is compacted, to about {} tokens.",
            self.used()
        ))
    }

    fn clear(&mut self) -> Step<String> {
        self.rewrite(Entry::Cleared)?;
        if context::settings(self.entries()).is_some_and(|logged| logged.mode == Mode::Plan) {
            self.record(Entry::Note {
                text: instructions::PLAN_ON.into(),
            })?;
        }
        self.frontend.emit(Event::Plan { steps: Vec::new() });
        self.show_usage();
        Ok("The context is cleared. The model has forgotten this conversation.".into())
    }

    async fn permissions(&self, rest: &str) -> Step<String> {
        let approvals = Approvals::of(&self.session.workspace);
        let number = |word: &str| {
            word.parse::<usize>()
                .ok()
                .filter(|number| (1..=approvals.list().len()).contains(number))
        };
        let done = match rest.split_whitespace().collect::<Vec<_>>()[..] {
            [] => "",
            ["revoke", "all"] | ["clear" | "reset"] => {
                approvals.revoke_all().await.map(|()| "Revoked. ")?
            }
            ["revoke", word] if let Some(number) = number(word) => {
                approvals.revoke(number - 1).await.map(|()| "Revoked. ")?
            }
            _ => "That is not a number from this list, so nothing was revoked. ",
        };
        let lines: String = approvals
            .list()
            .iter()
            .enumerate()
            .map(|(at, rule)| format!("{}. {}\n", at + 1, rule.describe()))
            .collect();
        Ok(match lines.is_empty() {
            true => format!("{done}Nothing is always allowed in this project."),
            false => format!(
                "{done}Always allowed in this project:\n\n{lines}\nTo revoke: `/permissions revoke NUMBER`, or `/permissions revoke all`."
            ),
        })
    }

    async fn doctor(&mut self) -> Step<String> {
        let app = self.session.choices.lock().unwrap().app.clone();
        let config = app.config(&self.session.workspace.root);
        let profile = config.is_ok().then(|| self.profile.clone());
        let checks = self
            .unless_cancelled(doctor::examine(
                &app.host,
                config,
                profile,
                &self.wait,
                &|_| {},
            ))
            .await?;
        self.wait.finish(|| "Checked the setup".into());
        Ok(doctor::markdown(&checks))
    }
}
