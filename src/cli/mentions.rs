//! Files that a typed prompt names with `@`.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use url::Url;

use super::pasted;
use crate::session::Part;
use crate::tools::image;
use crate::workspace::{Place, Workspace};

/// `@path`, or `@"a path"`, at the start of a word.
static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:^|[\s(])(@(?:"[^"]+"|\S+))"#).expect("the pattern is valid"));
/// What may follow a path in a sentence.
const PUNCTUATION: &[char] = &['.', ',', ';', ':', '?', '!', ')'];

/// Splits a prompt at each mention. A word that names no file stays text, as `@property` does.
/// So does a pasted one, and a likely secret, since not every terminal tells of a paste.
pub fn parts_of(typed: &str, workspace: &Workspace) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut done = 0;
    for found in MENTION
        .captures_iter(typed)
        .filter_map(|groups| groups.get(1))
    {
        let mention = found.as_str().trim_end_matches(PUNCTUATION);
        let place = workspace.place(pasted::without_marks(mention[1..].trim_matches('"')));
        if pasted::begins(mention) || !place.real.is_file() || place.is_secret() {
            continue;
        }
        parts.push(text_part(&typed[done..found.start()]));
        parts.extend(attachment(&place)?);
        done = found.start() + mention.len();
    }
    parts.push(text_part(&typed[done..]));
    Ok(parts)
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
