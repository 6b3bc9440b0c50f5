//! Pairs the lines that a model wrote with the lines of a file that they stand for.

use std::collections::HashSet;
use std::ops::Range;

/// Two lines that share less than this part of their words are different lines.
const LEAST_LIKENESS: f32 = 0.6;
/// What it counts against a pairing that it passes over a line of the file, or leaves a new one out.
const SKIP_COST: f32 = 0.15;
/// A line such as `}` stands in many places, so it says little about which is meant.
const WORDLESS_LIKENESS: f32 = 0.3;
/// More pairs of lines than this are not compared.
const MAX_COMPARISONS: usize = 4_000_000;
/// A `#` that a letter or a bracket follows begins a directive or an attribute.
const COMMENT_STARTS: &[&str] = &["# ", "#:", "//", "/*", "* ", "*/", "; "];

pub struct Alignment {
    /// Rows of the old lines with rows of the new ones, both rising.
    pub pairs: Vec<(usize, usize)>,
    /// Another stretch of the old lines fits just as well.
    pub is_ambiguous: bool,
}

impl Alignment {
    /// The old rows from the first pair to the last.
    pub fn span(&self) -> Option<Range<usize>> {
        Some(self.pairs.first()?.0..self.pairs.last()?.0 + 1)
    }
}

pub fn is_comment(line: &str) -> bool {
    let line = line.trim();
    matches!(line, "#" | "*") || COMMENT_STARTS.iter().any(|start| line.starts_with(start))
}

/// Whether `new` is `old`, but for the white space around it and a comment at its end.
pub fn is_same_code(old: &str, new: &str) -> bool {
    let rest = old.trim().strip_prefix(new.trim());
    rest.is_some_and(|rest| rest.is_empty() || (rest.starts_with(' ') && is_comment(rest)))
}

/// Finds the stretch of `old` that `new` fits best. This is Smith and Waterman's local alignment.
pub fn align(old: &[&str], new: &[&str]) -> Alignment {
    let mut alignment = Alignment {
        pairs: Vec::new(),
        is_ambiguous: false,
    };
    if old.len() * new.len() > MAX_COMPARISONS {
        return alignment;
    }
    let old_lines: Vec<Line> = old.iter().map(|text| Line::of(text)).collect();
    let new_lines: Vec<Line> = new.iter().map(|text| Line::of(text)).collect();
    let table = Table::of(&old_lines, &new_lines);
    let score_at = |row: usize| table.scores[row][new.len()];
    let rows = (1..=old.len()).rev();
    let Some(end) = rows.max_by(|a, b| score_at(*a).total_cmp(&score_at(*b))) else {
        return alignment;
    };
    alignment.pairs = table.pairs_up_to(end);
    let start = alignment.span().map(|span| span.start);
    alignment.is_ambiguous = (end + 1..=old.len()).any(|row| {
        score_at(row) == score_at(end) && table.pairs_up_to(row).first().map(|it| it.0) != start
    });
    alignment
}

struct Line<'a> {
    text: &'a str,
    words: HashSet<&'a str>,
    /// What stands before the `=` or the `:` of a setting.
    key: Option<&'a str>,
}

impl<'a> Line<'a> {
    fn of(text: &'a str) -> Self {
        let text = text.trim();
        let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
        let key = text.split_once(['=', ':']).map(|(key, _)| key.trim());
        Self {
            text,
            words: words.filter(|word| !word.is_empty()).collect(),
            key: key.filter(|key| !key.is_empty() && !key.contains([' ', '('])),
        }
    }

    /// From 0 to 1, if `new` can be taken for a version of this line.
    fn likeness(&self, new: &Self) -> Option<f32> {
        if self.text.is_empty() || new.text.is_empty() {
            return None;
        }
        if self.words.is_empty() || new.words.is_empty() {
            let is_same = self.text.trim_end_matches(',') == new.text.trim_end_matches(',');
            return is_same.then_some(WORDLESS_LIKENESS);
        }
        if is_same_code(self.text, new.text) {
            return Some(1.0);
        }
        let shared = self.words.intersection(&new.words).count();
        let likeness = 1.9 * shared as f32 / (self.words.len() + new.words.len()) as f32;
        match (self.key, new.key) {
            (Some(old), Some(new)) => (old == new).then_some(likeness.max(LEAST_LIKENESS)),
            // One word in common, such as `return`, says nothing.
            _ => (shared > 1 && likeness >= LEAST_LIKENESS).then_some(likeness),
        }
    }

    fn skip_cost(&self) -> f32 {
        if self.text.is_empty() || is_comment(self.text) {
            0.0
        } else {
            SKIP_COST
        }
    }
}

#[derive(Clone, Copy)]
enum Move {
    Start,
    Pair,
    SkipOld,
    SkipNew,
}

/// For each count of old lines and of new ones, the best score and the move that reached it.
struct Table {
    scores: Vec<Vec<f32>>,
    moves: Vec<Vec<Move>>,
}

impl Table {
    fn of(old: &[Line], new: &[Line]) -> Self {
        let mut scores = vec![vec![0.0; new.len() + 1]; old.len() + 1];
        let mut moves = vec![vec![Move::Start; new.len() + 1]; old.len() + 1];
        for (row, old_line) in old.iter().enumerate() {
            for (column, new_line) in new.iter().enumerate() {
                let paired = old_line.likeness(new_line);
                let options = [
                    (
                        paired.map_or(0.0, |it| scores[row][column] + it),
                        Move::Pair,
                    ),
                    (
                        scores[row][column + 1] - old_line.skip_cost(),
                        Move::SkipOld,
                    ),
                    (scores[row + 1][column], Move::SkipNew),
                ];
                for (score, step) in options {
                    if score > scores[row + 1][column + 1] {
                        scores[row + 1][column + 1] = score;
                        moves[row + 1][column + 1] = step;
                    }
                }
            }
        }
        Self { scores, moves }
    }

    fn pairs_up_to(&self, mut row: usize) -> Vec<(usize, usize)> {
        let mut column = self.moves[0].len() - 1;
        let mut pairs = Vec::new();
        loop {
            match self.moves[row][column] {
                Move::Start => break,
                Move::SkipOld => row -= 1,
                Move::SkipNew => column -= 1,
                Move::Pair => {
                    (row, column) = (row - 1, column - 1);
                    pairs.push((row, column));
                }
            }
        }
        pairs.reverse();
        pairs
    }
}
