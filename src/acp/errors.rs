//! Our errors as JSON-RPC errors, and the editor's as ours.

use agent_client_protocol::Error;
use anyhow::anyhow;

use crate::history::store::NoSuchSession;

pub const INVALID_REQUEST: i32 = -32600;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;
const METHOD_NOT_FOUND: i32 = -32601;
const RESOURCE_NOT_FOUND: i32 = -32002;

/// The editor does not know a request, so it has done nothing.
#[derive(Debug, thiserror::Error)]
#[error("the editor does not know this request")]
pub struct UnknownRequest;

/// Reports an error that the request's parameters caused.
pub fn invalid_params(error: impl Into<anyhow::Error>) -> Error {
    with_code(&error.into(), INVALID_PARAMS)
}

/// Reports an error that is not the request's fault.
pub fn internal(error: impl Into<anyhow::Error>) -> Error {
    with_code(&error.into(), INTERNAL_ERROR)
}

/// A missing session has a code of its own, whichever request met it.
fn with_code(error: &anyhow::Error, usual_code: i32) -> Error {
    let code = if error.is::<NoSuchSession>() {
        RESOURCE_NOT_FOUND
    } else {
        usual_code
    };
    Error::new(code, format!("{error:#}"))
}

/// Words an error with which the editor answered one of our requests.
pub fn from_editor(error: Error) -> anyhow::Error {
    if i32::from(error.code) == METHOD_NOT_FOUND {
        return UnknownRequest.into();
    }
    match error.data {
        Some(data) => anyhow!("{}: {data}", error.message),
        None => anyhow!("{}", error.message),
    }
}
