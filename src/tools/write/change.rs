//! What `write_file` and `edit_file` share: the guards before a write, its record, and the checks
//! after it.
//!
//! A file's text may be megabytes long. So it is shared and not copied, and any work that grows
//! with it leaves the runtime's thread.

use std::sync::Arc;

use super::diff;
use crate::code::{placeholder, syntax};
use crate::event::{Body, Kind};
use crate::history::{Basis, Change, Extent, Ledger, SeenFile};
use crate::host::{HIDDEN_KEY, Secrets};
use crate::permissions::{Need, Permit};
use crate::text;
use crate::tools::context::{Context, EditRule};
use crate::tools::error::{Error, Result};
use crate::tools::read::unreadable;
use crate::workspace::{Document, MAX_FILE, Place, Unreadable, blocking, fingerprint};

/// Shows the card and reads the file that is to be changed. Gives `None` if it does not exist.
pub async fn open(
    verb: &str,
    place: &Place,
    context: &mut Context<'_>,
) -> Result<Option<Arc<Document>>> {
    let title = format!("{verb} {}", text::code(&place.name));
    context.card.describe(Kind::Edit, title, Some(&place.path));
    if !context.give_rules_for(&place.real)? {
        return Err(refusal(
            "this folder has rules of its own. Make the call again, and follow them.",
        ));
    }
    let current = read_current(place, context).await;
    let reveals_nothing = match &current {
        Ok(None) => true,
        Ok(Some(document)) => {
            let seen = context.ledger.seen(&place.real);
            seen.is_some_and(|seen| seen.fingerprint == document.fingerprint)
        }
        Err(_) => false,
    };
    if reveals_nothing {
        return current;
    }
    // The model needs leave to read, since an error would quote the file or confirm a guess.
    match context.permit(Need::Read(place)).await? {
        Permit::Automatic | Permit::Confined(_) => current,
        Permit::Confirmed => read_current(place, context).await,
    }
}

async fn read_current(place: &Place, context: &Context<'_>) -> Result<Option<Arc<Document>>> {
    let workspace = context.workspace;
    match context.unless_cancelled(workspace.read(place)).await? {
        Ok(document) => Ok(Some(Arc::new(document))),
        Err(Unreadable::Missing) => Ok(None),
        Err(why) => Err(unreadable::explain(why, place, workspace).await),
    }
}

/// What a write left behind.
pub struct Written {
    /// What the file now holds, which the editor may have formatted.
    pub text: Arc<String>,
    /// Any remarks for the model, each after a line break.
    pub remarks: String,
}

/// Writes `new` once that is permitted.
pub async fn commit(
    place: &Place,
    old: Option<Arc<Document>>,
    new: String,
    context: &mut Context<'_>,
) -> Result<Written> {
    let mut rewrite = Rewrite {
        place: place.clone(),
        old,
        new: Arc::new(new),
    };
    rewrite.obey(context.edit_rules).await?;
    let secrets = context.workspace.host.secrets.clone();
    let proposal = rewrite.compute(move |it| it.propose(&secrets)).await?;
    context.card.set_body(proposal.diff);
    if context.permit(Need::Write(place)).await? == Permit::Confirmed {
        rewrite.old = read_again_unchanged(&rewrite, context).await?;
    }

    let knew_whole_file = rewrite.replaces_only_known_text(&context.ledger);
    let ledger = &mut context.ledger;
    ledger
        .record_change(proposal.change)
        .await
        .map_err(Error::Fatal)?;
    if place.is_scratch {
        // It goes with the thread, and is no part of the work.
        ledger.withdraw_change().map_err(Error::Fatal)?;
        context.workspace.sandbox.claim(&place.real).await;
    }
    // The write is awaited even after a cancel, so that the result says what really happened.
    let old = rewrite.old.as_deref();
    let written = context.workspace.write(place, old, &rewrite.new).await;
    let held = match written {
        Ok(held) => held,
        Err(error) => {
            if !place.is_scratch {
                ledger.withdraw_change().map_err(Error::Fatal)?;
            }
            let name = &place.name;
            return Err(Error::Failed(format!(
                "Error: `{name}` was not written: {error:#}."
            )));
        }
    };

    let held = Arc::new(held);
    let shared = held.clone();
    // Even a small file may take long to parse, so the review always leaves this thread.
    let review = blocking::run(move || rewrite.review(&shared)).await;
    if let Some(change) = review.change_by_editor {
        ledger.record_change(change).await.map_err(Error::Fatal)?;
    }
    if knew_whole_file {
        let seen = SeenFile {
            fingerprint: &review.fingerprint,
            extent: Extent::Whole,
        };
        ledger
            .record_seen(&place.real, seen, Basis::KnownText)
            .map_err(Error::Fatal)?;
    }
    Ok(Written {
        text: held,
        remarks: review.remarks,
    })
}

/// Reads the file after a question, and refuses the write if it is no longer the one in the diff.
async fn read_again_unchanged(
    rewrite: &Rewrite,
    context: &Context<'_>,
) -> Result<Option<Arc<Document>>> {
    let place = &rewrite.place;
    let current = read_current(place, context).await?;
    let current_text = current.as_ref().map(|document| document.text.as_str());
    let leads_elsewhere = context.workspace.place(&place.path).real != place.real;
    if current_text != rewrite.old_text() || leads_elsewhere {
        return Err(refusal(&format!(
            "`{}` changed while the user was being asked. Read it again.",
            place.name
        )));
    }
    Ok(current)
}

/// The error for a write that a guard has stopped.
pub fn refusal(why: &str) -> Error {
    Error::Failed(format!("Error: nothing was written: {why}"))
}

/// The error for code that is of no use.
pub fn bad_edit(why: &str) -> Error {
    Error::BadEdit(format!("Error: nothing was written: {why}"))
}

pub fn placeholder_refusal(line: &str, name: &str) -> Error {
    bad_edit(&format!(
        "`{line}` stands in for real code of `{name}`, which would be lost. \
         Give the real code, or edit just the lines that change."
    ))
}

/// A file's text, and the text that is to replace it. Its clones share both.
#[derive(Clone)]
struct Rewrite {
    place: Place,
    old: Option<Arc<Document>>,
    new: Arc<String>,
}

/// A rewrite that has passed the guards, as the log and the user get it.
struct Proposal {
    change: Change,
    diff: Body,
}

/// What a file turned out to hold after a write.
struct Review {
    fingerprint: String,
    /// What the editor did to the text when it saved it.
    change_by_editor: Option<Change>,
    remarks: String,
}

impl Rewrite {
    fn old_text(&self) -> Option<&str> {
        self.old.as_ref().map(|document| document.text.as_str())
    }

    /// Runs work on the texts, on another thread if they are large.
    async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let bytes = self.old_text().unwrap_or_default().len() + self.new.len();
        let shared = self.clone();
        blocking::run_if_large(bytes, move || work(&shared)).await
    }

    /// A rule may parse the file, so it runs on another thread.
    async fn obey(&self, rules: &[EditRule]) -> Result<()> {
        for &rule in rules {
            let it = self.clone();
            let judging = blocking::run(move || rule(&it.place.name, it.old_text(), &it.new));
            if let Some(why) = judging.await {
                return Err(bad_edit(&why));
            }
        }
        Ok(())
    }

    fn propose(&self, secrets: &Secrets) -> Result<Proposal> {
        self.check_guards()?;
        let change = Change::between(self.place.real.clone(), self.old_text(), &self.new);
        let diff = diff::body(self.old_text(), &self.new, &change, secrets);
        Ok(Proposal { change, diff })
    }

    fn check_guards(&self) -> Result<()> {
        let name = &self.place.name;
        if let Some(old) = self.old_text()
            && let Some(line) = placeholder::find(old, &self.new)
        {
            return Err(placeholder_refusal(line, name));
        }
        let old = self.old_text().unwrap_or_default();
        if self.new.matches(HIDDEN_KEY).count() > old.matches(HIDDEN_KEY).count() {
            return Err(refusal(&format!(
                "the text for `{name}` holds the mark of a hidden key, which would replace the \
                 key. Edit around that line."
            )));
        }
        if self.new.len() as u64 > MAX_FILE {
            return Err(refusal(&format!("`{name}` would be larger than 8 MiB.")));
        }
        Ok(())
    }

    /// Whether the model knew all that the file held, and so will know all that it holds next.
    fn replaces_only_known_text(&self, ledger: &Ledger<'_>) -> bool {
        match &self.old {
            Some(old) if !old.text.is_empty() => {
                ledger.known(&self.place.real).is_some_and(|seen| {
                    seen.extent == Extent::Whole && seen.fingerprint == old.fingerprint
                })
            }
            _ => true,
        }
    }

    fn review(&self, held: &str) -> Review {
        let new = self.new.as_str();
        let mut review = Review {
            fingerprint: fingerprint(held),
            change_by_editor: None,
            remarks: String::new(),
        };
        if held != new {
            let path = self.place.real.clone();
            review.change_by_editor = Some(Change::between(path, Some(new), held));
            if !trimmed_lines(held).eq(trimmed_lines(new)) {
                review.remarks +=
                    "\nThe editor then reformatted it; read it again before another edit.";
            }
        }
        if let Some(warning) = syntax::warning(&self.place.name, self.old_text(), held) {
            review.remarks += &format!("\n{warning}");
        }
        review
    }
}

/// A text's lines without trailing space, which matters too little to tell the model about.
fn trimmed_lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_end().lines().map(str::trim_end)
}
