//! From any backend's error envelope to what can be done about it. Pure.

use std::sync::OnceLock;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// The prompt, or the prompt and the output limit together, exceed the window.
    Overflow {
        message: String,
        window: Option<u64>,
        prompt: Option<u64>,
    },
    /// It may pass by itself.
    Busy {
        message: String,
        after: Option<Duration>,
        loading: bool,
    },
    /// The connection failed, or the stream just ended.
    Broken(String),
    /// The server could not parse what its own model wrote.
    Unparsable(String),
    /// The server does not take this request field.
    Parameter {
        message: String,
        name: String,
    },
    /// The server or the model takes no tools; the text names the remedy.
    NoTools(String),
    Schema(String),
    UnknownModel(String),
    Fatal(String),
}

const OVERFLOW: &[&str] = &[
    "exceed_context_size_error",
    "exceeds the available context size",
    "context size has been exceeded",
    "context_length_exceeded",
    "maximum context length",
    "maximum model length",
    "exceeds the context window",
    "' is too large",
    "trying to keep the first",
    "n_keep",
    "no user query found",
    "exceeds the maximum number of tokens",
    "`inputs` tokens + `max_new_tokens`",
    "`inputs` must have less than",
    "prompt is too long",
    "context length of only",
    "exceeds the context length",
    "context length is only",
    "than the context length",
    "prompt too long",
];
const UNPARSABLE: &[&str] = &[
    "failed to parse input at pos",
    "does not match the expected",
    "error parsing tool call",
    "xml syntax error",
    "failed to parse tool call arguments",
];
static WINDOW: Pattern = Pattern::new(concat!(
    r#"(?:"n_ctx": ?|n_ctx:? ?\(?|context size \(|context length is (?:only )?|model length of |must be <= |less than "#,
    r"|tokens allowed \(?|context length of only |tokens > |configured limit of )(\d+)",
));
static PROMPT: Pattern = Pattern::new(concat!(
    r#"(?:"n_prompt_tokens": ?|n_keep:? ?\(?|resulted in |request has |given: |token count \(|too long: |keep the first "#,
    r"|prompt \(length |you passed )(\d+)|\((\d+) in (?:the|your) messages|contains (\d+) (?:input )?tokens",
));
static PARAMETER: Pattern = Pattern::new(
    r#"(?:unsupported (?:parameter|value)|unrecognized request argument supplied|unknown (?:name|parameter|field)):? ['"`]?(\w+)"#,
);
/// Gemini says in the body how long to wait.
static DELAY: Pattern = Pattern::new(r#""retrydelay": ?"(\d+)"#);

/// The innermost message: proxies nest one error as a string in another.
fn message(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => serde_json::from_str(text)
            .ok()
            .as_ref()
            .and_then(message)
            .or_else(|| Some(text.clone())),
        Value::Array(items) => items.iter().find_map(message),
        Value::Object(fields) => ["error", "message", "detail", "msg"]
            .iter()
            .find_map(|key| message(fields.get(*key)?)),
        _ => None,
    }
}

/// Compiled at the first error, not at start-up.
struct Pattern(&'static str, OnceLock<Regex>);

impl Pattern {
    const fn new(source: &'static str) -> Self {
        Self(source, OnceLock::new())
    }

    fn capture<'a>(&self, text: &'a str) -> Option<&'a str> {
        let found = self
            .1
            .get_or_init(|| Regex::new(self.0).expect("the pattern is valid"))
            .captures(text)?;
        found
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map(|group| group.as_str())
    }
}

impl Fault {
    /// The fault in a chunk of a stream, if it holds one.
    pub fn in_stream(chunk: &Value) -> Option<Self> {
        let chunk = chunk.get(0).unwrap_or(chunk);
        let code = chunk["error"]["code"]
            .as_u64()
            .or(chunk["code"].as_u64())
            .and_then(|code| code.try_into().ok());
        (!chunk["error"].is_null() || chunk["object"] == "error")
            .then(|| Self::of(code.unwrap_or(200), chunk, None))
    }

    pub fn of(status: u16, body: &Value, after: Option<Duration>) -> Self {
        let message = message(body)
            .filter(|text| !text.trim().is_empty())
            .unwrap_or_else(|| format!("HTTP {status}"));
        let message = text::clip(message.trim(), 600).into_owned();
        let all = text::clip(&body.to_string(), 8192)
            .replace('\\', "")
            .to_lowercase();
        let has = |fragments: &[&str]| fragments.iter().any(|fragment| all.contains(fragment));
        let number = |pattern: &Pattern| {
            pattern
                .capture(&all)
                .and_then(|digits| digits.parse().ok())
                .filter(|&tokens| tokens > 0)
        };
        let fatal = |fix: &str| {
            Self::Fatal(format!(
                "The server refused the request: {}. {fix}",
                message.trim_end_matches('.')
            ))
        };
        let parameter = PARAMETER.capture(&all).map(str::to_owned);
        let after = after.or_else(|| number(&DELAY).map(Duration::from_secs));
        match status {
            // These quote the model's output, which may hold any of the fragments below.
            _ if has(UNPARSABLE) => Self::Unparsable(message),
            _ if has(&["unreadable_stream", "proxy error"]) => Self::Broken(message),
            _ if has(&["jinja exception", "prefill is incompatible"]) => fatal(
                "The model's chat template raised this. Use another template (`--chat-template-file`) or model.",
            ),
            _ if has(OVERFLOW) => Self::Overflow {
                window: number(&WINDOW),
                prompt: number(&PROMPT),
                message,
            },
            _ if has(&["requires --jinja"]) => {
                Self::NoTools("Restart llama-server with `--jinja`.".into())
            }
            _ if has(&["--enable-auto-tool-choice"]) => Self::NoTools(
                "Restart vLLM with `--enable-auto-tool-choice` and `--tool-call-parser`.".into(),
            ),
            _ if has(&["does not support tools"]) => Self::NoTools(
                "The model does not support tools; another model would do better.".into(),
            ),
            _ if has(&[
                "failed to parse grammar",
                "json schema conversion failed",
                "function_declarations",
            ]) =>
            {
                Self::Schema(message)
            }
            _ if has(&["image input is not supported"]) => {
                fatal("Set `supports_vision = false`, or give the server a projector.")
            }
            _ if has(&["failed to load image"]) => fatal("Send the image as PNG or JPEG."),
            _ if has(&["insufficient_quota"]) => fatal("Check the account's plan and billing."),
            _ if has(&["request too large for"]) => {
                fatal("It exceeds the account's rate limit. Set `context_window` below that limit.")
            }
            _ if has(&["tools with reasoning_effort are not supported"]) => {
                fatal("Set thinking to off.")
            }
            _ if has(&["not supported for mistral tokenizers"]) => Self::Parameter {
                message,
                name: "chat_template_kwargs".into(),
            },
            _ if has(&["does not support thinking"]) => Self::Parameter {
                message,
                name: "reasoning_effort".into(),
            },
            _ if parameter.is_some() => Self::Parameter {
                message,
                name: parameter.unwrap_or_default(),
            },
            401 | 403 => fatal(
                "Check the key: set DO_SOMETHING_API_KEY, or the variable that `api_key_env` names.",
            ),
            _ if has(&["model"])
                && has(&[
                    "not found",
                    "not_found",
                    "does not exist",
                    "invalid model",
                    "name is missing",
                ]) =>
            {
                Self::UnknownModel(message)
            }
            404 | 405 => fatal("Check that `base_url` is the endpoint's `/v1` root."),
            408 | 429 | 500 | 502..=504 | 529 => Self::Busy {
                loading: has(&["loading model"]),
                message,
                after,
            },
            200 if has(&["overloaded", "rate limit", "server_error"]) => Self::Busy {
                loading: false,
                message,
                after,
            },
            _ => fatal("Run `do-something doctor`, and see the server's log."),
        }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Overflow { message, .. }
            | Self::Busy { message, .. }
            | Self::Parameter { message, .. } => message,
            Self::Broken(message)
            | Self::Unparsable(message)
            | Self::NoTools(message)
            | Self::Schema(message)
            | Self::UnknownModel(message)
            | Self::Fatal(message) => message,
        }
    }
}
