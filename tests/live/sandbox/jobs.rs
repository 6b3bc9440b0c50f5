//! Background jobs in the sandbox.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::machine::{LEVELS, Level, Machine, in_auto_mode, scratch_for};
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
    for level in LEVELS {
        let port = free_port();
        let results = Machine::new(level).commands(&[&server(port), &client(port)]);
        assert_contains(&results[0], "Still running");
        assert_contains_all(&results[1], &["200 OK", "one"]);
    }
}

/// What the user's browser gets, once the server is within its reach.
fn page(port: u16, path: &str) -> String {
    let mut page = String::new();
    wait_until("the server answers", || {
        TcpStream::connect(("127.0.0.1", port)).is_ok_and(|mut stream| {
            write!(stream, "GET {path} HTTP/1.0\r\n\r\n").is_ok()
                && stream
                    .read_to_string(&mut page)
                    .is_ok_and(|count| count > 0)
        })
    });
    page
}

#[test]
fn the_users_browser_reaches_a_server_that_was_started_in_the_editors_terminal() {
    for level in LEVELS {
        let port = free_port();
        let (model, scratch) = in_auto_mode(level, [shell(server(port).trim_end_matches('&'))]);
        let mut editor = Editor::new(&scratch);
        editor.turn("Go");
        assert_contains(&model.tool_results()[0], &format!("listens on port {port}"));
        assert_contains(&page(port, "/src/a"), "one");
        editor.turn("/jobs stop all");
        wait_until("the port is free", || {
            TcpStream::connect(("127.0.0.1", port)).is_err()
        });
    }
}

#[test]
fn a_secret_that_is_saved_beside_a_job_stays_hidden() {
    for level in LEVELS {
        let port = free_port();
        let (_model, scratch) = in_auto_mode(level, [shell(&server(port))]);
        scratch.write(".env", "old");
        let mut editor = Editor::bare(&scratch);
        editor.turn("Go");
        scratch.shell("sed -i s/old/hush/ .env; echo hush > src/.env");
        assert_lacks(&(page(port, "/.env") + &page(port, "/src/.env")), "hush");
    }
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
