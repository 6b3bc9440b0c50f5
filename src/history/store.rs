//! The folder of sessions.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use do_something_launcher::paths;
use do_something_launcher::supervisor::snapshots;

use super::{Entry, log};

#[derive(Debug, thiserror::Error)]
#[error("There is no session `{0}`. Start a new one.")]
pub struct NoSuchSession(pub String);

pub struct Listed {
    pub id: String,
    pub cwd: PathBuf,
    pub title: Option<String>,
    pub updated: SystemTime,
}

pub fn folder() -> PathBuf {
    let chosen =
        paths::from_env("DO_SOMETHING_SESSION_DIR").and_then(|path| std::path::absolute(path).ok());
    chosen.unwrap_or_else(|| paths::data().join("sessions"))
}

pub(super) fn log_path(id: &str) -> PathBuf {
    folder().join(format!("{id}.jsonl"))
}

/// Where a session keeps command output that was too long to give whole.
pub fn outputs(id: &str) -> PathBuf {
    folder().join(id)
}

pub(super) fn existing(id: &str) -> Result<PathBuf, NoSuchSession> {
    let plain = !id.is_empty()
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    Some(log_path(id))
        .filter(|path| plain && path.is_file())
        .ok_or_else(|| NoSuchSession(id.to_owned()))
}

/// Newest first. Only the first lines of each log are read.
pub fn list(cwd: Option<&Path>) -> Vec<Listed> {
    let read = |path: PathBuf| {
        let id = path
            .file_name()?
            .to_str()?
            .strip_suffix(".jsonl")?
            .to_owned();
        let file = File::open(existing(&id).ok()?).ok()?;
        let updated = file.metadata().ok()?.modified().ok()?;
        let mut entries = log::parse(BufReader::new(file));
        let Entry::Session { cwd: found, .. } = entries.next()? else {
            return None;
        };
        let same = |cwd: &Path| {
            cwd == found
                || cwd
                    .canonicalize()
                    .is_ok_and(|real| found.canonicalize().is_ok_and(|other| other == real))
        };
        let title = |entry| {
            if let Entry::User(prompt) = entry {
                Some(prompt.title())
            } else {
                None
            }
        };
        cwd.is_none_or(same).then(|| Listed {
            id,
            title: entries.find_map(title),
            updated,
            cwd: found,
        })
    };
    let mut listed: Vec<Listed> = fs::read_dir(folder())
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|file| read(file.path()))
        .collect();
    listed.sort_by_key(|session| std::cmp::Reverse(session.updated));
    listed
}

/// Deletes a session with its saved output and cache. One that does not exist is no error.
pub async fn delete(id: &str) -> Result<()> {
    let Ok(path) = existing(id) else {
        return Ok(());
    };
    let file = File::open(&path)?;
    log::lock(&file).await?;
    fs::remove_file(path)?;
    let _ = fs::remove_dir_all(outputs(id));
    snapshots::forget(id);
    Ok(())
}
