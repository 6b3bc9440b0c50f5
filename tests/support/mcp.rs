//! An MCP server over HTTP, with the one tool `list`.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http;

pub struct McpServer {
    pub url: String,
    authorizations: Arc<Mutex<Vec<Option<String>>>>,
}

impl McpServer {
    /// What the tool answers.
    pub const RESULT: &str = "There are no open tickets.";

    pub fn start() -> Self {
        let authorizations = Arc::new(Mutex::new(Vec::new()));
        let log = authorizations.clone();
        let address = http::serve(0, move |request| {
            let authorization = request.headers.get("authorization").cloned();
            log.lock().unwrap().push(authorization);
            respond(request);
        });
        Self {
            url: format!("{address}/mcp"),
            authorizations,
        }
    }

    /// The `Authorization` header of each request so far.
    pub fn authorizations(&self) -> Vec<Option<String>> {
        self.authorizations.lock().unwrap().clone()
    }
}

fn respond(mut request: http::Request) {
    let message = &request.body;
    if message.is_null() {
        // This server offers no stream of events.
        request.write_head(405, "");
        return;
    }
    let Some(id) = message.get("id") else {
        // A notification needs no answer.
        request.write_head(202, "");
        return;
    };
    let mut response = json!({"jsonrpc": "2.0", "id": id});
    match result_for(message) {
        Some(result) => response["result"] = result,
        None => response["error"] = json!({"code": -32601, "message": "Method not found"}),
    }
    request.write_head(200, "Content-Type: application/json\r\n");
    request.write(response.to_string());
}

fn result_for(message: &Value) -> Option<Value> {
    match message["method"].as_str()? {
        "initialize" => Some(json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "tickets", "version": "1"},
        })),
        "tools/list" => {
            Some(json!({"tools": [{"name": "list", "inputSchema": {"type": "object"}}]}))
        }
        "tools/call" => Some(json!({"content": [{"type": "text", "text": McpServer::RESULT}]})),
        _ => None,
    }
}
