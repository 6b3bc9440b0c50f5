//! From what a profile asks for to llama-server's command line. [`Plan::args`] is pure.

use std::net::TcpListener;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::api::Api;
use crate::engine::{Engine, Env, Flags};
use crate::failure::{Failure, Kind};
use crate::fit::{self, Fit, Shape};
use crate::machine::Machine;
use crate::models::{self, gguf, scan};
use crate::units::MIB;
use crate::{paths, unix};

/// The server that someone needs.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Spec {
    /// A GGUF file, or a folder of them for router mode.
    pub model: PathBuf,
    pub binary: Option<PathBuf>,
    pub mmproj: Option<PathBuf>,
    /// Tokens for each slot.
    pub context: Option<u64>,
    pub slots: Option<u64>,
    pub args: Vec<String>,
    pub host: Option<String>,
    pub port: Option<u16>,
    pub key: Option<String>,
    /// Without a key of its own, the server gets none instead of a generated one.
    pub open: bool,
    pub env: Env,
    /// Seconds; 0 is never.
    pub idle_timeout: u64,
    pub stall_timeout: u64,
}

impl Spec {
    /// Whether one server can serve both. The environment differs between windows, so it does not count.
    pub fn same_server(&self, other: &Self) -> bool {
        let agree = self.binary.is_none() || other.binary.is_none() || self.binary == other.binary;
        agree
            && (
                &self.model,
                &self.mmproj,
                self.context,
                self.slots,
                &self.args,
            ) == (
                &other.model,
                &other.mmproj,
                other.context,
                other.slots,
                &other.args,
            )
            && (&self.host, self.port, &self.key) == (&other.host, other.port, &other.key)
    }

    pub fn name(&self) -> &str {
        models::name(&self.model)
    }

    pub fn stall(&self) -> Duration {
        Duration::from_secs(self.stall_timeout.clamp(1, 86400))
    }

    /// Moves the address and key out of the user's flags: we must know them, and a key must stay out of argv.
    pub fn lift_address(&mut self) -> Result<(), Failure> {
        let mut take = |flag: &str| {
            let at = self
                .args
                .iter()
                .position(|arg| arg == flag)
                .filter(|at| at + 1 < self.args.len())?;
            self.args.drain(at..at + 2).next_back()
        };
        let (host, port, key) = (take("--host"), take("--port"), take("--api-key"));
        let bad = |_| {
            Failure::new(
                Kind::Flag,
                "`--port` is not followed by a port",
                "Give a number up to 65535.",
            )
        };
        self.port = port
            .map(|port| port.parse())
            .transpose()
            .map_err(bad)?
            .or(self.port);
        self.host = host.or(self.host.take());
        self.key = key.or(self.key.take());
        Ok(())
    }
}

/// A spec, settled against the engine, the model and the machine.
pub struct Plan {
    pub spec: Spec,
    pub engine: Engine,
    pub flags: Flags,
    pub shape: Shape,
    pub fit: Fit,
    pub router: bool,
    pub port: u16,
    pub key: Option<String>,
    /// Where slots are saved, if they are.
    pub snapshots: Option<PathBuf>,
    pub small_batches: bool,
    gpu: bool,
}

impl Plan {
    pub async fn new(spec: Spec) -> Result<Self, Failure> {
        let engine = Engine::find(spec.binary.as_deref(), &spec.env)?;
        let router = spec.model.is_dir();
        let shape = if router {
            largest_in(&spec)?
        } else {
            chat_model(&spec)?
        };
        let (flags, devices) = tokio::join!(engine.flags(), engine.devices());
        let flags = flags?;
        if router && !flags.has("--models-dir") {
            let fix = "Update llama.cpp, or name one GGUF file.";
            return Err(Failure::new(
                Kind::Engine,
                "This llama.cpp is too old to serve a folder of models",
                fix,
            ));
        }
        let gpu = !devices.is_empty();
        let given = |flag| {
            spec.args
                .windows(2)
                .rfind(|pair| flags.set_in(flag, &pair[..1]))?[1]
                .parse::<u64>()
                .ok()
                .filter(|n| *n > 0)
        };
        let slots = given("-np").or(spec.slots).unwrap_or(1);
        let fit = fit::fit(
            &Machine::with(devices),
            &shape,
            slots,
            given("-c").map(|all| all / slots).or(spec.context),
        );
        let spec = Spec {
            slots: Some(slots).filter(|slots| *slots > 1).or(spec.slots),
            ..spec
        };
        let key = match &spec.key {
            None if !spec.open => Some(uuid::Uuid::new_v4().simple().to_string()),
            given => given.clone(),
        };
        let port = spec.port.unwrap_or(0);
        let mut plan = Self {
            spec,
            engine,
            flags,
            shape,
            fit,
            router,
            port,
            key,
            snapshots: None,
            small_batches: false,
            gpu,
        };
        if plan.flags.has("--slot-save-path") && !router && !plan.user_sets("--slot-save-path") {
            plan.snapshots = Some(paths::snapshots());
        }
        Ok(plan)
    }

    pub fn host(&self) -> &str {
        self.spec.host.as_deref().unwrap_or("127.0.0.1")
    }

    pub fn api(&self) -> Api {
        let host = match self.host() {
            "0.0.0.0" => "127.0.0.1".to_owned(),
            "::" => "[::1]".to_owned(),
            host if host.contains(':') => format!("[{host}]"),
            host => host.to_owned(),
        };
        Api {
            url: format!("http://{host}:{}/v1", self.port),
            key: self.key.clone(),
        }
    }

    /// Makes sure that the port is free: old builds share a taken one without complaint.
    pub fn claim_port(&mut self) -> Result<(), Failure> {
        let bind = |port| {
            TcpListener::bind((self.host(), port)).and_then(|listener| listener.local_addr())
        };
        let bound = bind(self.port).or_else(|error| {
            if self.spec.port.is_none() {
                bind(0)
            } else {
                Err(error)
            }
        });
        let refused = |error| {
            let why = unix::port_holder(self.port).map_or_else(
                || format!("{error}"),
                |holder| format!("it is in use by {holder}"),
            );
            let cause = format!(
                "Cannot listen on {}, port {}: {why}",
                self.host(),
                self.port
            );
            Failure::new(
                Kind::Port,
                cause,
                "Stop what holds the port, or choose another with `--port` or `base_url`.",
            )
        };
        self.port = bound.map_err(refused)?.port();
        Ok(())
    }

    fn user_sets(&self, flag: &str) -> bool {
        self.flags.set_in(flag, &self.spec.args)
    }

    /// Every argument after the program. The user's flags come last, and replace ours of the same meaning.
    pub fn args(&self) -> Vec<String> {
        let mut args: Vec<String> = self
            .engine
            .subcommand()
            .map(str::to_owned)
            .into_iter()
            .collect();
        let mut add = |wanted: bool, flag: &str, value: &dyn ToString| {
            if wanted && !self.user_sets(flag) {
                args.extend(
                    [flag.to_owned(), value.to_string()]
                        .into_iter()
                        .filter(|word| !word.is_empty()),
                );
            }
        };
        let has = |flag| self.flags.has(flag);
        let slots = self.spec.slots.unwrap_or(1);
        add(
            true,
            if self.router { "--models-dir" } else { "-m" },
            &self.spec.model.display(),
        );
        add(self.router && has("--models-max"), "--models-max", &1);
        if let Some(projector) = &self.spec.mmproj {
            add(true, "--mmproj", &projector.display());
        }
        add(true, "--jinja", &"");
        add(true, "--host", &self.host());
        add(true, "--port", &self.port);
        add(true, "-c", &self.fit.context.saturating_mul(slots));
        add(has("-np"), "-np", &slots);
        // Every change of thread then goes through the RAM cache, so threads do not overwrite each other.
        add(
            has("-sps") && (slots == 1 || has("--cache-ram")),
            "-sps",
            &0,
        );
        add(
            slots > 1 && has("--no-cache-idle-slots"),
            "--no-cache-idle-slots",
            &"",
        );
        let cache_mib = (self.fit.spare_ram / MIB).max(256);
        add(
            cache_mib < 8192 && has("--cache-ram"),
            "--cache-ram",
            &cache_mib,
        );
        // A cancel and a progress report both wait for the end of a batch.
        add(has("-b") && !self.user_sets("-ub"), "-b", &512);
        add(self.small_batches, "-ub", &128);
        add(self.fit.q8, "-ctk", &"q8_0");
        // A quantised V cache needs flash attention, which builds from before `--fit` leave off.
        add(self.fit.q8 && has("--fit"), "-ctv", &"q8_0");
        add(
            self.gpu && self.fit.fast && !self.shape.experts && !has("--fit"),
            "-ngl",
            &999,
        );
        // Old builds silently drop the middle of a long prompt.
        add(has("--no-context-shift"), "--no-context-shift", &"");
        let no_ui = if has("--no-ui") {
            "--no-ui"
        } else {
            "--no-webui"
        };
        add(has(no_ui) && !self.spec.open, no_ui, &"");
        let drafts = ["-md", "--spec-default"]
            .iter()
            .any(|flag| self.user_sets(flag));
        add(
            has("--spec-type") && self.flags.mentions("ngram-mod") && !drafts,
            "--spec-type",
            &"ngram-mod",
        );
        if let Some(folder) = &self.snapshots {
            add(true, "--slot-save-path", &folder.display());
        }
        args.extend(self.spec.args.iter().cloned());
        args
    }

    /// The command as a shell would take it. The key travels in the environment and is not shown.
    pub fn command_line(&self) -> String {
        let words: Vec<String> = [self.engine.program.display().to_string()]
            .into_iter()
            .chain(self.args())
            .collect();
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
    }

    /// After running out of memory: gives up one thing that the user did not fix, and says which.
    pub fn step_down(&mut self, kind: Kind) -> Option<String> {
        let context_free = self.spec.context.is_none() && !self.user_sets("-c");
        let cache_free = !(self.fit.q8
            || self.shape.f16_only
            || self.user_sets("-ctk")
            || self.user_sets("-ctv"));
        let batch_free = !self.small_batches && !self.user_sets("-ub") && self.flags.has("-ub");
        let above = |floor| context_free && self.fit.context > floor;
        let batch_first = kind == Kind::Batch && batch_free;
        if !batch_first && !above(fit::ENOUGH) && cache_free && self.flags.has("-ctk") {
            self.fit.q8 = true;
            Some("the KV cache is now q8_0".into())
        } else if batch_first || (!above(fit::ENOUGH) && batch_free) {
            self.small_batches = true;
            Some("the batch is now 128 tokens".into())
        } else if above(fit::LEAST) {
            self.fit.context = (self.fit.context / 2).max(fit::LEAST);
            Some(format!("the context is now {} tokens", self.fit.context))
        } else {
            None
        }
    }
}

fn chat_model(spec: &Spec) -> Result<Shape, Failure> {
    let mut header = gguf::read(&spec.model)?;
    if !header.chat {
        let cause = format!(
            "`{}` is a projector, an adapter or an embedding model, not a chat model",
            spec.model.display()
        );
        return Err(Failure::new(
            Kind::Model,
            cause,
            "Choose one that `do-something models` lists.",
        ));
    }
    header.shape.weights += spec
        .mmproj
        .as_ref()
        .and_then(|path| path.metadata().ok())
        .map_or(0, |file| file.len());
    Ok(header.shape)
}

/// A router gives every model the same flags, so they must suit the largest. Each is capped at its trained context.
fn largest_in(spec: &Spec) -> Result<Shape, Failure> {
    let largest = scan::under(&spec.model)
        .into_iter()
        .map(|model| model.shape)
        .max_by_key(|shape| shape.weights);
    let cause = format!("The folder `{}` holds no chat model", spec.model.display());
    let shape = largest
        .ok_or_else(|| Failure::new(Kind::Model, cause, "Put GGUF files in it, or name a file."))?;
    Ok(Shape {
        trained_context: 0,
        ..shape
    })
}
