//! Counts passing tests and build progress in place of showing them.

use super::excerpt::Excerpt;
use super::patterns;

/// A unittest case that prints more lines than this is shown, whatever its verdict.
const MAX_HELD_LINES: usize = 200;
/// The line with which unittest begins its report of a failure.
const REPORT_RULE: &str = "=====";

#[derive(Default)]
pub struct NoiseFilter {
    /// The lines of a unittest case whose verdict has not come yet.
    held_lines: Vec<String>,
    /// Whether the latest line was in a hunk of a diff, where nothing is noise.
    is_in_diff: bool,
    /// Whether the latest line was a passing test's in TAP, or part of the details below it.
    tap: Tap,
    pub passing_tests: usize,
    pub progress_lines: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Tap {
    #[default]
    Outside,
    AfterPass,
    InDetails,
}

impl NoiseFilter {
    /// Counts a line as noise, holds it until its test's verdict, or passes it to `excerpt`.
    pub fn push(&mut self, line: String, excerpt: &mut Excerpt) {
        let continues_diff = self.is_in_diff && line.starts_with([' ', '+', '-']);
        self.is_in_diff = continues_diff || line.starts_with("@@ ");

        if !self.is_in_diff && self.is_about_pass_in_tap(line.trim()) {
            return;
        }
        if !self.is_in_diff && patterns::is_passing_test(&line) {
            self.tap = Tap::AfterPass;
            self.release_held_lines(excerpt);
            self.passing_tests += 1;
            return;
        }
        let begins_case = !self.is_in_diff && patterns::begins_unittest_case(&line);
        if begins_case || self.held_lines.len() > MAX_HELD_LINES || line.starts_with(REPORT_RULE) {
            self.release_held_lines(excerpt);
        }

        let is_in_case = !self.held_lines.is_empty();
        if is_in_case && is_passing_verdict(&line) {
            self.held_lines.clear();
            self.passing_tests += 1;
        } else if is_in_case || begins_case {
            self.held_lines.push(line);
        } else if !self.is_in_diff && patterns::is_progress(&line) && !patterns::is_failure(&line) {
            self.progress_lines += 1;
        } else {
            excerpt.push(line);
        }
    }

    /// A test's announcement says nothing that its verdict does not.
    fn is_about_pass_in_tap(&mut self, line: &str) -> bool {
        let was_in_details = self.tap == Tap::InDetails;
        self.tap = match (self.tap, line) {
            (Tap::AfterPass, "---") => Tap::InDetails,
            (Tap::InDetails, line) if line != "..." => Tap::InDetails,
            _ => Tap::Outside,
        };
        was_in_details || self.tap == Tap::InDetails || line.starts_with("# Subtest: ")
    }

    /// Passes on the lines of a case that was not seen to pass.
    pub fn release_held_lines(&mut self, excerpt: &mut Excerpt) {
        for line in self.held_lines.drain(..) {
            excerpt.push(line);
        }
    }
}

fn is_passing_verdict(line: &str) -> bool {
    line == "ok" || line.ends_with(" ... ok")
}
