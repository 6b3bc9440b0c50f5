//! Whether a failed server is started again, how, and after how long. Pure.

use std::time::Duration;

use crate::failure::Kind;
use crate::plan::Spec;

/// The number of crashes in a row that ends in `failed`.
pub(crate) const MAX_CRASHES: u32 = 6;
/// A server that was ready for longer than this ends a row of crashes.
const STABLE_UPTIME: Duration = Duration::from_secs(60);
/// The crashes in a row after which a SIGKILL is taken for lack of memory. One SIGKILL may be
/// anyone's, but a run of them is the kernel reclaiming memory.
const CRASHES_BEFORE_BLAMING_MEMORY: u32 = 3;
/// The loads in a row that may crash before the next crash is taken for lack of memory.
const CRASHED_LOADS_BEFORE_BLAMING_MEMORY: u32 = 1;
/// The wait before the second restart. The first has none, and later ones about double.
const BACK_OFF_UNIT: Duration = Duration::from_millis(250);

/// What to do about a failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recovery {
    /// Start again unchanged.
    Restart,
    /// Use less memory if a setting is left to lower, and start again either way.
    StepDownOrRestart,
    /// Use less memory and start again, or give up if no setting is left to lower.
    StepDownOrGiveUp,
    /// Give up, because the same start would fail in the same way.
    GiveUp,
    /// Give up, because there have been [`MAX_CRASHES`] in a row.
    CrashLoop,
}

/// Counts the crashes in a row, with no finished request or stable run between them.
#[derive(Default)]
pub struct RestartPolicy {
    crashes: u32,
    /// The loads that have ended in [`Kind::Crash`] since the server was last ready.
    crashed_loads: u32,
}

impl RestartPolicy {
    /// Counts a failure of the server for `spec`, and says what to do about it.
    pub(crate) fn record_failure(&mut self, kind: Kind, spec: &Spec) -> Recovery {
        // If we chose the port, another process won a race for it, and the next start picks anew.
        let can_change_port = kind == Kind::Port && spec.port.is_none();
        if kind.is_lasting() && !can_change_port {
            return Recovery::GiveUp;
        }
        // This is not counted as a crash: the number of settings to lower bounds the retries.
        if matches!(kind, Kind::Memory | Kind::Batch) {
            return Recovery::StepDownOrGiveUp;
        }
        self.crashes += 1;
        if self.crashes >= MAX_CRASHES {
            Recovery::CrashLoop
        } else if kind == Kind::Killed && self.crashes > CRASHES_BEFORE_BLAMING_MEMORY {
            Recovery::StepDownOrRestart
        } else {
            Recovery::Restart
        }
    }

    /// Like [`Self::record_failure`], for a server that never became ready.
    ///
    /// When its cache does not fit, llama-server can crash before its log thread has written why.
    /// So a load that keeps crashing is tried with less memory, though the log names no cause.
    pub(crate) fn record_failed_load(&mut self, kind: Kind, spec: &Spec) -> Recovery {
        let recovery = self.record_failure(kind, spec);
        if kind != Kind::Crash || recovery != Recovery::Restart {
            return recovery;
        }
        self.crashed_loads += 1;
        if self.crashed_loads > CRASHED_LOADS_BEFORE_BLAMING_MEMORY {
            Recovery::StepDownOrRestart
        } else {
            Recovery::Restart
        }
    }

    /// Ends the row of crashed loads, since this one has worked.
    pub(crate) fn record_ready(&mut self) {
        self.crashed_loads = 0;
    }

    pub(crate) fn crashes_in_a_row(&self) -> u32 {
        self.crashes
    }

    /// Ends the row of crashes, since the server has finished a request.
    pub(crate) fn record_finished_request(&mut self) {
        self.crashes = 0;
    }

    /// Ends the row of crashes if the server was ready for long enough.
    pub(crate) fn record_uptime(&mut self, uptime: Duration) {
        if uptime > STABLE_UPTIME {
            self.crashes = 0;
        }
    }

    /// How long to wait before the next start.
    pub fn back_off(&self) -> Duration {
        let doublings = self.crashes.saturating_sub(1);
        BACK_OFF_UNIT * (2u32.pow(doublings) - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_crashes(count: u32) -> RestartPolicy {
        let mut policy = RestartPolicy::default();
        for _ in 0..count {
            policy.record_failure(Kind::Crash, &Spec::default());
        }
        policy
    }

    fn recovery(mut policy: RestartPolicy, kind: Kind) -> Recovery {
        policy.record_failure(kind, &Spec::default())
    }

    #[test]
    fn a_lasting_failure_is_not_retried() {
        for kind in [Kind::Engine, Kind::Model, Kind::Flag, Kind::Weights] {
            assert_eq!(recovery(after_crashes(0), kind), Recovery::GiveUp);
        }
    }

    #[test]
    fn a_taken_port_of_our_own_choice_is_retried() {
        assert_eq!(recovery(after_crashes(0), Kind::Port), Recovery::Restart);
    }

    #[test]
    fn a_taken_port_of_the_users_choice_is_not_retried() {
        let spec = Spec {
            port: Some(8080),
            ..Spec::default()
        };
        assert_eq!(
            after_crashes(0).record_failure(Kind::Port, &spec),
            Recovery::GiveUp
        );
    }

    #[test]
    fn the_sixth_crash_in_a_row_is_the_last() {
        assert_eq!(recovery(after_crashes(4), Kind::Crash), Recovery::Restart);
        assert_eq!(recovery(after_crashes(5), Kind::Crash), Recovery::CrashLoop);
    }

    #[test]
    fn running_out_of_memory_does_not_count_as_a_crash() {
        for kind in [Kind::Memory, Kind::Batch] {
            assert_eq!(recovery(after_crashes(5), kind), Recovery::StepDownOrGiveUp);
        }
    }

    #[test]
    fn only_a_run_of_kills_is_blamed_on_memory() {
        assert_eq!(recovery(after_crashes(2), Kind::Killed), Recovery::Restart);
        assert_eq!(
            recovery(after_crashes(3), Kind::Killed),
            Recovery::StepDownOrRestart
        );
    }

    fn crash_while_loading(policy: &mut RestartPolicy) -> Recovery {
        policy.record_failed_load(Kind::Crash, &Spec::default())
    }

    #[test]
    fn a_second_crashed_load_is_blamed_on_memory() {
        let mut policy = RestartPolicy::default();
        assert_eq!(crash_while_loading(&mut policy), Recovery::Restart);
        assert_eq!(
            crash_while_loading(&mut policy),
            Recovery::StepDownOrRestart
        );
    }

    #[test]
    fn a_load_that_works_ends_a_row_of_crashed_loads() {
        let mut policy = RestartPolicy::default();
        crash_while_loading(&mut policy);
        policy.record_ready();
        assert_eq!(crash_while_loading(&mut policy), Recovery::Restart);
    }

    #[test]
    fn crashed_loads_end_in_a_crash_loop() {
        let mut policy = RestartPolicy::default();
        for _ in 1..MAX_CRASHES {
            crash_while_loading(&mut policy);
        }
        assert_eq!(crash_while_loading(&mut policy), Recovery::CrashLoop);
    }

    #[test]
    fn the_back_off_grows_with_each_crash() {
        let waits = [1, 2, 3, 4, 5].map(|count| after_crashes(count).back_off().as_millis());
        assert_eq!(waits, [0, 250, 750, 1750, 3750]);
    }

    #[test]
    fn a_finished_request_ends_a_row_of_crashes() {
        let mut policy = after_crashes(5);
        policy.record_finished_request();
        assert_eq!(recovery(policy, Kind::Crash), Recovery::Restart);
    }

    #[test]
    fn only_a_long_run_ends_a_row_of_crashes() {
        for (seconds, expected) in [(60, Recovery::CrashLoop), (61, Recovery::Restart)] {
            let mut policy = after_crashes(5);
            policy.record_uptime(Duration::from_secs(seconds));
            assert_eq!(recovery(policy, Kind::Crash), expected);
        }
    }
}
