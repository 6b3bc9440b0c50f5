//! `/undo` and `/redo` of what commands did.

use crate::prelude::*;

const PROJECT: &str = r"
    mkdir -p src/deep empty
    printf 'one\r\n' > a; printf 'two\n' > src/b; printf '\0\377' > src/deep/bin
    printf 'echo\n' > run; chmod 755 run; ln -s a link
    echo ignored > .gitignore; mkdir ignored; echo precious > ignored/data
";
/// Prints every path with its mode, its link's target and its checksum.
const LIST_TREE: &str = r#"find . | sort | while read -r path; do
    ls -ld "$path" | cut -c1-10; echo "$path"; readlink "$path" || true
    if [ -f "$path" ]; then cksum < "$path"; fi
done"#;

fn project(replies: impl IntoIterator<Item = Value>) -> (Model, Scratch) {
    let (model, scratch) = scripted_in_mode("client", replies);
    scratch.shell(PROJECT);
    (model, scratch)
}

#[track_caller]
fn assert_undone_then_redone(replies: Vec<Value>) {
    let what = json!(replies).to_string();
    let (_model, scratch) = project(replies);
    let before = scratch.shell(LIST_TREE);
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    let after = scratch.shell(LIST_TREE);
    for _ in 0..2 {
        let report = editor.turn("/undo");
        assert_eq!(scratch.shell(LIST_TREE), before, "{what}\n{report}");
        let report = editor.turn("/redo");
        assert_eq!(scratch.shell(LIST_TREE), after, "{what}\n{report}");
    }
}

#[test]
fn edits_mixed_with_commands_are_undone() {
    assert_undone_then_redone(vec![
        edit("src/b", "two", "2"),
        shell("mv src lib && rm run && sed -i.old s/one/1/ a"),
        edit("lib/b", "2", "3"),
        write("new", "x"),
        shell("chmod +x new"),
    ]);
}

#[test]
fn a_folder_that_became_a_link_is_undone() {
    assert_undone_then_redone(vec![shell("mv src lib && ln -s lib src")]);
}

#[test]
fn any_commands_are_undone_then_redone() {
    const NAMES: &[&str] = &[
        "a", "src", "src/b", "src/deep", "run", "link", "empty", "new",
    ];
    const COMMANDS: &[&str] = &[
        "mv ONE TWO",
        "rm -r ONE",
        // BSD's `cp` would copy a folder into itself without end.
        "case TWO in ONE*) ;; *) cp -R ONE TWO;; esac",
        "mkdir -p ONE/made",
        "chmod 700 ONE",
        "echo more >> ONE",
        "rm -r TWO; ln -s ONE TWO",
        r"rm -r ONE; printf '\0' > ONE",
    ];
    for seed in 0..25 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut command = || {
            let template = random.choice(COMMANDS).unwrap();
            let line = template.replace("ONE", random.choice(NAMES).unwrap());
            line.replace("TWO", random.choice(NAMES).unwrap())
        };
        let lines = [0; 3].map(|_| format!("{}; {}; true", command(), command()));
        assert_undone_then_redone(lines.iter().map(|line| shell(line)).collect());
    }
}

#[test]
fn a_command_is_undone_after_the_agent_was_killed() {
    let (_model, scratch) = project([shell("rm -r src")]);
    let before = scratch.shell(LIST_TREE);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    Editor::load(&scratch, &editor.kill()).turn("/undo");
    assert_eq!(scratch.shell(LIST_TREE), before);
}

#[test]
fn the_users_later_change_is_spared() {
    let (_model, scratch) = project([shell("echo new > made; echo x > a")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    scratch.write("made", "mine");
    assert_contains(&editor.turn("/undo"), "Left `made` alone");
    assert_eq!(
        [scratch.read("made"), scratch.read("a")],
        ["mine", "one\r\n"]
    );
}

#[test]
fn the_users_change_between_two_commands_is_not_the_agents() {
    let (model, scratch) = project([shell("touch first")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("One");
    scratch.write("a", "mine");
    model.add_replies([shell("touch second")]);
    editor.turn("Two");
    editor.turn("/undo");
    assert_eq!(scratch.read("a"), "mine");
}

#[test]
fn redo_spares_what_the_user_has_changed_since_the_undo() {
    let (_model, scratch) = project([shell("rm a")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    editor.turn("/undo");
    scratch.write("a", "mine");
    assert_contains(&editor.turn("/redo"), "Left `a` alone");
    assert_eq!(scratch.read("a"), "mine");
}

#[test]
fn ignored_data_is_undone_then_redone() {
    for command in [
        "git init -q; git clean -qfdx; rm -rf .git",
        "tar czf all.tgz ignored && rm -r ignored",
        "echo dist > .gitignore; sed -i.old s/p/q/ ignored/data",
        "mv ignored/data a",
        "mv ignored src",
    ] {
        assert_undone_then_redone(vec![shell(command)]);
    }
}

#[test]
fn an_ignored_file_that_is_still_there_is_put_back_only_by_name() {
    for commands in [
        &["echo new > ignored/data"][..],
        &["rm ignored/data", "echo new > ignored/data"],
    ] {
        let (model, scratch) = project([shell("touch good")]);
        let mut editor = Editor::bare(&scratch);
        editor.turn("One");
        model.add_replies(commands.iter().map(|line| shell(line)));
        editor.turn("Two");
        assert_contains(&editor.turn("/undo"), "only `/undo FILE` puts it back");
        assert_eq!(scratch.read("ignored/data"), "new\n");
        editor.turn("/undo ignored/data");
        assert_eq!(scratch.read("ignored/data"), "precious\n");
        assert!(scratch.exists("good"));
    }
}

#[test]
fn an_ignored_file_that_a_command_made_is_data_once_someone_else_has_written_it() {
    for is_users in [false, true] {
        let (model, scratch) = project([shell("echo made > ignored/new")]);
        let mut editor = Editor::bare(&scratch);
        editor.turn("One");
        if is_users {
            scratch.write("ignored/new", "mine");
        }
        model.add_replies([shell("rm ignored/new")]);
        editor.turn("Two");
        editor.turn("/undo");
        assert_eq!(scratch.exists("ignored/new"), is_users);
    }
}

#[test]
fn a_journal_never_comes_back_beside_another_state_of_its_database() {
    for (command, afterwards) in [
        ("echo newer >> ignored/data; rm ignored/data-wal", "true"),
        ("rm ignored/data*", "echo newer > ignored/data"),
    ] {
        let (_model, scratch) = project([shell(command)]);
        scratch.write("ignored/data-wal", "pages");
        let mut editor = Editor::bare(&scratch);
        editor.turn("Go");
        scratch.shell(afterwards);
        editor.turn("/undo");
        editor.turn("/undo ignored");
        assert_contains(&scratch.read("ignored/data"), "newer");
        assert!(!scratch.exists("ignored/data-wal"), "{command}");
    }
}

#[test]
fn the_loss_of_ignored_data_is_told_and_is_its_own_step() {
    let (model, scratch) = project([shell("touch good")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("One");
    model.add_replies([shell("rm ignored/data")]);
    assert_contains(&editor.turn("Two"), "deleted `ignored/data`");
    editor.turn("/undo");
    assert_eq!(scratch.read("ignored/data"), "precious\n");
    assert!(scratch.exists("good"));
}

#[test]
fn an_archive_of_data_that_has_no_copy_is_never_removed() {
    for fill in [
        "dd if=/dev/null bs=1 seek=40000000 of=ignored/large",
        "cd ignored; seq 5001 | xargs touch",
    ] {
        let (_model, scratch) = project([shell("tar czf all.tgz ignored && rm -r ignored")]);
        scratch.shell(fill);
        let mut editor = Editor::bare(&scratch);
        assert_contains(&editor.turn("Go"), "cannot take back");
        editor.turn("/undo");
        assert!(scratch.exists("all.tgz"), "{fill}");
    }
}

#[test]
fn build_output_is_passed_over_unless_git_tracks_it() {
    let (_model, scratch) = project([shell("rm -r dist")]);
    scratch.shell(
        "echo dist > .gitignore; mkdir dist; echo a > dist/made; echo b > dist/tracked
         git init -q; git add -f dist/tracked; echo work > dist/tracked",
    );
    let mut editor = Editor::bare(&scratch);
    assert_lacks(&editor.turn("Go"), "dist/made");
    editor.turn("/undo");
    assert_eq!(scratch.read("dist/tracked"), "work\n");
    assert!(!scratch.exists("dist/made"));
}

#[test]
fn what_another_thread_writes_during_a_command_is_not_undone() {
    let slow = "rm a; echo $$ > pid; until test -e go-on; do sleep 0.01; done";
    let (model, scratch) = project([shell(slow)]);
    let mut editor = Editor::bare(&scratch);
    let turn = editor.begin("Go");
    scratch.wait_for_pid_in("pid");
    model.add_replies([
        edit("src/b", "two", "2"),
        write("new/c", "3"),
        shell("rm run"),
    ]);
    Editor::bare(&scratch).turn("Other");
    scratch.write("go-on", "");
    editor.finish(turn);
    assert_lacks(&editor.turn("/undo"), "alone");
    assert_eq!(
        ["a", "src/b", "new/c"].map(|it| scratch.read(it)),
        ["one\r\n", "2\n", "3"]
    );
    assert!(!scratch.exists("run"));
}

#[test]
#[cfg_attr(windows, ignore = "it uses the shell's process ids")]
fn undo_stops_at_a_turn_that_left_a_job_or_was_cut_off() {
    for command in [
        "sleep 600 & echo $! | tee ../pid",
        "echo $$ > ../pid; sleep 600",
    ] {
        let (model, scratch) = project([shell("touch good")]);
        let mut editor = Editor::bare(&scratch);
        editor.turn("One");
        model.add_replies([shell(command)]);
        let turn = editor.begin("Two");
        let pid = scratch.wait_for_pid_in("../pid");
        if command.contains('&') {
            editor.finish(turn);
        }
        let session = editor.kill();
        wait_until_gone(pid);
        Editor::load(&scratch, &session).turn("/undo");
        assert!(scratch.exists("good"), "{command}");
    }
}

#[test]
fn a_secret_that_was_moved_is_moved_back_and_never_copied() {
    let (_model, scratch) = project([shell("mv .env settings")]);
    scratch.write(".env", "hush");
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    editor.turn("/undo");
    assert_eq!(scratch.read(".env"), "hush");
    assert_eq!(scratch.shell("grep -rl hush ~ . || true"), "./.env\n");
}

#[test]
fn a_home_folder_gets_no_checkpoint() {
    let (_model, mut scratch) = scripted_in_mode("client", [shell("touch made")]);
    scratch.project = scratch.home.clone();
    assert_contains(&Editor::bare(&scratch).turn("Go"), "your home folder");
}

#[test]
fn a_command_that_was_cut_off_is_said_to_be_uncovered() {
    let (_model, scratch) = project([shell("echo $$ > pid; sleep 600")]);
    let mut editor = Editor::bare(&scratch);
    editor.begin("Go");
    let pid = scratch.wait_for_pid_in("pid");
    let session = editor.kill();
    wait_until_gone(pid);
    assert_contains(
        &Editor::load(&scratch, &session).turn("/undo"),
        "while a command ran",
    );
}

#[test]
fn what_was_kept_is_deleted_with_the_session() {
    let (_model, scratch) = project([shell("rm a")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    let kept = scratch.data_folder().join("sessions").join(&editor.session);
    assert!(kept.exists());
    editor.delete_session();
    assert!(!kept.exists());
}

#[test]
fn the_only_copy_of_what_cannot_be_restored_is_never_removed() {
    for (command, path) in [("cp .env copy && rm .env", "copy"), ("mv .env a", "a")] {
        let (_model, scratch) = project([shell(command)]);
        scratch.write(".env", "precious\n");
        let mut editor = Editor::bare(&scratch);
        editor.turn("Go");
        editor.turn("/undo");
        assert_eq!(scratch.read(path), "precious\n", "{command}");
    }
}

#[test]
fn undo_stops_at_a_turn_that_it_cannot_take_back() {
    let (model, scratch) = project([shell("touch good")]);
    scratch.write(".env", "A=1");
    let mut editor = Editor::bare(&scratch);
    editor.turn("One");
    model.add_replies([shell("rm .env")]);
    editor.turn("Two");
    assert_contains(&editor.turn("/undo"), "cannot take back");
    assert!(scratch.exists("good"));
}

#[test]
fn an_undo_that_was_cut_off_is_finished_by_the_next() {
    let (model, scratch) = project([shell("touch good")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("One");
    let before = scratch.shell(LIST_TREE);
    model.add_replies([shell("rm -r src a")]);
    editor.turn("Two");
    let after = scratch.shell(LIST_TREE);
    editor.turn("/undo");
    let log = scratch.session_log(&editor);
    let session = editor.kill();

    // This is how a kill after the first file leaves the log and the project.
    let (cut_log, _) = log.split_once(r#"{"type":"undo_ended"}"#).unwrap();
    scratch.write(scratch.session_log_path(&session), cut_log);
    scratch.shell("rm -r src");

    let mut editor = Editor::load(&scratch, &session);
    editor.turn("/undo");
    assert_eq!(scratch.shell(LIST_TREE), before);
    editor.turn("/redo");
    assert_eq!(scratch.shell(LIST_TREE), after);
}

#[test]
#[cfg_attr(windows, ignore = "it sends a signal")]
fn a_command_that_a_signal_cuts_off_can_be_undone() {
    for signal in [Signal::SIGTERM, Signal::SIGHUP] {
        let (_model, scratch) = project([shell("rm a; echo $PPID > pid; sleep 600")]);
        let mut editor = Editor::bare(&scratch);
        editor.begin("Go");
        let agent = scratch.wait_for_pid_in("pid");
        send_signal(agent, signal);
        wait_until_gone(agent);
        Editor::load(&scratch, &editor.session).turn("/undo");
        assert_eq!(scratch.read("a"), "one\r\n");
    }
}

#[test]
fn a_folder_is_moved_back_with_its_secrets() {
    let (_model, scratch) = project([shell("mv src server")]);
    scratch.shell("echo .env >> .gitignore; echo hush > src/.env");
    let before = scratch.shell(LIST_TREE);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    let after = scratch.shell(LIST_TREE);
    let report = editor.turn("/undo");
    assert_eq!(scratch.shell(LIST_TREE), before, "{report}");
    editor.turn("/redo");
    assert_eq!(scratch.shell(LIST_TREE), after);
}

#[test]
fn a_file_that_was_left_alone_is_undone_once_the_users_change_is_gone() {
    let (_model, scratch) = project([shell("echo new > a")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    scratch.write("a", "mine");
    editor.turn("/undo");
    scratch.write("a", "new\n");
    editor.turn("/undo");
    assert_eq!(scratch.read("a"), "one\r\n");
}

#[test]
fn what_cannot_be_redone_is_written_out() {
    let (_model, scratch) = project([shell("echo undone > a")]);
    let mut editor = Editor::bare(&scratch);
    let work = editor.turn("Go");
    assert_eq!(scratch.read("a"), "undone\n", "{work}");
    let report = editor.turn("/undo");
    assert_eq!(scratch.read("a"), "one\r\n", "{work}\n{report}");
    scratch.write("a", "mine");
    let report = editor.turn("/redo");
    assert_eq!(scratch.read(report.rsplit('`').nth(1).unwrap()), "undone\n");
}
