//! No spelling of a path gets past a permission, and no other program's hold on a file loses a write.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;

use do_something_launcher::system;
use widestring::U16CString;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_SHARE_READ, FILE_SHARE_WRITE, GetShortPathNameW,
};

use crate::prelude::*;

/// Plays one call in `edits` mode, and rejects any question. Gives its result and whether it asked.
fn play(call: impl FnOnce(&Scratch) -> Value) -> (Scratch, String, bool) {
    let (model, scratch) = scripted_in_mode("edits", []);
    model.add_replies([call(&scratch)]);
    let mut editor = Editor::bare(&scratch);
    editor.answers.push_back("reject_once");
    editor.turn("Go");
    let has_asked = !editor.questions().is_empty();
    (scratch, model.tool_results().remove(0), has_asked)
}

#[test]
fn each_spelling_of_a_file_in_the_project_means_that_file() {
    let spellings: [fn(String) -> String; 5] = [
        |_| r"src\a.txt".into(),
        |project| format!(r"{project}/src/a.txt").replace('/', r"\"),
        |project| format!("{}/SRC/A.TXT", project.to_uppercase()),
        |project| {
            format!(
                "/{}{}/src/a.txt",
                project[..1].to_lowercase(),
                &project[2..]
            )
        },
        |project| format!(r"\\?\{}\src\a.txt", project.replace('/', r"\")),
    ];
    for spell in spellings {
        let (scratch, result, has_asked) = play(|scratch| {
            scratch.write("src/a.txt", "old\n");
            edit(&spell(scratch.project.with_slashes()), "old", "new")
        });
        assert!(!has_asked, "{result}");
        assert_eq!(scratch.read("src/a.txt"), "new\n", "{result}");
        assert_contains(&result, "src/a.txt");
    }
}

#[test]
fn backslashes_lead_out_of_the_project_only_with_leave() {
    let (scratch, _, has_asked) = play(|_| write(r"src\..\..\a.txt", "x"));
    assert!(has_asked && !scratch.exists("../a.txt"));
}

#[test]
fn a_short_name_hides_no_protected_folder() {
    let (scratch, result, has_asked) = play(|scratch| {
        scratch.write(".githooks/a", "");
        let long = U16CString::from_os_str_truncate(scratch.project.join(".githooks"));
        let mut short = [0; 260];
        // SAFETY: the first text ends in a zero, and the second has this much room.
        let length = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), 260) };
        let short = String::from_utf16_lossy(&short[..length as usize]);
        let name = short.rsplit('\\').next().unwrap();
        assert_contains(name, "~");
        write(&format!("{name}/pre-commit"), "x")
    });
    assert!(
        has_asked && !scratch.exists(".githooks/pre-commit"),
        "{result}"
    );
}

#[test]
fn a_junction_is_followed_before_it_is_judged() {
    let (scratch, _, has_asked) = play(|scratch| {
        system::symlink(&scratch.home, &scratch.project.join("link")).unwrap();
        write("link/a.txt", "x")
    });
    assert!(has_asked && !scratch.home.join("a.txt").exists());
}

#[test]
fn a_name_that_is_no_ordinary_files_is_refused_with_the_reason() {
    for (path, reason) in [
        (".env::$DATA", "hidden stream"),
        ("a.txt:more", "hidden stream"),
        (".env.", "ends in a dot"),
        (".git /config", "ends in a dot or a space"),
        ("NUL", "device"),
        ("src/com1.txt", "device"),
        (r"\\.\pipe\a", "drives"),
        (r"\\127.0.0.1\share\a", "drives"),
        ("C:a.txt", "drives"),
    ] {
        for call in [read(path), write(path, "x"), edit(path, "secret", "x")] {
            let (scratch, result, has_asked) = play(|scratch| {
                scratch.write(".env", "secret");
                call
            });
            assert_contains(&result, reason);
            assert!(!has_asked && scratch.read(".env") == "secret", "{path}");
        }
    }
}

#[test]
fn an_approved_program_reads_no_secret_by_another_spelling() {
    let calls = ["cat a", "cat .env.", "cat Q:/a", r"cat '..\a'"].map(shell);
    let (_model, scratch) = scripted_in_mode("agent", calls);
    let mut editor = Editor::bare(&scratch);
    editor.answers.push_back("allow_always");
    editor.turn("Go");
    assert_eq!(editor.questions().len(), 4);
}

fn long_path() -> String {
    format!("{}a.txt", "a folder with a rather long name/".repeat(10))
}

#[test]
fn a_file_is_created_at_a_long_path() {
    let (scratch, result, has_asked) = play(|_| write(&long_path(), "new\n"));
    assert!(!has_asked, "{result}");
    assert_eq!(scratch.read(long_path()), "new\n");
}

#[test]
fn an_edit_at_a_long_path_is_made_and_undone() {
    let (_model, scratch) = scripted_in_mode("edits", [edit(&long_path(), "old", "new")]);
    scratch.write(long_path(), "old\n");
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_eq!(scratch.read(long_path()), "new\n");
    editor.turn("/undo");
    assert_eq!(scratch.read(long_path()), "old\n");
}

/// Edits a file that another program holds open, and shares in this way.
fn edit_while_held(sharing: u32) -> (String, String) {
    let mut holder = None;
    let (scratch, result, _) = play(|scratch| {
        let path = scratch.write("a", "old\n");
        holder = File::options()
            .read(true)
            .share_mode(sharing)
            .open(path)
            .ok();
        edit("a", "old", "new")
    });
    drop(holder.unwrap());
    assert_eq!(fs::read_dir(&scratch.project).unwrap().count(), 1);
    (scratch.read("a"), result)
}

#[test]
fn a_file_that_may_not_be_replaced_is_written_in_place() {
    assert_eq!(
        edit_while_held(FILE_SHARE_READ | FILE_SHARE_WRITE).0,
        "new\n"
    );
}

#[test]
fn a_file_that_may_not_be_written_stays_whole_and_the_model_is_told() {
    let (text, result) = edit_while_held(FILE_SHARE_READ);
    assert_eq!(text, "old\n");
    assert_contains(&result, "another program has it open");
}

#[test]
fn a_files_other_streams_stay_through_an_edit() {
    let (scratch, ..) = play(|scratch| {
        scratch.write("a.txt", "old\n");
        scratch.write("a.txt:tag", "red");
        edit("a.txt", "old", "new")
    });
    assert_eq!(
        [scratch.read("a.txt"), scratch.read("a.txt:tag")],
        ["new\n", "red"]
    );
}

#[test]
fn a_glob_may_have_backslashes() {
    let (_scratch, result, _) = play(|scratch| {
        scratch.write("src/deep/a.py", "");
        scratch.write("b.py", "");
        call("list_files", json!({"glob": r"src\**\*.py"}))
    });
    assert_contains(&result, "a.py");
    assert_lacks(&result, "b.py");
}

#[test]
fn a_path_with_backslashes_in_the_prompt_attaches_that_file() {
    let (model, scratch) = scripted([]);
    scratch.write("one/a.py", "FIRST = 1\n");
    scratch.write("two/a.py", "SECOND = 2\n");
    Editor::new(&scratch).turn(r"Explain two\a.py");
    let sent = model.requests()[0].to_string();
    assert_contains(&sent, "SECOND = 2");
    assert_lacks(&sent, "FIRST = 1");
}

#[test]
fn the_path_of_a_saved_output_is_one_that_bash_takes() {
    let (model, scratch) = scripted([shell("seq 100000")]);
    Editor::new(&scratch).turn("Go");
    let result = &model.tool_results()[0];
    assert_contains(result, "Whole output: ");
    assert_lacks(result, r"\");
}
