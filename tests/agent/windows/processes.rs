//! Git Bash, the missing sandbox, and an editor that ends the agent's whole job.

use std::os::windows::io::AsRawHandle;
use std::process::Stdio;

use win32job::{ExtendedLimitInfo, Job};

use crate::managed::{managed, starts};
use crate::prelude::*;

#[test]
fn a_line_reaches_the_shell_as_it_was_written() {
    let (model, scratch) = scripted([shell(r#"printf '%s|' 'a\\b' "c \"d\"" '*' é"#)]);
    Editor::new(&scratch).turn("Go");
    assert_contains(&model.tool_results()[0], r#"a\\b|c "d"|*|é|"#);
}

#[test]
fn without_git_bash_the_error_says_what_to_install() {
    let (model, scratch) = scripted([shell("ls")]);
    Editor::bare(&scratch.with_env("PATH", "")).turn("Go");
    let result = &model.tool_results()[0];
    // Where Git is installed for real, the registry still leads to it.
    let is_registered = [
        windows_registry::LOCAL_MACHINE,
        windows_registry::CURRENT_USER,
    ]
    .iter()
    .any(|root| root.open(r"SOFTWARE\GitForWindows").is_ok());
    assert_eq!(
        result.contains("winget install Git.Git"),
        !is_registered,
        "{result}"
    );
}

#[test]
fn auto_mode_asks_before_a_command_and_says_why() {
    let (_model, mut scratch) = scripted_in_mode("auto", [shell("ls")]);
    scratch.env.remove("DO_SOMETHING_SANDBOX");
    let mut editor = Editor::bare(&scratch);
    assert_contains(&editor.turn("Go"), "none for Windows");
    assert_eq!(editor.questions().len(), 1);
}

#[test]
fn a_turn_goes_on_when_the_supervisor_dies_with_another_windows_job() {
    let scratch = managed(&["wedges"], "");
    let job =
        Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close()).unwrap();
    // The first window starts nothing until its prompt has come, so all that it starts is in the job.
    let mut first = KillOnDrop::spawn(scratch.command(&["run"]).stdin(Stdio::piped()));
    job.assign_process(first.0.as_raw_handle() as isize)
        .unwrap();
    std::io::Write::write_all(&mut first.0.stdin.take().unwrap(), b"Go").unwrap();
    wait_until("its request is under way", || {
        scratch.home.join("wedges.wedged").exists()
    });
    let (supervisor, server) = (scratch.supervisor_pid(), scratch.server_pid());

    let mut second = Editor::bare(&scratch);
    let turn = second.begin("Go");
    second.wait_for_title("Queued");
    drop(job);
    wait_until_gone(supervisor);
    wait_until_gone(server);

    assert_eq!(second.finish(turn), "end_turn");
    assert_contains(&second.text(), "I am wedges.");
    assert_eq!(starts(&scratch, "wedges").len(), 2);
}

#[test]
fn a_command_that_runs_on_is_a_job_that_the_user_can_stop() {
    let job = call(
        "run_shell",
        json!({"command": "while :; do sleep 1; done", "background": true}),
    );
    let (_model, scratch) = scripted_in_mode("client", [job]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    let listing = editor.turn("/jobs");
    let mut numbers = listing.split(|it: char| !it.is_ascii_digit());
    let pid = numbers.find_map(|it| it.parse().ok()).unwrap();
    assert!(is_alive(pid), "{listing}");
    editor.turn("/jobs stop all");
    wait_until_gone(pid);
}

#[test]
fn what_a_command_did_is_undone() {
    let line = "mv a.txt b.txt; mkdir -p new/deep; echo x > new/deep/c; rm src/d; git branch extra; sed -i s/x/y/ e";
    let (_model, scratch) = scripted_in_mode("client", [shell(line)]);
    scratch.write("a.txt", "one\r\n");
    scratch.write("src/d", "two");
    scratch.write("e", "x");
    scratch.shell("git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm One");
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    assert_contains_all(&editor.turn("/undo"), &["`src/d`", "the branch `extra`"]);
    assert_eq!(
        scratch.shell("git status --short; git branch --list extra"),
        ""
    );
    assert!(!scratch.exists("new"));
}

#[test]
fn a_missing_git_bash_is_named_by_all_that_needs_it() {
    let (_model, scratch) = scripted([]);
    let scratch = scratch.with_env("DO_SOMETHING_BASH", r"C:\nowhere\bash.exe");
    let goal = [
        "run", "--goal", "--check", "false", "--allow", "false", "Go",
    ];
    for arguments in [&goal[..], &["setup", "--from-editor"], &["doctor"]] {
        let output = scratch.run(arguments);
        assert_ne!(output.code, 0, "{arguments:?}");
        assert_contains(&(output.stdout + &output.stderr), "DO_SOMETHING_BASH names");
    }
}

#[test]
fn output_is_not_sent_to_a_file_named_nul() {
    let calls = [
        "ls missing 2>nul",
        "echo a > NUL; ls",
        "echo 'a >nul' >null",
    ]
    .map(shell);
    let (model, scratch) = scripted(calls);
    Editor::new(&scratch).turn("Go");
    let results = model.tool_results();
    assert_contains(&results[0], "/dev/null");
    assert_contains(&results[1], "/dev/null");
    assert_eq!(scratch.read("null"), "a >nul\n");
}
