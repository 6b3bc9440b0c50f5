//! The connection to the editor, and the extensions that the editor offers on it.

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{ClientCapabilities, Meta};
use serde_json::Value;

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
