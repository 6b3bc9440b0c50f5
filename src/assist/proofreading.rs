//! Has a weak model proofread the suspects, once it has failed to mend them.
//!
//! Shown a function with a slip in it, such a model copies the slip. But made to write the
//! function out unseen, it expects the right token at just that place. So we dictate the code to
//! it, have it finish each line that surprised it in its own way, and let the check judge.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::json;

use super::surprises::{self, Surprise};
use crate::agent::{Trial, Turn, TurnResult};
use crate::code::{roles, syntax};
use crate::host::Secrets;
use crate::model::{Arguments, Call, Message, Request};
use crate::orient::Suspect;
use crate::text;
use crate::workspace::blocking;

/// The work between two attempts of the model's own may take as long as reading this many bytes.
const ROUND_BYTES: usize = 6000;
/// A request and a run of the check take about as long as reading this many.
const OVERHEAD_BYTES: usize = 300;
/// A surprise of this strength is as promising as a suspect that has not been read.
const USUAL_STRENGTH: f64 = 5.0;
/// Of a longer function only the start is read.
const MOST_BYTES: usize = 3000;
/// Without a goal, nothing is tried once the turn has taken this long.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Default)]
pub struct Proofreader {
    suspects: Vec<Suspect>,
    /// How the check fails. The first line is the statement of the test.
    failure: String,
    leads: Vec<Lead>,
    /// Each line that has been tried, with its suspect and its row.
    tried: HashSet<(usize, usize, String)>,
}

/// A suspect that is yet to be read, or else a surprise in one.
struct Lead {
    suspect: usize,
    surprise: Option<Surprise>,
}

impl Proofreader {
    /// Code that holds one of the user's keys is left out, since the model may not see that.
    pub fn new(suspects: &[Suspect], failure: &str, secrets: &Secrets) -> Self {
        let mut suspects = suspects.to_vec();
        suspects.retain(|it| secrets.redact(&it.listing.text) == it.listing.text);
        let unread = (0..suspects.len()).map(|suspect| Lead {
            suspect,
            surprise: None,
        });
        Self {
            leads: unread.collect(),
            suspects,
            failure: secrets.redact(failure).into_owned(),
            tried: HashSet::new(),
        }
    }

    /// Follows the next few leads. It says whether the check then passes, and otherwise leaves the
    /// files as they were.
    pub async fn read_on(&mut self, turn: &mut Turn<'_>) -> TurnResult<bool> {
        let mut spent = 0;
        while spent < ROUND_BYTES
            && turn.is_within(PATIENCE)
            && let Some(lead) = self.take_best_lead()
        {
            spent += self.cost(&lead);
            let Lead { suspect, surprise } = lead;
            let Some(surprise) = surprise else {
                let dictation = Dictation::of(&self.suspects[suspect], &self.failure, turn);
                let surprises = dictation.surprises(turn).await?.into_iter().map(Some);
                self.leads
                    .extend(surprises.map(|surprise| Lead { suspect, surprise }));
                continue;
            };
            match self.try_out(suspect, &surprise, turn).await? {
                Trial::Passed => return Ok(true),
                Trial::TakenBack => {}
                Trial::Denied => self.leads.clear(),
            }
        }
        Ok(false)
    }

    /// The lead that promises most for its time.
    fn take_best_lead(&mut self) -> Option<Lead> {
        let value = |lead: &Lead| {
            let strength = lead.surprise.as_ref().map(|it| it.strength);
            let score = self.suspects[lead.suspect].score;
            score * score * strength.unwrap_or(USUAL_STRENGTH) / self.cost(lead) as f64
        };
        let values = self.leads.iter().map(value).enumerate();
        let (best, _) = values.min_by(|one, other| other.1.total_cmp(&one.1))?;
        Some(self.leads.remove(best))
    }

    fn cost(&self, lead: &Lead) -> usize {
        if lead.surprise.is_some() {
            return OVERHEAD_BYTES;
        }
        let suspect = &self.suspects[lead.suspect];
        let body = suspect.listing.text.lines().rev().take(suspect.body.len());
        OVERHEAD_BYTES + body.map(str::len).sum::<usize>().min(MOST_BYTES)
    }

    async fn try_out(
        &mut self,
        number: usize,
        surprise: &Surprise,
        turn: &mut Turn<'_>,
    ) -> TurnResult<Trial> {
        let suspect = self.suspects[number].clone();
        let dictation = Dictation::of(&suspect, &self.failure, turn);
        let line = dictation.corrected(surprise, turn).await?;
        let row = suspect.body.start + surprise.line;
        let Some(line) = line.filter(|line| self.tried.insert((number, row, line.clone()))) else {
            return Ok(Trial::TakenBack);
        };
        let label = text::code(line.trim());
        match blocking::run(move || edit_of(&suspect, row, &line)).await {
            Some(edit) => turn.try_out(edit, &label).await,
            None => Ok(Trial::TakenBack),
        }
    }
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
            failure: failure.to_owned(),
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
    let (file, source) = (&suspect.listing.file, &*suspect.source);
    let old: Vec<&str> = source.lines().collect();
    let line = *old.get(row)?;
    let unspaced = |text: &str| text.split_whitespace().collect::<String>();
    if unspaced(line) == unspaced(code) {
        return None;
    }
    let corrected = format!("{}{}", text::indent_of(line), code.trim());
    let mut new = old.clone();
    new[row] = &corrected;
    if syntax::added_errors(file, Some(source), &(new.join("\n") + "\n")).is_some() {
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
