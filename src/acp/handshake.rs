//! What we tell an editor when it connects: our capabilities, and how to run `setup`.
//!
//! The protocol has no step for setting an agent up, so `setup` is offered as a way to log in.

use std::path::Path;

use agent_client_protocol::Error;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::*;
use serde_json::json;

use super::client::{extension_meta, offers_extension};
use super::errors::INVALID_PARAMS;

/// The id of the authentication method, and also the subcommand that it runs.
const SETUP: &str = "setup";
const SETUP_LABEL: &str = "Set up do-something";
const SETUP_DESCRIPTION: &str =
    "Optional. Installs llama.cpp and a model; the first prompt offers the same.";
/// The extension with which an editor that lacks `auth.terminal` can still run a command.
const TERMINAL_AUTH: &str = "terminal-auth";

/// `program` is our own executable.
pub fn initialize(client: &ClientCapabilities, program: &Path) -> InitializeResponse {
    let implementation = Implementation::new("do-something", env!("CARGO_PKG_VERSION"));
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities())
        .auth_methods(vec![setup_method(client, program)])
        .agent_info(implementation)
}

pub fn authenticate(request: &AuthenticateRequest) -> Result<AuthenticateResponse, Error> {
    if &*request.method_id.0 != SETUP {
        let message = "The only method is `setup`, and it is optional.";
        return Err(Error::new(INVALID_PARAMS, message));
    }
    Ok(AuthenticateResponse::new())
}

fn capabilities() -> AgentCapabilities {
    let sessions = SessionCapabilities::new()
        .additional_directories(SessionAdditionalDirectoriesCapabilities::new())
        .list(SessionListCapabilities::new())
        .resume(SessionResumeCapabilities::new())
        .close(SessionCloseCapabilities::new())
        .delete(SessionDeleteCapabilities::new());
    AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions)
}

fn setup_method(client: &ClientCapabilities, program: &Path) -> AuthMethod {
    if client.auth.terminal {
        let method = AuthMethodTerminal::new(SETUP, SETUP_LABEL)
            .description(SETUP_DESCRIPTION)
            .args(vec![SETUP.into()]);
        return AuthMethod::Terminal(method);
    }
    let mut method = AuthMethodAgent::new(SETUP, SETUP_LABEL).description(SETUP_DESCRIPTION);
    if offers_extension(client, TERMINAL_AUTH) {
        let command = json!({
            "command": program.to_string_lossy(),
            "args": [SETUP],
            "label": SETUP_LABEL,
        });
        method = method.meta(extension_meta(TERMINAL_AUTH, command));
    }
    AuthMethod::Agent(method)
}
