//! Which part of the log the model still sees. Pure.

use super::entry::Entry;

/// The log as `/clear` and compactions have left it. Every reader of the live history starts here.
#[derive(Clone, Copy, Default)]
pub struct View<'a> {
    /// The text that stands for everything before `from`.
    pub summary: Option<&'a str>,
    /// The first line that the model sees as it is.
    pub from: usize,
    /// Long results before this line are stubs.
    pub pruned_before: usize,
}

impl<'a> View<'a> {
    pub fn of(entries: &'a [Entry]) -> Self {
        let mut view = Self::starting_at(after_last_clear(entries));
        for entry in &entries[view.from..] {
            match entry {
                Entry::Summary { text, keep_from } => {
                    view.summary = Some(text);
                    view.from = view.from.max(*keep_from);
                }
                Entry::Pruned { before } => view.pruned_before = *before,
                _ => {}
            }
        }
        view
    }

    /// A view with nothing before this line, not even a summary.
    pub fn starting_at(from: usize) -> Self {
        Self {
            from,
            ..Self::default()
        }
    }

    /// This view, with the long results before `line` as stubs too.
    pub fn pruned_up_to(self, line: usize) -> Self {
        Self {
            pruned_before: self.pruned_before.max(line),
            ..self
        }
    }
}

/// The line after the last `/clear`, or the first of a side conversation that is under way.
pub fn after_last_clear(entries: &[Entry]) -> usize {
    let mut newest_first = entries.iter().enumerate().rev();
    let start = newest_first.find_map(|(line, entry)| match entry {
        Entry::Cleared => Some(line + 1),
        Entry::TaskBegan { .. } => Some(line),
        _ => None,
    });
    start.unwrap_or(0)
}
