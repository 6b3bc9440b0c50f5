//! What the editor sends, in our own terms: the parts of a prompt, and MCP servers.

use std::collections::BTreeMap;

use agent_client_protocol::v1::schema::*;

use crate::config;
use crate::model::Image;
use crate::session::Part;

const UNSUPPORTED_ATTACHMENT: &str = " [an attachment of a kind that is not supported]";
const AVANTES_NOTE: &str = "<system_context>Continuing from previous session with ";

pub fn prompt_parts(blocks: Vec<ContentBlock>) -> Vec<Part> {
    without_avantes_history(blocks.into_iter().map(prompt_part).collect())
}

/// avante sends the user's last few messages with every prompt, the new one first, and then a note
/// that says so. The thread has the earlier ones already, and a model would take them for tasks.
fn without_avantes_history(mut parts: Vec<Part>) -> Vec<Part> {
    let is_note =
        |part: &mut Part| matches!(part, Part::Text(text) if text.starts_with(AVANTES_NOTE));
    if parts.pop_if(is_note).is_none() {
        return parts;
    }
    let mut newest = None;
    let mut attachments = Vec::new();
    for part in parts {
        match wrapped_message(&part) {
            Some(text) => newest = newest.or(Some(Part::Text(text.to_owned()))),
            None => attachments.push(part),
        }
    }
    newest.into_iter().chain(attachments).collect()
}

fn wrapped_message(part: &Part) -> Option<&str> {
    let Part::Text(text) = part else {
        return None;
    };
    text.strip_prefix("<previous_user_message>")?
        .strip_suffix("</previous_user_message>")
}

fn prompt_part(block: ContentBlock) -> Part {
    match block {
        ContentBlock::Text(content) => Part::Text(content.text),
        ContentBlock::Image(image) => Part::Image(Image {
            mime: image.mime_type,
            data: image.data,
        }),
        ContentBlock::ResourceLink(link) => Part::Resource {
            uri: link.uri,
            text: None,
        },
        ContentBlock::Resource(embedded) => embedded_part(embedded.resource),
        _ => Part::Text(UNSUPPORTED_ATTACHMENT.into()),
    }
}

fn embedded_part(resource: EmbeddedResourceResource) -> Part {
    match resource {
        EmbeddedResourceResource::TextResourceContents(file) => Part::Resource {
            uri: file.uri,
            text: Some(file.text),
        },
        EmbeddedResourceResource::BlobResourceContents(file) => match file.mime_type {
            Some(mime) if mime.starts_with("image/") => Part::Image(Image {
                mime,
                data: file.blob,
            }),
            _ => Part::Text(format!(" [binary attachment left out: {}]", file.uri)),
        },
        _ => Part::Text(UNSUPPORTED_ATTACHMENT.into()),
    }
}

/// The servers by name. One whose transport we do not speak is left out.
pub fn mcp_servers(servers: Vec<McpServer>) -> BTreeMap<String, config::McpServer> {
    let mut by_name = BTreeMap::new();
    for server in servers {
        match server {
            McpServer::Stdio(server) => {
                by_name.insert(server.name.clone(), stdio_server(server));
            }
            McpServer::Http(server) => {
                by_name.insert(server.name.clone(), http_server(server));
            }
            _ => {}
        }
    }
    by_name
}

fn stdio_server(server: McpServerStdio) -> config::McpServer {
    let env = server
        .env
        .into_iter()
        .map(|variable| (variable.name, variable.value));
    config::McpServer {
        command: Some(server.command.to_string_lossy().into()),
        args: server.args,
        env: env.collect(),
        ..config::McpServer::default()
    }
}

fn http_server(server: McpServerHttp) -> config::McpServer {
    let headers = server
        .headers
        .into_iter()
        .map(|header| (header.name, header.value));
    config::McpServer {
        url: Some(server.url),
        headers: headers.collect(),
        ..config::McpServer::default()
    }
}
