//! Collects the checks while they run, and shows each at once.

use std::sync::Mutex;

use do_something_launcher::failure::Failure;

use super::check::{Check, CheckId, Grade};
use crate::event::Wait;
use crate::host::Secrets;
use crate::text;

pub struct Report<'a> {
    checks: Mutex<Vec<Check>>,
    secrets: &'a Secrets,
    wait: &'a Wait<'a>,
    show: &'a (dyn Fn(&Check) + Sync),
}

impl<'a> Report<'a> {
    pub fn new(
        secrets: &'a Secrets,
        wait: &'a Wait<'a>,
        show: &'a (dyn Fn(&Check) + Sync),
    ) -> Self {
        Self {
            checks: Mutex::default(),
            secrets,
            wait,
            show,
        }
    }

    pub fn into_checks(self) -> Vec<Check> {
        self.checks.into_inner().unwrap()
    }

    /// Tells the user what the current check is waiting for.
    pub fn progress(&self, text: impl Into<String>) {
        self.wait.show(text.into());
    }

    pub fn ok(&self, id: CheckId, detail: &str) {
        self.add(id, Grade::Ok, detail, None);
    }

    pub fn warn(&self, id: CheckId, detail: &str, fix: &str) {
        self.add(id, Grade::Warn, detail, Some(fix));
    }

    pub fn fail(&self, id: CheckId, detail: &str, fix: &str) {
        self.add(id, Grade::Fail, detail, Some(fix));
    }

    /// Fails a check with the launcher's diagnosis, and the line of the log that shows it.
    pub fn fail_with(&self, id: CheckId, failure: &Failure) {
        let detail = match failure.log.first() {
            Some(evidence) => format!("{}: {evidence}", failure.cause),
            None => failure.cause.clone(),
        };
        self.fail(id, &detail, &failure.fix);
    }

    pub fn skip(&self, id: CheckId, why: &str) {
        self.add(id, Grade::Skipped, why, None);
    }

    /// Skips the checks that remain before `next`.
    pub fn skip_until(&self, next: CheckId, why: &str) {
        for &id in self.remaining().iter().take_while(|&&id| id != next) {
            self.skip(id, why);
        }
    }

    /// Skips the checks of the server that remain.
    pub fn skip_rest(&self, why: &str) {
        self.skip_until(CheckId::Sandbox, why);
    }

    /// The first of these checks that has warned.
    pub fn first_warning(&self, among: &[CheckId]) -> Option<CheckId> {
        let checks = self.checks.lock().unwrap();
        let warned = checks.iter().filter(|check| check.grade == Grade::Warn);
        warned.map(|check| check.id).find(|id| among.contains(id))
    }

    fn remaining(&self) -> &'static [CheckId] {
        let done = self.checks.lock().unwrap().len();
        &CheckId::ALL[done..]
    }

    fn add(&self, id: CheckId, grade: Grade, detail: &str, fix: Option<&str>) {
        let check = Check {
            id,
            grade,
            detail: self.sanitise(detail),
            fix: fix.map(|fix| self.sanitise(fix)),
        };
        (self.show)(&check);
        self.checks.lock().unwrap().push(check);
    }

    /// Hides keys and spells out control characters, since the text may quote a server.
    fn sanitise(&self, text: &str) -> String {
        text::visible(&self.secrets.redact(text)).into_owned()
    }
}
