//! Ranks definitions against a query, with BM25. Pure.

use std::ops::Range;

use super::corpus::{Corpus, Source};
use super::query::Query;
use super::words;
use crate::code::pieces;
use crate::code::roles::{self, is_test};

/// BM25's `k1`: how soon more repeats of a word stop counting.
const SATURATION: f64 = 1.2;
/// BM25's `b`: how much a long definition is held against its matches.
const LENGTH_EFFECT: f64 = 0.5;

/// What a term adds, times its rarity, by being in a definition's name or in its file's path.
const NAME_BOOST: f64 = 1.5;
const PATH_BOOST: f64 = 0.6;
/// What a phrase adds, times its rarity, by being in the text or by being the name.
const PHRASE_BOOST: f64 = 2.0;
const NAMED_BOOST: f64 = 4.0;
/// The score for terms is multiplied by this plus the share of the terms that are held.
const LEAST_COVERAGE_WEIGHT: f64 = 0.4;

const TEST_WEIGHT: f64 = 0.5;
const PROSE_WEIGHT: f64 = 0.6;
const NAMED_FILE_WEIGHT: f64 = 1.5;

/// A definition must share this many terms with the query, and one more for each
/// `TERMS_PER_DEMAND` that the query has. A term in its name counts twice.
const LEAST_SHARED: usize = 2;
const TERMS_PER_DEMAND: usize = 14;
/// A definition that scores less than this share of the best one is noise beside it.
const LEAST_SHARE_OF_BEST: f64 = 0.45;

#[derive(Clone, Debug)]
pub struct Hit {
    /// The file's place in the corpus.
    pub source: usize,
    pub name: String,
    /// The definition's lines, counted from 0.
    pub lines: Range<usize>,
    pub score: f64,
    pub is_test: bool,
}

/// What one definition holds of the query.
struct Tally {
    hit: Hit,
    /// How many words it has.
    length: usize,
    /// For each term, how often it occurs in the text, the name, and the path with the owner.
    in_text: Vec<usize>,
    in_name: Vec<usize>,
    in_path: Vec<usize>,
    has_phrase: Vec<bool>,
}

/// What holds for all definitions together.
struct Statistics {
    mean_length: f64,
    term_rarity: Vec<f64>,
    phrase_rarity: Vec<f64>,
}

/// The definitions that have enough in common with the query, the best first.
pub fn rank(corpus: &Corpus, query: &Query) -> Vec<Hit> {
    let sources = corpus.sources.iter().enumerate();
    let tallies: Vec<Tally> = sources
        .flat_map(|(index, source)| tally_source(index, source, query))
        .collect();
    let statistics = Statistics::of(&tallies, corpus, query);
    let mut hits = Vec::new();
    for mut tally in tallies {
        let source = &corpus.sources[tally.hit.source];
        if tally.shares_enough(source.is_named) {
            tally.hit.score = tally.score(query, &statistics) * weight_of(&tally.hit, source);
            hits.push(tally.hit);
        }
    }
    hits.sort_by(|one, other| other.score.total_cmp(&one.score));
    hits
}

/// The first `most` hits that are close to the best, with at most one test among them.
pub fn best(hits: &[Hit], most: usize) -> Vec<&Hit> {
    let mut best: Vec<&Hit> = Vec::new();
    for hit in hits {
        if best.len() == most || hit.score < hits[0].score * LEAST_SHARE_OF_BEST {
            break;
        }
        if !hit.is_test || !best.iter().any(|chosen| chosen.is_test) {
            best.push(hit);
        }
    }
    // A model tends to edit what it was shown first.
    best.sort_by_key(|hit| hit.is_test);
    best
}

/// BM25's inverse document frequency.
pub fn rarity(holding: usize, total: usize) -> f64 {
    let lacking = total.saturating_sub(holding);
    ((lacking as f64 + 0.5) / (holding as f64 + 0.5)).ln_1p()
}

/// Code counts for more than its tests and its documentation.
pub fn weight_of_path(path: &str) -> f64 {
    if is_test(path) {
        TEST_WEIGHT
    } else if is_about_code(path) {
        PROSE_WEIGHT
    } else {
        1.0
    }
}

/// Whether a file only tells of the code, as a manual, a licence or a package's metadata does.
pub fn is_about_code(path: &str) -> bool {
    let name = roles::file_name(path);
    roles::is_prose(path) || name.ends_with(".txt") || !name.contains(char::is_lowercase)
}

/// Whether a prompt names a definition: as it is spelt, by all its words, or by a quotation.
pub fn is_named_by(hit: &Hit, corpus: &Corpus, query: &Query) -> bool {
    let name_words = || words::split(&hit.name).filter(|word| !words::is_stop_word(word));
    let has_all_words =
        name_words().count() > 1 && name_words().all(|it| query.term_of(it).is_some());
    let lines = corpus.sources[hit.source].text.lines();
    let mut own_lines = lines.take(hit.lines.end).skip(hit.lines.start);
    let quotations: Vec<&String> = query.phrases.iter().filter(|it| it.contains(' ')).collect();
    query.phrases.contains(&hit.name)
        || has_all_words
        || own_lines.any(|line| quotations.iter().any(|quotation| line.contains(*quotation)))
}

fn weight_of(hit: &Hit, source: &Source) -> f64 {
    if source.is_named {
        NAMED_FILE_WEIGHT
    } else if hit.is_test {
        TEST_WEIGHT
    } else {
        weight_of_path(&source.name)
    }
}

fn tally_source(index: usize, source: &Source, query: &Query) -> Vec<Tally> {
    let lines: Vec<&str> = source.text.lines().collect();
    let is_test_file = is_test(&source.name);
    let tests_begin = roles::start_of_inline_tests(&source.text);
    let mut tallies = Vec::new();
    for definition in pieces::split(&source.name, &source.text) {
        let text = lines[definition.lines.clone()].join("\n");
        if pieces::is_bare_head(&text) {
            continue;
        }
        let is_among_tests = tests_begin.is_some_and(|line| definition.lines.start >= line);
        let phrases = query.phrases.iter();
        tallies.push(Tally {
            length: words::split(&text).count(),
            in_text: count_terms(&text, query),
            in_name: count_terms(&definition.name, query),
            in_path: count_terms(&format!("{} {}", source.name, definition.owner), query),
            has_phrase: phrases.map(|phrase| words::holds(&text, phrase)).collect(),
            hit: Hit {
                source: index,
                name: definition.name,
                lines: definition.lines,
                score: 0.0,
                is_test: is_test_file || is_among_tests,
            },
        });
    }
    tallies
}

fn count_terms(text: &str, query: &Query) -> Vec<usize> {
    let mut counts = vec![0; query.terms.len()];
    for term in words::split(text).filter_map(|word| query.term_of(word)) {
        counts[term] += 1;
    }
    counts
}

impl Statistics {
    fn of(tallies: &[Tally], corpus: &Corpus, query: &Query) -> Self {
        let total = tallies.len();
        let mut term_rarity = Vec::new();
        for term in 0..query.terms.len() {
            // The corpus was chosen for holding the terms, so by itself it understates the rarest.
            let holding = tallies.iter().filter(|tally| tally.in_text[term] > 0);
            let files = corpus.files_with_term.get(term).copied().unwrap_or(1);
            let among_files = rarity(files, corpus.files_scanned);
            term_rarity.push(rarity(holding.count().max(1), total).midpoint(among_files));
        }
        let mut phrase_rarity = Vec::new();
        for phrase in 0..query.phrases.len() {
            let holding = tallies.iter().filter(|tally| tally.has_phrase[phrase]);
            phrase_rarity.push(rarity(holding.count(), total));
        }
        let all_words: usize = tallies.iter().map(|tally| tally.length).sum();
        Self {
            mean_length: all_words.max(1) as f64 / total.max(1) as f64,
            term_rarity,
            phrase_rarity,
        }
    }
}

impl Tally {
    fn shares_enough(&self, is_in_named_file: bool) -> bool {
        if self.has_phrase.contains(&true) {
            return true;
        }
        if self.in_text.iter().all(|&count| count == 0) {
            return false;
        }
        let terms = self.in_text.len();
        let in_name = self.in_name.iter().filter(|&&count| count > 0);
        let demand = LEAST_SHARED + terms / TERMS_PER_DEMAND;
        is_in_named_file || self.shared_terms() + in_name.count() >= demand
    }

    fn shared_terms(&self) -> usize {
        let counts = self.in_text.iter().zip(&self.in_path);
        counts.filter(|&(text, path)| text + path > 0).count()
    }

    /// The share of the query's terms that the definition holds.
    fn coverage(&self) -> f64 {
        self.shared_terms() as f64 / self.in_text.len().max(1) as f64
    }

    /// The share of the words in the definition's name that the query holds.
    fn share_of_name(&self) -> f64 {
        let matching: usize = self.in_name.iter().sum();
        matching as f64 / words::split(&self.hit.name).count().max(1) as f64
    }

    fn score(&self, query: &Query, statistics: &Statistics) -> f64 {
        let relative_length = self.length as f64 / statistics.mean_length;
        let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * relative_length);
        let name_boost = NAME_BOOST * self.share_of_name().sqrt();
        let mut score = 0.0;
        for (term, rarity) in statistics.term_rarity.iter().enumerate() {
            let count = self.in_text[term] as f64;
            score += rarity * count * (SATURATION + 1.0) / (count + damping);
            if self.in_name[term] > 0 {
                score += rarity * name_boost;
            }
            if self.in_path[term] > 0 {
                score += rarity * PATH_BOOST;
            }
        }
        // Several of the query's words together say more than one word often does.
        score *= LEAST_COVERAGE_WEIGHT + self.coverage();
        for (phrase, rarity) in statistics.phrase_rarity.iter().enumerate() {
            if query.phrases[phrase] == self.hit.name {
                score += rarity * NAMED_BOOST;
            } else if self.has_phrase[phrase] {
                score += rarity * PHRASE_BOOST;
            }
        }
        score
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: &[(&str, &str)] = &[
        (
            "garden/beds.py",
            "MAX_BEDS = 4\n\ndef water_beds(beds):\n    return [soak(bed) for bed in beds]\n\n\
             def soak(bed):\n    raise Error('the hose is dry')\n",
        ),
        ("garden/vines.js", "function pruneVines(vines) {\n}\n"),
        (
            "tests/test_vines.py",
            "def test_prune_vines():\n    pruneVines()\n\n\
             def test_prune_no_vines():\n    pruneVines()\n",
        ),
    ];

    fn names_for(prompt: &str) -> Vec<String> {
        let hits = rank(&Corpus::of(FILES), &Query::of(prompt));
        best(&hits, 3).iter().map(|hit| hit.name.clone()).collect()
    }

    #[test]
    fn the_definition_that_a_prompt_describes_comes_first() {
        for (prompt, name) in [
            ("Watering skips a bed", "water_beds"),
            ("Why does it say \"the hose is dry\"?", "soak"),
            ("Raise MAX_BEDS", "MAX_BEDS"),
            ("The vines are pruned too hard", "pruneVines"),
        ] {
            assert_eq!(names_for(prompt)[0], name, "{prompt}");
        }
    }

    #[test]
    fn a_method_ranks_by_the_name_of_its_class_too() {
        let source = "class Hose:\n    def drain(self): pass\n\n\
                      class Pond:\n    def drain(self): pass\n";
        let query = Query::of("The pond does not drain");
        let hits = rank(&Corpus::of(&[("a.py", source)]), &query);
        assert_eq!(hits[0].lines, 4..5);
    }

    #[test]
    fn at_most_one_test_is_among_the_best() {
        let names = names_for("test the pruning of vines");
        let tests = names.iter().filter(|name| name.starts_with("test"));
        assert_eq!(tests.count(), 1, "{names:?}");
    }

    #[test]
    fn one_word_in_passing_is_not_enough() {
        assert!(names_for("Write a poem about a dry summer").is_empty());
    }
}
