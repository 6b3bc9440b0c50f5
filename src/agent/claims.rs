//! Reads an answer for what it claims, describes or announces. Pure.
//!
//! It knows only English. In any other language nothing is recognised, and nothing is questioned.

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

/// Whether an answer spells out a call to one of the tools, or tells the user to make one.
pub fn describes_a_call(answer: &str, tool: &str) -> bool {
    // A name that is a plain word, such as `search`, may be any function of the project's.
    if !tool.contains('_') {
        return false;
    }
    let answer = answer.to_lowercase().replace(['`', '"', '\''], "");
    let forms = [
        format!("name: {tool}"),
        format!("{tool}(path"),
        format!("use the {tool} "),
    ];
    forms.iter().any(|form| answer.contains(form))
}

/// Whether a reply is short, and its last sentence says what the model is about to do with a tool.
pub fn only_announces(text: &str) -> bool {
    const LONGEST: usize = 300;
    const OPENINGS: &[&str] = &[
        "let me ",
        "let's ",
        "i'll ",
        "i will ",
        "i'm going to ",
        "i need to ",
    ];
    const VERBS: &[&str] = &[
        "read", "open", "look", "check", "search", "list", "run", "edit", "update", "fix",
        "create", "write", "add", "start",
    ];
    const WAITS_FOR_USER: &[&str] = &["?", " if ", " once ", " when ", " after you"];

    let text = text.to_lowercase().replace('’', "'");
    let sentence = without_filler_words(last_sentence(&text));
    if text.len() >= LONGEST || WAITS_FOR_USER.iter().any(|mark| sentence.contains(mark)) {
        return false;
    }
    let Some(intent) = OPENINGS
        .iter()
        .find_map(|opening| sentence.strip_prefix(opening))
    else {
        return false;
    };
    intent
        .split(' ')
        .next()
        .is_some_and(|verb| VERBS.contains(&verb))
}

fn last_sentence(text: &str) -> &str {
    let line = text.rsplit('\n').next().unwrap_or_default();
    line.rsplit(". ").next().unwrap_or_default()
}

fn without_filler_words(sentence: &str) -> String {
    const FILLERS: &[&str] = &["now", "next", "first", "ok", "okay", "then"];
    let words: Vec<&str> = sentence
        .split(' ')
        .filter(|word| !FILLERS.contains(&word.trim_end_matches(',')))
        .collect();
    words.join(" ")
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

    #[test]
    fn an_intent_to_use_a_tool_is_an_announcement() {
        for text in ["Let me read the file.", "Found it. Now, I’ll fix the bug:"] {
            assert!(only_announces(text), "{text}");
        }
    }

    #[test]
    fn an_answer_or_an_offer_is_no_announcement() {
        for text in [
            "The port is 80.",
            "Let me know more.",
            "I'll run it if you agree.",
        ] {
            assert!(!only_announces(text), "{text}");
        }
    }

    #[test]
    fn a_call_in_prose_is_described() {
        for text in [
            "{'name': 'edit_file', 'arguments': {}}",
            "Use the `edit_file` tool on it.",
        ] {
            assert!(describes_a_call(text, "edit_file"), "{text}");
        }
    }

    #[test]
    fn a_mention_of_a_tool_describes_no_call() {
        assert!(!describes_a_call(
            "edit_file refused the change.",
            "edit_file"
        ));
    }
}
