//! Reads and writes text exactly, when the editor and the disk may each know better.
//!
//! The editor's buffer may hold work that is not saved, so it is usually the one to believe. But
//! after a command or a direct write has changed the disk, the buffer lags behind for a while.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use do_something_launcher::units::digest;

use super::disk;
use super::disk::{Claim, Stamp, Unreadable};
use super::place::Place;
use crate::text::{dress_like, plain};
use crate::workspace::blocking;
use crate::workspace::editor::Editor;

/// How long an editor may take to notice that a command changed a file.
const RELOAD_TIME: Duration = Duration::from_secs(3);
/// How often the editor is asked in that time.
const RELOAD_POLL: Duration = Duration::from_millis(100);
/// How often the disk is looked at while an editor has not answered a write.
const UNANSWERED_WRITE_POLL: Duration = Duration::from_secs(2);
/// File times come from a clock that runs up to this much behind.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// A file's text, with what a later write must know about where it came from.
pub struct Document {
    /// The text as it is or would be on disk, byte order mark and line endings included.
    pub text: String,
    /// The [`fingerprint`] of the text.
    pub fingerprint: String,
    /// The version on disk at the time. A buffer that was never saved has none.
    stamp: Option<Stamp>,
    /// The editor holds an older text, or one that it did not show us.
    /// A write must not go through it.
    editor_is_stale: bool,
    /// The editor gave the text with LF and no byte order mark.
    editor_normalises: bool,
}

impl Document {
    async fn new(text: String, stamp: Option<Stamp>) -> Self {
        blocking::run_if_large(text.len(), move || Self {
            fingerprint: fingerprint(&text),
            text,
            stamp,
            editor_is_stale: false,
            editor_normalises: false,
        })
        .await
    }
}

/// Identifies a text, whatever its line endings.
pub fn fingerprint(text: &str) -> String {
    digest(plain(text).as_bytes())
}

/// The fingerprints of a file from when the editor was last believed about it.
struct LastSync {
    on_disk: String,
    /// The editor's text then, and each text that the disk has held since.
    known_texts: Vec<String>,
}

/// One session's access to files.
pub struct Files {
    editor: Arc<dyn Editor>,
    /// The keys are real paths.
    syncs: Mutex<HashMap<PathBuf, LastSync>>,
    last_command_start: Mutex<Option<SystemTime>>,
    /// The editor has given a file without its last line break.
    drops_last_break: AtomicBool,
}

impl Files {
    pub fn new(editor: Arc<dyn Editor>) -> Self {
        Self {
            editor,
            syncs: Mutex::default(),
            last_command_start: Mutex::default(),
            drops_last_break: AtomicBool::new(false),
        }
    }

    /// Notes that a command starts, which may change files without the editor knowing.
    pub fn note_command_start(&self) {
        *self.last_command_start.lock().unwrap() = Some(SystemTime::now());
    }

    pub async fn read(&self, place: &Place) -> Result<Document, Unreadable> {
        let started = Instant::now();
        loop {
            let file = match disk::read(&place.real).await {
                // If we saw the file go, the editor's text is a leftover and not a new buffer.
                Err(Unreadable::Missing) if !self.was_synced(place) => {
                    return self.read_unsaved(place).await;
                }
                file => file?,
            };
            let mut on_disk = Document::new(file.text, Some(file.stamp)).await;
            let in_editor = match self.ask_editor(place).await {
                Some(Ok(buffer)) => self.document_of_buffer(place, buffer, &on_disk).await,
                Some(Err(_)) => {
                    on_disk.editor_is_stale = true;
                    return Ok(on_disk);
                }
                None => return Ok(on_disk),
            };
            on_disk.editor_normalises = plain(&in_editor.text) == in_editor.text;

            if in_editor.fingerprint != on_disk.fingerprint {
                if self.editor_lags(place, &in_editor.fingerprint, &on_disk.fingerprint) {
                    self.note_disk_text(place, on_disk.fingerprint.clone());
                    on_disk.editor_is_stale = true;
                    return Ok(on_disk);
                }
                if started.elapsed() < RELOAD_TIME && self.just_changed_by_command(place) {
                    tokio::time::sleep(RELOAD_POLL).await;
                    continue;
                }
            }
            self.note_sync(place, &in_editor.fingerprint, &on_disk.fingerprint);
            return Ok(believe_editor(in_editor, on_disk));
        }
    }

    /// avante leaves out a file's last line break. It is put back if that gives a text which the
    /// file has or had, or if the editor has been seen to do that. Otherwise an edit would remove
    /// it, or take a stale buffer for new work.
    async fn document_of_buffer(
        &self,
        place: &Place,
        buffer: String,
        on_disk: &Document,
    ) -> Document {
        let as_given = Document::new(buffer, on_disk.stamp).await;
        if as_given.fingerprint == on_disk.fingerprint {
            return as_given;
        }
        let ended = Document::new(format!("{}\n", as_given.text), on_disk.stamp).await;
        let is_known = ended.fingerprint == on_disk.fingerprint
            || self.editor_lags(place, &ended.fingerprint, &on_disk.fingerprint);
        let did_before = self.drops_last_break.fetch_or(is_known, Ordering::Relaxed);
        let lacks_it = on_disk.text.ends_with('\n') && !as_given.text.ends_with('\n');
        if is_known || (did_before && lacks_it) {
            ended
        } else {
            as_given
        }
    }

    /// Reads a new buffer that has no file yet.
    async fn read_unsaved(&self, place: &Place) -> Result<Document, Unreadable> {
        match self.ask_editor(place).await {
            // Zed reads a missing file as empty, so only some text proves that there is a buffer.
            Some(Ok(text)) if !text.is_empty() => Ok(Document::new(text, None).await),
            _ => Err(Unreadable::Missing),
        }
    }

    /// The editor's text of a file. It is asked only about files in the project.
    async fn ask_editor(&self, place: &Place) -> Option<Result<String>> {
        if !place.inside {
            return None;
        }
        self.editor.read(&place.path).await
    }

    pub async fn write(&self, place: &Place, old: Option<&Document>, text: &str) -> Result<String> {
        let claim = Claim::of(&place.real, old.and_then(|old| old.stamp)).await?;
        let editor_is_stale = old.is_some_and(|old| old.editor_is_stale);
        if place.inside
            && !editor_is_stale
            && let Some(held) = self.write_through_editor(place, old, text).await?
        {
            return Ok(held);
        }
        let written = claim.write(place.real.clone(), text.to_owned()).await?;
        if !self.was_synced(place) {
            return Ok(written);
        }
        let written = Document::new(written, None).await;
        self.note_disk_text(place, written.fingerprint);
        Ok(written.text)
    }

    /// Gives what the file holds afterwards, or `None` if the editor does not offer writes.
    async fn write_through_editor(
        &self,
        place: &Place,
        old: Option<&Document>,
        text: &str,
    ) -> Result<Option<String>> {
        let before = text_on_disk(place).await;
        let sent = if old.is_some_and(|old| old.editor_normalises) {
            plain(text)
        } else {
            Cow::Borrowed(text)
        };
        // Not every editor makes a missing folder. If we cannot either, the write says why.
        if let Some(folder) = place.real.parent() {
            let _ = fs::create_dir_all(folder);
        }
        let answer = tokio::select! {
            answer = self.editor.write(&place.path, &sent) => answer,
            () = appears_on_disk(place, &sent) => Some(Ok(())),
        };
        let Some(answer) = answer else {
            return Ok(None);
        };
        answer.context("the editor refused")?;

        let after = text_on_disk(place).await;
        let held = if after == before {
            // The editor keeps the text in an unsaved buffer, or has formatted the change away.
            match self.ask_editor(place).await {
                Some(Ok(buffer)) => dress_like(&buffer, text),
                _ => text.to_owned(),
            }
        } else {
            let saved = after.as_deref().unwrap_or(text);
            keep_line_endings(place, saved, text).await?
        };
        let Some(saved) = after else {
            return Ok(Some(held));
        };
        let on_disk = Document::new(saved, None).await;
        let in_editor = Document::new(held, None).await;
        self.note_sync(place, &in_editor.fingerprint, &on_disk.fingerprint);
        Ok(Some(in_editor.text))
    }

    fn was_synced(&self, place: &Place) -> bool {
        self.syncs.lock().unwrap().contains_key(&place.real)
    }

    /// Notes that the editor is believed now, and what each side holds.
    fn note_sync(&self, place: &Place, in_editor: &str, on_disk: &str) {
        let sync = LastSync {
            on_disk: on_disk.to_owned(),
            known_texts: vec![in_editor.to_owned()],
        };
        self.syncs.lock().unwrap().insert(place.real.clone(), sync);
    }

    /// Notes a text on disk, which the editor may load and still show when it is out of date.
    fn note_disk_text(&self, place: &Place, fingerprint: String) {
        if let Some(sync) = self.syncs.lock().unwrap().get_mut(&place.real) {
            sync.known_texts.push(fingerprint);
        }
    }

    /// Whether the disk has changed, while the editor still gives a text that we knew before.
    fn editor_lags(&self, place: &Place, in_editor: &str, on_disk: &str) -> bool {
        let syncs = self.syncs.lock().unwrap();
        let Some(sync) = syncs.get(&place.real) else {
            return false;
        };
        sync.on_disk != on_disk && sync.known_texts.iter().any(|known| known == in_editor)
    }

    fn just_changed_by_command(&self, place: &Place) -> bool {
        let Some(command_start) = *self.last_command_start.lock().unwrap() else {
            return false;
        };
        let Ok(modified) = fs::metadata(&place.real).and_then(|file| file.modified()) else {
            return false;
        };
        let is_recent = modified.elapsed().is_ok_and(|age| age < RELOAD_TIME);
        is_recent && modified >= command_start - CLOCK_TICK
    }
}

/// The editor's text, with the byte order mark and line endings that it would have on disk.
fn believe_editor(in_editor: Document, on_disk: Document) -> Document {
    if in_editor.fingerprint == on_disk.fingerprint {
        return on_disk;
    }
    if !on_disk.editor_normalises {
        return in_editor;
    }
    Document {
        text: dress_like(&in_editor.text, &on_disk.text),
        fingerprint: in_editor.fingerprint,
        ..on_disk
    }
}

/// Gives what a file holds once the editor has saved it. If the editor changed only the line
/// endings or the byte order mark, the wanted text is first written over its work.
async fn keep_line_endings(place: &Place, saved: &str, wanted: &str) -> Result<String> {
    if saved == wanted || plain(saved) != plain(wanted) {
        return Ok(saved.to_owned());
    }
    disk::write_atomically_off_thread(place.real.clone(), wanted.to_owned()).await?;
    Ok(wanted.to_owned())
}

/// Ends once the file holds the text. avante may write a file and then never answer.
async fn appears_on_disk(place: &Place, text: &str) {
    loop {
        tokio::time::sleep(UNANSWERED_WRITE_POLL).await;
        if text_on_disk(place).await.as_deref() == Some(text) {
            return;
        }
    }
}

async fn text_on_disk(place: &Place) -> Option<String> {
    let file = disk::read(&place.real).await.ok()?;
    Some(file.text)
}
