//! The checks that put a server to work. They send what the agent would send, and each is bounded in time.

use std::time::{Duration, Instant};

use do_something_launcher::api::{self, Api};
use do_something_launcher::preflight::{self, Tools};
use do_something_launcher::{fit, router, unix};
use serde_json::{Value, json};

use super::{Grade, LOADING, Report};
use crate::config::Profile;
use crate::config::Thinking;
use crate::model::backend::{Backend, Dialect};
use crate::model::chat::assemble::{Assembler, Completion};
use crate::model::chat::request::Request;
use crate::model::chat::stream::{CHAT, Stream};
use crate::model::fault::Fault;
use crate::model::{Arguments, Call, Message, Prefix, Reply, ToolSpec};
use crate::text;

const PATIENCE: Duration = Duration::from_secs(90);
const TOOL: &str = "get_door_code";

struct Patient<'a> {
    backend: Backend,
    profile: &'a Profile,
    prefix: Prefix,
    report: &'a Report<'a>,
}

pub async fn examine(api: Api, profile: &Profile, report: &Report<'_>) -> Option<()> {
    let backend = reach(api, profile, report).await?;
    let found = &backend.found;
    if found.key_refused {
        let variable = profile
            .key_variable
            .as_deref()
            .unwrap_or(crate::secrets::KEY_VARIABLE);
        let detail = if backend.api.key.is_some() {
            "The server refuses the key"
        } else {
            "The server wants a key, and none is set"
        };
        report.fail("key", detail, &format!("export {variable}=THE_SERVERS_KEY"));
        return None;
    }
    report.ok(
        "key",
        if backend.api.key.is_some() {
            "The key is accepted"
        } else {
            "No key is needed"
        },
    );
    network(&backend, report).await;
    match found.tools {
        Tools::Unknown => report.skip("context", "The server does not show its template"),
        Tools::JinjaOff => {
            report.fail(
                "jinja",
                preflight::JINJA_OFF,
                "Restart llama-server with `--jinja`, and without `--no-jinja` or LLAMA_ARG_JINJA=0.",
            );
            report.skip("context", "Jinja is off");
        }
        tools => {
            report.ok("jinja", "Jinja is on");
            match tools {
                Tools::Supported => report.ok("template", "The chat template takes tools"),
                _ => report.warn(
                    "template",
                    preflight::NO_TOOL_TEMPLATE,
                    "Use a model made for tools, or pass `--chat-template-file` with a template that has them.",
                ),
            }
        }
    }
    let larger =
        "Serve at least 32768 tokens for each slot: `-c 32768 -np 1`, or `server.context = 32768`.";
    let slots = found
        .slots
        .map(|slots| format!(" for each of {slots} slot(s)"))
        .unwrap_or_default();
    match backend.window {
        None => report.add(
            "context",
            Grade::Skipped,
            "The server does not tell its window; set `context_window`",
            None,
        ),
        Some(tokens @ fit::ENOUGH..) => report.ok("context", &format!("{tokens} tokens{slots}")),
        Some(tokens @ 2048..) => report.warn(
            "context",
            &format!("Only {tokens} tokens of context{slots}"),
            larger,
        ),
        Some(tokens) => report.fail(
            "context",
            &format!("{tokens} tokens of context{slots} leave no room to work"),
            larger,
        ),
    }

    let parameters = json!({"type": "object", "properties": {"door": {"type": "string", "enum": ["front"]}}, "required": ["door"]});
    let tools = vec![ToolSpec {
        name: TOOL.into(),
        description: "Gives the code of a door.".into(),
        parameters,
    }];
    // A new prefix each time, so that the last run's cache cannot flatter this one.
    let prefix = Prefix {
        instructions: format!("Check {}.", text::new_id()),
        project: "You are a helpful assistant.".into(),
        tools,
    };
    let patient = Patient {
        backend,
        profile,
        prefix,
        report,
    };
    let generation_rate = patient.generation().await?;
    patient.tool_call().await;
    patient.speed(patient.cache().await, generation_rate);
    Some(())
}

async fn reach(api: Api, profile: &Profile, report: &Report<'_>) -> Option<Backend> {
    let (started, url) = (Instant::now(), api.url.clone());
    let port = url::Url::parse(&url)
        .ok()
        .filter(api::is_local)
        .and_then(|url| url.port_or_known_default());
    report.wait.show(format!("Connecting to {url}"));
    let problem = loop {
        match preflight::inspect(&api).await {
            Ok(found) if found.loading && started.elapsed() < LOADING => {
                report.wait.show("The server is loading its model".into());
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
            Ok(found) if found.loading => {
                break Some("is still loading after ten minutes".to_owned());
            }
            Ok(_) => break None,
            Err(_) if url.starts_with("https:") && port.is_some() => {
                break Some("does not answer over TLS; try `http://`".into());
            }
            Err(error) if api::timed_out(&error) => {
                break Some("accepts connections and answers nothing; it is frozen".into());
            }
            Err(error) => break Some(format!("cannot be reached: {}", api::cause(&error))),
        }
    };
    let holder = port
        .and_then(unix::port_holder)
        .map(|holder| format!(" Its port is held by {holder}."))
        .unwrap_or_default();
    let start = format!("do-something serve --port {}", port.unwrap_or(8080));
    let fix = if port.is_some() && holder.is_empty() {
        &start
    } else {
        "Restart the server, or correct the address."
    };
    if let Some(problem) = problem {
        report.fail("server", &format!("{url} {problem}.{holder}"), fix);
        return None;
    }
    let mut backend = Backend::discover(api, profile, profile.model.as_deref())
        .await
        .inspect_err(|error| report.fail("server", &format!("{error:#}"), fix))
        .ok()?;
    if !backend.is_loaded() && !backend.found.key_refused {
        let loading = tokio::time::timeout(
            LOADING,
            router::load(&backend.api, &backend.model, &|text| report.wait.show(text)),
        )
        .await;
        if let Ok(Err(error)) = loading {
            report.fail(
                "server",
                &format!("{error:#}"),
                "Give the router a model that loads, and name it with `--model`.",
            );
            return None;
        }
        backend.learn(profile).await;
    }
    match backend.dialect {
        Dialect::Llama => report.ok(
            "server",
            &format!("llama-server at {url}, model {}", backend.model),
        ),
        _ if backend.found.models.is_empty() && !backend.found.key_refused => {
            report.warn(
                "server",
                &format!("{url} answers, but lists no models and is not llama-server.{holder}"),
                "Check that the address is the server's `/v1` root.",
            );
        }
        _ => report.ok(
            "server",
            &format!(
                "An OpenAI-compatible endpoint at {url}, model {}",
                backend.model
            ),
        ),
    }
    Some(backend)
}

async fn network(backend: &Backend, report: &Report<'_>) {
    let url = url::Url::parse(&backend.api.url).expect("it has answered");
    let reachable = !api::is_local(&url)
        || url
            .port_or_known_default()
            .is_some_and(unix::listens_everywhere);
    if reachable
        && backend.dialect == Dialect::Llama
        && (Api {
            key: None,
            ..backend.api.clone()
        })
        .fetch("/props")
        .await
        .is_some()
    {
        report.warn(
            "network",
            "The server is open to the network without a key",
            "Restart it with `--host 127.0.0.1`, or with LLAMA_API_KEY set.",
        );
    } else {
        report.ok(
            "network",
            if reachable {
                "Not an open llama-server"
            } else {
                "Only this machine can reach the server"
            },
        );
    }
}

impl Patient<'_> {
    fn body(&self, messages: &[Message], thinking: Thinking, tokens: u64) -> Value {
        let request = Request {
            backend: &self.backend,
            profile: self.profile,
            thinking,
            prefix: &self.prefix,
        };
        let mut body = request.body(messages);
        request.limit_output(&mut body, tokens);
        body
    }

    /// A request whose reply does not matter.
    fn tame(&self, messages: &[Message]) -> Value {
        let mut body = self.body(
            messages,
            Thinking::Default,
            if self.backend.dialect == Dialect::Llama {
                2
            } else {
                16
            },
        );
        if self.backend.dialect == Dialect::Llama {
            body["logit_bias"] = api::filler_bias();
        }
        body
    }

    async fn send(&self, doing: &str, body: Value) -> Result<Completion, Fault> {
        self.report.wait.show(doing.into());
        let asking = async {
            let (mut stream, mut assembler) = (
                Stream::open(&self.backend.api, CHAT, &body).await?,
                Assembler::new(vec![TOOL.into()]),
            );
            while stream.advance(&mut assembler, &mut |_| {}).await?.is_some() {}
            assembler.finish(&mut |_| {})
        };
        tokio::time::timeout(PATIENCE, asking)
            .await
            .unwrap_or_else(|_| Err(Fault::Broken("no reply in 90 s".into())))
    }

    /// Gives the rate, if the server tells it.
    async fn generation(&self) -> Option<Option<f64>> {
        let messages = [Message::user("Name five rivers.")];
        let mut body = self.body(&messages, Thinking::Default, 32);
        body.as_object_mut()?
            .retain(|key, _| key != "tools" && key != "tool_choice");
        match self.send("Generating", body).await {
            Ok(completion) => {
                self.report.ok("generation", "The server generates tokens");
                return Some(completion.usage.generation_rate);
            }
            Err(Fault::Unparsable(_)) => self.report.warn(
                "generation",
                "The server generates tokens, but cannot parse them",
                "Try another model.",
            ),
            Err(fault) => {
                let fix = if matches!(fault, Fault::UnknownModel(_)) {
                    "Name one of the server's models with `--model`."
                } else {
                    "Restart the server, and read its log."
                };
                self.report.fail(
                    "generation",
                    &format!("No token was generated: {}", fault.message()),
                    fix,
                );
                return None;
            }
        }
        Some(None)
    }

    async fn tool_call(&self) {
        let report = self.report;
        let mut messages = vec![Message::user(format!(
            "Call {TOOL} for the front door, then tell me the code."
        ))];
        let thinking = if self.backend.dialect == Dialect::Llama {
            Thinking::Off
        } else {
            Thinking::Default
        };
        let mut reply = match self
            .send(
                "Asking for a tool call",
                self.body(&messages, thinking, 256),
            )
            .await
        {
            Ok(completion) => completion.reply,
            Err(Fault::Unparsable(_)) => Reply::default(),
            Err(Fault::Broken(why)) => {
                return report.warn(
                    "tool_call",
                    &format!("The request did not finish: {why}"),
                    "Use a smaller model, or a GPU.",
                );
            }
            Err(Fault::NoTools(fix)) => {
                return report.fail("tool_call", "The server takes no tools", &fix);
            }
            Err(fault) => {
                return report.fail(
                    "tool_call",
                    fault.message(),
                    "Update the server, or use another chat template.",
                );
            }
        };
        reply
            .calls
            .retain(|call| call.name == TOOL && call.flaw.is_none());
        reply.calls.truncate(1);
        let Some(call) = reply.calls.first_mut() else {
            return report.warn(
                "tool_call",
                "The model made no tool call when asked to; it may be too small",
                "do-something models",
            );
        };
        call.id = text::new_id();
        let result = Message::Result {
            id: call.id.clone(),
            text: "4711".into(),
        };
        messages.extend([Message::Assistant(reply), result]);
        match self
            .send("Sending the tool's result", self.tame(&messages))
            .await
        {
            Ok(_) | Err(Fault::Unparsable(_)) => report.ok(
                "tool_call",
                "The model called a tool, and its result was accepted",
            ),
            Err(fault) => report.fail(
                "tool_call",
                &format!("The tool's result was refused: {}", fault.message()),
                "Use another chat template.",
            ),
        }
    }

    /// Gives the prefill rate.
    async fn cache(&self) -> Option<f64> {
        if self.backend.dialect != Dialect::Llama || self.backend.window < Some(1024) {
            self.report
                .skip("speed", "Needs a llama-server with room for two turns");
            return None;
        }
        let filler = |word: &str| {
            (1..=20)
                .map(|number| format!("{word} {number} is noted. "))
                .collect::<String>()
        };
        let call = Call {
            id: text::new_id(),
            ..Call::new(
                TOOL,
                Ok(Arguments::from_iter([("door".into(), "front".into())])),
            )
        };
        let result = Message::Result {
            id: call.id.clone(),
            text: filler("Digit"),
        };
        let reply = Reply {
            reasoning: filler("Thought"),
            calls: vec![call],
            ..Reply::default()
        };
        let mut messages = vec![
            Message::user("What is the code?"),
            Message::Assistant(reply),
            result,
        ];
        let first = self
            .send("Testing the cache, first turn", self.tame(&messages))
            .await;
        messages.extend([
            Message::Assistant(Reply {
                text: "It is 4711.".into(),
                ..Reply::default()
            }),
            Message::user("Thanks."),
        ]);
        let second = self
            .send("Testing the cache, second turn", self.tame(&messages))
            .await;
        let (first, second) = match (first, second) {
            (Ok(first), Ok(second)) => (first.usage, second.usage),
            (Err(fault), _) | (_, Err(fault)) => {
                self.report.warn(
                    "cache",
                    &format!("The two turns did not finish: {}", fault.message()),
                    "Read the server's log.",
                );
                return None;
            }
        };
        let (sent, reused) = (first.prompt.unwrap_or(0), second.cached.unwrap_or(0));
        let keeps = async |body: Value| {
            self.backend
                .api
                .render(&body)
                .await
                .is_some_and(|prompt| prompt.contains("Thought 20"))
        };
        let detail = format!("The second turn reused {reused} of the first's {sent} tokens");
        if reused + 32 >= sent {
            self.report.ok("cache", &detail);
        } else if keeps(self.tame(&messages[..3])).await && !keeps(self.tame(&messages)).await {
            let fix = "Pass `--chat-template-file` with a template that honours `preserve_thinking`, or set thinking to off.";
            self.report.warn(
                "cache",
                &format!("{detail}: the template drops earlier reasoning"),
                fix,
            );
        } else {
            self.report.warn(
                "cache",
                &detail,
                "Restart llama-server with `-np 1`, and without `--no-cache-prompt`.",
            );
        }
        first.prefill_rate
    }

    fn speed(&self, prefill: Option<f64>, generation: Option<f64>) {
        let rates = [("Prefill", prefill), ("generation", generation)];
        let detail: Vec<String> = rates
            .iter()
            .filter_map(|(what, rate)| Some(format!("{what} {:.0} tokens/s", (*rate)?)))
            .collect();
        if detail.is_empty() {
            self.report.skip("", "The server reports no timings");
        } else if prefill.is_some_and(|rate| rate < 20.0)
            || generation.is_some_and(|rate| rate < 3.0)
        {
            self.report.warn(
                "speed",
                &detail.join(", "),
                "Use a GPU build of llama.cpp, a mixture-of-experts model, or a smaller one.",
            );
        } else {
            self.report.ok("speed", &detail.join(", "));
        }
    }
}
