//! `update_plan`: shows the model's plan. In plan mode it also submits the plan for approval.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::Alias;
use super::context::Context;
use super::error::{Error, Result};
use super::tool::{Tool, object_schema};
use crate::event::{Body, Kind, Step, StepStatus, checklist};
use crate::model::ToolSpec;
use crate::permissions::{Need, Permit};
use crate::text;

/// The keys under which models give the text of a step.
const CONTENT_KEYS: &[&str] = &["content", "step", "text", "title", "description", "task"];

pub struct UpdatePlan;

#[derive(Deserialize)]
pub struct Arguments {
    /// Models write steps in many shapes, so [`parse_step`] reads them.
    steps: Vec<Value>,
}

#[async_trait]
impl Tool for UpdatePlan {
    type Arguments = Arguments;

    fn spec(&self) -> ToolSpec {
        let description = "Show the user your plan for a long task. Give all steps each time.";
        let step_properties = json!({
            "content": {"type": "string"},
            "status": {"type": "string", "enum": ["pending", "in_progress", "completed"]},
        });
        let step = object_schema(step_properties, &["content", "status"]);
        let properties = json!({"steps": {"type": "array", "items": step}});
        ToolSpec {
            name: "update_plan".into(),
            description: description.into(),
            parameters: object_schema(properties, &["steps"]),
        }
    }

    fn aliases(&self) -> &[Alias] {
        &[Alias {
            parameter: "steps",
            names: &["plan", "entries", "todos", "items", "tasks"],
        }]
    }

    async fn run(&self, arguments: Arguments, context: &mut Context<'_>) -> Result {
        let steps: Vec<Step> = arguments
            .steps
            .iter()
            .map(parse_step)
            .collect::<Result<_>>()?;
        let text = checklist(&steps);
        context.card.set_body(Body::Markdown { text });
        context.card.describe(Kind::Plan, "Plan".into(), None);
        context
            .ledger
            .record_plan(steps.clone())
            .map_err(Error::Fatal)?;
        context.card.plan(steps);
        let answer = match context.permit(Need::Plan).await? {
            Permit::Confirmed => "The user approved the plan. Carry it out now.",
            Permit::Automatic | Permit::Confined(_) => "Noted.",
        };
        Ok(answer.into())
    }
}

/// Reads a step that is a bare string, or an object with its text under one of the usual keys.
fn parse_step(step: &Value) -> Result<Step> {
    let under_key = CONTENT_KEYS.iter().find_map(|key| step[key].as_str());
    let Some(content) = step.as_str().or(under_key) else {
        return Err(Error::Malformed(
            "Error: each step needs `content` and `status`.".into(),
        ));
    };
    Ok(Step {
        content: text::visible(content).into_owned(),
        status: parse_status(step["status"].as_str().unwrap_or_default()),
    })
}

fn parse_status(status: &str) -> StepStatus {
    match status.to_lowercase().replace(['-', ' '], "_").as_str() {
        "completed" | "complete" | "done" => StepStatus::Completed,
        "in_progress" | "active" | "doing" => StepStatus::InProgress,
        _ => StepStatus::Pending,
    }
}
