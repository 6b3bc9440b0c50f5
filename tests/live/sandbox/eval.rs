//! `eval` confines the model's commands and the task's check, and so need not ask.

use super::machine::scratch_for;
use crate::prelude::*;
use crate::support::model::replies::shell;

#[test]
fn a_task_can_write_only_in_its_own_project() {
    let model = Model::new([]);
    let scratch = scratch_for(&model);
    let outside = scratch.write_in_home("outside", "mine\n");
    let spoil = format!("echo spoilt > '{}'", outside.display());
    model.add_replies([shell(&format!("echo new > a.txt; {spoil}"))]);
    scratch.write("task/prompt.md", "Make it new.");
    scratch.write("task/files/a.txt", "old\n");
    let check = format!("({spoil}); grep -q new a.txt && grep -q Done \"$ANSWER\"");
    scratch.write("task/check.sh", check);

    let report = scratch.run(&["eval", "--json", "--tasks", "task"]).json();

    assert_eq!(report["passed"], 1, "{report}");
    assert_eq!(scratch.read(outside), "mine\n");
}
