//! The model's tools. Each says what it needs to a [`Gate`], and leaves the asking to it.

mod arguments;
mod change;
mod edit;
mod in_terminal;
mod list;
pub mod matching;
pub(crate) mod mcp;
mod outline;
pub mod output;
mod placeholder;
mod plan;
mod read;
pub mod schema;
mod search;
mod shell;
mod write;

use std::path::Path;

use async_trait::async_trait;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::arguments::Given;
use self::mcp::Mcp;
use crate::event::{Card, Event, Frontend, Kind, Status};
use crate::history::Log;
use crate::model::{Call, Flaw, ToolSpec};
use crate::text;
use crate::workspace::{Place, Workspace};

/// Sorted by who can act on it.
pub(crate) enum Error {
    /// The call was sound and did not work. The text tells the model what to do next.
    Failed(String),
    /// The call itself is wrong.
    Malformed(String),
    Cancelled,
    /// The log cannot be written.
    Fatal(anyhow::Error),
}

pub(crate) type Result<T = String> = std::result::Result<T, Error>;

pub(crate) enum Need<'a> {
    Read(&'a Place),
    Write(&'a Place),
    Command(&'a str),
    Mcp {
        name: &'a str,
        read_only: bool,
    },
    /// In plan mode, the user's approval.
    Plan,
}

#[async_trait]
pub(crate) trait Gate: Send + Sync {
    /// Says whether the user was asked. The card shows what is at stake.
    async fn permit(&self, need: Need<'_>, card: &Card) -> Result<bool>;
}

/// All that one call can reach.
pub(crate) struct Context<'a> {
    pub workspace: &'a Workspace,
    pub frontend: &'a dyn Frontend,
    pub gate: &'a dyn Gate,
    pub mcp: &'a Mcp,
    pub cancel: &'a CancellationToken,
    pub log: &'a mut Log,
    pub card: Card,
    /// The most bytes that the result may take.
    pub limit: usize,
    pub editor_search: bool,
}

impl Context<'_> {
    fn describe(&mut self, kind: Kind, title: String, path: Option<&Path>) {
        self.card = Card {
            kind,
            title,
            path: path.map(Path::to_owned),
            ..self.card.clone()
        };
        self.frontend.emit(Event::Card(self.card.clone()));
    }

    async fn permit(&self, need: Need<'_>) -> Result<bool> {
        self.gate.permit(need, &self.card).await
    }

    fn start(&mut self) {
        self.card.status = Status::Running;
        self.frontend.emit(Event::Card(self.card.clone()));
    }

    fn record(&mut self, entry: crate::history::Entry) -> Result<()> {
        self.log.record(entry).map_err(Error::Fatal)
    }
}

/// For work that is safe to drop halfway.
async fn unless_cancelled<T>(
    cancel: &CancellationToken,
    work: impl Future<Output = T>,
) -> Result<T> {
    cancel
        .run_until_cancelled(work)
        .await
        .ok_or(Error::Cancelled)
}

/// Every token here is prefilled for every thread, so a parameter is described only where its name is not enough.
pub(crate) fn built_in() -> Vec<ToolSpec> {
    let tool = |name: &str, description: &str, required: &[&str], properties| ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    };
    let [string, integer, boolean] =
        ["string", "integer", "boolean"].map(|kind| json!({"type": kind}));
    let status = json!({"type": "string", "enum": ["pending", "in_progress", "completed"]});
    let step = json!({"type": "object", "properties": {"content": string, "status": status}, "required": ["content", "status"]});
    vec![
        tool(
            "read_file",
            "Read a text file. For a part, give the first line (from 1) and a limit of lines.",
            &["path"],
            json!({"path": string, "line": integer, "limit": integer}),
        ),
        tool(
            "write_file",
            "Create a file, or replace all of one that you have read.",
            &["path", "content"],
            json!({"path": string, "content": string}),
        ),
        tool(
            "edit_file",
            "Replace old_text, copied exactly from the file, with new_text. It must occur once, unless replace_all.",
            &["path", "old_text", "new_text"],
            json!({"path": string, "old_text": string, "new_text": string, "replace_all": boolean}),
        ),
        tool(
            "list_files",
            "List the files under a folder.",
            &[],
            json!({"path": string}),
        ),
        tool(
            "search",
            "Find lines that match a regex, in the files under path whose names match glob.",
            &["pattern"],
            json!({"pattern": string, "path": string, "glob": string}),
        ),
        tool(
            "run_shell",
            "Run a sh command in the project folder, with no input. timeout is in seconds (default 300).",
            &["command"],
            json!({"command": string, "timeout": integer}),
        ),
        tool(
            "update_plan",
            "Show the user your plan for a long task. Give all steps each time.",
            &["steps"],
            json!({"steps": {"type": "array", "items": step}}),
        ),
    ]
}

pub(crate) const CUT: &str = "Error: the call was cut off, so nothing was done. Send it again in smaller pieces: \
                              several short edits or files instead of one long one.";

pub(crate) async fn run(call: &Call, offered: &[ToolSpec], context: &mut Context<'_>) -> Result {
    context.card.title = text::code(&text::clip(&call.name, 80));
    match call.flaw {
        Some(Flaw::Cut) => return Err(Error::Malformed(CUT.into())),
        Some(Flaw::Invalid) => {
            let advice = "Error: the arguments are not one valid JSON object, so nothing was done. Escape quotes in strings.";
            return Err(Error::Malformed(advice.into()));
        }
        None => {}
    }
    let tool = arguments::find_tool(&call.name, offered)?;
    let given = Given::check(tool, &call.arguments)?;
    match tool.name.as_str() {
        "read_file" => read::run(&given, context).await,
        "write_file" => write::run(&given, context).await,
        "edit_file" => edit::run(&given, context).await,
        "list_files" => list::run(&given, context).await,
        "search" => search::run(&given, context).await,
        "run_shell" => shell::run(&given, context).await,
        "update_plan" => plan::run(&given, context).await,
        name => mcp::run(name, given.into_map(), context).await,
    }
}
