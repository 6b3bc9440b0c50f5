//! What is known of the editor at the other end, and the habits of some that we allow for.

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{ClientCapabilities, InitializeRequest, Meta};
use serde_json::Value;

#[derive(Clone, Default)]
pub struct ClientFacts {
    pub capabilities: ClientCapabilities,
    name: Option<String>,
}

impl ClientFacts {
    pub fn of(request: InitializeRequest) -> Self {
        Self {
            capabilities: request.client_capabilities,
            name: request.client_info.map(|info| info.name),
        }
    }

    /// Whether the user sees each answer to a question under our own label.
    ///
    /// The plugins for Neovim and Emacs have one key for each kind of answer. There, a user who
    /// means "always allow this" could get another answer of that kind. The protocol does not say
    /// which sort a client is, but only full editors offer a terminal.
    pub fn shows_labels(&self) -> bool {
        self.capabilities.terminal
    }

    /// This bridge loads a session in its own way. It shows no replay, and stops reading for good
    /// if one is long. It also starts a new session unless the response names the loaded one.
    pub fn is_cc_connect(&self) -> bool {
        self.name.as_deref() == Some("cc-connect")
    }
}

pub type Connection = ConnectionTo<Client>;

/// Whether the editor announced an extension to the protocol when it connected.
pub fn offers_extension(client: &ClientCapabilities, name: &str) -> bool {
    let Some(meta) = &client.meta else {
        return false;
    };
    meta.get(name) == Some(&Value::Bool(true))
}

/// The `_meta` field that carries one message of an extension.
pub fn extension_meta(name: &str, value: Value) -> Meta {
    Meta::from_iter([(name.to_owned(), value)])
}
