//! How long the model may reason before a reply, given how fast this machine generates.

use std::collections::BTreeMap;
use std::path::PathBuf;

use do_something_launcher::unix;

use crate::config::Thinking;
use crate::host::Paths;
use crate::workspace::write_atomically_off_thread;

/// The server ends the reasoning with these words when the budget is spent. A model that is cut
/// off without them does worse than one that did not reason at all.
pub const CLOSING_SENTENCE: &str = "\n\nI have thought enough. Now I take the next step.\n";

/// The budget before the model's speed has ever been measured.
const UNMEASURED: u64 = 256;
const SMALLEST: u64 = 48;
/// A stored speed is replaced once it is off by this factor.
const STALE_FACTOR: f64 = 1.25;

/// The most tokens of reasoning for one reply. `rate` is in tokens a second.
///
/// A slow machine gets a quarter of a minute. A faster one gets more time as well, up to a minute
/// and a half, because it runs the larger models that make good use of it.
pub fn budget(level: Thinking, rate: Option<f64>) -> Option<u64> {
    let usual = match rate {
        Some(rate) => (rate * (3.0 * rate).clamp(15.0, 90.0)) as u64,
        None => UNMEASURED,
    };
    let tokens = match level {
        Thinking::Off | Thinking::High => return None,
        Thinking::Low => usual / 2,
        Thinking::Default => usual,
        Thinking::Medium => usual * 3,
    };
    Some(tokens.max(SMALLEST))
}

/// Each model's last generation speed, so that a new thread has a budget from its first request.
pub struct Speeds {
    folder: PathBuf,
    /// It is read at first use.
    by_model: Option<BTreeMap<String, f64>>,
}

impl Speeds {
    pub fn new(paths: &Paths) -> Self {
        Self {
            folder: paths.data.clone(),
            by_model: None,
        }
    }

    pub fn of(&mut self, model: &str) -> Option<f64> {
        if self.by_model.is_none() {
            self.by_model = Some(self.read());
        }
        self.by_model.as_ref()?.get(model).copied()
    }

    /// Stores a measured speed. It is only a hint, so a failure is just logged.
    pub async fn note(&mut self, model: &str, rate: f64) {
        let known = self.of(model);
        if known.is_some_and(|known| known.max(rate) < known.min(rate) * STALE_FACTOR) {
            return;
        }
        let mut by_model = self.read();
        by_model.insert(model.to_owned(), rate);
        if let Err(error) = self.write(&by_model).await {
            tracing::debug!("Cannot store the model's speed: {error:#}");
        }
        self.by_model = Some(by_model);
    }

    fn read(&self) -> BTreeMap<String, f64> {
        let bytes = std::fs::read(self.path()).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    async fn write(&self, by_model: &BTreeMap<String, f64>) -> anyhow::Result<()> {
        unix::private_dir(&self.folder)?;
        write_atomically_off_thread(self.path(), serde_json::to_string(by_model)?).await
    }

    fn path(&self) -> PathBuf {
        self.folder.join("speeds.json")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_grows_faster_than_the_speed() {
        for (rate, tokens) in [(0.8, 48), (6.0, 108), (30.0, 2700), (100.0, 9000)] {
            assert_eq!(
                budget(Thinking::Default, Some(rate)),
                Some(tokens),
                "{rate}"
            );
        }
    }

    #[test]
    fn the_highest_level_has_no_budget() {
        assert_eq!(budget(Thinking::High, Some(6.0)), None);
    }
}
