//! Offers the MCP servers of a project's `.mcp.json`, which may have come with a clone.

use std::collections::BTreeMap;

use do_something_launcher::units::digest;
use serde::Deserialize;

use super::controls::Controls;
use super::conversation::Conversation;
use super::halt::TurnResult;
use crate::config::McpServer;
use crate::event::{Answer, Body, Card, Event, Question, Status};
use crate::permissions::Approvals;
use crate::permissions::rules::Rule;
use crate::text;

const FILE: &str = ".mcp.json";

#[derive(Deserialize)]
struct File {
    #[serde(rename = "mcpServers")]
    servers: BTreeMap<String, Entry>,
}

/// Other agents have further fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
}

/// Asks once in a session. "Always" holds for as long as the file stays as it is.
pub async fn offer(conversation: &mut Conversation, controls: &Controls<'_>) -> TurnResult {
    let path = conversation.workspace.root.join(FILE);
    if std::mem::replace(&mut conversation.has_offered_servers, true) || !path.is_file() {
        return Ok(());
    }
    let source = std::fs::read_to_string(path).unwrap_or_default();
    let mut servers = match parse(&source) {
        Ok(servers) => servers,
        Err(why) => {
            controls
                .frontend
                .notice(&format!("`{FILE}` is ignored: {why}."));
            return Ok(());
        }
    };
    servers.retain(|name, _| !conversation.tools.mcp.has(name));
    let (approvals, rule) = (
        Approvals::of(&conversation.workspace),
        Rule::ProjectServers(digest(&source)),
    );
    if servers.is_empty() {
        return Ok(());
    }
    if !approvals.list().contains(&rule) {
        match controls.unless_cancelled(ask(&source, controls)).await? {
            Answer::Once => {}
            Answer::Always => approvals.grant(vec![rule]).await?,
            _ => return Ok(()),
        }
    }
    conversation.add_servers(servers);
    Ok(())
}

fn parse(source: &str) -> serde_json::Result<BTreeMap<String, McpServer>> {
    let file: File = serde_json::from_str(&text::plain(source))?;
    let server = |Entry {
                      command,
                      args,
                      env,
                      url,
                      headers,
                  }| McpServer {
        command,
        args,
        env,
        url,
        headers,
        ..McpServer::default()
    };
    Ok(file
        .servers
        .into_iter()
        .map(|(name, entry)| (name, server(entry)))
        .collect())
}

async fn ask(source: &str, controls: &Controls<'_>) -> Answer {
    let file = text::fence_as("json", &text::visible(&text::plain(source)));
    let mut card = Card {
        id: text::new_id(),
        title: format!("Start the MCP servers of this project's `{FILE}`?"),
        body: Some(Body::Markdown {
            text: format!("They run outside the sandbox, and can do all that you can.\n\n{file}"),
        }),
        ..Card::default()
    };
    let asking = controls.frontend.ask(Question {
        card: card.clone(),
        once: "Start them in this thread".into(),
        always: Some("Always, while the file stays as it is".into()),
        auto: None,
        no: "Do not start them".into(),
        consent: false,
        flags: None,
    });
    let answer = asking.await;
    card.status = match answer {
        Answer::Once | Answer::Always => Status::Done,
        _ => Status::Failed,
    };
    controls.frontend.emit(Event::Card(card));
    answer
}
