//! The hidden subcommand that confines its own process and then becomes the command.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::layout::{Access, Layout, Level};
use super::loopback::LoopbackPaths;
use super::{bubblewrap, seatbelt, toolchains};
use crate::host::unix::shell;
use crate::host::{Env, unix};

/// The subcommand's name.
pub const CONFINE: &str = "confine";
/// This variable is set where the agent itself runs the line, in a process group that it will end.
pub const IN_OUR_GROUP: &str = "DO_SOMETHING_IN_GROUP";

/// What the agent tells the subcommand, in a file.
#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub level: Level,
    pub layout: Layout,
    pub loopback: Option<LoopbackPaths>,
}

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)(KEY|KEYS|TOKEN|AUTH|_PASS|_PWD|_PAT|_DSN|COOKIE)(_|$)|SECRET|PASSW|PASSPHRASE|CREDENTIAL";
    Regex::new(pattern).expect("the pattern is valid")
});
/// An address with a password or a token, or a connection string with a key.
static SECRET_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?i)://[^/\s]*:[^/\s]+@|https?://[^/\s]+@|(key|password|pwd|token|secret|sig)=.";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Returns only if the command could not be confined, and so was not run.
pub fn enter(layout_file: &Path, line: &str, env: &Env) -> Result<()> {
    let bytes = std::fs::read(layout_file).context("cannot read the sandbox's layout")?;
    let Orders {
        level,
        layout,
        loopback,
    } = serde_json::from_slice(&bytes)?;
    if let Some(loopback) = &loopback {
        loopback
            .join()
            .context("cannot join the sandbox's network")?;
    }
    let surroundings = bubblewrap::Surroundings {
        has_private_network: loopback.is_some(),
        is_in_our_group: env.is_set(IN_OUR_GROUP),
    };
    let mut command = match &level {
        Level::Bubblewrap(program) => bubblewrap::command(program, &layout, surroundings),
        Level::Landlock => Command::new("/usr/bin/env"),
        Level::Seatbelt => seatbelt::command(&layout),
    };
    command
        .args([shell(), "-c", line])
        .current_dir(&layout.project)
        .env_clear()
        .envs(env.iter().filter(|(name, value)| !is_secret(name, value)));
    use_private_folders(&mut command, &level, &layout, env);
    restrict_this_process(&level, &layout)?;
    Err(unix::become_command(&mut command)).context("cannot start the sandbox")
}

#[cfg(target_os = "linux")]
fn restrict_this_process(level: &Level, layout: &Layout) -> Result<()> {
    use super::seccomp::{self, Sockets};

    if *level == Level::Landlock {
        super::landlock::restrict(layout)?;
    }
    seccomp::restrict(match level {
        _ if layout.network => Sockets::Internet,
        Level::Bubblewrap(_) => Sockets::OwnNamespace,
        Level::Landlock | Level::Seatbelt => Sockets::None,
    })
}

#[cfg(not(target_os = "linux"))]
fn restrict_this_process(level: &Level, _layout: &Layout) -> Result<()> {
    anyhow::ensure!(*level == Level::Seatbelt, "this level needs Linux");
    Ok(())
}

fn is_secret(name: &OsStr, value: &OsStr) -> bool {
    let name = name.to_string_lossy();
    // Git fails if one of these is missing. They name settings, and hold none.
    let is_gits_own = name.starts_with("GIT_CONFIG_KEY_");
    (SECRET_NAME.is_match(&name) && !is_gits_own) || SECRET_VALUE.is_match(&value.to_string_lossy())
}

/// Points tools at the folders that they can write.
fn use_private_folders(command: &mut Command, level: &Level, layout: &Layout, env: &Env) {
    let temporary = match level {
        Level::Bubblewrap(_) => Path::new(bubblewrap::TEMPORARY),
        Level::Landlock | Level::Seatbelt => &layout.temporary,
    };
    command
        .env("TMPDIR", temporary)
        .env("XDG_CACHE_HOME", &layout.cache)
        .env("GOCACHE", layout.cache.join("go-build"))
        .env("CCACHE_DIR", layout.cache.join("ccache"))
        .env("npm_config_logs_dir", temporary)
        .env("npm_config_update_notifier", "false")
        .env("GIT_OPTIONAL_LOCKS", "0");
    for (variable, folder) in toolchains::IN_CACHE {
        if !env.is_set(variable) && layout.home.join(folder).is_dir() {
            command.env(variable, layout.home.join(folder));
        }
    }
    // Cargo would build at the top of its workspace, or wherever the variable says.
    if layout.is_part_of_repository || env.is_set("CARGO_TARGET_DIR") {
        command.env("CARGO_TARGET_DIR", layout.cache.join("cargo-target"));
    }
    if !layout.network {
        // Without these, the two retry for a minute before they fail.
        command
            .env("npm_config_offline", "true")
            .env("CARGO_NET_OFFLINE", "true");
    }
    let git_settings = layout.home.join(".gitconfig").canonicalize();
    if git_settings.is_ok_and(|path| layout.access_to(&path) == Access::Hidden) {
        command.env("GIT_CONFIG_GLOBAL", "/dev/null");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_judged_by_its_name_or_its_value() {
        for (name, value, expected) in [
            ("GITHUB_TOKEN", "x", true),
            ("AWS_ACCESS_KEY_ID", "x", true),
            ("PGPASSWORD", "x", true),
            ("SSH_AUTH_SOCK", "/a", true),
            ("DATABASE_URL", "postgres://me:word@host/db", true),
            ("DATABASE_URL", "postgres://localhost:5432/db", false),
            ("REMOTE", "https://abc123@host/repo", true),
            ("REMOTE", "ssh://git@host/repo", false),
            ("STORAGE", "AccountName=me;AccountKey=abc==", true),
            ("GIT_AUTHOR_NAME", "x", false),
            ("TOKENIZERS_PARALLELISM", "x", false),
            ("PWD", "/a", false),
        ] {
            assert_eq!(is_secret(name.as_ref(), value.as_ref()), expected, "{name}");
        }
    }
}
