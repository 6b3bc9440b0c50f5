//! The wire formats. Each encodes a [`Request`], and decodes what comes back into typed deltas.
//!
//! They share `prompt`, which suits the conversation to the backend, and `options`, which holds the
//! settings. To add a format, give it a module like `chat`, and an arm in [`Outgoing::new`].

pub mod chat;
mod options;
mod prompt;
pub mod raw;
pub mod reader;
mod responses;
pub mod sse;
pub mod stream;

use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::options::Options;
use self::reader::ReplyReader;
use super::fault::Fault;
use super::message::{Prefill, Request};
use super::reply::Delta;
use crate::config::WireFormat;

type Body = Map<String, Value>;

pub trait Decoder: Send {
    /// What one event of the stream says. A server that does not stream sends just one.
    fn decode(&mut self, event: &Value) -> Result<Vec<Delta>, Fault>;
}

/// What to send and where, with the reader for what comes back.
pub struct Outgoing {
    pub route: &'static str,
    pub body: Value,
    pub reader: ReplyReader,
}

impl Outgoing {
    pub fn new(request: &Request, options: &Options) -> Self {
        let (route, body, decoder): (_, _, Box<dyn Decoder>) = match options.backend.wire_format {
            WireFormat::Chat => {
                let body = chat::encode(request, options);
                (chat::ROUTE, body, Box::new(chat::ChunkDecoder))
            }
            WireFormat::Responses => {
                let body = responses::encode(request, options);
                let decoder = responses::decoder_for(&body, options);
                (responses::ROUTE, body, Box::new(decoder))
            }
        };
        Self {
            route,
            body,
            reader: ReplyReader::for_request(decoder, request, options),
        }
    }
}

/// llama-server adds this to the events of every format.
fn progress_in(event: &Value) -> Option<Prefill> {
    Prefill::deserialize(event.get("prompt_progress")?).ok()
}

fn gave_up() -> Fault {
    Fault::Broken("the server gave up in the middle of the reply".into())
}
