//! Takes the end of a conversation back. Pure.
//!
//! The file keeps every line. In memory the entries are blanked, so no reader needs to know of it.

use super::entry::Entry;

/// Carries out the rewind that is on this line, if there is one. Line numbers stay as they are.
pub fn apply(entries: &mut [Entry], line: usize) {
    let (Entry::Rewound { to } | Entry::TaskEnded { began: to }) = entries[line] else {
        return;
    };
    for entry in entries.get_mut(to..line).unwrap_or_default() {
        if is_conversation(entry) {
            let was_prompt = matches!(entry, Entry::User(_));
            *entry = Entry::TakenBack { was_prompt };
        }
    }
}

/// What was done to files is not conversation, and nor is the prefix.
pub fn is_conversation(entry: &Entry) -> bool {
    matches!(
        entry,
        Entry::TurnBegan { .. }
            | Entry::User(_)
            | Entry::Briefing { .. }
            | Entry::Checked { .. }
            | Entry::Reply(_)
            | Entry::Result { .. }
            | Entry::Note { .. }
            | Entry::Nudge { .. }
            | Entry::Image(_)
            | Entry::Rules { .. }
            | Entry::Steering { .. }
            | Entry::Settings(_)
            | Entry::Seen { .. }
            | Entry::Plan { .. }
            | Entry::Pruned { .. }
            | Entry::Summary { .. }
            | Entry::Dropped { .. }
            | Entry::Carried { .. }
            | Entry::Refused { .. }
            | Entry::TaskBegan { .. }
    )
}
