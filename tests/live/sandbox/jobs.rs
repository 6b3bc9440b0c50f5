//! Background jobs under bubblewrap.

use super::machine::{Level, Machine, scratch_for};
use crate::prelude::*;
use crate::support::model::replies::shell;

fn server(port: u16) -> String {
    format!("python3 -m http.server {port} --bind 127.0.0.1 &")
}

/// Prints the project's one file, as soon as the server gives it.
fn client(port: u16) -> String {
    format!(
        "until exec 3<>/dev/tcp/127.0.0.1/{port}; do sleep 0.1; done 2>/dev/null
         printf 'GET /src/a HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
    )
}

#[test]
fn the_next_command_reaches_a_server() {
    let port = free_port();
    let results = Machine::new(Level::Bubblewrap).commands(&[&server(port), &client(port)]);
    assert_contains(&results[0], "Still running");
    assert_contains(&results[0], "no browser");
    assert_lacks(&results[0], "This ran in a sandbox");
    assert_contains_all(&results[1], &["200 OK", "one"]);
}

#[test]
fn a_confined_server_is_out_of_the_machines_reach() {
    let port = free_port();
    let model = Model::new([shell(&server(port)), shell(&client(port))]);
    let scratch = scratch_for(&model).with_profile("permission_mode = 'auto'");
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    assert_contains(&model.tool_results()[1], "200 OK");
    assert!(std::net::TcpStream::connect(("127.0.0.1", port)).is_err());
}

#[test]
fn even_a_daemon_dies_with_a_killed_agent() {
    let model = Model::new([shell(
        "/usr/bin/setsid flock lock sh -c 'echo up; sleep 600' &",
    )]);
    let scratch = scratch_for(&model).with_profile("permission_mode = 'auto'");
    let is_unlocked = || scratch.shell("flock -n lock echo free || true") == "free\n";
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    wait_until("the job runs", || !is_unlocked());
    editor.kill();
    wait_until("the job has died", is_unlocked);
}

/// Has a job create `.envrc` between two turns. Gives the name that is left after this answer.
fn name_left_after(answer: &'static str) -> String {
    let job = "(echo up; until test -e now; do sleep 0.01; done; touch .envrc) &";
    let model = Model::new([shell(job)]);
    let scratch = scratch_for(&model).with_profile("permission_mode = 'auto'");
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    scratch.write("now", "");
    wait_until("it is planted", || scratch.exists(".envrc"));
    editor.answers.push_back(answer);
    editor.turn("Next");
    scratch.shell("ls .envrc*")
}

#[test]
fn a_file_that_appears_beside_a_job_is_held_unless_the_user_owns_it() {
    assert_eq!(name_left_after("reject_once"), ".envrc.held\n");
    assert_eq!(name_left_after("allow_once"), ".envrc\n");
}

#[test]
fn a_command_that_stays_in_our_session_cannot_open_its_terminal() {
    let result = Machine::new(Level::Bubblewrap).command("stat -c %t:%T /dev/tty /dev/null");
    assert_eq!(result, "1:3\n1:3");
}

#[test]
fn a_confined_command_can_read_a_jobs_log() {
    let job = "(until test -e now; do sleep 0.01; done; echo LATER; sleep 600) & echo up";
    let logs = "~/Library/*/do-something/sessions/*/jobs/*.log";
    let reader = format!("touch now; until grep LATER {logs}; do sleep 0.01; done");
    let results = Machine::new(Level::Bubblewrap).commands(&[job, &reader]);
    assert_eq!(results[1], "LATER");
}

#[test]
fn a_long_failure_is_not_blamed_on_the_sandbox() {
    let result = Machine::new(Level::Bubblewrap).command("seq 100000; false");
    assert_contains(&result, "Whole output");
    assert_lacks(&result, "sandbox");
}
