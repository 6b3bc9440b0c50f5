//! Recognises the lines that test runners and build tools print.
//!
//! The patterns match bytes, so a character outside ASCII is spelt in UTF-8.

use std::sync::LazyLock;

use regex::bytes::Regex;

const PASSING_TEST: &[&str] = &[
    // cargo: `test a::b ... ok`
    r"^test .+ \.\.\. ok$",
    // nextest: `    PASS [ 0.004s] a b`
    r"^\s+PASS \[",
    // pytest -v: `tests/a.py::test_b PASSED [ 50%]`
    r"^\S+::.+ PASSED(?:\s+\[ *\d+%\])?$",
    // pytest: `tests/b.py ....   [100%]`
    r"^\S+\.py \.+\s+\[ *\d+%\]$",
    // unittest: `test_a (m.T.test_a) ... ok`
    r"^\w+ \([\w.]+\) \.\.\. ok$",
    // go: `--- PASS: TestA (0.00s)`
    r"^\s*--- PASS: ",
    // jest and mocha: `  ✓ adds`, also with `✔` or `√`
    r"^\s*(?:\xE2\x9C[\x93\x94]|\xE2\x88\x9A) ",
    // TAP: `ok 1 - subtracts`
    r"^\s*ok \d+ - ",
    // jest: `PASS src/a.test.ts`
    r"^\s*PASS +\S+\.[jt]sx?\b",
    // CTest: `1/9 Test #1: a ...   Passed  0.01 sec`
    r"^\s*\d+/\d+ Test +#\d+:.+ Passed ",
];

const PROGRESS: &[&str] = &[
    // cargo: `   Compiling a v1.0.0`
    r"^\s+(?:Compiling|Checking|Downloading|Downloaded|Fresh|Adding) \S+ v\d",
    // go test: `=== RUN   TestA`
    r"^=== (?:RUN|PAUSE|CONT) ",
    // CMake and Ninja: `[ 45%] Building C object a.o`
    r"^\[ *\d+(?:%|/\d+)\] (?:Building|Built|Linking|Compiling|Generating) ",
    // make: `make[1]: Entering directory '/a'`
    r"^make\[\d+\]: (?:Entering|Leaving) ",
    // pip: `Using cached a-1.0.whl (5 kB)`
    concat!(
        r"^\s*(?:Collecting|Requirement already satisfied:|Using cached|Downloading)",
        r" \S+(?: in .+| \(.+\))?$",
    ),
    // go: `go: downloading example.com/a v1.0.0`
    r"^go: downloading ",
    // Maven: `[INFO] Downloading from central: …`
    r"^(?:\[INFO\] )?Download(?:ing|ed) from ",
    // npm: `npm http fetch GET 200 …`
    r"^npm http fetch ",
    // apt: `Get:1 http://…`
    r"^(?:Get|Hit):\d+ http",
    // tqdm's bar: ` 10%|█   | 1/10`
    r"\d% ?\|.*\| *\d",
    // A bar in ASCII: `[====>   ] 5/9`
    r"\[[=#]{3,}>?[ .-]*\] *\d",
    // pip's bar: `━━━━━━━━━━ 1.2/1.2 MB`
    r"(?:\xE2\x94\x81){10}.*\d ?[kMG]B",
];

const UNITTEST_CASE: &[&str] = &[
    // `test_a (m.T.test_a) ... DEBUG one`, or the name alone
    r"^\w+ \([\w.]+\)(?: \.\.\.|$)",
];

const FAILURE: &[&str] = &[
    r"(?i:\b(?:error|fail(?:ed|ure)?|fatal|panicked|traceback|exception|assertion|not ok)\b)",
    // An exception's name: `TypeError`
    r"[a-z]Error\b",
    // pytest: `E   assert 1 == 2`
    r"^E  ",
];

pub fn is_passing_test(line: &str) -> bool {
    static REGEX: LazyLock<Regex> = LazyLock::new(|| any_of(PASSING_TEST));
    REGEX.is_match(line.as_bytes())
}

/// Whether a line only reports the progress of a build or a download.
pub fn is_progress(line: &str) -> bool {
    static REGEX: LazyLock<Regex> = LazyLock::new(|| any_of(PROGRESS));
    REGEX.is_match(line.as_bytes())
}

/// Whether a line begins a unittest case, whose own output may stand between its name and its
/// verdict.
pub fn begins_unittest_case(line: &str) -> bool {
    static REGEX: LazyLock<Regex> = LazyLock::new(|| any_of(UNITTEST_CASE));
    REGEX.is_match(line.as_bytes())
}

pub fn is_failure(line: &str) -> bool {
    static REGEX: LazyLock<Regex> = LazyLock::new(|| any_of(FAILURE));
    REGEX.is_match(line.as_bytes())
}

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&format!("(?-u){}", patterns.join("|"))).expect("the patterns are valid")
}
