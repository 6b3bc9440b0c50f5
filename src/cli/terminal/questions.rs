//! Words a question for the terminal, and reads the answer from the keyboard.

use std::io::{self, BufRead, BufReader, IsTerminal};

use crate::host::system::discard_typed_input;
use similar::TextDiff;
use unicode_normalization::UnicodeNormalization;

use crate::event::{Answer, Body, Card, Kind, Question};
use crate::host::system;

type Keyboard = Box<dyn BufRead + Send>;

/// What the user is asked to allow.
pub fn describe(card: &Card) -> String {
    let title = &card.title;
    let is_command = card.kind == Kind::Execute;
    match &card.body {
        Some(Body::Markdown { text }) if is_command => format!("Run this command?\n{text}"),
        None if is_command => format!("Run this command?\n{title}"),
        Some(Body::Markdown { text }) => format!("{title}\n{text}"),
        Some(Body::Diff { old, new }) => {
            let diff = TextDiff::from_lines(old.as_deref().unwrap_or_default(), new);
            format!("{title}\n{}", diff.unified_diff())
        }
        _ => title.clone(),
    }
}

/// Each answer that is on offer, with what to type for it.
pub fn choices(question: &Question) -> Vec<String> {
    let mut choices = vec![format!("[y] {}", question.once)];
    choices.extend(question.always.iter().map(|label| format!("[a] {label}")));
    choices.extend(question.auto.iter().map(|label| format!("[s] {label}")));
    if !question.consent {
        choices.push("[n REASON] Tell the model why not".into());
    }
    choices.push(format!("[N] {}", question.no));
    choices
}

/// What to say when nobody can be asked. It names the flag that would have allowed the request.
pub fn refusal(question: &Question) -> String {
    let advice = match question.flags {
        Some(flags) => format!("To allow it, pass {flags}."),
        None => "No flag allows it, so run this in a terminal.".into(),
    };
    format!("Refused, because there is no terminal to ask on. {advice}")
}

pub fn has_keyboard() -> bool {
    io::stdin().is_terminal() || (io::stderr().is_terminal() && system::terminal().is_ok())
}

/// Where a person can answer: stdin, or the terminal itself if stdin carried the prompt.
/// What was typed before now is thrown away, since it cannot be an answer to this question.
pub fn keyboard() -> Option<Keyboard> {
    if io::stdin().is_terminal() {
        discard_typed_input(io::stdin());
        return Some(Box::new(BufReader::new(io::stdin())));
    }
    if !io::stderr().is_terminal() {
        return None;
    }
    let tty = system::terminal().ok()?;
    discard_typed_input(&tty);
    Some(Box::new(BufReader::new(tty)))
}

/// Waits for a line off the runtime's thread. If reading fails, the line is empty.
pub async fn read_line(mut keyboard: Keyboard) -> String {
    let reading = tokio::task::spawn_blocking(move || {
        let mut line = String::new();
        match keyboard.read_line(&mut line) {
            Ok(_) => line,
            Err(_) => String::new(),
        }
    });
    reading.await.unwrap_or_default()
}

/// Reads one of the answers that were on offer. Any other text gives `None`.
pub fn parse_answer(typed: &str, question: &Question) -> Option<Answer> {
    // An input method may type the letter in its full width.
    let typed = typed.trim();
    let first = typed.chars().take(1).nfkc();
    let typed: &str = &first.chain(typed.chars().skip(1)).collect::<String>();
    let (word, rest) = typed
        .split_once([' ', ',', ':', '\u{3000}', '，'])
        .unwrap_or((typed, ""));
    match (word.to_lowercase().as_str(), rest.trim()) {
        ("y" | "yes", "") => Some(Answer::Once),
        ("a" | "always", "") if question.always.is_some() => Some(Answer::Always),
        ("s", "") if question.auto.is_some() => Some(Answer::Auto),
        ("n" | "no", "") => Some(Answer::No),
        // In "no new files", the first word belongs to the reason.
        ("no", _) if typed[word.len()..].starts_with(' ') => {
            Some(Answer::NoBecause(typed.to_owned()))
        }
        ("n" | "no", reason) => Some(Answer::NoBecause(reason.to_owned())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn question(always: Option<&str>) -> Question {
        Question {
            card: Card::default(),
            once: "Allow".into(),
            always: always.map(str::to_owned),
            auto: None,
            no: "Reject".into(),
            consent: false,
            flags: None,
        }
    }

    #[test]
    fn only_an_explicit_yes_allows() {
        for (typed, expected) in [
            ("y\n", Some(Answer::Once)),
            (" YES \n", Some(Answer::Once)),
            ("a\n", Some(Answer::Always)),
            ("No, use B\n", Some(Answer::NoBecause("use B".into()))),
            (
                "no new files",
                Some(Answer::NoBecause("no new files".into())),
            ),
            ("\n", None),
            ("", None),
            ("yes, but\n", None),
            ("a test is missing\n", None),
        ] {
            let answer = parse_answer(typed, &question(Some("Always")));
            assert_eq!(answer, expected, "{typed:?}");
        }
    }

    #[test]
    fn always_is_no_answer_unless_it_was_offered() {
        assert_eq!(parse_answer("a\n", &question(None)), None);
    }
}
