//! `update_plan`, which in plan mode also submits the plan for approval.

use serde_json::Value;

use super::arguments::Given;
use super::{Context, Error, Need, Result};
use crate::event::{Body, Event, Kind, Step, StepStatus, checklist};
use crate::history::Entry;
use crate::text;

fn step(value: &Value) -> Option<Step> {
    let keys = ["content", "step", "text", "title", "description", "task"];
    let content = value
        .as_str()
        .or_else(|| keys.iter().find_map(|key| value[key].as_str()))?;
    let status = match value["status"]
        .as_str()
        .unwrap_or_default()
        .to_lowercase()
        .replace(['-', ' '], "_")
        .as_str()
    {
        "completed" | "complete" | "done" => StepStatus::Completed,
        "in_progress" | "active" | "doing" => StepStatus::InProgress,
        _ => StepStatus::Pending,
    };
    Some(Step {
        content: text::visible(content).into_owned(),
        status,
    })
}

pub async fn run(given: &Given, context: &mut Context<'_>) -> Result {
    let steps: Option<Vec<Step>> = given
        .value("steps")
        .as_array()
        .into_iter()
        .flatten()
        .map(step)
        .collect();
    let steps = steps
        .ok_or_else(|| Error::Malformed("Error: each step needs `content` and `status`.".into()))?;
    context.card.body = Some(Body::Markdown {
        text: checklist(&steps),
    });
    context.describe(Kind::Plan, "Plan".into(), None);
    context.record(Entry::Plan {
        steps: steps.clone(),
    })?;
    context.frontend.emit(Event::Plan { steps });
    Ok(if context.permit(Need::Plan).await? {
        "The user approved the plan. Carry it out now."
    } else {
        "Noted."
    }
    .into())
}
