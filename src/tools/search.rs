//! `search`, on ripgrep's own crates.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use ignore::WalkState;
use ignore::overrides::{Override, OverrideBuilder};
use tokio_util::sync::CancellationToken;

use super::arguments::Given;
use super::{Context, Error, Result, in_terminal, list, unless_cancelled};
use crate::text;
use crate::workspace::is_secret;

const MAX_SHOWN: usize = 200;
/// The search ends here, since nobody will read on.
const MAX_FOUND: usize = 5000;
const MAX_LINE: usize = 300;
const LONGEST_LINE_SEARCHED: usize = 4 << 20;

#[derive(Default)]
struct Found {
    hits: Mutex<Vec<(String, u64, String)>>,
    skipped: AtomicUsize,
}

/// A long line is shown around its match.
fn excerpt(line: &str, matcher: &RegexMatcher) -> String {
    let line = line.trim_end();
    let at = matcher
        .find(line.as_bytes())
        .ok()
        .flatten()
        .map_or(0, |found| found.start());
    let start = if at > MAX_LINE / 2 && line.len() > MAX_LINE {
        line.floor_char_boundary(at - MAX_LINE / 4)
    } else {
        0
    };
    format!(
        "{}{}",
        if start > 0 { "…" } else { "" },
        text::clip(&line[start..], MAX_LINE)
    )
}

fn find(
    matcher: &RegexMatcher,
    glob: &Override,
    start: &Path,
    root: &Path,
    cancel: &CancellationToken,
) -> Found {
    let found = Found::default();
    list::walker(start, root).build_parallel().run(|| {
        let mut builder = SearcherBuilder::new();
        let mut searcher = builder
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(LONGEST_LINE_SEARCHED))
            .build();
        let (found, matcher) = (&found, matcher.clone());
        Box::new(move |entry| {
            let Some(entry) = entry
                .ok()
                .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
            else {
                return WalkState::Continue;
            };
            let path = entry.path();
            // A glob may be written from the project's folder or from the folder searched.
            let excluded = |base: &Path| {
                glob.matched(path.strip_prefix(base).unwrap_or(path), false)
                    .is_ignore()
            };
            if !glob.is_empty() && excluded(root) && excluded(start) {
                return WalkState::Continue;
            }
            let mut full = false;
            let sink = sinks::Lossy(|number, line| {
                if entry.depth() > 0 && is_secret(path) {
                    return Ok(false);
                }
                let mut hits = found.hits.lock().unwrap();
                hits.push((list::spell(path, root), number, excerpt(line, &matcher)));
                full = hits.len() >= MAX_FOUND;
                Ok(!full)
            });
            if searcher.search_path(&matcher, path, sink).is_err() {
                found.skipped.fetch_add(1, Ordering::Relaxed);
            }
            if full || cancel.is_cancelled() {
                WalkState::Quit
            } else {
                WalkState::Continue
            }
        })
    });
    found
}

pub async fn run(given: &Given, context: &mut Context<'_>) -> Result {
    let (pattern, glob) = (given.text("pattern"), given.text("glob"));
    let title = format!("Search for {} in", text::code(&text::clip(pattern, 100)));
    let place = list::starting_point(given, &title, context).await?;
    let any_case = ["case_insensitive", "ignore_case", "ignoreCase", "-i"]
        .iter()
        .any(|key| *given.value(key) == true)
        || *given.value("case_sensitive") == false;
    let build = |literal| {
        RegexMatcherBuilder::new()
            .case_insensitive(any_case)
            .fixed_strings(literal)
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(pattern)
    };
    let (matcher, literal) = match build(false) {
        Ok(matcher) => (matcher, false),
        Err(error) => (
            build(true).map_err(|_| {
                Error::Failed(format!("Error: {error}. Search for one line at a time."))
            })?,
            true,
        ),
    };
    let mut globs = OverrideBuilder::new("");
    let bad_glob = |error: ignore::Error| {
        Error::Failed(format!(
            "Error: {error}. A glob looks like *.rs or src/**/*.{{c,h}}."
        ))
    };
    for glob in glob
        .split(|c| c == ',' && !glob.contains('{'))
        .map(|glob| glob.trim().trim_start_matches("./"))
    {
        globs
            .add(&if glob.ends_with('/') {
                format!("{glob}**")
            } else {
                glob.to_owned()
            })
            .map_err(bad_glob)?;
    }
    let globs = globs.build().map_err(bad_glob)?;

    let (lines, skipped) = if context.editor_search {
        (
            in_terminal::search(pattern, literal, glob, &place, context).await?,
            0,
        )
    } else {
        let (root, cancel) = (context.workspace.real_root.clone(), context.cancel.clone());
        let finding = tokio::task::spawn_blocking(move || {
            find(&matcher, &globs, &place.real, &root, &cancel)
        });
        let found = unless_cancelled(context.cancel, finding)
            .await?
            .map_err(|error| Error::Failed(error.to_string()))?;
        let mut hits = found.hits.into_inner().unwrap();
        hits.sort();
        (
            hits.into_iter()
                .map(|(path, number, line)| format!("{path}:{number}:{line}"))
                .collect(),
            found.skipped.into_inner(),
        )
    };
    let advice = if lines.len() < MAX_FOUND {
        "Narrow the pattern, path or glob."
    } else {
        "The search stopped early; narrow it."
    };
    let mut result = if lines.is_empty() {
        "No matches.".into()
    } else {
        list::bounded(&lines, MAX_SHOWN, context.limit, advice)
    };
    if lines.is_empty() && !glob.is_empty() {
        result += " The glob may exclude what you are looking for.";
    }
    if literal {
        result += "\n[The pattern is not a valid regex, so it was taken as plain text.]";
    }
    if skipped > 0 {
        result += &format!(
            "\n[{skipped} file(s) could not be searched: unreadable, or with a line over 4 MiB.]"
        );
    }
    Ok(result)
}
