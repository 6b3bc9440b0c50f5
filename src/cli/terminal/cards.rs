//! A tool's card as one line in the terminal.

use crate::event::{Body, Card, Kind, Status};

/// How many of its last lines a repeated command shows.
const REPEAT_LINES: usize = 3;

/// Knows when a command runs twice in a row, as the check does for each attempt. Only the first
/// run's output is shown whole.
#[derive(Default)]
pub struct Commands {
    first_run: Option<Card>,
    is_repeating: bool,
}

impl Commands {
    pub fn is_repeating(&self) -> bool {
        self.is_repeating
    }

    /// Gives the last lines of a repeated command, once it has ended.
    pub fn follow(&mut self, card: &Card) -> Option<String> {
        let Some(Body::Local { text, .. }) = &card.body else {
            return None;
        };
        match &self.first_run {
            Some(first) if first.title == card.title => self.is_repeating = first.id != card.id,
            _ => (self.first_run, self.is_repeating) = (Some(card.clone()), false),
        }
        let lines: Vec<&str> = text
            .as_ref()
            .filter(|_| self.is_repeating)?
            .lines()
            .collect();
        Some(lines[lines.len().saturating_sub(REPEAT_LINES)..].join("\n"))
    }
}

/// The line to print for a card in this state, if that state is worth a line.
pub fn summary(card: &Card) -> Option<String> {
    // A question's card has been shown and answered already.
    let is_question = card.kind == Kind::Other && card.title.ends_with('?');
    if is_question {
        return None;
    }
    match (card.status, card.kind) {
        (Status::Running, Kind::Execute) => Some(format!("$ {}", card.title)),
        (Status::Pending | Status::Running, _) => None,
        // A command's output and a plan's steps have been shown as they came.
        (Status::Done, Kind::Execute | Kind::Plan) => None,
        (Status::Done, _) => Some(format!("✓ {}", card.title)),
        (Status::Failed, _) => Some(failure(card)),
    }
}

fn failure(card: &Card) -> String {
    match &card.body {
        // The last line of a command's result says how the command ended.
        Some(Body::Local {
            text: Some(text), ..
        }) if card.kind == Kind::Execute => text.lines().last().unwrap_or_default().to_owned(),
        // An error comes as a code block, whose first line follows the fence.
        Some(Body::Markdown { text }) if text.starts_with("```") => {
            let error = text.lines().nth(1).unwrap_or_default();
            format!("✗ {}: {error}", card.title)
        }
        _ => format!("✗ {}", card.title),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(kind: Kind, status: Status) -> Card {
        Card {
            title: "Title".into(),
            kind,
            status,
            ..Card::default()
        }
    }

    #[test]
    fn a_card_gets_one_line_in_its_life() {
        for (kind, status, expected) in [
            (Kind::Read, Status::Pending, None),
            (Kind::Read, Status::Running, None),
            (Kind::Read, Status::Done, Some("✓ Title")),
            (Kind::Read, Status::Failed, Some("✗ Title")),
            (Kind::Execute, Status::Running, Some("$ Title")),
            (Kind::Execute, Status::Done, None),
        ] {
            let line = summary(&card(kind, status));
            assert_eq!(line.as_deref(), expected, "{kind:?}, {status:?}");
        }
    }

    #[test]
    fn only_a_command_that_follows_itself_is_cut_to_its_end() {
        let mut commands = Commands::default();
        let mut run = |id: &str, title: &str| {
            commands.follow(&Card {
                id: id.into(),
                title: title.into(),
                body: Some(Body::Local {
                    text: Some("1\n2\n3\n4".into()),
                    exit_code: Some(0),
                }),
                ..card(Kind::Execute, Status::Done)
            })
        };
        assert_eq!(run("a", "make"), None);
        assert_eq!(run("b", "make").unwrap(), "2\n3\n4");
        assert_eq!(run("c", "ls"), None);
    }

    #[test]
    fn a_failed_tool_shows_the_start_of_its_error() {
        let mut card = card(Kind::Edit, Status::Failed);
        card.body = Some(Body::code("No match\nTry again"));
        assert_eq!(summary(&card).unwrap(), "✗ Title: No match");
    }

    #[test]
    fn a_failed_command_shows_how_it_ended() {
        let mut card = card(Kind::Execute, Status::Failed);
        card.body = Some(Body::Local {
            text: Some("Output\nExit code 2".into()),
            exit_code: Some(2),
        });
        assert_eq!(summary(&card).unwrap(), "Exit code 2");
    }
}
