//! The built-in model profiles, from `profiles/`.

use std::path::Path;
use std::sync::LazyLock;

use do_something_launcher::fit::{self, Shape};
use do_something_launcher::machine::Machine;
use do_something_launcher::models::{self, hub::Reference};
use serde::Deserialize;

use super::file::ProfileFile;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(skip)]
    pub name: &'static str,
    pub about: About,
    pub profile: ProfileFile,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct About {
    pub summary: String,
    /// What the name of any GGUF file of this model holds.
    pub family: String,
    pub licence: String,
    pub bytes: u64,
    kv_kib_per_token: u64,
    experts: bool,
    f16_only: bool,
    /// What the engine must know. The build is only shown to the user: version numbers decide nothing.
    pub architecture: String,
    pub least_build: u32,
    /// Never offered unasked.
    by_name_only: bool,
    /// The template's word for `high`, where it has another.
    pub highest_effort: Option<String>,
}

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../profiles/", $name, ".toml")))),*] };
}

/// Best first.
pub static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let files = embed!(
        "qwen3.8-flash-next",
        "qwen3.8-27b-q6",
        "qwen3.8-27b",
        "qwen3.8-27b-q3",
        "ornith-35b",
        "qwen3.6-35b",
        "ornith-9b",
        "qwen3.5-4b"
    );
    files
        .map(|(name, text)| Entry {
            name,
            ..toml::from_str(text).expect("a built-in profile is valid")
        })
        .into()
});

impl Entry {
    pub fn reference(&self) -> Reference {
        self.profile
            .server
            .model
            .as_deref()
            .and_then(Reference::parse)
            .expect("a built-in profile names a hub model")
    }

    pub fn shape(&self) -> Shape {
        let About {
            bytes,
            kv_kib_per_token,
            experts,
            f16_only,
            ..
        } = self.about;
        Shape {
            weights: bytes,
            kv_per_token: kv_kib_per_token * 1024,
            trained_context: 262_144,
            experts,
            f16_only,
        }
    }
}

/// The rank of the model that a file or model id belongs to.
pub fn rank(model: &str) -> Option<usize> {
    let letters = |text: &str| text.to_lowercase().replace(['-', '_', ' '], "");
    let name = letters(models::name(Path::new(model)));
    ENTRIES
        .iter()
        .position(|entry| name.contains(&letters(&entry.about.family)))
}

/// The built-in profile with exactly this name.
pub fn named(name: &str) -> Option<&'static Entry> {
    ENTRIES.iter().find(|entry| entry.name == name)
}

/// The built-in profile of the model that a file or model id belongs to.
pub fn matching(model: &str) -> Option<&'static Entry> {
    rank(model).map(|rank| &ENTRIES[rank])
}

pub fn best_for(machine: &Machine) -> Option<&'static Entry> {
    let offered: Vec<&Entry> = ENTRIES
        .iter()
        .filter(|entry| !entry.about.by_name_only)
        .collect();
    fit::choose(
        machine,
        &offered
            .iter()
            .map(|entry| entry.shape())
            .collect::<Vec<_>>(),
    )
    .map(|at| offered[at])
}

#[cfg(test)]
mod tests {
    use do_something_launcher::machine::Device;
    use do_something_launcher::units::GIB;

    use super::*;

    #[test]
    fn every_profile_file_is_embedded_and_matches_its_own_family() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/profiles")).unwrap();
        assert_eq!(files.count(), ENTRIES.len());
        for entry in ENTRIES.iter() {
            assert_eq!(
                matching(&entry.reference().repo).unwrap().about.family,
                entry.about.family
            );
        }
        assert!(matching("/models/llama-3-8b.gguf").is_none());
    }

    #[test]
    fn the_offer_follows_the_machine() {
        let table = [
            (2, "", 0, None),
            (8, "", 0, Some("qwen3.5-4b")),
            (16, "", 0, Some("ornith-9b")),
            (24, "", 0, Some("ornith-9b")),
            (32, "", 0, Some("ornith-35b")),
            (16, "CUDA0", 8, Some("ornith-9b")),
            (32, "CUDA0", 8, Some("ornith-35b")),
            (32, "CUDA0", 16, Some("qwen3.8-27b-q3")),
            (32, "CUDA0", 24, Some("qwen3.8-27b")),
            (32, "MTL0: Apple M4", 21, Some("qwen3.8-27b")),
            (128, "MTL0: Apple M4", 96, Some("qwen3.8-27b-q6")),
        ];
        for (ram, gpu, vram, wanted) in table {
            let devices = (vram > 0)
                .then(|| Device {
                    name: gpu.into(),
                    bytes: vram * GIB,
                })
                .into_iter()
                .collect();
            let best = best_for(&Machine {
                ram: ram * GIB,
                devices,
            });
            assert_eq!(
                best.map(|entry| entry.name),
                wanted,
                "{ram} GiB, {gpu} {vram} GiB"
            );
        }
    }
}
