//! Why the client gave no reply.

use super::fault::Overflow;
use super::message::Reply;
use crate::text;

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// The user cancelled. It holds the part of the reply that they had seen by then.
    #[error("The request was cancelled.")]
    Cancelled(Option<Reply>),
    /// Only the caller can mend this, by making room.
    #[error("{}", .0.message)]
    Overflow(Overflow),
    /// The server could not parse two replies. The caller should tell the model, and ask again.
    #[error("The server could not parse the model's reply.")]
    NeedsReminder,
    /// No server could be found, started or reached.
    #[error("{0:#}")]
    Connect(anyhow::Error),
    #[error(
        "The server at {url} keeps failing: {message}. See its log, or run `do-something doctor`."
    )]
    KeepsFailing { url: String, message: String },
    #[error(
        "The server at {url} cannot serve the request: {message}. Try again later, or see its log."
    )]
    StaysBusy { url: String, message: String },
    #[error(
        "The server could not parse the model's reply, three times: {}. \
         Update the server, or try another model.",
        text::code(&text::clip(.0, 200))
    )]
    Unparsable(String),
    #[error(
        "{url} has no model `{asked}` ({message}). Set `model` to one of: [{}].",
        text::clip(&.available.join(", "), 1500)
    )]
    UnknownModel {
        url: String,
        asked: String,
        message: String,
        available: Vec<String>,
    },
    /// The server will not take this request. The text names the cause and the remedy.
    #[error("{0}")]
    Refused(String),
}
