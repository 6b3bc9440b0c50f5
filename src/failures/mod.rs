//! Reads what a test runner has printed, and says it again in few tokens. Pure.
//!
//! It knows pytest, unittest, cargo, go, node, vitest and jest. Other output gives no report.

mod frames;
mod runners;
mod summary;
#[cfg(test)]
mod tests;

pub use self::runners::read;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestReport {
    pub failures: Vec<Failure>,
    /// The runner's own counts, where it gives them.
    pub passed: Option<usize>,
    pub failed: Option<usize>,
    /// The runner may have stopped before it came to all tests.
    pub may_be_partial: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Failure {
    pub test: String,
    /// The line of code that failed, if the runner quotes it.
    pub statement: Option<String>,
    pub message: Vec<String>,
    /// The last lines that the test printed.
    pub printed: Vec<String>,
    /// The places in the project's own code, from the innermost call outwards.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// From the project's folder, or in Go from the package's.
    pub path: String,
    /// Counted from 1.
    pub line: usize,
}

impl TestReport {
    pub fn failed_count(&self) -> usize {
        self.failed.unwrap_or(0).max(self.failures.len())
    }

    /// Whether tests ran, and none failed.
    pub fn is_clean(&self) -> bool {
        self.failed_count() == 0 && self.passed.is_some_and(|passed| passed > 0)
    }
}

impl Failure {
    /// The test's own name, without its module, its suite or its parameters.
    pub fn function(&self) -> &str {
        let name = self.test.as_str();
        if let Some((_, title)) = name.rsplit_once(" > ").or(name.rsplit_once(" › ")) {
            return title;
        }
        let is_title = name
            .split(['[', '('])
            .next()
            .unwrap_or(name)
            .trim()
            .contains(' ');
        if is_title {
            return name;
        }
        let path = name.split(['[', ' ', '/']).next().unwrap_or(name);
        path.rsplit(['.', ':']).next().unwrap_or(path)
    }
}
