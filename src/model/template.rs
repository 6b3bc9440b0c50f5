//! Finds out what a llama-server's chat template does with a conversation, by having it render
//! a few short ones. No token is generated.

use do_something_launcher::api::{Api, QUICK};
use do_something_launcher::preflight::Tools;
use serde_json::{Value, json};

// Each of these words stands in one place of a probe, so that it can be found in the prompt.
const INSTRUCTIONS: &str = "probe7instructions";
const ANSWER: &str = "probe7answer";
const ARGUMENTS: [&str; 2] = ["probe7argument0", "probe7argument1"];
const RESULTS: [&str; 2] = ["probe7result0", "probe7result1"];

/// llama-server answers with one of these when the template raises an error.
const REFUSAL_STATUSES: [u16; 2] = [400, 500];

/// What a template needs in order to show the whole conversation. The default needs nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quirks {
    pub past_calls: PastCalls,
    /// It refuses the system message, leaves it out, or moves it to the latest prompt.
    pub misplaces_system: bool,
    /// It refuses a past reply that has reasoning, or leaves out that reply's text.
    pub trips_on_reasoning: bool,
}

/// What a template does with the calls in past replies.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PastCalls {
    #[default]
    Shown,
    /// It refuses a reply with several calls, or shows only one of them.
    OneToAReply,
    /// It leaves out calls or their results. The model sees empty turns, and repeats each call.
    Lost,
    /// It raises an error on tools, or on any call.
    Refused,
}

/// Probes the template. It gives `None` if the server does not render, or is too busy to.
pub async fn probe(api: &Api, model: &str, tools: Tools) -> Option<Quirks> {
    let renderer = Renderer { api, model };
    let (past_calls, misplaces_system, trips_on_reasoning) = tokio::join!(
        renderer.past_calls(tools),
        renderer.misplaces_system(),
        renderer.trips_on_reasoning(),
    );
    Some(Quirks {
        past_calls: past_calls?,
        misplaces_system: misplaces_system?,
        trips_on_reasoning: trips_on_reasoning?,
    })
}

enum Rendering {
    Prompt(String),
    Refused,
}

impl Rendering {
    fn position(&self, word: &str) -> Option<usize> {
        match self {
            Self::Prompt(prompt) => prompt.find(word),
            Self::Refused => None,
        }
    }

    fn shows(&self, word: &str) -> bool {
        self.position(word).is_some()
    }

    fn shows_both_calls(&self) -> bool {
        let mut words = ARGUMENTS.iter().chain(&RESULTS);
        words.all(|word| self.shows(word))
    }

    fn shows_instructions_first(&self) -> bool {
        match (self.position(INSTRUCTIONS), self.position(ANSWER)) {
            (Some(instructions), Some(answer)) => instructions < answer,
            _ => false,
        }
    }
}

/// Each question renders the usual form first, and the mended form only if that one fails.
/// So a sound template costs three requests, and no quirk is reported whose remedy does not help.
struct Renderer<'a> {
    api: &'a Api,
    model: &'a str,
}

impl Renderer<'_> {
    async fn past_calls(&self, tools: Tools) -> Option<PastCalls> {
        if matches!(tools, Tools::JinjaOff | Tools::NotInTemplate) {
            return Some(PastCalls::default());
        }
        let together = [user("Hi"), calling(&[0, 1]), result(0), result(1)];
        if self.render_with_tools(&together).await?.shows_both_calls() {
            return Some(PastCalls::Shown);
        }
        let apart = [
            user("Hi"),
            calling(&[0]),
            result(0),
            calling(&[1]),
            result(1),
        ];
        Some(match self.render_with_tools(&apart).await? {
            Rendering::Refused => PastCalls::Refused,
            rendering if rendering.shows_both_calls() => PastCalls::OneToAReply,
            Rendering::Prompt(_) => PastCalls::Lost,
        })
    }

    async fn misplaces_system(&self) -> Option<bool> {
        let system = json!({"role": "system", "content": INSTRUCTIONS});
        let usual = [system, user("Hi"), answer(), user("More")];
        if self.render(&usual).await?.shows_instructions_first() {
            return Some(false);
        }
        let mended = [user(INSTRUCTIONS), answer(), user("More")];
        match self.render(&mended).await? {
            // A server that refuses even this renders nothing, so its refusals mean nothing.
            Rendering::Refused => None,
            rendering => Some(rendering.shows_instructions_first()),
        }
    }

    async fn trips_on_reasoning(&self) -> Option<bool> {
        let mut reasoned = answer();
        reasoned["reasoning_content"] = "Hmm".into();
        let usual = [user("Hi"), reasoned, user("More")];
        if self.render(&usual).await?.shows(ANSWER) {
            return Some(false);
        }
        let mended = [user("Hi"), answer(), user("More")];
        Some(self.render(&mended).await?.shows(ANSWER))
    }

    async fn render(&self, messages: &[Value]) -> Option<Rendering> {
        let request = json!({"model": self.model, "messages": messages});
        self.send(&request).await
    }

    async fn render_with_tools(&self, messages: &[Value]) -> Option<Rendering> {
        let request = json!({"model": self.model, "messages": messages, "tools": [tool()]});
        self.send(&request).await
    }

    async fn send(&self, request: &Value) -> Option<Rendering> {
        let sent = self.api.post("/apply-template", request, QUICK).await;
        let answer = sent.ok()?;
        if REFUSAL_STATUSES.contains(&answer.status) {
            return Some(Rendering::Refused);
        }
        let prompt = answer.json["prompt"].as_str()?;
        Some(Rendering::Prompt(prompt.to_owned()))
    }
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn answer() -> Value {
    json!({"role": "assistant", "content": ANSWER})
}

/// A reply that makes the calls with these numbers. Some templates lose a call beside text.
fn calling(numbers: &[usize]) -> Value {
    let calls: Vec<Value> = numbers.iter().copied().map(call).collect();
    json!({"role": "assistant", "content": "Looking.", "tool_calls": calls})
}

fn call(number: usize) -> Value {
    let arguments = json!({"x": ARGUMENTS[number]}).to_string();
    let function = json!({"name": "probe", "arguments": arguments});
    json!({"id": call_id(number), "type": "function", "function": function})
}

fn result(number: usize) -> Value {
    json!({"role": "tool", "tool_call_id": call_id(number), "content": RESULTS[number]})
}

/// The id has the nine letters and digits that Mistral's templates demand.
fn call_id(number: usize) -> String {
    format!("probe{number:04}")
}

/// Like one of our own tools it takes a list of objects, on which some templates raise an error.
fn tool() -> Value {
    let item = json!({"type": "object", "properties": {"y": {"type": "string"}}});
    let properties = json!({"x": {"type": "string"}, "list": {"type": "array", "items": item}});
    let parameters = json!({"type": "object", "properties": properties, "required": ["x"]});
    let function = json!({"name": "probe", "description": "A probe", "parameters": parameters});
    json!({"type": "function", "function": function})
}
