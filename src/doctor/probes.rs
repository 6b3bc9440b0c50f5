//! The checks that put a server to work: generation, a tool call and the prompt cache.
//! They send what the agent would send, and each request is bounded in time.

use serde_json::json;

use super::cache_miss::{Cause, Prompts};
use super::check::CheckId;
use super::remedies;
use super::report::Report;
use super::requests::{
    Completion, ProbeClient, ProbeRequest, REQUEST_TIMEOUT, ToolOffer, WantedReply,
};
use super::speed::Rates;
use crate::config::{Profile, Thinking};
use crate::model::backend::{Backend, Dialect};
use crate::model::fault::Fault;
use crate::model::{Arguments, Call, Message, Prefix, Reply, ToolSpec};
use crate::text;

const TOOL_NAME: &str = "get_door_code";
const TOOL_DESCRIPTION: &str = "Gives the code of a door.";
const DOOR_CODE: &str = "4711";

// These are the output limits of the requests, in tokens.
const GENERATION_TOKENS: u64 = 32;
const TOOL_CALL_TOKENS: u64 = 256;
const LLAMA_FILLER_TOKENS: u64 = 2;
const OTHER_FILLER_TOKENS: u64 = 16;

/// The window, in tokens, that the two turns of the cache check need.
const CACHE_CHECK_WINDOW: u64 = 1024;
/// How many tokens at the end of a prompt a working cache may still miss.
const CACHE_MISS_ALLOWANCE: u64 = 32;
const PADDING_SENTENCES: usize = 20;
/// The word by which the padded reasoning is found again in a rendered prompt.
const REASONING_WORD: &str = "Thought";

/// Gives the rates that the requests showed, unless the server generates nothing.
pub async fn run(backend: &Backend, profile: &Profile, report: &Report<'_>) -> Option<Rates> {
    let client = ProbeClient {
        backend,
        profile,
        prefix: fresh_prefix(),
    };
    let probes = Probes { client, report };
    let Generation::Works { rate } = probes.check_generation().await else {
        return None;
    };
    probes.check_tool_call().await;
    Some(Rates {
        prefill: probes.check_cache().await,
        generation: rate,
    })
}

/// Makes a new prefix each time, so that the last run's cache cannot flatter this one.
fn fresh_prefix() -> Prefix {
    let tool = ToolSpec {
        name: TOOL_NAME.into(),
        description: TOOL_DESCRIPTION.into(),
        parameters: json!({
            "type": "object",
            "properties": {"door": {"type": "string", "enum": ["front"]}},
            "required": ["door"],
        }),
    };
    Prefix {
        instructions: format!("Check {}.", text::new_id()),
        project: "You are a helpful assistant.".into(),
        tools: vec![tool],
        ..Prefix::default()
    }
}

enum Generation {
    /// The rate is in tokens a second, if the server tells it.
    Works {
        rate: Option<f64>,
    },
    Failed,
}

struct Probes<'a> {
    client: ProbeClient<'a>,
    report: &'a Report<'a>,
}

impl Probes<'_> {
    async fn check_generation(&self) -> Generation {
        let id = CheckId::Generation;
        let request = ProbeRequest {
            messages: &[Message::user("Name five rivers.")],
            thinking: Thinking::Default,
            max_tokens: GENERATION_TOKENS,
            tools: ToolOffer::Withheld,
            reply: WantedReply::Real,
        };
        match self.send("Generating", &request).await {
            Ok(completion) => {
                self.report.ok(id, "The server generates tokens");
                let rate = completion.usage.generation_rate;
                Generation::Works { rate }
            }
            Err(Fault::Unparsable(_)) => {
                let detail = "The server generates tokens, but cannot parse them";
                self.report.warn(id, detail, "Try another model.");
                Generation::Works { rate: None }
            }
            Err(fault) => {
                let detail = format!("No token was generated: {}", fault.message());
                let fix = match fault {
                    Fault::UnknownModel(_) => {
                        remedies::get_model(self.dialect(), &self.client.backend.model)
                    }
                    _ => "Restart the server, and read its log.".into(),
                };
                self.report.fail(id, &detail, &fix);
                Generation::Failed
            }
        }
    }

    /// Has the model call a tool, and then sees whether the server accepts the tool's result.
    async fn check_tool_call(&self) {
        let id = CheckId::ToolCall;
        let prompt = Message::user(format!(
            "Call {TOOL_NAME} for the front door, then tell me the code."
        ));
        let reply = match self.ask_for_call(&prompt).await {
            Ok(completion) => completion.reply,
            Err(Fault::Unparsable(_)) => Reply::default(),
            Err(fault) => {
                self.report_failed_call_request(&fault);
                return;
            }
        };
        let Some(messages) = with_call_answered(prompt, reply) else {
            let detail = "The model made no tool call when asked to; it may be too small";
            self.report
                .warn(id, detail, remedies::better_model(self.dialect()));
            return;
        };
        let request = self.filler_request(&messages);
        match self.send("Sending the tool's result", &request).await {
            Ok(_) | Err(Fault::Unparsable(_)) => {
                let detail = "The model called a tool, and its result was accepted";
                self.report.ok(id, detail);
            }
            Err(fault) => {
                let detail = format!("The tool's result was refused: {}", fault.message());
                self.report
                    .fail(id, &detail, remedies::mend_template(self.dialect()));
            }
        }
    }

    async fn ask_for_call(&self, prompt: &Message) -> Result<Completion, Fault> {
        let thinking = if self.is_llama() {
            Thinking::Off
        } else {
            Thinking::Default
        };
        let request = ProbeRequest {
            messages: std::slice::from_ref(prompt),
            thinking,
            max_tokens: TOOL_CALL_TOKENS,
            tools: ToolOffer::Offered,
            reply: WantedReply::Real,
        };
        self.send("Asking for a tool call", &request).await
    }

    fn report_failed_call_request(&self, fault: &Fault) {
        let id = CheckId::ToolCall;
        match fault {
            Fault::Broken(why) => {
                let detail = format!("The request did not finish: {why}");
                let fix = "Use a smaller model, or a GPU.";
                self.report.warn(id, &detail, fix);
            }
            Fault::NoTools(_) if self.dialect() == Dialect::Ollama => {
                let detail = "The model takes no tools, so calls go in do-something's own protocol";
                self.report
                    .warn(id, detail, remedies::better_model(self.dialect()));
            }
            Fault::NoTools(fix) => self.report.fail(id, "The server takes no tools", fix),
            _ => {
                let fix = remedies::mend_template(self.dialect());
                self.report.fail(id, fault.message(), fix);
            }
        }
    }

    /// Sends two turns, and sees whether the server reuses the first one's prompt for the second.
    /// Gives the rate of prefill, if the server tells it.
    async fn check_cache(&self) -> Option<f64> {
        let id = CheckId::Cache;
        let window = self.client.backend.window.unwrap_or(0);
        if !self.is_llama() || window < CACHE_CHECK_WINDOW {
            let why = "Needs a llama-server with room for two turns";
            self.report.skip(id, why);
            return None;
        }
        let first_messages = first_turn();
        let second_messages = second_turn(&first_messages);
        let first_request = self.filler_request(&first_messages);
        let second_request = self.filler_request(&second_messages);
        let first = self.client.prefill(&first_request);
        let first = self.bounded("Testing the cache, first turn", first).await;
        let second = self.client.prefill(&second_request);
        let second = self.bounded("Testing the cache, second turn", second).await;
        let (first, second) = match (first, second) {
            (Ok(first), Ok(second)) => (first, second),
            (Err(fault), _) | (_, Err(fault)) => {
                let detail = format!("The two turns did not finish: {}", fault.message());
                self.report.warn(id, &detail, "Read the server's log.");
                return None;
            }
        };

        let sent = first.prompt.unwrap_or(0);
        let reused = second.cached.unwrap_or(0);
        let detail = format!("The second turn reused {reused} of the first's {sent} tokens");
        if reused + CACHE_MISS_ALLOWANCE >= sent {
            self.report.ok(id, &detail);
        } else {
            let cause = self.cause_of_miss(&first_request, &second_request).await;
            let detail = match cause.explanation() {
                Some(explanation) => format!("{detail}: {explanation}"),
                None => detail,
            };
            let fix = cause.fix(self.client.backend.found.slots);
            self.report.warn(id, &detail, fix);
        }
        first.prefill_rate
    }

    async fn cause_of_miss(&self, first: &ProbeRequest<'_>, second: &ProbeRequest<'_>) -> Cause {
        let rendered = tokio::join!(self.client.render(first), self.client.render(second));
        let (Some(first), Some(second)) = rendered else {
            return Cause::Server;
        };
        let prompts = Prompts {
            first: &first,
            second: &second,
            tool_description: TOOL_DESCRIPTION,
            reasoning: &format!("{REASONING_WORD} {PADDING_SENTENCES}"),
        };
        prompts.cause()
    }

    /// A request whose reply does not matter.
    fn filler_request<'m>(&self, messages: &'m [Message]) -> ProbeRequest<'m> {
        let max_tokens = if self.is_llama() {
            LLAMA_FILLER_TOKENS
        } else {
            OTHER_FILLER_TOKENS
        };
        ProbeRequest {
            messages,
            thinking: Thinking::Default,
            max_tokens,
            tools: ToolOffer::Offered,
            reply: WantedReply::Filler,
        }
    }

    async fn send(&self, progress: &str, request: &ProbeRequest<'_>) -> Result<Completion, Fault> {
        self.bounded(progress, self.client.complete(request)).await
    }

    /// Shows what is being done, and gives up on a request that takes too long.
    async fn bounded<T>(
        &self,
        progress: &str,
        request: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        self.report.progress(progress);
        match tokio::time::timeout(REQUEST_TIMEOUT, request).await {
            Ok(completed) => completed,
            Err(_) => {
                let seconds = REQUEST_TIMEOUT.as_secs();
                Err(Fault::Broken(format!("no reply in {seconds} s")))
            }
        }
    }

    fn is_llama(&self) -> bool {
        self.dialect() == Dialect::Llama
    }

    fn dialect(&self) -> Dialect {
        self.client.backend.dialect
    }
}

/// The conversation in which the reply's first sound call of our tool has got its result.
/// Gives `None` if the reply has no such call.
fn with_call_answered(prompt: Message, mut reply: Reply) -> Option<Vec<Message>> {
    let mut call = std::mem::take(&mut reply.calls)
        .into_iter()
        .find(|call| call.name == TOOL_NAME && call.flaw.is_none())?;
    call.id = text::new_id();
    let result = Message::Result {
        id: call.id.clone(),
        text: DOOR_CODE.into(),
    };
    reply.calls = vec![call];
    Some(vec![prompt, Message::Assistant(reply), result])
}

/// A turn with reasoning, a call and its result, as the agent's turns have.
fn first_turn() -> Vec<Message> {
    let arguments = Arguments::from_iter([("door".into(), "front".into())]);
    let call = Call {
        id: text::new_id(),
        ..Call::new(TOOL_NAME, Ok(arguments))
    };
    let result = Message::Result {
        id: call.id.clone(),
        text: padding("Digit"),
    };
    let reply = Reply {
        reasoning: padding(REASONING_WORD),
        calls: vec![call],
        ..Reply::default()
    };
    vec![
        Message::user("What is the code?"),
        Message::Assistant(reply),
        result,
    ]
}

fn second_turn(first_turn: &[Message]) -> Vec<Message> {
    let answer = Reply {
        text: format!("It is {DOOR_CODE}."),
        ..Reply::default()
    };
    let mut messages = first_turn.to_vec();
    messages.push(Message::Assistant(answer));
    messages.push(Message::user("Thanks."));
    messages
}

/// Numbered sentences, enough of them that it shows in the counts if the cache misses them.
fn padding(word: &str) -> String {
    (1..=PADDING_SENTENCES)
        .map(|number| format!("{word} {number} is noted. "))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Flaw;

    #[test]
    fn only_a_sound_call_of_our_tool_is_answered() {
        for (name, arguments, expected) in [
            (TOOL_NAME, Ok(Arguments::new()), true),
            (TOOL_NAME, Err(Flaw::Cut), false),
            ("other_tool", Ok(Arguments::new()), false),
        ] {
            let reply = Reply {
                calls: vec![Call::new(name, arguments)],
                ..Reply::default()
            };
            let answered = with_call_answered(Message::user("Call it."), reply);
            assert_eq!(answered.is_some(), expected, "{name}");
        }
    }
}
