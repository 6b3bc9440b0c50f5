//! From what a profile asks for to llama-server's command line. [`Plan::args`] is pure.

mod address;
mod args;
mod shape;
mod spec;
mod step_down;
mod tuning;

use std::io;
use std::net::TcpListener;
use std::path::PathBuf;

pub(crate) use self::address::Address;
pub(crate) use self::shape::beyond_router;
use self::shape::{model_shape, router_shape};
pub use self::spec::Spec;
pub use self::tuning::Tuning;
use crate::api::{self, Api};
use crate::engine::{Engine, Flags};
use crate::failure::{Failure, Kind};
use crate::fit::{self, Fit, Footprint, Neighbours, Shape, Wish};
use crate::machine::{self, Device, Machine};
use crate::paths;
use crate::units::{GIB, MIB};

/// The tokens in a physical batch (`-ub`) after a step down.
const SMALL_BATCH: u32 = 128;
const SMALLEST_RAM_CACHE: u64 = 256 * MIB;
/// The size of the engine's RAM cache when no flag sets it.
const DEFAULT_RAM_CACHE: u64 = 8 * GIB;

/// A spec, settled against the engine, the model and the machine.
pub struct Plan {
    /// What was asked for.
    pub spec: Spec,
    /// The llama.cpp that will run.
    pub engine: Engine,
    /// The options that the engine has.
    pub flags: Flags,
    /// What decides the model's memory. For a router, this is the largest model's.
    pub shape: Shape,
    /// The context and cache type that suit the machine.
    pub fit: Fit,
    /// Whether the server is a router over a folder of models.
    pub router: bool,
    /// The port. Unless the spec names one, it is 0 until [`Plan::claim_port`] has run.
    pub port: u16,
    /// The API key, which is generated unless the spec has one or is open.
    pub key: Option<String>,
    /// Where slots are saved, if they are.
    pub snapshots: Option<PathBuf>,
    /// Whether the batch has been made smaller to save memory.
    pub(crate) small_batches: bool,
    /// Whether we turn on n-gram speculation.
    speculates: bool,
    tuning: Tuning,
    machine: Machine,
    neighbours: Neighbours,
    single_threaded_cores: Option<usize>,
}

impl Plan {
    /// Finds the engine, reads the model's header and sizes the context for this machine.
    pub async fn new(spec: Spec, neighbours: Neighbours) -> Result<Self, Failure> {
        let engine = Engine::find(spec.binary.as_deref(), &spec.env)?;
        let router = spec.model.is_dir();
        let shape = if router {
            router_shape(&spec.model)?
        } else {
            model_shape(&spec)?
        };
        let (flags, devices) = tokio::join!(engine.flags(), engine.devices());
        let survey = Survey {
            engine,
            flags: flags?,
            shape,
            machine: Machine::with(devices),
            neighbours,
            single_threaded_cores: machine::single_threaded_cores(),
            router,
        };
        let mut plan = Self::settle(spec, survey)?;
        // Asking takes up to a few seconds, which a model with ample room is spared.
        if plan.fit.is_close() {
            plan.ask_engine_about_memory().await;
        }
        plan.tuning = Tuning::stored_for(&plan);
        Ok(plan)
    }

    /// Sizes the context again by the engine's own estimate, and says whether it gave one.
    pub async fn ask_engine_about_memory(&mut self) -> bool {
        let slots = self.spec.slots.unwrap_or(1);
        let tokens = self.fit.context.saturating_mul(slots).max(1);
        if self.router {
            return false;
        }
        let Some(estimate) = self.engine.estimate(&self.spec.model, tokens).await else {
            return false;
        };
        let fixed = estimate.fixed + shape::projector_bytes(&self.spec);
        let measured = Shape {
            weights: fixed.saturating_sub(self.shape.buffers()),
            kv_per_token: estimate
                .cache
                .saturating_sub(self.shape.state)
                .div_ceil(tokens),
            ..self.shape
        };
        let wish = Wish {
            shape: &measured,
            slots,
            fixed_context: fixed_context(&self.spec, &self.flags),
            neighbours: self.neighbours,
        };
        self.fit = fit::fit(&self.machine, &wish);
        true
    }

    /// Whether its requests belong to threads, whose prompts are worth parking in RAM.
    fn has_threads(&self) -> bool {
        !self.spec.predicts && !self.shape.embeds
    }

    /// The bytes for the engine's prompt cache. Half of the spare RAM is left for later servers.
    fn ram_cache(&self) -> u64 {
        let users_mib: Option<i64> = self
            .users_value("--cache-ram")
            .and_then(|it| it.parse().ok());
        match users_mib {
            // A negative size means that there is no limit.
            Some(mib) => u64::try_from(mib).map_or(u64::MAX, |mib| mib.saturating_mul(MIB)),
            None if self.has_threads() => {
                (self.fit.spare_ram / 2).clamp(SMALLEST_RAM_CACHE, DEFAULT_RAM_CACHE)
            }
            None => 0,
        }
    }

    /// The memory that is set aside for it, with its prompt cache full.
    pub(crate) fn reserved(&self) -> Footprint {
        let ram = self.ram_cache().min(self.fit.spare_ram);
        self.fit.footprint + Footprint { ram, vram: 0 }
    }

    /// Whether it can run while all our other servers stay loaded.
    pub fn fits_beside_others(&self) -> bool {
        (self.fit.footprint + self.neighbours.loaded).is_within(self.fit.capacity)
    }

    /// The settings that `tune` has found for this model, engine and machine.
    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    /// Has the next start use these settings in place of the stored ones.
    pub fn set_tuning(&mut self, tuning: Tuning) {
        self.tuning = tuning;
    }

    /// Whether the engine has all the options among `words`, and the user sets none of them.
    pub fn may_tune(&self, words: &[String]) -> bool {
        let mut options = words.iter().filter(|word| word.starts_with('-'));
        options.all(|option| {
            let is_users = match option.as_str() {
                "--spec-type" => user_speculates(&self.flags, &self.spec.args),
                "--cpu-moe" => ["--cpu-moe", "--n-cpu-moe", "-ot", "-ngl"]
                    .iter()
                    .any(|it| self.user_sets(it)),
                _ => self.user_sets(option),
            };
            self.flags.has(option) && !is_users
        })
    }

    fn tuned_flags(&self) -> Vec<String> {
        let usable = self
            .tuning
            .settings
            .values()
            .filter(|flags| self.may_tune(flags));
        usable.flatten().cloned().collect()
    }

    /// The memory and the GPUs that the engine sees.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The value that the user's flags give an option, under any of its spellings.
    pub fn users_value(&self, flag: &str) -> Option<&str> {
        value_after(flag, &self.flags, &self.spec.args)
    }

    fn settle(mut spec: Spec, survey: Survey) -> Result<Self, Failure> {
        let Survey {
            engine,
            flags,
            mut shape,
            mut machine,
            neighbours,
            single_threaded_cores,
            router,
        } = survey;
        if router && !flags.has("--models-dir") {
            return Err(Failure::new(
                Kind::Engine,
                "This llama.cpp is too old to serve a folder of models",
                "Update llama.cpp, or name one GGUF file.",
            ));
        }

        let is_set_to = |flag, value| value_after(flag, &flags, &spec.args) == Some(value);
        if is_set_to("-ngl", "0") || is_set_to("--device", "none") {
            machine.devices.clear();
        }

        let slots = number_after("-np", &flags, &spec.args)
            .or(spec.slots)
            .unwrap_or(1);
        if slots > 1 || spec.slots.is_some() {
            spec.slots = Some(slots);
        }
        shape.has_draft_head &= !router && can_speculate(&flags, &spec.args, "draft-mtp");
        let wish = Wish {
            shape: &shape,
            slots,
            fixed_context: fixed_context(&spec, &flags),
            neighbours,
        };
        let saves_slots = !router
            && !shape.embeds
            && flags.has("--slot-save-path")
            && !flags.set_in("--slot-save-path", &spec.args);

        Ok(Self {
            fit: fit::fit(&machine, &wish),
            port: Address::of(&spec).port,
            key: key_for(&spec),
            snapshots: saves_slots.then(paths::snapshots),
            small_batches: false,
            // It can loop for ever under Vulkan (llama.cpp's issues 28060 and 23268).
            speculates: !machine.gpus_in_use().into_iter().any(Device::is_vulkan)
                && !shape.embeds
                && can_speculate(&flags, &spec.args, "ngram-mod"),
            tuning: Tuning::default(),
            machine,
            neighbours,
            single_threaded_cores,
            spec,
            engine,
            flags,
            shape,
            router,
        })
    }

    /// The address that the server listens on.
    pub fn host(&self) -> &str {
        self.address().host
    }

    fn address(&self) -> Address<'_> {
        Address {
            port: self.port,
            ..Address::of(&self.spec)
        }
    }

    /// How this machine reaches the server.
    pub fn api(&self) -> Api {
        Api {
            url: self.address().url(),
            key: self.key.clone(),
            ..Api::default()
        }
    }

    /// Makes sure that the port is free, and picks another unless the spec names it.
    ///
    /// The server cannot be left to find out, because old builds share a taken port without
    /// complaint.
    pub fn claim_port(&mut self) -> Result<(), Failure> {
        let mut bound = self.try_port(self.port);
        if bound.is_err() && self.spec.port.is_none() {
            bound = self.try_port(Address::ANY_PORT);
        }
        self.port = bound.map_err(|error| self.address().failure(&error))?;
        Ok(())
    }

    /// Binds a port for a moment, and returns the number that it got.
    fn try_port(&self, port: u16) -> io::Result<u16> {
        let listener = TcpListener::bind((self.host(), port))?;
        Ok(listener.local_addr()?.port())
    }

    fn user_sets(&self, flag: &str) -> bool {
        self.flags.set_in(flag, &self.spec.args)
    }
}

/// What has to be found out, by I/O, before a spec can be settled.
struct Survey {
    engine: Engine,
    flags: Flags,
    shape: Shape,
    machine: Machine,
    neighbours: Neighbours,
    single_threaded_cores: Option<usize>,
    router: bool,
}

/// The context for each slot, if the user has set one. `-c` is that of all slots together.
fn fixed_context(spec: &Spec, flags: &Flags) -> Option<u64> {
    match number_after("-c", flags, &spec.args) {
        Some(total) => Some(total / spec.slots.unwrap_or(1)),
        None => spec.context,
    }
}

/// The positive number that follows the last use of an option in `args`.
fn number_after(flag: &str, flags: &Flags, args: &[String]) -> Option<u64> {
    let number = value_after(flag, flags, args)?.parse().ok();
    number.filter(|number| *number > 0)
}

fn value_after<'a>(flag: &str, flags: &Flags, args: &'a [String]) -> Option<&'a str> {
    let pair = args
        .windows(2)
        .rfind(|pair| flags.set_in(flag, &pair[..1]))?;
    Some(&pair[1])
}

/// Whether the engine has this kind of speculation, and the user has not chosen another.
fn can_speculate(flags: &Flags, args: &[String], kind: &str) -> bool {
    flags.has("--spec-type") && flags.mentions(kind) && !user_speculates(flags, args)
}

fn user_speculates(flags: &Flags, args: &[String]) -> bool {
    let deciding = ["--spec-type", "--spec-default", "-md"];
    deciding.iter().any(|flag| flags.set_in(flag, args))
}

fn key_for(spec: &Spec) -> Option<String> {
    if spec.key.is_some() || spec.open {
        return spec.key.clone();
    }
    Some(api::new_key())
}

#[cfg(test)]
mod tests;
