//! From a dead server's log to the cause and a fix. Pure.

use std::fmt;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

use crate::unix;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Engine,
    Model,
    Flag,
    Port,
    /// The weights alone do not fit.
    Weights,
    Memory,
    /// Out of memory for a batch.
    Batch,
    /// SIGKILL with nothing logged.
    Killed,
    Hung,
    #[serde(other)]
    Crash,
}

impl Kind {
    /// Starting again unchanged cannot help.
    pub fn is_lasting(self) -> bool {
        matches!(
            self,
            Self::Engine | Self::Model | Self::Flag | Self::Port | Self::Weights
        )
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub kind: Kind,
    pub cause: String,
    pub fix: String,
    pub log: Vec<String>,
}

const UPDATE: &str = "Update llama.cpp, or choose another model file.";
const DOWNLOAD: &str = "Delete the file and download it again.";
const SMALLER: &str =
    "Lower `server.context`, choose a smaller model, or close programs that hold memory.";
const FLAG: &str = "Correct `server.args` or the flags after `--`; `llama-server --help` lists this build's flags.";

/// Lower-case fragments of the log, most specific first.
const SIGNS: &[(&[&str], Kind, &str, &str)] = &[
    (
        &[
            "error while loading shared libraries",
            "library not loaded",
            "glibc_",
            "glibcxx_",
            "symbol lookup error",
        ],
        Kind::Engine,
        "llama-server cannot load a library",
        "Keep llama.cpp's folder whole, or install the library that is named and run `ldconfig`.",
    ),
    (
        &[
            "invalid argument:",
            "error while handling argument",
            "unknown argument",
        ],
        Kind::Flag,
        "llama-server refuses a flag",
        FLAG,
    ),
    (
        &["couldn't bind http server socket"],
        Kind::Port,
        "The port is taken",
        "Stop what holds it, or choose another port.",
    ),
    (
        &["failed to open gguf file"],
        Kind::Model,
        "The model file cannot be opened",
        "Check its path and permissions.",
    ),
    (
        &["invalid magic"],
        Kind::Model,
        "The model file is not a GGUF file",
        DOWNLOAD,
    ),
    (
        &[
            "not within the file bounds",
            "failed to read key-value pairs",
        ],
        Kind::Model,
        "The model file is truncated",
        DOWNLOAD,
    ),
    (
        &[
            "unknown model architecture",
            "unknown pre-tokenizer type",
            "invalid ggml type",
        ],
        Kind::Model,
        "This llama.cpp is too old for the model",
        UPDATE,
    ),
    (
        &[
            "failed to initialize chat template",
            "chat template parsing error",
        ],
        Kind::Flag,
        "The chat template is broken",
        "Mend the file given to `--chat-template-file`, or leave that flag out.",
    ),
    (
        &["failed to load multimodal model", "failed to load mmproj"],
        Kind::Model,
        "The vision projector cannot be loaded",
        "Set `server.mmproj` to the projector that came with this model.",
    ),
    (
        &["failed to download model"],
        Kind::Model,
        "llama-server cannot download the model",
        "Check the name and the network.",
    ),
    (
        &["buffer for kv cache", "buffer for rs cache"],
        Kind::Memory,
        "Out of memory for the context",
        SMALLER,
    ),
    (
        &["failed to allocate compute", "failed to allocate graph"],
        Kind::Batch,
        "Out of memory for a batch",
        SMALLER,
    ),
    (
        &["unable to allocate", "mmap failed"],
        Kind::Weights,
        "Out of memory for the model's weights",
        "Choose a smaller model or quant, or put fewer layers on the GPU with `-ngl`.",
    ),
    (
        &[
            "out of memory",
            "outofmemory",
            "outofdevicememory",
            "insufficient memory",
            "bad_alloc",
        ],
        Kind::Memory,
        "Out of memory",
        SMALLER,
    ),
    (
        &["errordevicelost"],
        Kind::Crash,
        "The GPU was reset",
        "Add `-ub 128` to `server.args`, or update the driver.",
    ),
    (
        &["error loading model"],
        Kind::Model,
        "llama-server cannot load the model",
        UPDATE,
    ),
];

/// Whether a line could explain a failure, and so is worth keeping.
pub fn is_telling(line: &str) -> bool {
    let line = line.to_lowercase();
    SIGNS
        .iter()
        .flat_map(|sign| sign.0)
        .any(|fragment| line.contains(fragment))
}

impl Failure {
    pub fn new(kind: Kind, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            kind,
            cause: cause.into(),
            fix: fix.into(),
            log: Vec::new(),
        }
    }

    /// Explains an exit from its status and the lines that were logged.
    pub fn of_exit(status: Option<ExitStatus>, lines: &[impl AsRef<str>]) -> Self {
        let lines: Vec<&str> = lines
            .iter()
            .map(|line| line.as_ref().trim())
            .filter(|line| !line.is_empty())
            .collect();
        let mut log: Vec<String> = lines[lines.len().saturating_sub(5)..]
            .iter()
            .map(|line| line.to_string())
            .collect();
        let signal = status.and_then(unix::signal_name);
        for &(fragments, kind, cause, fix) in SIGNS.iter().filter(|_| signal != Some("SIGKILL")) {
            let telling = |line: &&&str| {
                fragments
                    .iter()
                    .any(|fragment| line.to_lowercase().contains(fragment))
            };
            if let Some(line) = lines.iter().find(telling) {
                log.retain(|other| other != line);
                log.insert(0, line.to_string());
                return Self {
                    log,
                    ..Self::new(kind, cause, fix)
                };
            }
        }
        let see_log = "See `do-something logs`, and update llama.cpp if it happens again.";
        let failure = match (signal, status.and_then(|status| status.code())) {
            (Some("SIGILL"), _) => Self::new(
                Kind::Engine,
                "llama-server was built for another CPU (illegal instruction)",
                "Install a generic build of llama.cpp, or build it on this machine.",
            ),
            (Some("SIGKILL"), _) => Self::new(
                Kind::Killed,
                "llama-server was killed (SIGKILL), perhaps for lack of memory",
                SMALLER,
            ),
            (Some(signal), _) => Self::new(
                Kind::Crash,
                format!("llama-server crashed ({signal})"),
                see_log,
            ),
            (None, code) => Self::new(
                Kind::Crash,
                format!("llama-server exited with status {}", code.unwrap_or(-1)),
                see_log,
            ),
        };
        Self { log, ..failure }
    }

    pub fn hung(how: &str) -> Self {
        let fix = "Update llama.cpp or the GPU driver; on very slow hardware, raise `server.stall_timeout`.";
        Self::new(Kind::Hung, format!("llama-server hung: {how}"), fix)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.cause, self.fix)?;
        if self.log.is_empty() {
            Ok(())
        } else {
            write!(f, "\n\n```\n{}\n```", self.log.join("\n"))
        }
    }
}

impl std::error::Error for Failure {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_specific_line_wins_over_the_closing_one() {
        let table = [
            (
                "gguf_init_from_file: failed to open GGUF file 'x'",
                Kind::Model,
                "cannot be opened",
            ),
            (
                "gguf_init_from_file_ptr: invalid magic characters: 'abcd'",
                Kind::Model,
                "not a GGUF",
            ),
            (
                "error loading model: tensor 'a' data is not within the file bounds",
                Kind::Model,
                "truncated",
            ),
            (
                "error loading model: unknown model architecture: 'qwen4exp'",
                Kind::Model,
                "too old",
            ),
            ("error: invalid argument: --nope", Kind::Flag, "flag"),
            (
                "llama-server: error while loading shared libraries: libgomp.so.1",
                Kind::Engine,
                "library",
            ),
            (
                "cudaMalloc failed: out of memory\nfailed to allocate buffer for kv cache",
                Kind::Memory,
                "context",
            ),
            (
                "cudaMalloc failed: out of memory\nunable to allocate CUDA0 buffer",
                Kind::Weights,
                "weights",
            ),
            (
                "vk::Device::allocateMemory: ErrorOutOfDeviceMemory\nfailed to allocate compute pp buffers",
                Kind::Batch,
                "batch",
            ),
            (
                "kIOGPUCommandBufferCallbackErrorOutOfMemory",
                Kind::Memory,
                "memory",
            ),
            ("vk::Queue::submit: ErrorDeviceLost", Kind::Crash, "reset"),
        ];
        for (log, kind, word) in table {
            let lines: Vec<&str> = log
                .lines()
                .chain(["main: exiting due to model loading error"])
                .collect();
            let failure = Failure::of_exit(None, &lines);
            assert_eq!(failure.kind, kind, "{log}");
            assert!(
                failure.cause.contains(word) && log.contains(&failure.log[0]),
                "{failure}"
            );
        }
    }
}
