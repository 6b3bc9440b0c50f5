//! Finds the lines that hold the identifiers of a prompt, which a rename must all reach. Pure.

use super::corpus::Corpus;
use super::query::Query;
use super::rank::Hit;
use super::{callees, words};
use crate::text;

/// An identifier on more lines than this is too common for a list of them to help.
const MAX_LINES: usize = 40;
const MAX_LINE_BYTES: usize = 160;

pub struct Mention {
    /// The file's place in the corpus.
    pub source: usize,
    /// The line's number, counted from 0.
    pub line: usize,
    /// The line as the model is shown it: `path:line: text`.
    pub text: String,
}

pub fn find(corpus: &Corpus, query: &Query, best: Option<&Hit>) -> Vec<Mention> {
    let mut identifiers: Vec<&str> = query.identifiers().collect();
    // A plain word is an identifier too, if the best definition has that very name.
    if let Some(best) = best
        && identifiers.is_empty()
        && query.spellings.contains(&best.name)
    {
        identifiers.push(&best.name);
    }
    // The uses of a name that the project does not define tell nothing about the project.
    let names: Vec<String> = identifiers.iter().map(|name| name.to_string()).collect();
    let defined = callees::definitions_of(&names, corpus);
    identifiers.retain(|name| defined.iter().any(|hit| hit.name == *name));
    let mut mentions = Vec::new();
    for identifier in identifiers {
        let found = lines_holding(corpus, identifier);
        if found.len() <= MAX_LINES {
            mentions.extend(found);
        }
    }
    mentions.sort_by_key(|mention| (mention.source, mention.line));
    mentions.dedup_by_key(|mention| (mention.source, mention.line));
    mentions
}

fn lines_holding(corpus: &Corpus, identifier: &str) -> Vec<Mention> {
    let mut mentions = Vec::new();
    for (index, source) in corpus.sources.iter().enumerate() {
        for (number, line) in source.text.lines().enumerate() {
            if words::holds(line, identifier) {
                let shown = text::clip(line.trim(), MAX_LINE_BYTES);
                mentions.push(Mention {
                    source: index,
                    line: number,
                    text: format!("{}:{}: {shown}", text::one_line(&source.name), number + 1),
                });
            }
        }
    }
    mentions
}
