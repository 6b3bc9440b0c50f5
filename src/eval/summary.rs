//! The result of one run, and of many: the score, its uncertainty and the usual time. Pure.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cause::Cause;
use super::task::Level;

/// The normal distribution holds 95% within this many standard deviations.
const Z_95: f64 = 1.959_964;

#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub overall: Tally,
    /// Only the levels that some run had.
    pub levels: BTreeMap<Level, Tally>,
}

#[derive(Serialize)]
pub struct Tally {
    pub passed: usize,
    /// The number of runs.
    pub total: usize,
    /// The 95% interval of the share that passes, from 0 to 1.
    pub interval: [f64; 2],
    /// The median of all runs, failed ones included.
    pub median_seconds: Option<f64>,
}

impl Summary {
    pub fn of(outcomes: &[TaskResult]) -> Self {
        let mut by_level: BTreeMap<Level, Vec<&TaskResult>> = BTreeMap::new();
        for outcome in outcomes {
            if let Some(level) = outcome.level {
                by_level.entry(level).or_default().push(outcome);
            }
        }
        let levels = by_level
            .into_iter()
            .map(|(level, runs)| (level, Tally::of(&runs)));
        Self {
            overall: Tally::of(&Vec::from_iter(outcomes)),
            levels: levels.collect(),
        }
    }
}

impl Tally {
    fn of(runs: &[&TaskResult]) -> Self {
        let passed = runs.iter().filter(|run| run.passed).count();
        let share = passed as f64 / runs.len().max(1) as f64;
        // The sample is the tasks and not the runs, since runs of one task tend to end alike.
        let tasks: BTreeSet<&String> = runs.iter().map(|run| &run.name).collect();
        Self {
            passed,
            total: runs.len(),
            interval: wilson_interval(share, tasks.len()),
            median_seconds: median(runs.iter().map(|run| run.seconds).collect()),
        }
    }
}

/// Wilson's score interval, which stays sound for few tasks and for shares near 0 or 1.
fn wilson_interval(share: f64, sample_size: usize) -> [f64; 2] {
    if sample_size == 0 {
        return [0.0, 1.0];
    }
    let n = sample_size as f64;
    let weight = Z_95 * Z_95 / n;
    let centre = (share + weight / 2.0) / (1.0 + weight);
    let variance = (share * (1.0 - share) + weight / 4.0) / n;
    let margin = Z_95 * variance.sqrt() / (1.0 + weight);
    [centre - margin, centre + margin].map(|end| end.clamp(0.0, 1.0))
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    let lower = values[(values.len() - 1) / 2];
    Some(to_thousandths(lower.midpoint(*upper)))
}

pub fn to_thousandths(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

/// An item of `tasks` in the JSON output, so the names of its fields are released.
#[derive(Default, Serialize)]
pub struct TaskResult {
    pub name: String,
    pub passed: bool,
    /// A run that passed has none.
    pub cause: Option<Cause>,
    /// The length of the turn, without the warm-up and the check.
    pub seconds: f64,
    pub requests: u64,
    pub prefilled: u64,
    pub generated: u64,
    pub level: Option<Level>,
    /// Which run of this task it was, counted from 1.
    pub run: u32,
    pub attempts: u32,
    /// What the agent or the check said of a failure.
    pub detail: Option<String>,
}
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        for (share, sample_size, expected) in [
            (0.0, 10, [0.0, 0.278]),
            (0.5, 10, [0.237, 0.763]),
            (0.9, 10, [0.596, 0.982]),
            (1.0, 1, [0.207, 1.0]),
            (0.0, 0, [0.0, 1.0]),
        ] {
            let interval = wilson_interval(share, sample_size);
            assert_eq!(interval.map(to_thousandths), expected);
        }
    }

    #[test]
    fn the_median_is_the_middle() {
        assert_eq!(median(vec![]), None);
        assert_eq!(median(vec![9.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median(vec![9.0, 1.0, 2.0, 3.0]), Some(2.5));
    }
}
