//! `task`, as the model is told of it. The agent runs the side conversation.

use serde_json::json;

use super::arguments::{self, Alias};
use super::error::Result;
use super::tool::object_schema;
pub use crate::history::transcript::TASK;
use crate::model::{Call, ToolSpec};

pub fn spec() -> ToolSpec {
    ToolSpec {
        name: TASK.into(),
        description: "Have a helper with a fresh context answer a question or do a piece of work. \
                      Give it all it must know. Only its answer comes back."
            .into(),
        parameters: object_schema(json!({"prompt": {"type": "string"}}), &["prompt"]),
    }
}

pub fn prompt_of(call: &Call) -> Result {
    let alias = Alias {
        parameter: "prompt",
        names: &["task", "question", "message"],
    };
    let checked = arguments::check(&spec(), call.arguments.clone(), &[alias], &[])?;
    Ok(checked["prompt"].as_str().unwrap_or_default().to_owned())
}
