//! Chooses what goes with a prompt, within a budget, and writes it out. Pure.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::callees;
use super::corpus::{Corpus, Source};
use super::mentions::{self, Mention};
use super::query::Query;
use super::rank::{self, Hit};
use crate::code::{self, Grammar, ItemKind};
use crate::text;
use crate::workspace::fingerprint;

const HEADING: &str = "Project text that may bear on the request below:";
const MENTIONS_HEADING: &str = "Other lines that hold these names:";
const MORE_MENTIONS: &str = "[There are more. Use search.]";

pub const MAX_DEFINITIONS: usize = 3;
/// How many of the definitions that those use come with them.
const MAX_CALLEES: usize = 2;
/// A file of at most this many bytes comes whole.
const SMALL_FILE: usize = 700;
/// Two pieces of a file are joined if at most this many lines lie between them.
const MAX_GAP: usize = 2;
/// Up to one part in this many of the budget is kept for the lines that hold an identifier.
const MENTIONS_SHARE: usize = 3;

/// What the model has in its context already.
#[derive(Default)]
pub struct Shown {
    /// The fingerprint of each file that it has seen whole, by the path from the project's folder.
    pub files: HashMap<String, String>,
    /// The earlier prompts and results.
    pub texts: Vec<String>,
}

impl Shown {
    fn has_file(&self, source: &Source) -> bool {
        let seen = self.files.get(&source.name);
        seen.is_some_and(|seen| *seen == fingerprint(&source.text))
    }

    fn has_text(&self, text: &str) -> bool {
        self.texts.iter().any(|shown| shown.contains(text))
    }
}

#[derive(Clone, Default)]
pub struct Selection {
    pub excerpts: Vec<Excerpt>,
    /// Lines that hold an identifier of the prompt and lie in no excerpt.
    mentions: Vec<String>,
    /// The places in the corpus of the files that those lines are from.
    pub mentioning: BTreeSet<usize>,
}

#[derive(Clone)]
pub struct Excerpt {
    /// The file's place in the corpus.
    pub source: usize,
    /// The lines, counted from 0. It is `None` for the whole file.
    pub lines: Option<Range<usize>>,
}

impl Excerpt {
    /// The path, with the range of the lines if they are not all.
    pub fn label(&self, corpus: &Corpus) -> String {
        let name = text::code(&corpus.sources[self.source].name);
        match &self.lines {
            None => name,
            Some(lines) if lines.len() == 1 => format!("{name} (line {})", lines.end),
            Some(lines) => format!("{name} (lines {}-{})", lines.start + 1, lines.end),
        }
    }

    pub fn text(&self, corpus: &Corpus) -> String {
        let text = &corpus.sources[self.source].text;
        let Some(range) = &self.lines else {
            return text.clone();
        };
        let lines = text.split_inclusive('\n').skip(range.start);
        lines.take(range.len()).collect()
    }

    fn covers(&self, mention: &Mention) -> bool {
        let lines = self.lines.as_ref();
        self.source == mention.source && lines.is_none_or(|lines| lines.contains(&mention.line))
    }

    /// Takes in another excerpt if the two overlap or nearly touch, and says whether it did.
    fn absorb(&mut self, other: &Self) -> bool {
        if self.source != other.source {
            return false;
        }
        let (Some(ours), Some(theirs)) = (&self.lines, &other.lines) else {
            self.lines = None;
            return true;
        };
        if ours.start > theirs.end + MAX_GAP || theirs.start > ours.end + MAX_GAP {
            return false;
        }
        self.lines = Some(ours.start.min(theirs.start)..ours.end.max(theirs.end));
        true
    }
}

impl Selection {
    /// The places in the corpus of all files that something is shown of.
    pub fn sources(&self) -> BTreeSet<usize> {
        let excerpted = self.excerpts.iter().map(|excerpt| excerpt.source);
        excerpted.chain(self.mentioning.clone()).collect()
    }

    pub fn render(&self, corpus: &Corpus) -> String {
        let mut parts = vec![HEADING.to_owned()];
        for excerpt in &self.excerpts {
            let block = text::fence(&excerpt.text(corpus));
            parts.push(format!("{}:\n{block}", excerpt.label(corpus)));
        }
        if !self.mentions.is_empty() {
            parts.push(format!("{MENTIONS_HEADING}\n{}", self.mentions.join("\n")));
        }
        parts.join("\n\n")
    }

    fn add(&mut self, mut excerpt: Excerpt) {
        let mut place = self.excerpts.len();
        for index in (0..self.excerpts.len()).rev() {
            if excerpt.absorb(&self.excerpts[index]) {
                self.excerpts.remove(index);
                place = index;
            }
        }
        self.excerpts.insert(place, excerpt);
    }
}

/// Chooses the named files, then the best definitions with those that they use, and then the
/// lines that hold the identifiers.
///
/// Unless it `guesses`, it takes only the definitions that the prompt names, and none that they use.
pub fn select(
    corpus: &Corpus,
    query: &Query,
    shown: &Shown,
    bytes: usize,
    guesses: bool,
) -> Selection {
    let mut hits = rank::rank(corpus, query);
    hits.retain(|hit| {
        let source = &corpus.sources[hit.source];
        let is_sure = rank::is_named_by(hit, corpus, query) && !hit.is_test;
        (source.is_named || !rank::is_about_code(&source.name)) && (guesses || is_sure)
    });
    let mentions = mentions::find(corpus, query, hits.first());
    let mut selector = Selector {
        corpus,
        shown,
        selection: Selection::default(),
        in_context: Vec::new(),
        bytes,
    };
    for (index, source) in corpus.sources.iter().enumerate() {
        if source.is_named {
            selector.offer_named_file(index, &hits);
        }
    }
    let mut chosen = rank::best(&hits, MAX_DEFINITIONS);
    // Where the prompt names a file, the user has said where to look.
    let is_precise = corpus.sources.iter().any(|source| source.is_named);
    if is_precise {
        chosen
            .retain(|hit| corpus.sources[hit.source].is_named || query.phrases.contains(&hit.name));
    }
    let mut used = callees::definitions_of(&callees::names_used_by(&chosen, corpus), corpus);
    used.retain(|hit| guesses && !is_precise && !chosen.iter().any(|other| other.name == hit.name));
    chosen.extend(used.iter().take(MAX_CALLEES));
    // A model tends to edit what it was shown first.
    chosen.sort_by_key(|hit| hit.is_test);
    for (place, hit) in chosen.into_iter().enumerate() {
        // The best definition matters more than the mentions do, and the others matter less.
        if place == 1 {
            selector.bytes -= selector.room_for(&mentions).min(bytes / MENTIONS_SHARE);
        }
        selector.offer_definition(hit);
    }
    selector.bytes = bytes;
    selector.offer_mentions(&mentions);
    selector.selection
}

/// Widens some lines until they cut through no function.
fn whole_items_around(source: &Source, mut lines: Range<usize>) -> Range<usize> {
    let Some(grammar) = Grammar::for_file(&source.name) else {
        return lines;
    };
    for item in code::items(&grammar, &source.text) {
        let overlaps = item.rows.start < lines.end && lines.start < item.rows.end;
        if overlaps && item.kind == ItemKind::Function {
            lines = lines.start.min(item.rows.start)..lines.end.max(item.rows.end);
        }
    }
    lines
}

struct Selector<'a> {
    corpus: &'a Corpus,
    shown: &'a Shown,
    selection: Selection,
    /// What was chosen, but left out since the model has it.
    in_context: Vec<Excerpt>,
    /// The most that the selection may come to.
    bytes: usize,
}

impl Selector<'_> {
    fn offer_named_file(&mut self, source: usize, hits: &[Hit]) {
        if self.offer(source, None) {
            return;
        }
        let mut own_hits = hits.to_vec();
        own_hits.retain(|hit| hit.source == source);
        for hit in rank::best(&own_hits, MAX_DEFINITIONS) {
            self.offer_definition(hit);
        }
    }

    fn offer_definition(&mut self, hit: &Hit) {
        let is_small = self.corpus.sources[hit.source].text.len() <= SMALL_FILE;
        if is_small && self.offer(hit.source, None) {
            return;
        }
        let lines = whole_items_around(&self.corpus.sources[hit.source], hit.lines.clone());
        self.offer(hit.source, Some(lines));
    }

    /// Adds an excerpt if it is new and fits. It says whether the model will have the text.
    fn offer(&mut self, source: usize, lines: Option<Range<usize>>) -> bool {
        let excerpt = Excerpt { source, lines };
        let file = &self.corpus.sources[source];
        let is_known_piece =
            excerpt.lines.is_some() && self.shown.has_text(&excerpt.text(self.corpus));
        if is_known_piece || self.shown.has_file(file) {
            self.in_context.push(excerpt);
            return true;
        }
        let mut wider = self.selection.clone();
        wider.add(excerpt);
        let fits = wider.render(self.corpus).len() <= self.bytes;
        if fits {
            self.selection = wider;
        }
        fits
    }

    fn is_new(&self, mention: &Mention) -> bool {
        let mut excerpts = self.selection.excerpts.iter().chain(&self.in_context);
        !excerpts.any(|excerpt| excerpt.covers(mention))
            && !self.shown.has_text(&mention.text)
            && !self.shown.has_file(&self.corpus.sources[mention.source])
    }

    fn room_for(&self, mentions: &[Mention]) -> usize {
        let new = mentions.iter().filter(|mention| self.is_new(mention));
        new.map(|mention| mention.text.len() + 1).sum()
    }

    fn offer_mentions(&mut self, mentions: &[Mention]) {
        let framing = format!("\n\n{MENTIONS_HEADING}\n{MORE_MENTIONS}").len();
        let mut used = self.selection.render(self.corpus).len() + framing;
        for mention in mentions {
            if !self.is_new(mention) {
                continue;
            }
            used += mention.text.len() + 1;
            if used > self.bytes {
                if !self.selection.mentions.is_empty() {
                    self.selection.mentions.push(MORE_MENTIONS.into());
                }
                return;
            }
            self.selection.mentions.push(mention.text.clone());
            self.selection.mentioning.insert(mention.source);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A file that is too long to come whole, and that ends in `text`.
    fn long_file(text: &str) -> String {
        format!("{}{text}", "def idle():\n    pass\n\n".repeat(100))
    }

    fn render(files: &[(&str, &str)], prompt: &str, bytes: usize) -> String {
        let corpus = Corpus::of(files);
        select(&corpus, &Query::of(prompt), &Shown::default(), bytes, true).render(&corpus)
    }

    #[test]
    fn a_long_file_gives_only_the_definition() {
        let file = long_file("def prune():\n    cut()\n");
        let expected = "`a.py` (lines 301-302):\n```\ndef prune():\n    cut()\n```";
        let text = render(&[("a.py", &file)], "pruning", 1900);
        assert_eq!(text, format!("{HEADING}\n\n{expected}"));
    }

    #[test]
    fn neighbours_are_joined() {
        let file = long_file("def prune_a():\n    pass\n\ndef prune_b():\n    pass\n");
        assert!(render(&[("a.py", &file)], "pruning", 1900).contains("(lines 301-305)"));
    }

    #[test]
    fn no_budget_is_exceeded() {
        let uses = long_file(&"def other():\n    prune_vine(1)\n\n".repeat(30));
        let files = [("a.py", "def prune_vine(n):\n    pass\n"), ("b.py", &uses)];
        for bytes in (100..1000).step_by(50) {
            assert!(render(&files, "Rename prune_vine", bytes).len() <= bytes);
        }
    }
}
