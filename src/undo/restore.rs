//! Works out the state that one file had before some steps, and puts it back.

use std::path::{Path, PathBuf};

use anyhow::Result;
use do_something_launcher::units::digest;

use super::standing::Step;
use crate::history::Change;
use crate::host::Secrets;
use crate::workspace::checkpoint::{FileChange, Pack, Span, Version};
use crate::workspace::{Document, Workspace, blocking};

/// The mode of a file that is so far only a buffer of the editor's.
const MODE_OF_BUFFER: u32 = 0o644;

/// Why a file was left alone.
#[derive(Debug, thiserror::Error)]
pub enum NotRestored {
    #[error("it has changed since")]
    ChangedSince,
    #[error("its database has changed since")]
    DatabaseStays,
    #[error("it is outside the folder that this session is now in")]
    Elsewhere,
    #[error("the session no longer holds its earlier content")]
    ContentLost,
    #[error("it holds files that are built, secret or newer")]
    NotEmpty,
    #[error("{0:#}")]
    Write(#[from] anyhow::Error),
}

#[derive(Clone)]
enum Content {
    Bytes(Vec<u8>),
    /// It is read only when needed, since a command may have replaced very many files.
    Kept(Span),
}

#[derive(Clone)]
struct State {
    version: Version,
    content: Content,
}

/// A file that is about to be put back.
pub struct Restoration {
    /// From how the file is now to how it will be.
    pub reversal: FileChange,
    content: Content,
    /// The file as the editor has it, if it is to be written as an edit is.
    document: Option<Document>,
}

impl Restoration {
    /// Gives `None` if the file is already as it was. What will be replaced goes into the pack.
    pub async fn plan(
        workspace: &Workspace,
        path: PathBuf,
        steps: Vec<Step>,
        pack: &mut Pack,
    ) -> Result<Option<Self>, NotRestored> {
        let is_edit = ends_in_edit(&steps);
        let (now, bytes, document) = present_state(workspace, &path, &steps).await?;
        let state = earlier_state(&now, &bytes, &steps, pack, &workspace.host.secrets)?;
        if state.version == now {
            return Ok(None);
        }
        // This finds a damaged pack before anything is touched.
        bytes_of(&state, pack)?;
        let kept = now.digest().map(|_| pack.append(&bytes)).transpose();
        let reversal = FileChange {
            kept: kept.map_err(anyhow::Error::from)?,
            is_edit,
            ..FileChange::new(path, now, state.version)
        };
        Ok(Some(Self {
            reversal,
            content: state.content,
            document,
        }))
    }

    pub async fn carry_out(self, workspace: &Workspace, pack: &Pack) -> Result<(), NotRestored> {
        let FileChange {
            path,
            before: mut now,
            after: version,
            ..
        } = self.reversal;
        let state = State {
            version,
            content: self.content,
        };
        let bytes = bytes_of(&state, pack)?;
        if let (Some(document), Version::File { mode, .. }) = (&self.document, &state.version)
            && let Ok(text) = str::from_utf8(&bytes)
        {
            let saved = workspace
                .write(&workspace.place(&path), Some(document), text)
                .await?;
            // Format on save must not leave something other than what was there.
            if saved == text && mode_of(&now) == Some(*mode) {
                return Ok(());
            }
            now = Version::File {
                digest: digest(saved),
                mode: *mode,
            };
        }
        let site = workspace.checkpoints.site();
        let putting = blocking::run(move || state.version.put(&path, &now, &bytes, &site));
        putting
            .await
            .map_err(|error| match error.downcast_ref::<std::io::Error>() {
                Some(cause) if cause.kind() == std::io::ErrorKind::DirectoryNotEmpty => {
                    NotRestored::NotEmpty
                }
                _ => NotRestored::Write(error),
            })
    }
}

/// A file's text before some steps, and now. Each is `None` where there was no file.
pub async fn old_and_new(
    workspace: &Workspace,
    path: &Path,
    steps: &[Step],
    pack: &Pack,
) -> Result<[Option<String>; 2], NotRestored> {
    let (now, bytes, _) = present_state(workspace, path, steps).await?;
    let earlier = earlier_state(&now, &bytes, steps, pack, &workspace.host.secrets)?;
    let versions = [(&earlier.version, bytes_of(&earlier, pack)?), (&now, bytes)];
    Ok(versions.map(|(version, bytes)| {
        version
            .digest()
            .map(|_| String::from_utf8_lossy(&bytes).into_owned())
    }))
}

fn ends_in_edit(steps: &[Step]) -> bool {
    matches!(
        steps.first(),
        Some(Step::Edit(_) | Step::Whole(FileChange { is_edit: true, .. }))
    )
}

fn earlier_state(
    now: &Version,
    bytes: &[u8],
    steps: &[Step],
    pack: &Pack,
    secrets: &Secrets,
) -> Result<State, NotRestored> {
    let present = State {
        version: now.clone(),
        content: Content::Bytes(bytes.to_vec()),
    };
    steps.iter().try_fold(present, |state, step| match step {
        Step::Edit(change) => before_edit(state, change, pack, secrets),
        Step::Whole(change) => before_replacement(state, change),
    })
}

/// What stands at the path. After an edit, the editor's buffer counts for more than the disk.
async fn present_state(
    workspace: &Workspace,
    path: &Path,
    steps: &[Step],
) -> Result<(Version, Vec<u8>, Option<Document>), NotRestored> {
    let (owned_path, site) = (path.to_owned(), workspace.checkpoints.site());
    let newest = match steps.first() {
        Some(Step::Whole(change)) => Some(change.clone()),
        _ => None,
    };
    let on_disk = blocking::run(move || match newest {
        Some(change) => change.present_at(&owned_path, &site),
        None => Ok(Version::at(&owned_path)?),
    })
    .await;
    // We could read it when we last changed it, so someone else has made it what it is.
    let (version, bytes) = on_disk.map_err(|_| NotRestored::ChangedSince)?;
    let place = workspace.place(path);
    if ends_in_edit(steps)
        && place.real == path
        && let Ok(document) = workspace.read(&place).await
    {
        let version = Version::File {
            digest: digest(&document.text),
            mode: mode_of(&version).unwrap_or(MODE_OF_BUFFER),
        };
        return Ok((version, document.text.clone().into_bytes(), Some(document)));
    }
    Ok((version, bytes, None))
}

fn mode_of(version: &Version) -> Option<u32> {
    match version {
        Version::File { mode, .. } => Some(*mode),
        _ => None,
    }
}

fn bytes_of(state: &State, pack: &Pack) -> Result<Vec<u8>, NotRestored> {
    match &state.content {
        Content::Bytes(bytes) => Ok(bytes.clone()),
        Content::Kept(span) => {
            let is_whole = |bytes: &Vec<u8>| state.version.digest() == Some(&digest(bytes));
            let bytes = pack.read(*span).ok().filter(is_whole);
            bytes.ok_or(NotRestored::ContentLost)
        }
    }
}

fn before_replacement(state: State, change: &FileChange) -> Result<State, NotRestored> {
    if state.version == change.before {
        return Ok(state);
    }
    if state.version != change.after {
        return Err(NotRestored::ChangedSince);
    }
    Ok(State {
        version: change.before.clone(),
        content: change
            .kept
            .map_or(Content::Bytes(Vec::new()), Content::Kept),
    })
}

fn before_edit(
    state: State,
    change: &Change,
    pack: &Pack,
    secrets: &Secrets,
) -> Result<State, NotRestored> {
    let mode = match &state.version {
        // A change is logged before it is made, so it may never have happened.
        Version::Absent if change.before.is_none() => return Ok(state),
        Version::File { digest, .. } if Some(digest) == change.before.as_ref() => return Ok(state),
        Version::File { digest, mode } if *digest == change.after => *mode,
        _ => return Err(NotRestored::ChangedSince),
    };
    let Some(digest) = change.before.clone() else {
        return Ok(State {
            version: Version::Absent,
            content: Content::Bytes(Vec::new()),
        });
    };
    let after = String::from_utf8(bytes_of(&state, pack)?).ok();
    let before = after.and_then(|after| reverse(change, &after, secrets));
    Ok(State {
        version: Version::File { digest, mode },
        content: Content::Bytes(before.ok_or(NotRestored::ContentLost)?.into_bytes()),
    })
}

/// The log hides any key in the removed text. Its digest tells which keys those were.
fn reverse(change: &Change, after: &str, secrets: &Secrets) -> Option<String> {
    secrets
        .possible_originals(&change.removed)
        .into_iter()
        .find_map(|removed| {
            let before = Change {
                removed,
                ..change.clone()
            }
            .reverse(after)?;
            (Some(digest(&before)) == change.before).then_some(before)
        })
}
