//! Each model's last speed, so that a new thread can use it from its first request.

use std::collections::BTreeMap;

use crate::host::DataFile;
use crate::host::Paths;

/// A stored speed is replaced once it is off by this factor.
const STALE_FACTOR: f64 = 1.25;

/// Tokens a second, by the model's id.
type Rates = BTreeMap<String, f64>;

pub struct Speeds {
    file: DataFile,
    /// It is read at first use.
    by_model: Option<Rates>,
}

impl Speeds {
    pub fn of_generation(paths: &Paths) -> Self {
        Self::in_file(DataFile::new(paths, "speeds.json"))
    }

    pub fn of_prefill(paths: &Paths) -> Self {
        Self::in_file(DataFile::new(paths, "prefill-speeds.json"))
    }

    fn in_file(file: DataFile) -> Self {
        Self {
            file,
            by_model: None,
        }
    }

    pub fn of(&mut self, model: &str) -> Option<f64> {
        let read = || self.file.read().unwrap_or_default();
        self.by_model.get_or_insert_with(read).get(model).copied()
    }

    /// Stores a measured speed. It is only a hint, so a failure is just logged.
    pub async fn note(&mut self, model: &str, rate: f64) {
        let known = self.of(model);
        if known.is_some_and(|known| known.max(rate) < known.min(rate) * STALE_FACTOR) {
            return;
        }
        let mut by_model: Rates = self.file.read().unwrap_or_default();
        by_model.insert(model.to_owned(), rate);
        if let Err(error) = self.file.write(&by_model).await {
            tracing::debug!("Cannot store the model's speed: {error:#}");
        }
        self.by_model = Some(by_model);
    }
}
