//! Shows a small file in a failed call's result, which saves the model a step to read it.

use crate::history::{Basis, Extent, SeenFile};
use crate::text;
use crate::tools::context::Context;
use crate::tools::error::{Error, Result};
use crate::workspace::{Document, Place};

/// A larger file is not shown whole.
const MAX_BYTES: usize = 2000;
/// The bytes of a result that are kept for the words around the file.
const WORDS_BYTES: usize = 300;

/// Gives the file under a heading and records it as seen, if it is small. The document must come
/// from `change::open`, which makes sure that the model may read it.
pub fn show(place: &Place, document: &Document, context: &mut Context) -> Result<Option<String>> {
    let max_bytes = MAX_BYTES.min(context.limit.saturating_sub(WORDS_BYTES));
    if document.text.len() > max_bytes || document.text.contains('\0') {
        return Ok(None);
    }
    let ledger = &mut context.ledger;
    let was_seen = ledger.seen(&place.real).is_some_and(|seen| {
        seen.extent == Extent::Whole && seen.fingerprint == document.fingerprint
    });
    // A second record would hide that the model knew the file before this reply.
    if !was_seen {
        let seen = SeenFile {
            fingerprint: &document.fingerprint,
            extent: Extent::Whole,
        };
        ledger
            .record_seen(&place.real, seen, Basis::Itself)
            .map_err(Error::Fatal)?;
    }
    if document.text.is_empty() {
        return Ok(Some("The file is empty.".into()));
    }
    let text = text::plain(&document.text);
    Ok(Some(format!("The whole file is:\n{text}")))
}
