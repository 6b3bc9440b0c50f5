//! One request on its way to the server, and its reply on the way back, in either wire format.

pub mod raw;
pub mod reader;
pub mod stream;

use serde_json::Value;

use self::reader::ReplyReader;
use super::chat::request::ChatFormat;
use super::message::Request;
use super::responses::{self, EventTranslator};
use crate::config::WireFormat;

/// What to send and where, with the reader for what comes back.
pub struct Outgoing {
    pub route: &'static str,
    pub body: Value,
    pub reader: ReplyReader,
}

impl Outgoing {
    /// `slot` is the llama-server slot that must serve the request, if it matters.
    pub fn new(format: &ChatFormat, request: &Request, slot: Option<u64>) -> Self {
        let backend = format.backend;
        let chat_body = format.body(request, slot);
        let reader = ReplyReader::new(request.prefix, format.expects_step(request))
            .suited_to(request)
            .keeping_items_of(backend.issuer());
        match backend.wire_format {
            WireFormat::Chat => Self {
                route: "chat/completions",
                body: chat_body,
                reader,
            },
            WireFormat::Responses => {
                let body = responses::body(chat_body, backend);
                let output_limit = body["max_output_tokens"].as_u64();
                let translator = EventTranslator::new(output_limit, backend.window);
                Self {
                    route: "responses",
                    body,
                    reader: reader.translating_with(translator),
                }
            }
        }
    }
}
