//! Each runner's way to begin a failure, to word it, and to count.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::frames::{self, Named};
use super::{Failure, TestReport};

const MAX_PRINTED_LINES: usize = 5;
/// How the line begins with which pytest, cargo or Go gives up.
const STOPS: &[&str] = &["!!!", "error: test failed", "panic: "];

struct Runner {
    /// Matches a line that only this runner prints. Its groups are the counts.
    totals: Regex,
    /// Matches the first line of a failure. Its group is the test's name.
    opening: Regex,
    /// Matches a line after which nothing more belongs to the failure.
    closing: Regex,
    /// Takes the words of a failure from its lines.
    read_words: fn(&[&str], &mut Failure),
    /// Its tracebacks begin at the outermost call.
    is_outermost_first: bool,
}

static RUNNERS: LazyLock<[Runner; 8]> = LazyLock::new(|| {
    let runner = |totals: &str, opening: &str, closing: &str, read_words| Runner {
        totals: Regex::new(totals).expect("the pattern is valid"),
        opening: Regex::new(opening).expect("the pattern is valid"),
        closing: Regex::new(closing).expect("the pattern is valid"),
        read_words,
        is_outermost_first: false,
    };
    let python = |runner| Runner {
        is_outermost_first: true,
        ..runner
    };
    [
        python(runner(
            r"^=+ FAILURES =+$|^[= ]*(?:(?<failed>\d+) failed)?(?:, )?(?:(?<passed>\d+) passed)?(?:,? ?\d+ [a-z ]+?)*(?:no tests ran)? in [\d.]+s",
            r"^_+ (?:ERROR (?:at \w+ of|collecting) )?([^_ ].*?|_\S.*?) _+$",
            r"^(?:={3,}|!{3,})",
            pytest_words,
        )),
        python(runner(
            r"^Ran (?<ran>\d+) tests? in [\d.]+s",
            r"^(?:FAIL|ERROR): (.+)",
            r"^(?:={10,}|Ran \d+ tests? in)",
            unittest_words,
        )),
        runner(
            r"^test result: \w+\. (?<passed>\d+) passed; (?<failed>\d+) failed",
            r"^---- (.+) stdout ----$",
            r"^failures:$",
            cargo_words,
        ),
        runner(
            r"^(?:FAIL|ok)\s+\S+\s+(?:[\d.]+s|\(cached\))",
            r"^\s*--- FAIL: (\S+)",
            r"^(?:FAIL|ok\s|\s*--- |=== )",
            go_words,
        ),
        runner(
            r"^# (?:pass +(?<passed>\d+)|fail +(?<failed>\d+))$",
            r"^\s*not ok \d+ (?:- )?(.+)",
            r"^\s*\.\.\.$",
            tap_words,
        ),
        runner(
            r"^ℹ (?:pass (?<passed>\d+)|fail (?<failed>\d+))$",
            r"^✖ (.+) \([\d.]+ms\)$",
            r"^(?:test at |[✔▶ℹ✖] )",
            words_before_frames,
        ),
        runner(
            r"^Tests: +(?:(?<failed>\d+) failed, )?(?:\d+ \w+, )*?(?:(?<passed>\d+) passed, )?\d+ total",
            r"^\s+● (.+)",
            r"^(?:Test Suites:|PASS |FAIL |Summary of)",
            words_before_frames,
        ),
        runner(
            r"^\s+Tests +(?:(?<failed>\d+) failed)?(?: \| )?(?:(?<passed>\d+) passed)?",
            r"^ ?FAIL +(?:\S+ > )?(.+)",
            r"^⎯",
            words_before_frames,
        ),
    ]
});

/// Reads output that holds no escape codes. `root` is the project's folder.
pub fn read(output: &str, root: &Path) -> Option<TestReport> {
    let lines: Vec<&str> = output.lines().collect();
    let mut reports = RUNNERS
        .iter()
        .filter_map(|runner| runner.read(&lines, root));
    let mut report = reports.next()?;
    // One command may start several runners.
    for other in reports {
        report.passed = sum(report.passed, other.passed);
        report.failed = sum(report.failed, other.failed);
        report.may_be_partial |= other.may_be_partial;
        report.failures.extend(other.failures);
    }
    Some(report)
}

fn sum(one: Option<usize>, other: Option<usize>) -> Option<usize> {
    one.into_iter().chain(other).reduce(usize::saturating_add)
}

impl Runner {
    fn read(&self, lines: &[&str], root: &Path) -> Option<TestReport> {
        let totals: Vec<_> = lines
            .iter()
            .filter_map(|it| self.totals.captures(it))
            .collect();
        if totals.is_empty() {
            return None;
        }
        let count = |name| {
            let counts = totals.iter().map(|it| it.name(name)?.as_str().parse().ok());
            counts.fold(None, sum)
        };
        let failures = self.failures(lines, root);
        let mut failing: Vec<&str> = failures.iter().map(Failure::function).collect();
        failing.dedup();
        let not_failing = count("ran").map(|ran| ran.saturating_sub(failing.len()));
        Some(TestReport {
            passed: count("passed").or(not_failing),
            failed: count("failed"),
            may_be_partial: lines
                .iter()
                .any(|line| STOPS.iter().any(|start| line.starts_with(start))),
            failures,
        })
    }

    fn failures(&self, lines: &[&str], root: &Path) -> Vec<Failure> {
        let mut failures: Vec<Failure> = Vec::new();
        for (row, line) in lines.iter().enumerate() {
            let Some(opening) = self.opening.captures(line) else {
                continue;
            };
            let rest = lines[row + 1..].iter().copied();
            let own: Vec<&str> = rest
                .take_while(|line| !self.opening.is_match(line) && !self.closing.is_match(line))
                .collect();
            let failure = self.failure(&opening[1], &own, root);
            // A suite's line only says that its tests failed, and some runners list a failure twice.
            let is_repeat = failures
                .iter()
                .any(|it| it.test == failure.test && it.message == failure.message);
            if !failure.message.is_empty() && !is_repeat {
                failures.push(failure);
            }
        }
        failures
    }

    fn failure(&self, test: &str, lines: &[&str], root: &Path) -> Failure {
        let mut failure = Failure {
            test: test.trim().to_owned(),
            ..Failure::default()
        };
        (self.read_words)(lines, &mut failure);
        for line in lines {
            if let Named::Own(frame) = frames::named_by(line, root)
                && !failure.frames.contains(&frame)
            {
                failure.frames.push(frame);
            }
        }
        if self.is_outermost_first {
            failure.frames.reverse();
        }
        let surplus = failure.printed.len().saturating_sub(MAX_PRINTED_LINES);
        failure.printed.drain(..surplus);
        failure
    }
}

fn filled<'a>(lines: impl IntoIterator<Item = &'a &'a str>) -> Vec<String> {
    let trimmed = lines.into_iter().map(|line| line.trim());
    trimmed
        .filter(|line| !line.is_empty())
        .map(str::to_owned)
        .collect()
}

fn is_frame(line: &str) -> bool {
    !matches!(frames::named_by(line, Path::new("/")), Named::Nothing)
}

fn pytest_words(lines: &[&str], failure: &mut Failure) {
    let captured = lines.iter().position(|line| line.contains("- Captured "));
    let (report, printed) = lines.split_at(captured.unwrap_or(lines.len()));
    failure.printed = filled(printed.iter().filter(|line| !line.starts_with("---")));
    for (row, line) in report.iter().enumerate() {
        let opens_short_entry = row > 0 && is_frame(report[row - 1]) && line.starts_with("    ");
        if let Some(words) = line.strip_prefix("E ").map(str::trim) {
            if !words.is_empty() && !words.starts_with("Use -v") {
                failure.message.push(words.to_owned());
            }
        } else if failure.message.is_empty() && (line.starts_with("> ") || opens_short_entry) {
            failure.statement = Some(line[1..].trim().to_owned());
        }
    }
    // A doctest's failure, or one that a plug-in words, has no such lines.
    if failure.message.is_empty() {
        failure.message = filled(
            report
                .iter()
                .filter(|line| !line.starts_with(char::is_numeric)),
        );
    }
}

fn unittest_words(lines: &[&str], failure: &mut Failure) {
    let last_frame = lines.iter().rposition(|line| is_frame(line));
    let after = &lines[last_frame.map_or(0, |row| row + 1)..];
    let statement = after.first().filter(|line| line.starts_with("    "));
    failure.statement = statement.map(|line| line.trim().to_owned());
    let words = after.iter().skip_while(|line| line.starts_with(' '));
    failure.message = filled(words.filter(|line| !line.starts_with("-----")));
}

fn cargo_words(lines: &[&str], failure: &mut Failure) {
    let panic = lines.iter().position(|line| line.contains(" panicked at "));
    let (printed, words) = match panic {
        Some(row) => (&lines[..row], &lines[row + 1..]),
        None => (&lines[..0], lines),
    };
    failure.printed = filled(printed);
    let is_advice =
        |line: &&&str| line.starts_with("stack backtrace") || line.contains("RUST_BACKTRACE");
    failure.message = filled(words.iter().take_while(|line| !is_advice(line)));
}

fn go_words(lines: &[&str], failure: &mut Failure) {
    let words = lines
        .iter()
        .take_while(|line| !line.starts_with("goroutine "));
    for line in filled(words) {
        let after_place = line
            .split_once(".go:")
            .and_then(|(_, rest)| rest.split_once(": "));
        failure
            .message
            .push(after_place.map_or(&*line, |(_, words)| words).to_owned());
    }
}

fn tap_words(lines: &[&str], failure: &mut Failure) {
    const WANTED: &[&str] = &["error", "expected", "actual"];
    if lines.iter().any(|line| line.contains("'subtestsFailed'")) {
        return;
    }
    let indent = |line: &str| line.len() - line.trim_start().len();
    let key_indent = lines.first().map_or(0, |line| indent(line));
    let mut key = "";
    for line in lines.iter().filter(|line| !line.trim().is_empty()) {
        let mut words = line.trim();
        if indent(line) == key_indent {
            let (name, value) = words.split_once(':').unwrap_or_default();
            key = name;
            if key == "error" {
                words = value.trim().trim_matches(['"', '\'']);
            }
        }
        if WANTED.contains(&key) && words != "|-" {
            failure.message.push(words.to_owned());
        }
    }
}

/// The message, and then perhaps a quotation of the code with its line numbers, and the frames.
fn words_before_frames(lines: &[&str], failure: &mut Failure) {
    static QUOTED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\s*(>)? *\d* ?\|(.*)").expect("the pattern is valid"));
    let is_end = |line: &&&str| is_frame(line) || QUOTED.is_match(line) || line.contains("    at ");
    failure.message = filled(lines.iter().take_while(|line| !is_end(line)));
    let quoted: Vec<_> = lines.iter().filter_map(|it| QUOTED.captures(it)).collect();
    let pointer = quoted.iter().position(|line| line[2].trim() == "^");
    let pointed_at = pointer.and_then(|row| quoted[..row].last());
    failure.statement = pointed_at.map(|line| line[2].trim().to_owned());
}
