//! Has a weak model proofread the suspects, once it has failed to mend them.
//!
//! Shown a function with a slip in it, such a model copies the slip. But made to write the
//! function out unseen, it expects the right token at just that place. So we dictate the code to
//! it, have it finish each line that surprised it in its own way, and let the check judge.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use serde_json::json;

use super::surprises::{self, Surprise};
use crate::agent::{Trial, Turn, TurnResult};
use crate::code::{roles, syntax};
use crate::model::{Arguments, Call, Message, Request};
use crate::orient::Suspect;
use crate::text;
use crate::workspace::blocking;

/// What is read between two attempts of the model's own may cost about this many bytes.
const ROUND_BYTES: usize = 5000;
/// The requests and checks for one suspect take about as long as reading this many bytes.
const OVERHEAD_BYTES: usize = 300;
/// Of a longer function only the start is read.
const MOST_BYTES: usize = 3000;
/// Without a goal, nothing is tried once the turn has taken this long.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Default)]
pub struct Proofreader {
    /// The best value for its time first.
    unread: VecDeque<Suspect>,
    /// How the check fails. The first line is the statement of the test.
    failure: String,
}

impl Proofreader {
    pub fn new(suspects: &[Suspect], failure: &str) -> Self {
        let mut unread = suspects.to_vec();
        let value = |it: &Suspect| it.score * it.score / cost(it) as f64;
        unread.sort_by(|one, other| value(other).total_cmp(&value(one)));
        Self {
            unread: unread.into(),
            failure: failure.to_owned(),
        }
    }

    /// Reads the next few suspects. It says whether the check then passes, and otherwise leaves
    /// the files as they were.
    pub async fn read_on(&mut self, turn: &mut Turn<'_>) -> TurnResult<bool> {
        let mut spent = 0;
        while spent < ROUND_BYTES
            && let Some(suspect) = self.unread.pop_front()
        {
            spent += cost(&suspect);
            match self.read(&suspect, turn).await? {
                Trial::Passed => return Ok(true),
                Trial::TakenBack => {}
                Trial::Denied => self.unread.clear(),
            }
        }
        Ok(false)
    }

    async fn read(&self, suspect: &Suspect, turn: &mut Turn<'_>) -> TurnResult<Trial> {
        let secrets = &turn.conversation.workspace.host.secrets;
        let holds_key = secrets.redact(&suspect.listing.text) != suspect.listing.text;
        if holds_key || !turn.is_within(PATIENCE) {
            return Ok(Trial::TakenBack);
        }
        let dictation = Dictation::of(suspect, &self.failure, turn);
        let surprises = dictation.surprises(turn).await?;
        let mut tried = HashSet::new();
        for surprise in surprises {
            if !turn.is_within(PATIENCE) {
                break;
            }
            let Some(line) = dictation.corrected(&surprise, turn).await? else {
                continue;
            };
            let row = suspect.body.start + surprise.line;
            if !tried.insert((row, line.clone())) {
                continue;
            }
            let suspect = suspect.clone();
            let Some(edit) = blocking::run(move || edit_of(&suspect, row, &line)).await else {
                continue;
            };
            match turn.try_out(edit).await? {
                Trial::TakenBack => {}
                ending => return Ok(ending),
            }
        }
        Ok(Trial::TakenBack)
    }
}

fn cost(suspect: &Suspect) -> usize {
    let body = suspect.listing.text.lines().rev().take(suspect.body.len());
    OVERHEAD_BYTES + body.map(str::len).sum::<usize>().min(MOST_BYTES)
}

/// A conversation in which the model is asked for a function, and writes the one that is there.
struct Dictation<'a> {
    suspect: &'a Suspect,
    messages: Vec<Message>,
    fence: String,
    /// The fence, and the function up to its body.
    opening: String,
    body: String,
    failure: String,
}

impl<'a> Dictation<'a> {
    fn of(suspect: &'a Suspect, failure: &str, turn: &Turn<'_>) -> Self {
        let failure = turn.conversation.workspace.host.secrets.redact(failure);
        let file = &suspect.listing.file;
        let statement = failure.lines().next().unwrap_or_default();
        let question = format!("Write this function of {file}. It must pass:\n{statement}");

        let lines: Vec<String> = suspect
            .listing
            .text
            .lines()
            .map(|line| format!("{line}\n"))
            .collect();
        let (head, body) = lines.split_at(lines.len().saturating_sub(suspect.body.len()));
        let mut bytes = 0;
        let fits = |line: &&String| {
            bytes += line.len();
            bytes <= MOST_BYTES
        };
        let fence = format!("```{}\n", roles::language_tag(file));
        Self {
            suspect,
            messages: turn.in_place_of_prompt(&question),
            opening: fence.clone() + &head.concat(),
            body: body.iter().take_while(fits).map(String::as_str).collect(),
            failure: failure.into_owned(),
            fence,
        }
    }

    async fn surprises(&self, turn: &mut Turn<'_>) -> TurnResult<Vec<Surprise>> {
        if self.body.is_empty() {
            return Ok(Vec::new());
        }
        let request = Request::new(turn.conversation.prefix(), &self.messages);
        let caller = turn.controls.caller(turn.conversation.thread());
        let name = text::code(&self.suspect.name);
        turn.controls
            .frontend
            .notice(&format!("Proofreading {name}."));
        let dictating = turn
            .model
            .dictate(&request, &self.opening, &self.body, &caller);
        let written = dictating.await?;
        // The line above one that raises an error is often its condition.
        let rows = self.suspect.failing_row.iter();
        let failing_lines: Vec<usize> = rows
            .filter_map(|row| row.checked_sub(self.suspect.body.start))
            .flat_map(|line| [line.saturating_sub(1), line])
            .collect();
        Ok(surprises::in_text(&written, &failing_lines))
    }

    /// The line as the model finishes it. It now sees all of the function, and so keeps the rest.
    async fn corrected(
        &self,
        surprise: &Surprise,
        turn: &mut Turn<'_>,
    ) -> TurnResult<Option<String>> {
        if let Some((line, _)) = surprise.expected.split_once('\n') {
            return Ok(Some(line.to_owned()));
        }
        let Self {
            opening,
            body,
            failure,
            fence,
            ..
        } = self;
        let wrong = body.lines().nth(surprise.line).unwrap_or_default().trim();
        let begun = format!(
            "{opening}{body}```\nA test gives:\n{failure}\n\n\
             This line is wrong:\n{fence}{wrong}\n```\nIt should be:\n{fence}{}",
            surprise.expected
        );
        let request = Request::new(turn.conversation.prefix(), &self.messages);
        let caller = turn.controls.caller(turn.conversation.thread());
        let rest = turn.model.finish_line(&request, &begun, &caller).await?;
        Ok(rest.map(|rest| format!("{}{rest}", surprise.expected)))
    }
}

/// The call that puts `code` in a row, unless that changes only spacing or does not parse.
fn edit_of(suspect: &Suspect, row: usize, code: &str) -> Option<Call> {
    let (file, source) = (&suspect.listing.file, text::plain(&suspect.source));
    let old: Vec<&str> = source.lines().collect();
    let line = *old.get(row)?;
    let unspaced = |text: &str| text.split_whitespace().collect::<String>();
    if unspaced(line) == unspaced(code) {
        return None;
    }
    let indent = &line[..line.len() - line.trim_start().len()];
    let corrected = format!("{indent}{}", code.trim());
    let mut new = old.clone();
    new[row] = &corrected;
    if syntax::added_errors(file, Some(&source), &(new.join("\n") + "\n")).is_some() {
        return None;
    }
    let is_unique = |first: &usize| source.matches(&old[*first..=row].join("\n")).count() == 1;
    let first = (0..=row).rev().find(is_unique)?;
    let arguments = Arguments::from_iter([
        ("path".into(), json!(file)),
        ("old_text".into(), json!(old[first..=row].join("\n"))),
        ("new_text".into(), json!(new[first..=row].join("\n"))),
    ]);
    Some(Call::new("edit_file", Ok(arguments)))
}
