//! Runs an agent in `auto` mode as an unprivileged user, with or without user namespaces.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::prelude::*;
use crate::support::model::replies::{call, shell};

/// The user and group `nobody`.
const NOBODY: u32 = 65534;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Bubblewrap,
    /// The agent runs where user namespaces are forbidden, so that bubblewrap fails.
    Landlock,
}

pub const LEVELS: [Level; 2] = [Level::Bubblewrap, Level::Landlock];

/// A git repository in a scratch home, with bubblewrap on the PATH.
pub fn scratch_for(model: &Model) -> Scratch {
    let path = format!("{}:/usr/bin:/bin", testbed_path("sandbox/bin"));
    let mut scratch = Scratch::for_model(model).with_env("PATH", path);
    scratch.env.remove("DO_SOMETHING_SANDBOX");
    scratch.project = scratch.home.join("my prøject");
    scratch.write("src/a", "one\n");
    scratch.write_in_home(".gitconfig", "[user]\nname = Ann\nemail = ann@a.test\n");
    scratch.shell("git init -qb main; git add .; git commit -qm First");
    scratch
}

/// The same in `auto` mode at one level, for a test that has an editor.
pub fn in_auto_mode(level: Level, replies: impl IntoIterator<Item = Value>) -> (Model, Scratch) {
    let model = Model::new(replies);
    let scratch = scratch_for(&model).with_profile("permission_mode = 'auto'");
    (
        model,
        scratch.with_env("DO_SOMETHING_SANDBOX", format!("{level:?}")),
    )
}

pub fn outside(line: &str) -> Value {
    call("run_shell", json!({"command": line, "outside": true}))
}

pub struct Machine {
    pub scratch: Scratch,
    model: Model,
    level: Level,
}

impl Machine {
    pub fn new(level: Level) -> Self {
        let model = Model::new([]);
        let scratch = scratch_for(&model);
        // The repository may be in a folder that the unprivileged user cannot enter.
        let tools = scratch.home.with_file_name("tools");
        let copy = format!(
            "mkdir -p {0}/bin; cp '{BINARY}' {0}/bin; cp -R '{1}'/bin/bwrap {0}/bin; cp -R '{1}'/lib {0}",
            tools.display(),
            testbed_path("sandbox")
        );
        scratch.shell(&copy);
        let scratch = scratch.with_env("PATH", format!("{}/bin:/usr/bin:/bin", tools.display()));
        Self {
            scratch,
            model,
            level,
        }
    }

    /// Runs the program with these arguments, and gives all that it printed.
    pub fn agent(&self, args: &[&str]) -> String {
        let mut command = match self.level {
            Level::Bubblewrap => self.scratch.program("env"),
            Level::Landlock => {
                let mut outer = self.scratch.program("bwrap");
                outer.args(["--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]);
                outer
            }
        };
        command.arg("do-something").args(args);
        crate::support::model::note_prompts_of(args);
        let output = self.unprivileged(command);
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    }

    fn unprivileged(&self, mut command: Command) -> std::process::Output {
        if !nix::unistd::geteuid().is_root() {
            return command.output().unwrap();
        }
        let give_to = |owner: u32| {
            let mut chown = Command::new("chown");
            chown
                .args(["-hR", &format!("{owner}:{owner}")])
                .arg(self.scratch.home.parent().unwrap());
            assert!(chown.status().unwrap().success());
        };
        give_to(NOBODY);
        let output = command.uid(NOBODY).gid(NOBODY).output().unwrap();
        give_to(0);
        output
    }

    /// Has the model run a command in a mode, with nobody to ask, and gives what the model is told.
    pub fn command_in(&self, mode: &str, line: &str) -> String {
        self.model.add_replies([shell(line)]);
        self.agent(&["run", "--permission-mode", mode, "Go"]);
        self.model.tool_results().pop().unwrap()
    }

    /// Has the model run several commands in one turn of `auto` mode, and gives their results.
    pub fn commands(&self, lines: &[&str]) -> Vec<String> {
        self.results_of(lines.iter().map(|line| shell(line)))
    }

    /// Like [`Self::commands`], for any replies. Gives only their results.
    pub fn results_of(&self, replies: impl IntoIterator<Item = Value>) -> Vec<String> {
        self.model.add_replies(replies);
        self.agent(&["run", "--permission-mode", "auto", "Go"]);
        self.model.tool_results()
    }

    /// The text of the last request's last message.
    pub fn last_told(&self) -> String {
        self.model.last_text()
    }

    pub fn configure(&self, text: &str) {
        self.scratch
            .write_in_home(".config/do-something/config.toml", text);
    }

    pub fn command(&self, line: &str) -> String {
        self.command_in("auto", line)
    }

    pub fn has_in_home(&self, name: &str) -> bool {
        fs::symlink_metadata(self.scratch.home.join(name)).is_ok()
    }
}
