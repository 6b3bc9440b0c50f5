//! Reading and writing text exactly, when the editor and the disk may each know better.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use do_something_launcher::units::digest;

use super::{Place, Workspace};
use crate::text::{dress_like, plain};

/// The largest file that is held whole, and so the largest that can be edited.
pub const MAX_FILE: u64 = 8 << 20;
/// How long an editor may take to notice that a command changed a file.
const RELOAD: Duration = Duration::from_secs(3);

pub struct Document {
    /// As it is or would be on disk, byte order mark and line endings included.
    pub text: String,
    /// The editor holds an older text, or one that it did not show us, so a write must not go through it.
    stale: bool,
    /// The editor gave the text with LF and no byte order mark.
    normalised: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("does not exist")]
    Missing,
    #[error("is a folder; use list_files")]
    Folder,
    #[error("is not a regular file")]
    Special,
    #[error("is binary, or text in an encoding such as UTF-16")]
    Binary,
    #[error("is not UTF-8, and an edit would damage it; ask the user to convert it")]
    Encoding,
    #[error("is larger than 8 MiB")]
    Large,
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
}

/// What the editor and the disk held when the editor was last believed.
pub(super) struct Buffer {
    disk: String,
    /// The editor's text then, and each text that the disk has held since.
    past: Vec<String>,
}

/// Identifies a text, whatever its line endings.
pub fn fingerprint(text: &str) -> String {
    digest(plain(text).as_bytes())
}

fn read_disk(path: &Path) -> Result<String, Unreadable> {
    let metadata = match fs::metadata(path) {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Err(Unreadable::Missing)
        }
        Ok(metadata) if metadata.is_dir() => Err(Unreadable::Folder),
        Ok(metadata) if !metadata.is_file() => Err(Unreadable::Special),
        Ok(metadata) if metadata.len() > MAX_FILE => Err(Unreadable::Large),
        metadata => Ok(metadata?),
    };
    let bytes = metadata.and_then(|_| Ok(fs::read(path)?))?;
    if bytes.contains(&0) {
        Err(Unreadable::Binary)
    } else {
        String::from_utf8(bytes).map_err(|_| Unreadable::Encoding)
    }
}

/// Replaces a file in one step and keeps its mode. A symlink stays, and its target is written.
pub fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    ensure!(
        !fs::metadata(&path).is_ok_and(|file| file.permissions().readonly()),
        "it is read-only"
    );
    fs::create_dir_all(path.parent().context("it has no folder")?)?;
    let mut file = AtomicWriteFile::open(&path)?;
    file.write_all(text.as_bytes())?;
    Ok(file.commit()?)
}

impl Workspace {
    async fn ask_editor(&self, place: &Place) -> Option<Result<String>> {
        if place.inside {
            self.editor.read(&place.path).await
        } else {
            None
        }
    }

    async fn buffer(&self, place: &Place) -> Option<String> {
        self.ask_editor(place).await?.ok()
    }

    pub async fn read(&self, place: &Place) -> Result<Document, Unreadable> {
        let started = Instant::now();
        loop {
            let disk = match read_disk(&place.real) {
                // Zed reads a missing file as empty. Any other text is a new buffer, unless we saw the file go.
                Err(Unreadable::Missing)
                    if !self.buffers.lock().unwrap().contains_key(&place.real) =>
                {
                    let text = self
                        .buffer(place)
                        .await
                        .filter(|text| !text.is_empty())
                        .ok_or(Unreadable::Missing)?;
                    return Ok(Document {
                        text,
                        stale: false,
                        normalised: false,
                    });
                }
                disk => disk?,
            };
            let buffer = match self.ask_editor(place).await {
                Some(Ok(buffer)) => buffer,
                failed => {
                    return Ok(Document {
                        text: disk,
                        stale: failed.is_some(),
                        normalised: false,
                    });
                }
            };
            let normalised = plain(&buffer) == buffer;
            let (in_editor, on_disk) = (fingerprint(&buffer), fingerprint(&disk));
            if in_editor != on_disk {
                if self.is_stale(place, &in_editor, &on_disk) {
                    return Ok(Document {
                        text: disk,
                        stale: true,
                        normalised,
                    });
                }
                if started.elapsed() < RELOAD && self.just_changed_by_command(place) {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            }
            let text = match (in_editor == on_disk, normalised) {
                (true, _) => disk,
                (false, true) => dress_like(&buffer, &disk),
                (false, false) => buffer,
            };
            self.buffers.lock().unwrap().insert(
                place.real.clone(),
                Buffer {
                    disk: on_disk,
                    past: vec![in_editor],
                },
            );
            return Ok(Document {
                text,
                stale: false,
                normalised,
            });
        }
    }

    /// The disk has changed, and the editor still gives a text that we knew before.
    fn is_stale(&self, place: &Place, in_editor: &String, on_disk: &String) -> bool {
        let mut buffers = self.buffers.lock().unwrap();
        let known = buffers
            .get_mut(&place.real)
            .filter(|known| known.disk != *on_disk && known.past.contains(in_editor));
        known
            .map(|known| known.past.push(on_disk.clone()))
            .is_some()
    }

    fn just_changed_by_command(&self, place: &Place) -> bool {
        let modified = fs::metadata(&place.real)
            .and_then(|file| file.modified())
            .ok();
        // File times come from a clock that runs a tick behind.
        let since = self
            .commanded
            .lock()
            .unwrap()
            .map(|start| start - Duration::from_millis(10));
        modified.zip(since).is_some_and(|(modified, since)| {
            modified >= since && modified.elapsed().is_ok_and(|age| age < RELOAD)
        })
    }

    /// Replaces `old` by `text`, and gives what the file then holds: the editor may have formatted it.
    pub async fn write(&self, place: &Place, old: Option<&Document>, text: &str) -> Result<String> {
        let before = read_disk(&place.real).ok();
        let sent = if old.is_some_and(|old| old.normalised) {
            plain(text)
        } else {
            text.into()
        };
        let by_editor = match place.inside && !old.is_some_and(|old| old.stale) {
            true => self.editor.write(&place.path, &sent).await,
            false => None,
        };
        if by_editor
            .transpose()
            .context("the editor refused")?
            .is_none()
        {
            write_atomically(&place.real, text)?;
            self.buffers
                .lock()
                .unwrap()
                .entry(place.real.clone())
                .and_modify(|known| known.past.push(fingerprint(text)));
            return Ok(text.to_owned());
        }
        let after = read_disk(&place.real).ok();
        let held = match &after {
            // The editor keeps the text in a buffer that it has not saved, or formatted the change away.
            _ if after == before => self
                .buffer(place)
                .await
                .map_or_else(|| text.to_owned(), |buffer| dress_like(&buffer, text)),
            Some(saved) if saved != text && plain(saved) == plain(text) => {
                write_atomically(&place.real, text)?;
                text.to_owned()
            }
            saved => saved.as_deref().unwrap_or(text).to_owned(),
        };
        if let Some(saved) = after {
            let known = Buffer {
                disk: fingerprint(&saved),
                past: vec![fingerprint(&held)],
            };
            self.buffers
                .lock()
                .unwrap()
                .insert(place.real.clone(), known);
        }
        Ok(held)
    }
}
