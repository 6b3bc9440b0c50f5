//! Tells the model why an edit did not match, and shows what it needs to get the next one right.

use super::matching::Miss;
use super::snippet::Bounds;
use super::{small_file, snippet};
use crate::text;
use crate::tools::context::Context;
use crate::tools::error::Result;
use crate::workspace::{Document, Place};

/// How many of the places of an ambiguous edit are shown.
const MAX_PLACES: usize = 5;
const PLACE_BOUNDS: Bounds = Bounds {
    margin: 1,
    max_lines: 8,
    max_bytes: 300,
};
const NEAREST_BOUNDS: Bounds = Bounds {
    margin: 3,
    max_lines: 36,
    max_bytes: 3000,
};
/// A shorter new text may be in the file by chance, unless it is a whole line there.
const MIN_TELLING_BYTES: usize = 12;

pub struct MissedEdit<'a> {
    pub place: &'a Place,
    pub file: &'a Document,
    pub old_text: &'a str,
    pub new_text: &'a str,
}

impl MissedEdit<'_> {
    pub fn explain(&self, miss: Miss, context: &mut Context<'_>) -> Result {
        let explanation = match miss {
            Miss::Ambiguous(lines) => self.ambiguous(&lines),
            Miss::NotFound(nearest) => {
                let help = match small_file::show(self.place, self.file, context)? {
                    Some(file) => file,
                    None => self.nearest_stretch(nearest),
                };
                format!("{} {help}", self.not_found())
            }
        };
        Ok(text::clip(&explanation, context.limit).into_owned())
    }

    fn ambiguous(&self, lines: &[usize]) -> String {
        let mut explanation = format!(
            "old_text matches more than once in `{}`, at lines {lines:?}. \
             Add a neighbouring line, or set replace_all.",
            self.place.name
        );
        let mut lines = lines.to_vec();
        lines.dedup();
        let length = self.old_text.lines().count();
        for line in lines.into_iter().take(MAX_PLACES) {
            let shown = snippet::of(&self.file.text, line - 1..line - 1 + length, PLACE_BOUNDS);
            explanation += &format!("\n[Around line {line}:]\n{shown}");
        }
        explanation
    }

    fn not_found(&self) -> String {
        let name = &self.place.name;
        if holds_already(&self.file.text, self.new_text) {
            format!(
                "old_text is not in `{name}` but new_text is: the edit seems to be made already."
            )
        } else {
            format!("old_text is not in `{name}`.")
        }
    }

    fn nearest_stretch(&self, nearest: Option<(usize, String)>) -> String {
        let Some((line, stretch)) = nearest else {
            return "Nothing in it comes near. Search for the text, or read the file.".into();
        };
        let rows = line - 1..line - 1 + stretch.lines().count();
        let shown = snippet::of(&self.file.text, rows, NEAREST_BOUNDS);
        format!("The nearest text, around line {line}, is:\n{shown}")
    }
}

fn holds_already(file: &str, new_text: &str) -> bool {
    let new_text = text::plain(new_text.trim());
    if !new_text.contains(char::is_alphanumeric) {
        return false;
    }
    if new_text.len() < MIN_TELLING_BYTES {
        return file.lines().any(|line| line.trim() == new_text);
    }
    text::plain(file).contains(&*new_text)
}
