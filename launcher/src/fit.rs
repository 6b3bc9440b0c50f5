//! How much context a model gets on a machine, and which model suits it best. Pure.

use crate::machine::Machine;
use crate::units::{GIB, MIB, size};

pub const AIM: u64 = 65536;
pub const ENOUGH: u64 = 32768;
pub const LEAST: u64 = 4096;

/// What decides a model's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shape {
    pub weights: u64,
    /// Bytes of f16 KV cache for one token.
    pub kv_per_token: u64,
    pub trained_context: u64,
    /// A mixture of experts stays fast with most of its weights in RAM.
    pub experts: bool,
    /// The model does not work with a quantised cache.
    pub f16_only: bool,
}

impl Shape {
    /// Memory for the weights, a cache of `tokens`, and the engine's own buffers.
    pub fn memory(&self, tokens: u64, q8: bool) -> u64 {
        let cache = self.kv_per_token.saturating_mul(tokens);
        let cache = if q8 { cache / 32 * 17 } else { cache };
        let buffers = 128 * MIB + (self.weights / 12).min(640 * MIB);
        self.weights.saturating_add(cache).saturating_add(buffers)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    pub context: u64,
    pub q8: bool,
    pub fits: bool,
    /// It fits the memory that it runs fastest in: the GPU's, if there is one.
    pub fast: bool,
    pub memory: u64,
    /// RAM that is left for the engine's prompt cache.
    pub spare_ram: u64,
    /// Why the context is under [`ENOUGH`], or why nothing fits.
    pub why: Option<String>,
}

/// RAM less what the system and an editor need, and dedicated GPU memory less a margin.
fn pools(machine: &Machine) -> (u64, u64) {
    let dedicated = machine.devices.iter().filter(|device| !device.shares_ram());
    (
        machine.ram - (machine.ram / 4).min(8 * GIB),
        dedicated
            .map(|device| device.bytes.saturating_sub(GIB))
            .sum(),
    )
}

/// The context for each of `slots`; with `fixed`, whether that context fits.
pub fn fit(machine: &Machine, shape: &Shape, slots: u64, fixed: Option<u64>) -> Fit {
    let (ram, vram) = pools(machine);
    let (all, fastest) = (
        ram + vram,
        if vram == 0 || shape.experts {
            ram + vram
        } else {
            vram
        },
    );
    let trained = if shape.trained_context == 0 {
        AIM
    } else {
        shape.trained_context
    };
    let good = [(AIM, false), (ENOUGH, false), (ENOUGH, true)];
    let tight = [16384, 8192, LEAST].map(|context| (context, !shape.f16_only));
    let mut options = (good.iter().map(|option| (option, fastest)))
        .chain(good.iter().chain(&tight).map(|option| (option, all)))
        .filter(|((_, q8), _)| !(*q8 && shape.f16_only))
        .map(|(&(context, q8), pool)| (fixed.unwrap_or(context.min(trained)), q8, pool));
    let memory = |context: u64, q8| shape.memory(context.saturating_mul(slots), q8);
    let found = options.find(|&(context, q8, pool)| memory(context, q8) <= pool);
    let (context, q8, _) = found.unwrap_or((fixed.unwrap_or(LEAST.min(trained)), false, all));
    let memory = memory(context, q8);
    let why = match (found, fixed) {
        (None, _) => Some(format!(
            "it needs about {} and this machine can spare {}",
            size(memory),
            size(all)
        )),
        _ if context >= ENOUGH => None,
        (_, Some(_)) => Some(format!("the context is set to {context} tokens")),
        _ if context == trained => Some(format!("the model was trained for only {context} tokens")),
        _ => Some(format!(
            "{} of memory leaves room for only {context} tokens of context",
            size(all)
        )),
    };
    let spare_ram = ram.saturating_sub(memory.saturating_sub(vram));
    Fit {
        context,
        q8,
        fits: found.is_some(),
        fast: memory <= fastest,
        memory,
        spare_ram,
        why,
    }
}

/// The position of the model to use among `shapes`, which are listed best first.
pub fn choose(machine: &Machine, shapes: &[Shape]) -> Option<usize> {
    let merit = |shape: &Shape| {
        let fit = fit(machine, shape, 1, None);
        let roomy = fit.context >= ENOUGH;
        // With no GPU, a large dense model is too slow to work with.
        let nimble = !machine.devices.is_empty() || shape.experts || shape.weights < 8 * GIB;
        fit.fits.then_some((roomy, roomy && fit.fast, nimble))
    };
    let merits = shapes
        .iter()
        .enumerate()
        .filter_map(|(at, shape)| Some((merit(shape)?, std::cmp::Reverse(at))));
    merits.max().map(|(_, at)| at.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Device;

    #[test]
    fn context_follows_memory() {
        let dense = Shape {
            weights: 16_464_440_224,
            kv_per_token: 65536,
            trained_context: 262_144,
            ..Shape::default()
        };
        let toy = Shape {
            weights: 143_000_000,
            kv_per_token: 23040,
            trained_context: 8192,
            ..Shape::default()
        };
        // RAM and GPU in GiB, slots; then context, q8_0, fits, and a word of the reason.
        let table = [
            (dense, 32, 0, 1, (65536, false, true, "")),
            (dense, 32, 24, 1, (65536, false, true, "")),
            (dense, 32, 20, 1, (32768, false, true, "")),
            (dense, 32, 24, 2, (32768, false, true, "")),
            (dense, 32, 8, 1, (65536, false, true, "")),
            (dense, 23, 0, 1, (32768, true, true, "")),
            (dense, 22, 0, 1, (8192, true, true, "leaves room")),
            (dense, 16, 0, 1, (4096, false, false, "can spare")),
            (toy, 2, 0, 1, (8192, false, true, "trained")),
        ];
        for (shape, ram, gpu, slots, (context, q8, fits, why)) in table {
            let devices = (gpu > 0)
                .then(|| Device {
                    name: "CUDA0".into(),
                    bytes: gpu * GIB,
                })
                .into_iter()
                .collect();
            let got = fit(
                &Machine {
                    ram: ram * GIB,
                    devices,
                },
                &shape,
                slots,
                None,
            );
            assert_eq!(
                (got.context, got.q8, got.fits),
                (context, q8, fits),
                "{ram} GiB, GPU {gpu}"
            );
            assert!(
                got.why
                    .as_deref()
                    .map_or(why.is_empty(), |text| !why.is_empty() && text.contains(why)),
                "{got:?}"
            );
        }
    }
}
