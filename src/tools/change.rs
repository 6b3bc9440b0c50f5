//! What `write_file` and `edit_file` share: the guards before a write, the record of it, and the checks after.

use super::{Context, Error, Need, Result, placeholder, read, unless_cancelled};
use crate::event::{Body, Kind};
use crate::history::{Change, Entry, context};
use crate::workspace::{Document, MAX_FILE, Place, Unreadable, fingerprint};
use crate::{secrets, text};

/// Above this, a diff shows only the changed stretch.
const WHOLE_DIFF: usize = 256 << 10;

/// The file as it is, or `None` if it does not exist.
pub async fn open(
    verb: &str,
    place: &Place,
    context: &mut Context<'_>,
) -> Result<Option<Document>> {
    context.describe(
        Kind::Edit,
        format!("{verb} {}", text::code(&place.name)),
        Some(&place.path),
    );
    let document = current(place, context).await;
    let seen =
        context::seen(context.log.entries(), &place.real).map(|(fingerprint, _)| fingerprint);
    // An error would quote the file, or confirm a guess about it.
    match &document {
        Ok(None) => {}
        Ok(Some(document)) if seen == Some(&fingerprint(&document.text)) => {}
        _ if context.permit(Need::Read(place)).await? => return current(place, context).await,
        _ => {}
    }
    document
}

async fn current(place: &Place, context: &Context<'_>) -> Result<Option<Document>> {
    match unless_cancelled(context.cancel, context.workspace.read(place)).await? {
        Ok(document) => Ok(Some(document)),
        Err(Unreadable::Missing) => Ok(None),
        Err(why) => Err(read::explain(why, place, context).await),
    }
}

/// Writes `new` once the user agrees, and gives any remarks for the model.
pub async fn commit(
    place: &Place,
    mut old: Option<Document>,
    new: &str,
    context: &mut Context<'_>,
) -> Result {
    let before = old.as_ref().map(|old| old.text.clone());
    let before = before.as_deref();
    let refuse = |why: &str| Err(Error::Failed(format!("Error: nothing was written: {why}")));
    if let Some(line) = before.and_then(|before| placeholder::find(before, new)) {
        return refuse(&format!(
            "`{line}` stands in for real code, which would be lost. Give the real code, or edit just the lines that change."
        ));
    }
    if new.matches(secrets::MARKER).count()
        > before.map_or(0, |text| text.matches(secrets::MARKER).count())
    {
        return refuse(
            "the text holds the mark of a hidden key, which would replace the key. Edit around that line.",
        );
    }
    if new.len() as u64 > MAX_FILE {
        return refuse("the file would be larger than 8 MiB.");
    }
    let change = Change::between(place.real.clone(), before, new);
    context.card.body = Some(diff(before, new, &change));
    if context.permit(Need::Write(place)).await? {
        old = current(place, context).await?;
        if old.as_ref().map(|old| old.text.as_str()) != before
            || context.workspace.place(&place.path).real != place.real
        {
            return refuse("the file changed while the user was being asked. Read it again.");
        }
    }
    let seen = context::known(context.log.entries(), &place.real);
    let knew_it =
        before.is_none_or(|before| before.is_empty() || seen == Some((&fingerprint(before), None)));
    context.record(Entry::Change(change))?;
    let written = context.workspace.write(place, old.as_ref(), new).await;
    let held = written.map_err(|error| {
        Error::Failed(format!(
            "Error: `{}` was not written: {error:#}.",
            place.name
        ))
    })?;

    let mut remarks = String::new();
    if held != new {
        context.record(Entry::Change(Change::between(
            place.real.clone(),
            Some(new),
            &held,
        )))?;
        if !held
            .trim_end()
            .lines()
            .map(str::trim_end)
            .eq(new.trim_end().lines().map(str::trim_end))
        {
            remarks += " The editor then reformatted it; read it again before another edit.";
        }
    }
    if knew_it {
        context.record(Entry::Seen {
            path: place.real.clone(),
            fingerprint: fingerprint(&held),
            lines: None,
        })?;
    }
    if let Some(error) = syntax_error(place, &held)
        .filter(|_| before.is_none_or(|text| syntax_error(place, text).is_none()))
    {
        remarks += &format!(" Warning: the file does not parse as {error}");
    }
    Ok(remarks)
}

fn diff(old: Option<&str>, new: &str, change: &Change) -> Body {
    let shown = |text: &str| secrets::redact(&text::visible(&text::plain(text))).into_owned();
    let Some(old) = old.filter(|old| old.len() > WHOLE_DIFF) else {
        return Body::Diff {
            old: old.map(shown),
            new: shown(new),
        };
    };
    let start = new[..change.at]
        .rmatch_indices('\n')
        .nth(3)
        .map_or(0, |(at, _)| at + 1);
    let rest = &new[change.at + change.inserted..];
    let unshown = rest
        .match_indices('\n')
        .nth(3)
        .map_or(0, |(at, _)| rest.len() - at);
    Body::Diff {
        old: Some(shown(&old[start..old.len() - unshown])),
        new: shown(&new[start..new.len() - unshown]),
    }
}

fn syntax_error(place: &Place, source: &str) -> Option<String> {
    let source = text::plain(source);
    match place.real.extension()?.to_str()? {
        "json" => {
            let error = serde_json::from_str::<serde::de::IgnoredAny>(&source).err()?;
            // Editors' and compilers' settings allow comments and trailing commas.
            let lenient = ["tsconfig", "jsconfig", ".vscode", ".zed", "devcontainer"]
                .iter()
                .any(|name| place.name.contains(name));
            let options = jsonc_parser::ParseOptions {
                allow_missing_commas: false,
                ..Default::default()
            };
            let passes = lenient && jsonc_parser::parse_to_value(&source, &options).is_ok();
            (!passes).then(|| format!("JSON: {error}."))
        }
        "toml" => {
            let error = source.parse::<toml::Table>().err()?;
            let line = super::matching::line_of(
                &source,
                source.floor_char_boundary(error.span().map_or(0, |span| span.start)),
            );
            Some(format!("TOML: {} at line {line}.", error.message().trim()))
        }
        _ => None,
    }
}
