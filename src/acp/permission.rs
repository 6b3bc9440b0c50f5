//! The answers to a question as the options of a permission request, and back.

use agent_client_protocol::v1::schema::*;

use crate::event::{Answer, Question};

const ALLOW_ONCE: &str = "allow_once";
const ALLOW_ALWAYS: &str = "allow_always";
const ALLOW_AUTO: &str = "allow_auto";
const REJECT_ONCE: &str = "reject_once";

pub fn options(question: &Question) -> Vec<PermissionOption> {
    use PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};

    let mut options = vec![PermissionOption::new(ALLOW_ONCE, &question.once, AllowOnce)];
    if let Some(label) = &question.always {
        options.push(PermissionOption::new(ALLOW_ALWAYS, label, AllowAlways));
    }
    if let Some(label) = &question.auto {
        options.push(PermissionOption::new(ALLOW_AUTO, label, AllowAlways));
    }
    options.push(PermissionOption::new(REJECT_ONCE, &question.no, RejectOnce));
    options
}

/// Reads the editor's choice. Anything but a yes that was on offer is a no.
pub fn answer(outcome: &RequestPermissionOutcome, offered: &[PermissionOption]) -> Answer {
    let RequestPermissionOutcome::Selected(selected) = outcome else {
        return Answer::No;
    };
    let chosen = offered
        .iter()
        .find(|option| option.option_id == selected.option_id);
    match chosen.map(|option| &*option.option_id.0) {
        Some(ALLOW_ONCE) => Answer::Once,
        Some(ALLOW_ALWAYS) => Answer::Always,
        Some(ALLOW_AUTO) => Answer::Auto,
        _ => Answer::No,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Card;

    fn choose(id: &'static str, always: Option<&str>) -> Answer {
        let question = Question {
            card: Card::default(),
            once: "Allow".into(),
            always: always.map(str::to_owned),
            auto: None,
            no: "Reject".into(),
            consent: false,
            flags: None,
        };
        let outcome = RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(id));
        answer(&outcome, &options(&question))
    }

    #[test]
    fn each_option_gives_its_answer() {
        for (id, expected) in [
            (ALLOW_ONCE, Answer::Once),
            (ALLOW_ALWAYS, Answer::Always),
            (REJECT_ONCE, Answer::No),
        ] {
            assert_eq!(choose(id, Some("Always")), expected, "{id}");
        }
    }

    #[test]
    fn an_option_that_was_not_offered_is_a_no() {
        for id in [ALLOW_ALWAYS, ALLOW_AUTO, "yes"] {
            assert_eq!(choose(id, None), Answer::No, "{id}");
        }
    }

    #[test]
    fn a_cancelled_request_is_a_no() {
        let outcome = RequestPermissionOutcome::Cancelled;
        assert_eq!(answer(&outcome, &[]), Answer::No);
    }
}
