//! The working tree's diff, taken so that no setting of the repository gets to run a program.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use do_something_launcher::unix::Group;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use super::process::child_command;
use super::project::Workspace;
use super::sensitive::is_secret;
use crate::text;

/// Git's output is cut at this size.
const MAX_OUTPUT: u64 = 4 << 20;
/// The most bytes that a list of file names may take.
const MAX_NAME_LIST: usize = 2000;

const DIFF: &[&str] = &[
    "diff",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--ignore-submodules=all",
    "--relative",
];

/// Describes the uncommitted changes in about `bytes` of Markdown, or gives `None` if there are
/// none. The content of a file that may hold secrets is left out.
pub async fn working_tree_diff(workspace: &Workspace, bytes: usize) -> Result<Option<String>> {
    let git = Git::open(workspace).await?;
    let untracked = git.untracked_names().await?;
    let base = git.base().await?;
    let changed = git.changed_names(&base).await?;
    let diff = git.diff_without_secrets(&base, &changed).await?;

    let mut sections = Vec::new();
    if !diff.is_empty() {
        sections.push(text::fence(&text::clip(&diff, bytes)));
    }
    if diff.len() > bytes {
        sections.push(format!(
            "The diff is cut; read the rest from the files. Changed: {}",
            name_list(&changed)
        ));
    }
    if !untracked.is_empty() {
        let names = name_list(&untracked);
        sections.push(format!("New files, which you can read: {names}"));
    }
    if sections.is_empty() {
        return Ok(None);
    }
    Ok(Some(sections.join("\n\n")))
}

fn name_list(names: &[String]) -> String {
    text::clip(&names.join(", "), MAX_NAME_LIST).into_owned()
}

/// Splits the output of a git command that was given `-z`.
fn split_names(output: &str) -> Vec<String> {
    output.split_terminator('\0').map(str::to_owned).collect()
}

struct Git<'a> {
    workspace: &'a Workspace,
    /// The keys and values of settings that override the repository's.
    overrides: Vec<(String, &'static str)>,
}

impl<'a> Git<'a> {
    /// Turns off the repository's file monitor, hooks and filters.
    async fn open(workspace: &'a Workspace) -> Result<Self> {
        let mut git = Self {
            workspace,
            overrides: vec![
                ("core.fsmonitor".into(), "false"),
                ("core.hooksPath".into(), "/dev/null"),
            ],
        };
        let args = ["config", "-z", "--name-only", "--get-regexp", r"^filter\."];
        let filter_keys = git.run(&args).await?.unwrap_or_default();
        ensure!(
            !filter_keys.contains(char::REPLACEMENT_CHARACTER),
            "`/review` does not run here: the repository has a filter whose name is not text."
        );
        for key in split_names(&filter_keys) {
            let off = if key.ends_with(".required") {
                "false"
            } else {
                ""
            };
            git.overrides.push((key, off));
        }
        Ok(git)
    }

    async fn untracked_names(&self) -> Result<Vec<String>> {
        let output = self
            .run(&["ls-files", "-z", "--others", "--exclude-standard"])
            .await?
            .context("`/review` needs a git repository, and this folder is not in one.")?;
        Ok(split_names(&output))
    }

    /// What to compare with: the last commit, or the empty tree if there is none.
    async fn base(&self) -> Result<String> {
        let mut id = self
            .run(&["rev-parse", "--verify", "--quiet", "HEAD"])
            .await?;
        if id.is_none() {
            id = self
                .run(&["hash-object", "-t", "tree", "/dev/null"])
                .await?;
        }
        Ok(id.unwrap_or_default().trim().to_owned())
    }

    async fn changed_names(&self, base: &str) -> Result<Vec<String>> {
        let args = [DIFF, &[base, "--name-only", "--no-renames", "-z"]].concat();
        let output = self.run(&args).await?.unwrap_or_default();
        Ok(split_names(&output))
    }

    async fn diff_without_secrets(&self, base: &str, changed: &[String]) -> Result<String> {
        let exclusions: Vec<String> = changed
            .iter()
            .filter(|name| is_secret(Path::new(name)))
            .map(|name| format!(":(exclude,literal){name}"))
            .collect();
        let mut args = [DIFF, &[base, "--", "."]].concat();
        args.extend(exclusions.iter().map(String::as_str));
        self.run(&args)
            .await?
            .context("`git diff` failed. Run it in a terminal to see why.")
    }

    /// Gives git's output, or `None` if git fails.
    async fn run(&self, args: &[&str]) -> Result<Option<String>> {
        let command = self.command(args);
        let mut group = Group::spawn(command).context("`/review` needs git. Install it")?;
        let pipe = group.child.stdout.take().context("no pipe")?;
        let mut output = Vec::new();
        pipe.take(MAX_OUTPUT).read_to_end(&mut output).await?;
        let was_cut = output.len() as u64 == MAX_OUTPUT;
        if !was_cut && !group.child.wait().await?.success() {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&output).into_owned()))
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = child_command("git", &self.workspace.host);
        command
            .args(["--no-pager", "--no-optional-locks"])
            .args(args)
            .current_dir(&self.workspace.root)
            .envs(self.workspace.command_env())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        // A partial clone would fetch what it lacks, through a transport that the repository names.
        command
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "none");
        command.env("GIT_CONFIG_COUNT", self.overrides.len().to_string());
        for (index, (key, value)) in self.overrides.iter().enumerate() {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command
    }
}
