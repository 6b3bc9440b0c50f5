//! Finds the definitions that come nearest to a search which found nothing.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use tokio_util::sync::CancellationToken;

use super::corpus::Corpus;
use super::query::Query;
use super::rank::{self, Hit};
use super::scan::Scan;
use super::words;
use crate::text;

const MAX_DEFINITIONS: usize = 3;
const MAX_LINE_BYTES: usize = 160;

/// An escape such as `\b`, whose letter is no part of the word beside it.
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\[a-zA-Z]").expect("the pattern is valid"));

/// One `path:line:text` for each of the best definitions for the words of a regex. It blocks.
pub fn nearest(root: &Path, pattern: &str, cancel: &CancellationToken) -> Vec<String> {
    let query = Query::of(&ESCAPE.replace_all(pattern, " "));
    if query.terms.is_empty() {
        return Vec::new();
    }
    let scan = Scan {
        root,
        query: &query,
        cancel,
    };
    let corpus = scan.run();
    let hits = rank::rank(&corpus, &query);
    let best = rank::best(&hits, MAX_DEFINITIONS);
    best.iter()
        .filter_map(|hit| telling_line(hit, &corpus, &query))
        .collect()
}

/// The line that names a definition, or else its first line with a word of the query.
fn telling_line(hit: &Hit, corpus: &Corpus, query: &Query) -> Option<String> {
    let source = &corpus.sources[hit.source];
    let numbered = source.text.lines().enumerate();
    let mut lines = numbered.take(hit.lines.end).skip(hit.lines.start);
    let naming = lines
        .clone()
        .find(|(_, line)| !hit.name.is_empty() && words::holds(line, &hit.name));
    let (index, line) = naming.or_else(|| lines.find(|(_, line)| has_term(line, query)))?;
    let name = text::one_line(&source.name);
    let line = text::clip(line, MAX_LINE_BYTES);
    Some(format!("{name}:{}:{line}", index + 1))
}

fn has_term(line: &str, query: &Query) -> bool {
    words::split(line).any(|word| query.term_of(word).is_some())
}
