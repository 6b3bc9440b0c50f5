//! Words the results of `eval`.

use clap::ValueEnum;
use serde::Serialize;

use crate::config::Thinking;
use crate::eval::scores::Score;
use crate::eval::{Skipped, Summary, Tally, TaskResult};

const HEADINGS: [&str; 7] = [
    "task",
    "result",
    "cause",
    "seconds",
    "requests",
    "prefilled",
    "generated",
];
/// This many columns hold words and are set left. The rest hold numbers and are set right.
const WORD_COLUMNS: usize = 3;

type Row = [String; HEADINGS.len()];

/// The JSON output, so the names of its fields are released.
#[derive(Serialize)]
pub struct ScoreReport<'a> {
    #[serde(flatten)]
    pub summary: Summary,
    pub model: &'a str,
    pub thinking: Thinking,
    /// Whether every run was done.
    pub complete: bool,
    pub tasks: &'a [TaskResult],
    pub skipped: &'a [Skipped],
}

impl ScoreReport<'_> {
    pub fn to_text(&self) -> String {
        let mut rows = vec![HEADINGS.map(str::to_owned)];
        rows.extend(self.tasks.iter().map(row));
        let mut lines = aligned(&rows);
        lines.extend(self.skipped.iter().map(describe_skipped));
        lines.push(String::new());
        lines.push(format!("{}, thinking {}", self.model, word(self.thinking)));
        lines.push(score_line("Score", &self.summary.overall));
        for (level, tally) in &self.summary.levels {
            lines.push(score_line(&format!("  {}", level.word()), tally));
        }
        lines.join("\n") + "\n"
    }
}

fn row(outcome: &TaskResult) -> Row {
    let name = match outcome.run {
        1 => outcome.name.clone(),
        run => format!("{}.{run}", outcome.name),
    };
    let result = if outcome.passed { "pass" } else { "fail" };
    let cause: &str = outcome.cause.map_or("", Into::into);
    [
        name,
        result.to_owned(),
        cause.to_owned(),
        format!("{:.1}", outcome.seconds),
        outcome.requests.to_string(),
        outcome.prefilled.to_string(),
        outcome.generated.to_string(),
    ]
}

fn aligned(rows: &[Row]) -> Vec<String> {
    let mut lines = vec![String::new(); rows.len()];
    for column in 0..HEADINGS.len() {
        let lengths = rows.iter().map(|row| row[column].chars().count());
        let width = lengths.max().unwrap_or(0);
        let gap = if column == 0 { "" } else { "  " };
        for (line, row) in lines.iter_mut().zip(rows) {
            let cell = &row[column];
            if column < WORD_COLUMNS {
                *line += &format!("{gap}{cell:<width$}");
            } else {
                *line += &format!("{gap}{cell:>width$}");
            }
        }
    }
    lines
}

fn score_line(label: &str, tally: &Tally) -> String {
    let Tally { passed, total, .. } = *tally;
    let share = 100.0 * passed as f64 / total.max(1) as f64;
    let [low, high] = tally.interval.map(|end| 100.0 * end);
    let median = tally.median_seconds.unwrap_or_default();
    format!(
        "{label}: {passed} of {total}, {share:.0}% (95% interval {low:.0}% to {high:.0}%), \
         median {median:.1} s"
    )
}

/// A finished run, for the progress on stderr.
pub fn describe_outcome(outcome: &TaskResult) -> String {
    let seconds = outcome.seconds;
    let Some(cause) = outcome.cause else {
        return format!("pass in {seconds:.1} s");
    };
    let cause: &str = cause.into();
    match &outcome.detail {
        Some(detail) => format!("fail ({cause}) in {seconds:.1} s: {detail}"),
        None => format!("fail ({cause}) in {seconds:.1} s"),
    }
}

pub fn describe_skipped(task: &Skipped) -> String {
    let missing = task.missing.join(", ");
    format!("Skipped {}: not on the PATH: {missing}", task.name)
}

/// A stored score, as `models` shows it.
pub fn describe_score(score: &Score) -> String {
    format!(
        "eval: {} of {} ({} tasks, thinking {}, {})",
        score.passed,
        score.total,
        score.tasks,
        word(score.thinking),
        score.date
    )
}

fn word(thinking: Thinking) -> String {
    let value = thinking.to_possible_value().expect("no level is hidden");
    value.get_name().to_owned()
}
