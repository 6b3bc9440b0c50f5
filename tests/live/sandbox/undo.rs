//! Undo tells a confined command's changes from everyone else's.

use super::machine::{LEVELS, Level, in_auto_mode};
use crate::prelude::*;
use crate::support::model::replies::{shell, write};

/// It waits in the middle until the test lets it go on.
fn pausing(first: &str, then: &str) -> Value {
    shell(&format!(
        "{first}; echo 1 > .git/tmp_paused; until test -e .git/tmp_go; do sleep 0.01; done; {then}"
    ))
}

fn with_pause(editor: &mut Editor, scratch: &Scratch, meanwhile: impl FnOnce()) -> u64 {
    scratch.shell("rm -f .git/tmp_paused .git/tmp_go");
    let turn = editor.begin("Go");
    scratch.wait_for_pid_in(".git/tmp_paused");
    meanwhile();
    scratch.write(".git/tmp_go", "");
    turn
}

#[test]
fn what_the_user_saves_during_a_command_survives_its_undo() {
    for level in LEVELS {
        let (_model, scratch) =
            in_auto_mode(level, [pausing("touch made", "echo lost > src/a; rm new")]);
        let mut editor = Editor::bare(&scratch);
        let saves = "echo mine | tee src/a new notes; git tag mine";
        let turn = with_pause(&mut editor, &scratch, || drop(scratch.shell(saves)));
        editor.finish(turn);
        editor.turn("/undo");
        assert_eq!(
            scratch.shell("cat src/a new notes; git tag"),
            "mine\n".repeat(4),
            "{level:?}"
        );
        assert!(!scratch.exists("made"));
    }
}

#[test]
fn a_save_after_the_command_has_written_the_file_survives_too() {
    let (_model, scratch) = in_auto_mode(
        Level::Bubblewrap,
        [pausing("echo formatted > src/a", "true")],
    );
    let temporary = scratch.write_in_home("tmp/empty", "").with_file_name("");
    let scratch = scratch.with_env("TMPDIR", temporary.display());
    let mut editor = Editor::bare(&scratch);
    let turn = with_pause(&mut editor, &scratch, || {
        let is_settled = || !scratch.shell("grep -rs Settled ~/tmp || true").is_empty();
        wait_until("the warden has seen the file closed", is_settled);
        scratch.write("src/a", "mine");
    });
    editor.finish(turn);
    assert_contains(&editor.turn("/undo"), "cannot take back");
    assert_eq!(scratch.read("src/a"), "mine");
}

const FILES: [&str; 4] = ["a", "b", "src/a", "data/db"];
const COMMANDS: &[&str] = &[
    "echo made >> F",
    "rm -f F",
    "sed -i s/./x/ F",
    "mv F moved",
    "git add -A; git commit -m More",
    "git checkout -B N",
    "git checkout main",
    "git stash -u",
    "git stash pop",
    "git reset --hard; git clean -fdx",
    "git merge N",
];
/// The files, the branch, the refs, the stash and the index.
const STATE: &str = "find . -name .git -prune -o -type f -exec cksum {} + | sort
    git status -sb; git show-ref; git stash list; git ls-files -s";

/// Random turns of two threads, the user's saves and kills.
struct Trial {
    random: fastrand::Rng,
    model: Model,
    scratch: Scratch,
    threads: Vec<Editor>,
    /// Each of the user's saves is a file of its own, with a text of its own.
    saves: Vec<String>,
}

impl Trial {
    fn command(&mut self) -> String {
        let file = self
            .random
            .choice([FILES.map(String::from).to_vec(), self.saves.clone()].concat());
        let branch = self.random.choice(["one", "two"]).unwrap();
        let command = self.random.choice(COMMANDS).unwrap();
        command
            .replace('F', &file.unwrap())
            .replace(" N", &format!(" {branch}"))
    }

    fn new_save(&mut self) -> String {
        self.saves.push(format!("saved{}", self.saves.len()));
        self.saves.last().unwrap().clone()
    }

    /// Gives the thread, if it has made a turn that it can take back.
    fn step(&mut self) -> Option<usize> {
        let thread = self.random.usize(..2);
        let (first, then) = (self.command(), self.command());
        match self.random.usize(..5) {
            0 => {
                let name = format!("written{}", self.random.u32(..));
                self.model
                    .add_replies([write(&name, "text"), shell(&first)]);
                self.threads[thread].turn("Go");
            }
            1 => {
                self.model.add_replies([shell(&format!("{first}; {then}"))]);
                self.threads[thread].turn("Go");
            }
            2 => {
                let name = self.new_save();
                self.model.add_replies([pausing(&first, &then)]);
                let save = || drop(self.scratch.write(&name, &name));
                let turn = with_pause(&mut self.threads[thread], &self.scratch, save);
                self.threads[thread].finish(turn);
            }
            3 => {
                let name = self.new_save();
                self.scratch.write(&name, &name);
                return None;
            }
            _ => {
                let session = self.threads.remove(thread).kill();
                self.threads
                    .insert(thread, Editor::load(&self.scratch, &session));
                return None;
            }
        }
        Some(thread)
    }

    fn assert_undo_then_redo_changes_nothing(&mut self, thread: usize) {
        let state = self.scratch.shell(STATE);
        let undone = self.threads[thread].turn("/undo");
        if undone.contains("Restored") || undone.contains("Removed") {
            let redone = self.threads[thread].turn("/redo");
            assert_eq!(self.scratch.shell(STATE), state, "{undone}\n{redone}");
        }
    }
}

#[test]
fn in_any_order_no_save_is_lost_and_undo_then_redo_changes_nothing() {
    let seeds: u64 = std::env::var("UNDO_SEEDS").map_or(4, |it| it.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let (model, scratch) = in_auto_mode(LEVELS[seed as usize % 2], []);
        scratch.shell("echo data > .gitignore; echo a | tee a b; git add .; git commit -qm Files");
        scratch.write("data/db", "rows");
        let mut trial = Trial {
            random: fastrand::Rng::with_seed(seed),
            threads: vec![Editor::bare(&scratch), Editor::bare(&scratch)],
            saves: Vec::new(),
            model,
            scratch,
        };
        // A thread is stored with its first prompt.
        for thread in &mut trial.threads {
            thread.turn("Hello");
        }
        let mut turns = Vec::new();
        for _ in 0..12 {
            if let Some(thread) = trial.step() {
                trial.assert_undo_then_redo_changes_nothing(thread);
                turns.push(thread);
            }
        }
        let mut reports = String::new();
        for thread in turns.into_iter().rev() {
            reports += &trial.threads[thread].turn("/rewind");
        }
        for name in &trial.saves {
            let text = std::fs::read_to_string(trial.scratch.project.join(name));
            assert_eq!(text.ok().as_ref(), Some(name), "{reports}");
        }
        assert_eq!(
            trial.scratch.shell("git fsck --no-dangling; git branch"),
            "* main\n",
            "{reports}"
        );
    }
}

#[test]
fn a_held_file_and_a_new_key_are_taken_back() {
    for level in LEVELS {
        let command = "mkdir -p .github/workflows; echo a | tee .github/workflows/ci.yml cert.pem";
        let (_model, scratch) = in_auto_mode(level, [shell(command)]);
        scratch.run(&["run", "Go"]);
        assert!(scratch.exists(".github.held/workflows/ci.yml"), "{level:?}");
        scratch.run(&["run", "--continue", "/undo"]);
        assert_eq!(
            scratch.shell("ls -A | grep 'github\\|pem' || true"),
            "",
            "{level:?}"
        );
    }
}
