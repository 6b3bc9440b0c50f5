//! Reads a prompt for what the user wants. Pure.
//!
//! It knows only English. In any other language nothing is recognised.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    /// The prompt orders a change, or says what should be.
    Change,
    /// It asks a question, or for an explanation, or it forbids changes.
    Words,
    Unclear,
}

const ORDERS: &[&str] = &[
    "add",
    "change",
    "correct",
    "create",
    "delete",
    "edit",
    "fix",
    "implement",
    "make",
    "move",
    "refactor",
    "remove",
    "rename",
    "repair",
    "replace",
    "set",
    "update",
];
/// These begin like an order, and are none.
const IDIOMS: &[&str] = &["make sense", "make sure", "update me"];
/// The words with which a sentence asks for words.
const ASKS: &[&str] = &[
    "what",
    "why",
    "how",
    "which",
    "where",
    "who",
    "does",
    "is",
    "are",
    "should",
    "explain",
    "describe",
    "review",
    "summarise",
    "summarize",
    "compare",
    "tell",
    "show",
    "list",
];
/// Words that may stand before the one that tells what a sentence is for.
const POLITE: &[&str] = &[
    "please", "can", "could", "would", "you", "now", "then", "also", "so",
];
const FORBIDS: &[&str] = &[
    "change nothing",
    "change anything",
    "no changes",
    "without changing",
    "don't edit",
    "do not edit",
];

pub fn of(prompt: &str) -> Intent {
    let prompt = prompt.to_lowercase().replace('’', "'");
    if FORBIDS.iter().any(|phrase| prompt.contains(phrase)) {
        return Intent::Words;
    }
    let intents: Vec<Intent> = sentences(&prompt).map(of_sentence).collect();
    [Intent::Change, Intent::Words]
        .into_iter()
        .find(|intent| intents.contains(intent))
        .unwrap_or(Intent::Unclear)
}

/// A full stop ends a sentence only before a space, since names and numbers hold them too.
fn sentences(prompt: &str) -> impl Iterator<Item = &str> {
    prompt
        .lines()
        .flat_map(|line| line.split(". "))
        .flat_map(|text| text.split_inclusive(['?', '!']))
}

fn of_sentence(sentence: &str) -> Intent {
    if begins_with_any(sentence, ASKS) {
        return Intent::Words;
    }
    let mut clauses = sentence.split([',', ';', ':']);
    if clauses.any(is_order) {
        return Intent::Change;
    }
    if sentence.trim_end().ends_with('?') {
        return Intent::Words;
    }
    if sentence.contains(" should ") || sentence.contains(" must ") {
        return Intent::Change;
    }
    Intent::Unclear
}

fn is_order(clause: &str) -> bool {
    begins_with_any(clause, ORDERS) && !IDIOMS.iter().any(|idiom| clause.contains(idiom))
}

fn begins_with_any(text: &str, words: &[&str]) -> bool {
    let first = text.split_whitespace().find(|word| !POLITE.contains(word));
    first.is_some_and(|word| words.contains(&word))
}

/// Whether a prompt speaks of a test that fails.
pub fn reports_a_failing_test(prompt: &str) -> bool {
    let prompt = prompt.to_lowercase();
    let words: Vec<&str> = prompt.split(|c: char| !c.is_alphanumeric()).collect();
    let speaks_of_tests = words.iter().any(|word| ["test", "tests"].contains(word));
    speaks_of_tests
        && words
            .iter()
            .any(|word| word.starts_with("fail") || *word == "broken")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(intent: Intent, prompts: &[&str]) {
        for prompt in prompts {
            assert_eq!(of(prompt), intent, "{prompt}");
        }
    }

    #[test]
    fn an_order_or_a_wish_is_for_a_change() {
        let prompts = [
            "Rename a to b.",
            "It crashes. Can you fix it?",
            "Why is it slow? Make it faster.",
            "In a.py, add a flag",
            "It prints 5. It should print 6.",
        ];
        check(Intent::Change, &prompts);
    }

    #[test]
    fn a_question_is_for_words_whatever_verbs_it_holds() {
        let prompts = [
            "How would I add a flag?",
            "What does cache.delete do?",
            "Explain how create, update and delete work.",
            "Explain what the parser should return.",
            "Can you make sense of this error?",
            "Summarise CHANGELOG.md.",
        ];
        check(Intent::Words, &prompts);
    }

    #[test]
    fn a_ban_on_changes_outweighs_any_order() {
        check(
            Intent::Words,
            &[
                "Errors must be handled. Change nothing.",
                "Fix? Don’t edit yet.",
            ],
        );
    }

    #[test]
    fn a_bare_remark_is_unclear() {
        check(
            Intent::Unclear,
            &["Go", "The build is red.", "Ändere den Port."],
        );
    }
}
