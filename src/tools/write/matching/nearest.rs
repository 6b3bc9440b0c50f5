//! Finds the stretch of a file that is most like an old text which did not match.
//!
//! It is shown for the model to copy, and is never used as a match.

use super::lines;
use super::lines::FileLine;
use crate::text;

/// The lines of the old text that are compared.
const MAX_OLD_LINES: usize = 30;
/// The lines of the file that are searched.
const MAX_FILE_LINES: usize = 20_000;
/// The bytes of a line that are compared for similarity.
const MAX_COMPARED_BYTES: usize = 200;
/// The bytes of a line that are shown.
const MAX_SHOWN_BYTES: usize = 300;
/// The fewest bytes that an equal line needs to count. Shorter ones, such as `}`, are everywhere.
const MIN_TELLING_BYTES: usize = 4;
/// A stretch must score more than this to be shown.
const SCORE_THRESHOLD: f64 = 0.5;

/// Gives the number of the stretch's first line, and its text.
///
/// Each line of the file is tried as the place of the old text's longest line. It scores up to 1
/// for its similarity to that line, and 1 for each line of the stretch that is then equal.
pub fn find(file: &str, old: &str) -> Option<(usize, String)> {
    let file_lines = lines::split(file);
    let old_lines: Vec<&str> = old.lines().map(str::trim).take(MAX_OLD_LINES).collect();
    let (longest_index, longest) = old_lines
        .iter()
        .enumerate()
        .max_by_key(|(_, line)| line.len())?;

    let mut best_score = SCORE_THRESHOLD;
    let mut best_start = None;
    for (index, line) in file_lines.iter().take(MAX_FILE_LINES).enumerate() {
        let start = index.saturating_sub(longest_index);
        let equal_lines = count_equal_lines(&file_lines[start..], &old_lines);
        let score = similarity(line.text, longest) + equal_lines as f64;
        if score > best_score {
            best_score = score;
            best_start = Some(start);
        }
    }

    let start = best_start?;
    let shown: Vec<_> = file_lines[start..]
        .iter()
        .take(old_lines.len())
        .map(|line| text::clip(line.text, MAX_SHOWN_BYTES))
        .collect();
    Some((start + 1, shown.join("\n")))
}

fn count_equal_lines(stretch: &[FileLine], old_lines: &[&str]) -> usize {
    stretch
        .iter()
        .zip(old_lines)
        .filter(|(line, old)| old.len() >= MIN_TELLING_BYTES && line.text.trim() == **old)
        .count()
}

/// How alike two lines are, from 0 to 1.
fn similarity(a: &str, b: &str) -> f64 {
    let a = text::clip(a, MAX_COMPARED_BYTES);
    let b = text::clip(b, MAX_COMPARED_BYTES);
    strsim::sorensen_dice(&a, &b)
}
