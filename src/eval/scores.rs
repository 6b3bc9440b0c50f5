//! Each model's last score on the built-in tasks, stored in the data folder.

use std::collections::BTreeMap;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::summary::Tally;
use crate::config::Thinking;
use crate::host::DataFile;
use crate::host::Paths;

/// The scores by the model's name. It is the content of `scores.json`, a released format.
pub type Scores = BTreeMap<String, Score>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Score {
    pub passed: usize,
    pub total: usize,
    pub interval: [f64; 2],
    /// Which of the built-in tasks ran: `quick`, `all`, or the name of a set.
    pub tasks: String,
    pub thinking: Thinking,
    /// The day in UTC, as `2026-01-31`.
    pub date: String,
}

impl Score {
    pub fn of_today(tally: &Tally, tasks: &str, thinking: Thinking) -> Self {
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        Self {
            passed: tally.passed,
            total: tally.total,
            interval: tally.interval,
            tasks: tasks.to_owned(),
            thinking,
            date: now.split('T').next().unwrap_or_default().to_owned(),
        }
    }
}

/// A file that is missing or damaged holds no scores.
pub fn read(paths: &Paths) -> Scores {
    file(paths).read().unwrap_or_default()
}

/// Stores a score in place of the model's last one.
pub async fn store(paths: &Paths, model: &str, score: Score) -> Result<()> {
    let mut scores = read(paths);
    scores.insert(model.to_owned(), score);
    file(paths).write(&scores).await
}

fn file(paths: &Paths) -> DataFile {
    DataFile::new(paths, "scores.json")
}
