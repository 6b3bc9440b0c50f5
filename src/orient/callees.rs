//! Follows a definition to the functions and constants that it uses. Pure.
//!
//! A user describes a symptom in the words of the code where it shows. The fault is often one
//! call further, in a helper that shares no word with the prompt.

use std::sync::LazyLock;

use regex::Regex;

use super::corpus::Corpus;
use super::rank::Hit;
use crate::code::{pieces, roles};

/// The scan keeps one bit for each name that it looks for.
const MAX_NAMES: usize = 12;

/// A function that is called, or a constant in capitals.
static USE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(\w{3,})\(|\b([A-Z][A-Z0-9_]{2,})\b").expect("the pattern is valid")
});

/// The names that the definitions use, in their order. A test is followed only where there is
/// nothing else, since a model that sees no more than the test makes up the code.
pub fn names_used_by(callers: &[&Hit], corpus: &Corpus) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    let has_only_tests = callers.iter().all(|caller| caller.is_test);
    for caller in callers
        .iter()
        .filter(|caller| has_only_tests || !caller.is_test)
    {
        let lines = corpus.sources[caller.source].text.lines();
        for line in lines.skip(caller.lines.start).take(caller.lines.len()) {
            for found in USE.captures_iter(line) {
                let (_, [name]) = found.extract();
                if name != caller.name && !names.iter().any(|known| known == name) {
                    names.push(name.to_owned());
                }
            }
        }
    }
    names.truncate(MAX_NAMES);
    names
}

/// The definition of each name that has exactly one in the corpus, outside the tests.
pub fn definitions_of(names: &[String], corpus: &Corpus) -> Vec<Hit> {
    let mut candidates = Vec::new();
    for (index, source) in corpus.sources.iter().enumerate() {
        if roles::is_test(&source.name) {
            continue;
        }
        for definition in pieces::split(&source.name, &source.text) {
            if names.contains(&definition.name) {
                candidates.push(Hit {
                    source: index,
                    name: definition.name,
                    lines: definition.lines,
                    score: 0.0,
                    is_test: false,
                });
            }
        }
    }
    let mut found = Vec::new();
    for name in names {
        let mut named = candidates.iter().filter(|hit| hit.name == *name);
        if let (Some(only), None) = (named.next(), named.next()) {
            found.push(only.clone());
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::orient::query::Query;
    use crate::orient::rank;

    fn callees(files: &[(&str, &str)]) -> Vec<String> {
        let corpus = Corpus::of(files);
        let hits = rank::rank(&corpus, &Query::of("Watering skips a bed"));
        let names = names_used_by(&rank::best(&hits, 1), &corpus);
        definitions_of(&names, &corpus)
            .into_iter()
            .map(|hit| hit.name)
            .collect()
    }

    const CALLER: (&str, &str) = (
        "a.py",
        "def water_bed(bed):\n    return soak(len(bed), LITRES)\n",
    );

    #[test]
    fn the_projects_own_functions_or_constants_are_found() {
        let helper = ("b.py", "LITRES = 3\n\ndef soak(a, b):\n    pass\n");
        assert_eq!(callees(&[CALLER, helper]), ["soak", "LITRES"]);
    }

    #[test]
    fn a_test_that_stands_alone_leads_to_the_code_that_it_tests() {
        let test = (
            "test_a.py",
            "def test_watering_a_bed():\n    assert soak(1, 2)\n",
        );
        let code = ("b.py", "def soak(a, b):\n    pass\n");
        assert_eq!(callees(&[test, code]), ["soak"]);
    }

    #[test]
    fn a_name_with_two_definitions_is_not_guessed_at() {
        let soak = "def soak(a, b):\n    pass\n";
        assert!(callees(&[CALLER, ("b.py", soak), ("c.py", soak)]).is_empty());
    }
}
