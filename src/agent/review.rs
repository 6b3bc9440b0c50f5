//! The working tree's diff for `/review`, taken so that no setting of the repository gets to run a program.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};
use do_something_launcher::unix::Group;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::text;
use crate::workspace::{Job, is_secret};

const MAX_OUTPUT: u64 = 4 << 20;

struct Git<'a> {
    folder: &'a Path,
    /// Settings that override the repository's.
    settings: Vec<(String, &'static str)>,
}

impl Git<'_> {
    /// `None` if git fails.
    async fn run(&self, args: &[&str]) -> Result<Option<String>> {
        let mut command = Command::new("git");
        command
            .args(["--no-pager", "--no-optional-locks"])
            .args(args)
            .current_dir(self.folder)
            .envs(Job::environment());
        // A partial clone would fetch what it lacks, through a transport that the repository names.
        command.envs([
            ("GIT_NO_LAZY_FETCH", "1"),
            ("GIT_ALLOW_PROTOCOL", "none"),
            ("GIT_CONFIG_COUNT", &self.settings.len().to_string()),
        ]);
        for (at, (key, value)) in self.settings.iter().enumerate() {
            command
                .env(format!("GIT_CONFIG_KEY_{at}"), key)
                .env(format!("GIT_CONFIG_VALUE_{at}"), value);
        }
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut group = Group::spawn(command).context("`/review` needs git. Install it")?;
        let mut bytes = Vec::new();
        let cut = group
            .child
            .stdout
            .take()
            .context("no pipe")?
            .take(MAX_OUTPUT)
            .read_to_end(&mut bytes)
            .await? as u64
            == MAX_OUTPUT;
        Ok((cut || group.child.wait().await?.success())
            .then(|| String::from_utf8_lossy(&bytes).into_owned()))
    }
}

/// At most about `bytes` of Markdown, or `None` if nothing has changed.
pub async fn diff(folder: &Path, bytes: usize) -> Result<Option<String>> {
    let mut git = Git {
        folder,
        settings: vec![
            ("core.fsmonitor".into(), "false"),
            ("core.hooksPath".into(), "/dev/null"),
        ],
    };
    let filters = git
        .run(&["config", "-z", "--name-only", "--get-regexp", r"^filter\."])
        .await?
        .unwrap_or_default();
    anyhow::ensure!(
        !filters.contains('\u{fffd}'),
        "`/review` does not run here: the repository has a filter whose name is not text."
    );
    git.settings
        .extend(filters.split_terminator('\0').map(|key| {
            (
                key.to_owned(),
                if key.ends_with(".required") {
                    "false"
                } else {
                    ""
                },
            )
        }));
    let untracked = git
        .run(&["ls-files", "-z", "--others", "--exclude-standard"])
        .await?;
    let untracked =
        untracked.context("`/review` needs a git repository, and this folder is not in one.")?;
    let base = match git
        .run(&["rev-parse", "--verify", "--quiet", "HEAD"])
        .await?
    {
        Some(head) => head,
        None => git
            .run(&["hash-object", "-t", "tree", "/dev/null"])
            .await?
            .unwrap_or_default(),
    };
    let diff = [
        "diff",
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
        "--ignore-submodules=all",
        "--relative",
        base.trim(),
    ];
    let names = git
        .run(&[&diff[..], &["--name-only", "--no-renames", "-z"]].concat())
        .await?
        .unwrap_or_default();
    let secret: Vec<String> = names
        .split_terminator('\0')
        .filter(|name| is_secret(Path::new(name)))
        .map(|name| format!(":(exclude,literal){name}"))
        .collect();
    let args: Vec<&str> = diff
        .into_iter()
        .chain(["--", "."])
        .chain(secret.iter().map(String::as_str))
        .collect();
    let changes = git
        .run(&args)
        .await?
        .context("`git diff` failed. Run it in a terminal to see why.")?;

    let list = |names: &str| {
        text::clip(&names.trim_end_matches('\0').replace('\0', ", "), 2000).into_owned()
    };
    let sections = [
        (!changes.is_empty()).then(|| text::fence(&text::clip(&changes, bytes))),
        (changes.len() > bytes).then(|| {
            format!(
                "The diff is cut; read the rest from the files. Changed: {}",
                list(&names)
            )
        }),
        (!untracked.is_empty())
            .then(|| format!("New files, which you can read: {}", list(&untracked))),
    ];
    Ok(sections
        .into_iter()
        .flatten()
        .reduce(|all, section| format!("{all}\n\n{section}")))
}
