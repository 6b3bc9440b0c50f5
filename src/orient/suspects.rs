//! Follows failing tests to the code that most likely causes them. Pure.
//!
//! A definition is suspect if the failing tests lead to it and few others do. This is spectrum-based
//! fault localisation, with the names that code uses in place of measured coverage. A traceback
//! and the user's words add to it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use super::corpus::{Corpus, Source};
use super::index::{Index, IndexedFile, Listing};
use super::query::Query;
use super::{rank, words};
use crate::code::{Item, ItemKind};
use crate::failures::{Failure, Frame, TestReport};

/// What is left of a trail's strength after each call.
const DECAY: f64 = 0.7;
/// The same after a function that does little but pass the call on.
const DECAY_IN_WRAPPER: f64 = 0.9;
const WRAPPER_LINES: usize = 4;
/// The same for a test's lines other than the one that failed.
const OTHER_LINES: f64 = 0.6;
/// The same for a class's special methods, which are called without their names.
const SPECIAL_METHODS: f64 = 0.6;
/// A weaker trail is not followed.
const FAINTEST: f64 = 0.08;
/// What it adds to be the innermost of the project's functions in a traceback. Each outer one
/// gets half as much as the one inside it.
const TRACEBACK_WEIGHT: f64 = 0.5;
/// What it adds to fit the user's words best.
const WORDS_WEIGHT: f64 = 0.3;
/// What it adds that a failing test is named after the definition.
const NAMESAKE_WEIGHT: f64 = 0.2;
/// Longer code holds more bugs. A function of this many lines has its whole score.
const USUAL_LINES: f64 = 12.0;
/// A constant is less often at fault than the code that uses it.
const VALUE_WEIGHT: f64 = 0.35;
const MAX_FAILURES: usize = 40;
const MAX_SUSPECTS: usize = 24;

/// A file's place in the index, and an item's place in that file.
type Id = (usize, usize);
type Trail = BTreeMap<Id, f64>;

#[derive(Clone)]
pub struct Suspect {
    pub name: String,
    pub listing: Listing,
    /// The text of its file.
    pub source: Arc<str>,
    /// Its rows below its first line and its docstring, counted from 0. The listing ends in these.
    pub body: Range<usize>,
    /// The row in it, if any, at which the first failure arose.
    pub failing_row: Option<usize>,
    pub score: f64,
}

pub struct Findings {
    /// The likeliest first.
    pub suspects: Vec<Suspect>,
    /// The user's words fit a failing test, or code that one leads to.
    pub fits_words: bool,
    /// They fit some code well, whether a failing test leads to it or not.
    pub words_fit_other_code: bool,
}

impl Index {
    pub fn follow(&self, report: &TestReport, words: &str) -> Findings {
        let graph = Graph::of(self);
        let failures: Vec<&Failure> = report.failures.iter().take(MAX_FAILURES).collect();
        let mut failing: BTreeMap<Id, Option<usize>> = BTreeMap::new();
        for (test, row) in failures.iter().filter_map(|it| graph.test_of(it)) {
            failing.entry(test).or_insert(row);
        }
        let mut scores = graph.spectrum(&failing);
        for failure in &failures {
            let places = failure
                .frames
                .iter()
                .filter_map(|frame| graph.item_at(frame));
            let mut weight = TRACEBACK_WEIGHT / failures.len() as f64;
            for id in places.filter(|id| !graph.is_test(*id)) {
                *scores.entry(id).or_default() += weight;
                weight /= 2.0;
            }
        }
        let described = graph.described_by(words);
        let fits_words = described.iter().any(|(id, share)| {
            *share > 0.5 && (failing.contains_key(id) || scores.contains_key(id))
        });
        for (id, score) in &mut scores {
            let is_named_after =
                |test: &Id| is_named_after(&graph.item(*test).name, &graph.item(*id).name);
            let namesakes = failing.keys().filter(|test| is_named_after(test)).count();
            *score += NAMESAKE_WEIGHT * namesakes as f64 / failing.len().max(1) as f64;
            *score += WORDS_WEIGHT * described.get(id).unwrap_or(&0.0);
        }
        let mut suspects: Vec<Suspect> = scores
            .into_iter()
            .filter_map(|(id, score)| graph.suspect(id, score, failures.first().copied()))
            .collect();
        suspects.sort_by(|one, other| other.score.total_cmp(&one.score));
        suspects.truncate(MAX_SUSPECTS);
        let words_fit_other_code = described.keys().any(|id| !graph.is_test(*id));
        Findings {
            suspects,
            fits_words,
            words_fit_other_code,
        }
    }

    /// The statement of a test that failed. It tells what was called, and with what.
    pub fn failing_statement(&self, failure: &Failure) -> Option<String> {
        let graph = Graph::of(self);
        let (test, row) = graph.test_of(failure)?;
        let lines = graph.file(test).text.lines().skip(row?);
        let mut statement = String::new();
        for line in lines.take(4) {
            statement += line.trim();
            if statement.matches('(').count() <= statement.matches(')').count() {
                break;
            }
            statement.push(' ');
        }
        Some(statement)
    }
}

fn code_lines(item: &Item) -> usize {
    item.rows.end - item.head - item.docstring.as_ref().map_or(0, |rows| rows.len())
}

/// Whether an item is named by a string, as JavaScript's tests are. Nothing can call it.
fn is_titled(item: &Item) -> bool {
    !item
        .uses
        .iter()
        .any(|(name, row)| *name == item.name && *row == item.head)
}

fn is_named_after(test: &str, definition: &str) -> bool {
    let spelt = |name| -> String {
        words::split(name)
            .map(|word| format!(" {word} ").to_lowercase())
            .collect()
    };
    !definition.is_empty() && spelt(test).contains(&spelt(definition))
}

/// The items, linked by the names that they use.
struct Graph<'a> {
    index: &'a Index,
    by_name: HashMap<&'a str, Vec<Id>>,
}

impl<'a> Graph<'a> {
    fn of(index: &'a Index) -> Self {
        let mut by_name: HashMap<&str, Vec<Id>> = HashMap::new();
        for (file_number, file) in index.sources.iter().enumerate() {
            for (number, item) in file.items.iter().enumerate() {
                if item.is_definition() && !file.name.ends_with(".pyi") {
                    by_name
                        .entry(&item.name)
                        .or_default()
                        .push((file_number, number));
                }
            }
        }
        Self { index, by_name }
    }

    fn file(&self, id: Id) -> &'a IndexedFile {
        &self.index.sources[id.0]
    }

    fn item(&self, id: Id) -> &'a Item {
        &self.file(id).items[id.1]
    }

    fn is_test(&self, id: Id) -> bool {
        self.file(id).is_test(self.item(id))
    }

    fn named(&self, name: &str) -> &[Id] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    fn item_at(&self, frame: &Frame) -> Option<Id> {
        let sources = &self.index.sources;
        let in_package = format!("/{}", frame.path);
        let file = sources.iter().position(|file| file.name == frame.path);
        let file = file.or_else(|| sources.iter().position(|it| it.name.ends_with(&in_package)))?;
        self.item_in(file, frame.line.checked_sub(1)?)
    }

    fn item_in(&self, file: usize, row: usize) -> Option<Id> {
        let items = &self.index.sources[file].items;
        Some((
            file,
            items.iter().rposition(|item| item.rows.contains(&row))?,
        ))
    }

    /// The test that failed, and the row at which it did.
    fn test_of(&self, failure: &Failure) -> Option<(Id, Option<usize>)> {
        let mut outermost_first = failure.frames.iter().rev();
        let by_frame = outermost_first.find_map(|frame| {
            let id = self.item_at(frame).filter(|id| self.is_test(*id))?;
            let innermost = failure
                .frames
                .iter()
                .find(|it| self.item_at(it) == Some(id))?;
            Some((id, Some(innermost.line - 1)))
        });
        let mut named = self.named(failure.function()).iter();
        let by_name = named.find(|id| self.is_test(**id)).map(|id| (*id, None));
        let is_in_helper = |id: Id| by_name.is_some() && self.item(id).name != failure.function();
        by_frame.filter(|(id, _)| !is_in_helper(*id)).or(by_name)
    }

    /// Ochiai's measure, for each definition that a failing test leads to.
    fn spectrum(&self, failing: &BTreeMap<Id, Option<usize>>) -> Trail {
        let mut from_failing = Trail::new();
        for (test, row) in failing {
            for (id, strength) in self.trail_from(*test, *row) {
                *from_failing.entry(id).or_default() += strength;
            }
        }
        let mut from_all = from_failing.clone();
        for &test in self.by_name.values().flatten() {
            let is_passing_test = self.is_test(test)
                && self.item(test).kind == ItemKind::Function
                && !failing.contains_key(&test);
            if is_passing_test {
                for (id, strength) in self.trail_from(test, None) {
                    from_all.entry(id).and_modify(|sum| *sum += strength);
                }
            }
        }
        from_failing.retain(|id, _| !self.is_test(*id));
        for (id, score) in &mut from_failing {
            *score /= (failing.len() as f64 * from_all[id].max(1.0)).sqrt();
        }
        from_failing
    }

    /// How strongly a test leads to each item.
    fn trail_from(&self, test: Id, failed_row: Option<usize>) -> Trail {
        let mut trail = Trail::new();
        let mut pending = vec![(test, 1.0)];
        while let Some((id, strength)) = pending.pop() {
            if strength < FAINTEST || trail.get(&id).is_some_and(|known| *known >= strength) {
                continue;
            }
            trail.insert(id, strength);
            let item = self.item(id);
            // A test's helpers are part of the test.
            let onward = strength
                * match code_lines(item) {
                    _ if self.is_test(id) => 1.0,
                    ..=WRAPPER_LINES => DECAY_IN_WRAPPER,
                    _ => DECAY,
                };
            for (name, row) in item
                .uses
                .iter()
                .filter(|(name, _)| *name != item.name || is_titled(item))
            {
                let is_elsewhere = id == test && failed_row.is_some_and(|failed| failed != *row);
                let weight = if is_elsewhere { OTHER_LINES } else { 1.0 };
                let meant = self.meant_by(name, id);
                let share = weight * onward / (meant.len() as f64).sqrt();
                pending.extend(meant.into_iter().map(|callee| (callee, share)));
            }
            if item.kind == ItemKind::Container {
                pending.extend(
                    self.special_methods(id)
                        .map(|it| (it, strength * SPECIAL_METHODS)),
                );
            }
        }
        trail
    }

    /// Of several definitions with one name, the user's own class or file has the one that is meant.
    fn meant_by(&self, name: &str, user: Id) -> Vec<Id> {
        let is_in_reach = |id: &&Id| {
            !self.is_test(**id)
                || (id.0 == user.0 && self.is_test(user) && !is_titled(self.item(**id)))
        };
        let all: Vec<Id> = self
            .named(name)
            .iter()
            .filter(is_in_reach)
            .copied()
            .collect();
        let in_file: Vec<Id> = all.iter().filter(|id| id.0 == user.0).copied().collect();
        let owner = &self.item(user).owner;
        let in_class: Vec<Id> = in_file
            .iter()
            .filter(|id| self.item(**id).owner == *owner)
            .copied()
            .collect();
        [in_class, in_file]
            .into_iter()
            .find(|ids| !ids.is_empty())
            .unwrap_or(all)
    }

    fn special_methods(&self, class: Id) -> impl Iterator<Item = Id> {
        let items = self.file(class).items.iter().enumerate();
        let is_special = |name: &str| name.starts_with("__") || name == "constructor";
        items
            .filter(move |(_, it)| it.owner == self.item(class).name && is_special(&it.name))
            .map(move |(number, _)| (class.0, number))
    }

    /// How well each item fits the user's words, as a share of the best fit.
    fn described_by(&self, words: &str) -> Trail {
        let sources = self.index.sources.iter().map(|file| Source {
            name: file.name.clone(),
            text: file.text.to_string(),
            is_named: false,
        });
        let corpus = Corpus {
            sources: sources.collect(),
            files_scanned: self.index.sources.len(),
            files_with_term: Vec::new(),
        };
        let hits = rank::rank(&corpus, &Query::of(words));
        let mut described = Trail::new();
        for hit in &hits {
            if let Some(id) = self.item_in(hit.source, hit.lines.end - 1) {
                described.entry(id).or_insert(hit.score / hits[0].score);
            }
        }
        described
    }

    fn suspect(&self, id: Id, score: f64, failure: Option<&Failure>) -> Option<Suspect> {
        let item = self.item(id);
        let weight = match item.kind {
            ItemKind::Function => (code_lines(item) as f64 / USUAL_LINES).min(1.0).sqrt(),
            ItemKind::Value | ItemKind::Statement => VALUE_WEIGHT,
            _ => return None,
        };
        let innermost = failure.and_then(|failure| failure.frames.first());
        let failing = innermost.filter(|frame| self.item_at(frame) == Some(id));
        let below_head = (item.head + 1).min(item.rows.end - 1);
        let first_of_body = item.docstring.as_ref().map_or(below_head, |rows| rows.end);
        Some(Suspect {
            source: self.file(id).text.clone(),
            body: first_of_body..item.rows.end,
            failing_row: failing.map(|frame| frame.line - 1),
            name: item.name.clone(),
            listing: self.file(id).listing(item),
            score: score * weight,
        })
    }
}

#[cfg(test)]
mod tests {
    use tokio_util::sync::CancellationToken;

    use super::*;

    const CODE: &str = "def total(cart):\n    return rounded(tax(cart))\n\n\
        def tax(cart):\n    return cart\n\ndef rounded(x):\n    return x\n\n\
        def price(item):\n    return rounded(item)\n";
    const TESTS: &str =
        "def test_sum():\n    assert total(1)\n\ndef test_one():\n    assert price(1)\n";

    fn follow(frames: &[(&str, usize)], words: &str) -> Findings {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("shop.py"), CODE).unwrap();
        std::fs::write(root.path().join("test_shop.py"), TESTS).unwrap();
        let frames = frames.iter().map(|&(path, line)| Frame {
            path: path.into(),
            line,
        });
        let failure = Failure {
            test: "test_sum".into(),
            frames: frames.collect(),
            ..Failure::default()
        };
        let report = TestReport {
            failures: vec![failure],
            ..TestReport::default()
        };
        Index::read(root.path(), &CancellationToken::new()).follow(&report, words)
    }

    fn names(findings: Findings) -> Vec<String> {
        findings.suspects.into_iter().map(|it| it.name).collect()
    }

    #[test]
    fn code_that_a_passing_test_uses_too_is_less_suspect() {
        assert_eq!(names(follow(&[], "")), ["total", "tax", "rounded"]);
    }

    #[test]
    fn a_traceback_leads_to_its_innermost_function() {
        let frames = [("shop.py", 5), ("test_shop.py", 2)];
        assert_eq!(names(follow(&frames, ""))[0], "tax");
    }

    #[test]
    fn an_operator_leads_to_its_method() {
        let root = tempfile::tempdir().unwrap();
        let code = "class A:\n    def __ge__(a, b):\n        return 1\n";
        std::fs::write(root.path().join("a.py"), code).unwrap();
        let test = "def test_order():\n    assert one >= other\n";
        std::fs::write(root.path().join("test_a.py"), test).unwrap();
        let report = TestReport {
            failures: vec![Failure {
                test: "test_order".into(),
                ..Failure::default()
            }],
            ..TestReport::default()
        };
        let index = Index::read(root.path(), &CancellationToken::new());
        assert_eq!(names(index.follow(&report, "")), ["__ge__"]);
    }

    #[test]
    fn a_failure_fits_only_words_about_its_code() {
        assert!(follow(&[], "`tax` is too high").fits_words);
        assert!(!follow(&[], "`price` is too high").fits_words);
    }
}
