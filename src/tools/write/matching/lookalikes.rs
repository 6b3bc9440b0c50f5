//! Matches an old text that has plain quotes, dashes or spaces in place of typographic ones.

use regex::Regex;

use super::splice::Splice;

/// Each string holds characters that a model does not tell apart.
const LOOKALIKES: &[&str] = &[
    "'‘’‚‛",
    "\"“”„‟",
    "-‐‑‒–—−",
    " \u{a0}\u{2007}\u{2009}\u{202f}\u{3000}",
];
/// A longer old text is not tried, since its pattern would be slow.
const MAX_OLD_BYTES: usize = 8 << 10;

/// Gives a splice for every match. What the edit does not change keeps the file's characters.
pub fn find(file: &str, old: &str, new: &str) -> Vec<Splice> {
    let is_all_plain = old.is_ascii() && file.is_ascii();
    if is_all_plain || old.trim().is_empty() || old.len() > MAX_OLD_BYTES {
        return Vec::new();
    }
    let pattern: String = old.chars().map(pattern_for).collect();
    let Ok(pattern) = Regex::new(&pattern) else {
        return Vec::new();
    };
    let matches = pattern.find_iter(file);
    matches
        .map(|found| (found.range(), respell(new, old, found.as_str())))
        .collect()
}

fn pattern_for(c: char) -> String {
    match LOOKALIKES.iter().find(|group| group.contains(c)) {
        Some(group) => format!("[{}]", regex::escape(group)),
        None if c == '\n' => r"\r?\n".into(),
        None => regex::escape(&c.to_string()),
    }
}

/// Gives `new` with the spelling of `in_file`, wherever it repeats `old`.
fn respell(new: &str, old: &str, in_file: &str) -> String {
    let in_file = in_file.replace("\r\n", "\n");
    let pairs: Vec<(&str, &str)> = old.split('\n').zip(in_file.split('\n')).collect();
    let mut lines = Vec::new();
    for (index, line) in new.split('\n').enumerate() {
        let at_same_place = pairs.get(index);
        let mut candidates = at_same_place.into_iter().chain(&pairs);
        let unchanged = candidates.find(|(old_line, _)| *old_line == line);
        lines.push(match unchanged.or(at_same_place) {
            Some((old_line, file_line)) => respell_ends(line, old_line, file_line),
            None => line.to_owned(),
        });
    }
    lines.join("\n")
}

/// Respells the start and the end that a line shares with `old`.
fn respell_ends(new: &str, old: &str, in_file: &str) -> String {
    let mut respelt: Vec<char> = new.chars().collect();
    let pairs: Vec<(char, char)> = old.chars().zip(in_file.chars()).collect();
    let head = respell_while_equal(respelt.iter_mut(), pairs.iter());
    respell_while_equal(respelt[head..].iter_mut().rev(), pairs[head..].iter().rev());
    respelt.into_iter().collect()
}

/// Replaces characters by the file's for as long as they are the old text's, and counts them.
fn respell_while_equal<'a>(
    new: impl Iterator<Item = &'a mut char>,
    pairs: impl Iterator<Item = &'a (char, char)>,
) -> usize {
    let mut count = 0;
    for (c, &(in_old, in_file)) in new.zip(pairs) {
        if *c != in_old {
            break;
        }
        *c = in_file;
        count += 1;
    }
    count
}
