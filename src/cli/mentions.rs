//! Files that a typed prompt names with `@`.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use url::Url;

use super::pasted;
use crate::session::Part;
use crate::text;
use crate::tools::image;
use crate::workspace::{Place, Workspace};

/// The sign, also as an input method types it, and then a quoted path or a word.
static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^[@＠](?<path>"[^"]+"|\S+)"#).expect("the pattern is valid"));
/// What may follow a path in a sentence.
const PUNCTUATION: &[char] = &['.', ',', ';', ':', '?', '!', ')'];

/// Splits a prompt at each mention. A word that names no file stays text, as `@property` does.
/// So does a pasted one, and a likely secret, since not every terminal tells of a paste.
pub fn parts_of(typed: &str, workspace: &Workspace) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut done = 0;
    for (start, _) in typed.match_indices(['@', '＠']) {
        let before = typed[..start].chars().next_back();
        let begins_word =
            before.is_none_or(|it| it.is_whitespace() || it == '(' || text::is_unspaced(it));
        if start >= done
            && begins_word
            && let Some((length, place)) = named_file(&typed[start..], workspace)
        {
            parts.push(text_part(&typed[done..start]));
            parts.extend(attachment(&place)?);
            done = start + length;
        }
    }
    parts.push(text_part(&typed[done..]));
    Ok(parts)
}

/// The file that a text names at its start, and the length of that mention. Where no space follows a
/// path, it is the longest that exists.
fn named_file(text: &str, workspace: &Workspace) -> Option<(usize, Place)> {
    let word = MENTION
        .captures(text)
        .filter(|_| !pasted::begins(text))?
        .name("path")?;
    let breaks = word
        .as_str()
        .rmatch_indices(text::is_unspaced)
        .map(|(at, _)| at);
    [word.len()].into_iter().chain(breaks).find_map(|end| {
        let path = word.as_str()[..end].trim_end_matches(PUNCTUATION);
        let place = workspace.place(pasted::without_marks(path.trim_matches('"')));
        (place.real.is_file() && !place.is_secret()).then(|| (word.start() + path.len(), place))
    })
}

fn text_part(text: &str) -> Part {
    let plain = pasted::without_marks(text);
    if pasted::begins(text) && text.starts_with('/') {
        Part::Pasted(plain)
    } else {
        Part::Text(plain)
    }
}

pub fn image_part(path: &Path) -> Result<Part> {
    let image = image::load(path).with_context(|| format!("Cannot attach `{}`", path.display()))?;
    Ok(Part::Image(image))
}

fn attachment(place: &Place) -> Result<Vec<Part>> {
    if image::is_named_as_one(&place.real) {
        let name = Part::Text(format!("`{}`", place.name));
        return Ok(vec![name, image_part(&place.real)?]);
    }
    let uri = Url::from_file_path(&place.path)
        .ok()
        .context("a place has an absolute path")?;
    Ok(vec![Part::Resource {
        uri: uri.into(),
        text: None,
    }])
}
