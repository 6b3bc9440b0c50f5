//! `read_code`: gives a definition by its name, or else a file.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::read_file;
use super::read_file::ReadFile;
use crate::event::Kind;
use crate::model::ToolSpec;
use crate::orient::Index;
use crate::text;
use crate::tools::context::Context;
use crate::tools::error::Result;
use crate::tools::tool::{Tool, object_schema};

const MAX_NAMESAKES: usize = 3;

pub struct ReadCode;

#[derive(Deserialize)]
pub struct Arguments {
    /// A path may end in ` line=N`, as the result for a long file suggests.
    name: String,
}

#[async_trait]
impl Tool for ReadCode {
    type Arguments = Arguments;

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "read_code".into(),
            description: "Read a definition by its name, or a file.".into(),
            parameters: object_schema(json!({"name": {"type": "string"}}), &["name"]),
        }
    }

    async fn run(&self, arguments: Arguments, context: &mut Context<'_>) -> Result {
        let (name, line) = match arguments.name.rsplit_once(" line=") {
            Some((name, line)) => (name, line.parse().unwrap_or(0)),
            None => (arguments.name.as_str(), 0),
        };
        if !context.workspace.place(name).real.exists() {
            let building = Index::of(context.workspace, context.cancel);
            let definitions = context
                .unless_cancelled(building)
                .await?
                .definitions_of(name);
            if !definitions.is_empty() {
                let title = format!("Read {}", text::code(name));
                context.card.describe(Kind::Read, title, None);
                let shown = definitions.iter().take(MAX_NAMESAKES);
                let shown: Vec<String> = shown.map(ToString::to_string).collect();
                return Ok(text::clip(&shown.join("\n"), context.limit).into_owned());
            }
        }
        ReadFile
            .run(read_file::Arguments::from_line(name, line), context)
            .await
    }
}
