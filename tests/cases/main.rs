//! Faulty model output as data. Each file in `tests/data/cases` is one test, named after the file.
//!
//! `cargo test --test cases NAME` runs one. The README in that folder gives the form of a case.

#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use serde::Deserialize;
use serde_json::Value;

use self::support::model::request::{history_fault, message_text};
use self::support::{Editor, Model, Scratch, assert_contains, assert_lacks, data_path};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    about: String,
    files: BTreeMap<String, String>,
    prompt: String,
    replies: Vec<Value>,
    expect: Expected,
}

/// An unknown key is refused, because a misspelt expectation would otherwise check nothing.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expected {
    stop: Vec<String>,
    /// `None` means that the file must not exist.
    files: BTreeMap<String, Option<String>>,
    message_has: Vec<String>,
    message_lacks: Vec<String>,
    thought_has: Vec<String>,
    sent_has: Vec<String>,
    max_requests: Option<usize>,
}

fn main() -> ExitCode {
    let paths = case_paths();
    assert!(!paths.is_empty(), "tests/data/cases holds no cases");
    let trials = paths.into_iter().map(trial_for).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn case_paths() -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(data_path("cases"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "json")
        })
        .collect();
    paths.sort();
    paths
}

fn trial_for(path: PathBuf) -> Trial {
    let name = path.file_stem().unwrap().to_string_lossy().into_owned();
    Trial::test(name, move || {
        check_case(&path);
        Ok(())
    })
}

fn check_case(path: &Path) {
    let case: Case = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let model = Model::new(case.replies);
    let scratch = Scratch::for_model(&model);
    for (name, content) in &case.files {
        scratch.write(name, content);
    }

    let mut editor = Editor::new(&scratch);
    let stop = editor.prompt(&case.prompt);

    model.forget_unused_replies();
    let expected = &case.expect;
    assert!(
        expected.stop.contains(&stop),
        "{}\nIt stopped with {stop}: {}",
        case.about,
        editor.text()
    );
    check_files(&scratch, expected);
    check_what_the_user_saw(&editor, expected);
    check_requests(&model.requests(), expected);
}

fn check_files(scratch: &Scratch, expected: &Expected) {
    for (name, content) in &expected.files {
        match content {
            Some(content) => assert_eq!(&scratch.read(name), content, "{name}"),
            None => assert!(!scratch.exists(name), "{name} exists"),
        }
    }
}

fn check_what_the_user_saw(editor: &Editor, expected: &Expected) {
    let text = editor.text();
    assert!(!text.trim().is_empty(), "the turn ended in silence");
    for part in &expected.message_has {
        assert_contains(&text, part);
    }
    for part in &expected.message_lacks {
        assert_lacks(&text, part);
    }
    for part in &expected.thought_has {
        assert_contains(&editor.thoughts(), part);
    }
}

fn check_requests(requests: &[Value], expected: &Expected) {
    let later_text: String = requests.iter().skip(1).map(message_text).collect();
    for part in &expected.sent_has {
        assert_contains(&later_text, part);
    }
    if let Some(limit) = expected.max_requests {
        assert!(requests.len() <= limit, "{} requests", requests.len());
    }
    assert_eq!(requests.iter().find_map(history_fault), None);
}
