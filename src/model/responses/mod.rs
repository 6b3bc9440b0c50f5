//! The wire format of OpenAI's Responses API.
//!
//! It says what a chat completion says, in other words. So a request is first built as a chat
//! request and then translated, and the events of its reply are translated back into chat chunks.
//! Whatever suits a request to a backend or a template is thus written once.

mod events;
mod input;
mod request;

pub use self::events::EventTranslator;
pub use self::request::body;
