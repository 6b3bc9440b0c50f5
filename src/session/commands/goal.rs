//! `/goal`, which takes the same limits as `run --goal`.

use super::invocation::{Invocation, Response};
use crate::agent::TurnResult;
use crate::history::Goal;

const USAGE: &str = "Say what is wrong or what to build: \
    `/goal [--attempts N] [--time-limit SECONDS] PROMPT`. Each number is a whole one above 0.";

pub async fn run(invocation: Invocation<'_>) -> TurnResult<Response> {
    Ok(match parse(invocation.argument) {
        Some((words, goal)) => Response::Goal(words.to_owned(), goal),
        None => Response::answer(USAGE),
    })
}

fn parse(mut rest: &str) -> Option<(&str, Goal)> {
    let mut goal = Goal::default();
    loop {
        let (word, after) = first_word(rest);
        let limit = match word {
            "" => return None,
            "--attempts" => &mut goal.attempts,
            "--time-limit" => &mut goal.seconds,
            _ => return Some((rest, goal)),
        };
        let (number, after) = first_word(after);
        *limit = number.parse().ok().filter(|number| *number > 0)?;
        rest = after;
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}
