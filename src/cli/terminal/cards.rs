//! A tool's card as one line in the terminal.

use crate::event::{Body, Card, Kind, Status};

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
