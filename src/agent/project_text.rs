//! The Markdown files in which the user and the project instruct the model.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::text;
use crate::workspace::Workspace;

const MAX_BYTES: u64 = 32 << 10;

/// The part of the system prompt that is about this user and this project.
/// `survey` is what is known of the project's files, once they have been listed.
pub fn describe(workspace: &Workspace, survey: Option<&str>) -> String {
    let mut parts = Vec::new();
    // The user's part is the same in every project, so it comes first and stays cached.
    if let Some(text) = read(&workspace.host.paths.user_config().join("AGENTS.md")) {
        parts.push(format!("The user's instructions:\n{text}"));
    }
    // Shown the whole path, a small model spells it out in every call, and waits for each token.
    let folder = workspace
        .root
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    parts.push(format!("Project: {folder}"));
    parts.extend(survey.map(str::to_owned));
    if let Some(text) = read_in_project(workspace, Path::new("AGENTS.md")) {
        parts.push(format!("The project's AGENTS.md:\n{text}"));
    }
    parts.join("\n\n")
}

/// A file's text, cut at the limit. A file that is missing or empty gives `None`.
pub fn read(path: &Path) -> Option<String> {
    // Opening a FIFO would wait for ever.
    if !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(path)
        .ok()?
        .take(MAX_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    let decoded = String::from_utf8_lossy(&bytes);
    let mut text = text::plain(&decoded).replace('\0', "").trim().to_owned();
    // The last character may only have been cut in two.
    if decoded
        .trim_end_matches('\u{fffd}')
        .contains(['\0', '\u{fffd}'])
    {
        text += "\n[This file is not UTF-8, so it may be garbled. Tell the user.]";
    }
    if bytes.len() as u64 == MAX_BYTES {
        text += "\n[The file is cut here, at 32 KiB.]";
    }
    (!text.is_empty()).then_some(text)
}

/// Like [`read`], for a file of the project's.
/// A repository's link to a secret, or to a file outside it, must not put that file in the prompt.
pub fn read_in_project(workspace: &Workspace, path: &Path) -> Option<String> {
    let place = workspace.place(path);
    if !place.inside || place.is_secret() {
        return None;
    }
    read(&place.real)
}
