//! Our own tool protocol, for a server or a chat template that cannot carry tool calls. Pure.
//!
//! Every reply is one step: a JSON object with a sentence of thought and exactly one call. The
//! final answer is a call too. A schema holds the model to that form, so it cannot describe a call
//! in place of making it. Steps and results go back as plain messages, which every template shows.

mod decoder;
mod schema;
mod text;

pub use self::decoder::{StepDecoder, StepPart};
pub use self::schema::{has_address, schema};
pub use self::text::{describe_tool, describe_tools, with_further_tools, write_steps};

/// The tool with which the model ends its turn, and its one parameter.
const ANSWER: &str = "answer";
const ANSWER_TEXT: &str = "text";
