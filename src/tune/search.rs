//! Tries one change after another against the best settings so far.

use std::time::Duration;

use anyhow::{Context, Result};
use do_something_launcher::api::Api;
use do_something_launcher::failure::Failure;
use do_something_launcher::plan::{Plan, Tuning};
use do_something_launcher::units::time;
use serde::Serialize;
use tokio::time::{Instant, timeout, timeout_at};

use super::options::{self, Change};
use super::trial::with_server;
use super::workload::{Measurement, Speed, Workload};
use crate::event::Wait;

/// A change must save this share of a step's time. Less is within the noise of most machines.
const LEAST_GAIN: f64 = 0.05;
/// A trial that takes this many times as long as the first one, and the grace on top, has hung.
const HANG_FACTOR: u32 = 3;
const HANG_GRACE: Duration = Duration::from_secs(5);

/// What became of a change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialResult {
    /// It became the best so far. A later change may have beaten it.
    Faster,
    NotFaster,
    /// It won once, and not again.
    Noise,
    Crashed,
    Hung,
    WrongOutput,
    OutOfTime,
}

/// The JSON output has these, so the names of their fields are released.
#[derive(Serialize)]
pub struct Tried {
    pub setting: &'static str,
    pub flags: Vec<String>,
    pub outcome: TrialResult,
    pub speed: Option<Speed>,
    /// Why the server failed, if it did.
    pub detail: Option<String>,
}

pub struct Findings {
    pub before: Speed,
    pub after: Speed,
    pub best: Tuning,
    pub tried: Vec<Tried>,
}

/// Measures the plan's settings, or else the defaults if what was tuned before no longer works.
async fn measure_present(plan: &mut Plan) -> Result<(Workload, Measurement)> {
    let context = plan.fit.context;
    let measure = async |api: &Api| {
        let workload = Workload::suiting(api, context).await?;
        let measured = workload.run(api).await?;
        Ok((workload, measured))
    };
    let tuning = plan.tuning().clone();
    let defaults = Tuning::default();
    match with_server(plan, &tuning, measure).await {
        Err(_) if tuning != defaults => with_server(plan, &defaults, measure).await,
        outcome => outcome,
    }
}

/// Finds the fastest settings that it can within `limit`, starting from the plan's. It stores
/// nothing. `show` gets each change when it has been judged.
pub async fn search(
    plan: &mut Plan,
    limit: Duration,
    wait: &Wait<'_>,
    show: &dyn Fn(&Tried),
) -> Result<Findings> {
    let started = Instant::now();
    let deadline = started + limit;
    plan.snapshots = None;

    wait.show("Measuring the present settings".into());
    let (workload, before) = timeout_at(deadline, measure_present(plan))
        .await
        .ok()
        .context("One measurement takes longer than the time limit. Raise `--time-limit`.")?
        .context("The server does not work with its present settings; run `do-something doctor`")?;

    let tuning = plan.tuning().clone();
    let changes = options::worth_trying(plan, workload.padding_tokens);
    let mut search = Search {
        plan,
        workload,
        deadline,
        trial_time: started.elapsed(),
        must_copy_rightly: before.copies_rightly,
        best: tuning,
        best_speed: before.speed,
        wait,
    };
    let mut tried = Vec::new();
    for change in changes {
        if change.applied_to(&search.best) != search.best {
            let judged = search.judge(change).await;
            show(&judged);
            tried.push(judged);
        }
    }
    let has_changed = tried.iter().any(|it| it.outcome == TrialResult::Faster);
    Ok(Findings {
        before: before.speed,
        after: if has_changed {
            search.best_speed
        } else {
            before.speed
        },
        best: search.best,
        tried,
    })
}

struct Search<'a> {
    plan: &'a mut Plan,
    workload: Workload,
    deadline: Instant,
    /// How long the first trial took, with the start of its server.
    trial_time: Duration,
    must_copy_rightly: bool,
    best: Tuning,
    /// The last measurement of the best settings.
    best_speed: Speed,
    wait: &'a Wait<'a>,
}

/// A trial that gave no speed, and the server's reason if it has one.
struct Rejection(TrialResult, Option<String>);

impl Search<'_> {
    async fn judge(&mut self, change: Change) -> Tried {
        let (outcome, speed, detail) = match self.contest(&change).await {
            Ok((outcome, speed)) => (outcome, Some(speed), None),
            Err(Rejection(outcome, detail)) => (outcome, None, detail),
        };
        Tried {
            setting: change.setting,
            flags: change.flags,
            outcome,
            speed,
            detail,
        }
    }

    /// A change that looks faster is measured again, and so are the settings that it would replace.
    /// The machine may simply have become less busy.
    async fn contest(&mut self, change: &Change) -> Result<(TrialResult, Speed), Rejection> {
        let changed = change.applied_to(&self.best);
        let title = format!("Trying {}", change.setting);
        let first = self.measure(&changed, &title).await?;
        if !beats(&[first], &[self.best_speed]) {
            return Ok((TrialResult::NotFaster, first));
        }

        let title = format!("Confirming {}", change.setting);
        let earlier = self.best_speed;
        self.best_speed = self.measure(&self.best.clone(), &title).await?;
        if !beats(&[first], &[self.best_speed]) {
            return Ok((TrialResult::Noise, first));
        }
        let second = self.measure(&changed, &title).await?;
        if !beats(&[first, second], &[earlier, self.best_speed]) {
            return Ok((TrialResult::Noise, second));
        }
        self.best = changed;
        self.best_speed = second;
        Ok((TrialResult::Faster, second))
    }

    async fn measure(&mut self, tuning: &Tuning, title: &str) -> Result<Speed, Rejection> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left < self.trial_time / 2 {
            return Err(Rejection(TrialResult::OutOfTime, None));
        }
        self.wait
            .show(format!("{title} (at most {} left)", time(left)));
        let patience = self.trial_time * HANG_FACTOR + HANG_GRACE;
        let trial = with_server(self.plan, tuning, async |api| self.workload.run(api).await);
        match timeout(patience.min(left), trial).await {
            Ok(Ok(Measurement {
                speed,
                copies_rightly,
            })) => {
                if self.must_copy_rightly && !copies_rightly {
                    return Err(Rejection(TrialResult::WrongOutput, None));
                }
                Ok(speed)
            }
            Ok(Err(error)) => Err(Rejection(TrialResult::Crashed, Some(cause_of(&error)))),
            Err(_) if left < patience => Err(Rejection(TrialResult::OutOfTime, None)),
            Err(_) => Err(Rejection(TrialResult::Hung, None)),
        }
    }
}

/// Whether the slowest of the first runs is clearly faster than the fastest of the others.
fn beats(runs: &[Speed], others: &[Speed]) -> bool {
    let is_faster =
        |run: &Speed, other: &Speed| run.step_seconds < other.step_seconds * (1.0 - LEAST_GAIN);
    runs.iter()
        .all(|run| others.iter().all(|other| is_faster(run, other)))
}

fn cause_of(error: &anyhow::Error) -> String {
    match error.downcast_ref::<Failure>() {
        Some(failure) => failure.cause.clone(),
        None => error.root_cause().to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(rate: f64) -> Speed {
        Speed::new(rate, rate, rate)
    }

    #[test]
    fn a_small_gain_does_not_count() {
        assert!(!beats(&[at(103.0)], &[at(100.0)]));
        assert!(beats(&[at(110.0)], &[at(100.0)]));
    }

    #[test]
    fn runs_that_overlap_do_not_count() {
        assert!(!beats(&[at(150.0), at(110.0)], &[at(100.0), at(120.0)]));
    }
}
