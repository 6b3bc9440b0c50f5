//! Reads an answer for whether it claims a change, to name the cause of a failed task. Pure.
//!
//! It knows only English, so no turn depends on it.

/// Past participles with which a model reports a change.
const CHANGE_VERBS: &[&str] = &[
    "added",
    "changed",
    "corrected",
    "created",
    "deleted",
    "edited",
    "fixed",
    "implemented",
    "modified",
    "moved",
    "refactored",
    "removed",
    "renamed",
    "replaced",
    "rewritten",
    "rewrote",
    "updated",
    "written",
    "wrote",
];
/// The words after which such a verb reports the model's own work, and describes no code.
const LEADS: &[&[&str]] = &[
    &["i"],
    &["i've"],
    &["i", "have"],
    &["has", "been"],
    &["have", "been"],
    &["is", "now"],
    &["are", "now"],
];
/// Words that may stand between a lead and its verb.
const ADVERBS: &[&str] = &["successfully", "also", "just", "already"];
/// A sentence with one of these denies a change, or only supposes one.
const HEDGES: &[&str] = &[
    "not",
    "no",
    "nothing",
    "never",
    "if",
    "once",
    "after",
    "when",
    "whether",
    "until",
    "earlier",
    "previously",
];

/// Whether the text reports a change as done.
pub fn claims_a_change(text: &str) -> bool {
    let text = text.to_lowercase().replace('’', "'");
    // Every second piece lies between two fences, and is code.
    let prose = text.split("```").step_by(2);
    prose
        .flat_map(|part| part.split('\n'))
        .flat_map(|line| line.split(". "))
        .any(sentence_claims_a_change)
}

fn sentence_claims_a_change(sentence: &str) -> bool {
    let words: Vec<&str> = sentence
        .split(|c: char| !c.is_alphanumeric() && c != '\'')
        .filter(|word| !word.is_empty() && !ADVERBS.contains(word))
        .collect();
    if words
        .iter()
        .any(|word| HEDGES.contains(word) || word.ends_with("n't"))
    {
        return false;
    }
    let mut verbs = words
        .iter()
        .enumerate()
        .filter(|(_, word)| CHANGE_VERBS.contains(word));
    // A sentence may begin with the verb, as in "Updated the port."
    verbs.any(|(position, _)| {
        position == 0 || LEADS.iter().any(|lead| words[..position].ends_with(lead))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_of_work_is_a_claim() {
        for text in [
            "I updated config.py.",
            "Done. I’ve also added a test.",
            "The port has been successfully changed to 9090.",
            "Renamed `a` to `b`.",
            "The bug is now fixed.",
        ] {
            assert!(claims_a_change(text), "{text}");
        }
    }

    #[test]
    fn a_description_or_a_denial_is_no_claim() {
        for text in [
            "The list is created in main().",
            "I have not changed anything.",
            "Nothing has been modified.",
            "It runs after the file has been written.",
            "```\n# Added in 1.2\n```",
            "You could update the port.",
        ] {
            assert!(!claims_a_change(text), "{text}");
        }
    }
}
