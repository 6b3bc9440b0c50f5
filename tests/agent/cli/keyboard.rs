//! Questions at a real terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Stdio;

use crate::prelude::*;

/// Types some text before the question about `rm a` and some after it. Says whether `a` is gone.
fn is_deleted_by_typing(before: &str, after: &str) -> bool {
    let (_model, scratch) = scripted_in_mode("agent", [shell("rm a")]);
    scratch.write("a", "");
    let terminal = nix::pty::openpty(None, None).unwrap();
    let mut keyboard = File::from(terminal.master);
    keyboard.write_all(before.as_bytes()).unwrap();
    let mut command = scratch.command(&["run", "Go"]);
    command.stdin(terminal.slave.try_clone().unwrap());
    let mut agent = KillOnDrop::spawn(command.stdout(Stdio::null()).stderr(terminal.slave));

    let mut screen = Vec::new();
    while !screen.ends_with(b"Reject: ") {
        let mut byte = [0];
        keyboard.read_exact(&mut byte).unwrap();
        screen.extend(byte);
    }
    keyboard.write_all(after.as_bytes()).unwrap();
    agent.exit_code();
    !scratch.exists("a")
}

#[test]
fn an_answer_after_the_question_counts() {
    assert!(is_deleted_by_typing("", "y\n"));
}

#[test]
fn what_was_typed_before_a_question_never_answers_it() {
    assert!(!is_deleted_by_typing("y\n", "n\n"));
}
