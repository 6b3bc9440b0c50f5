//! A session's file: created with the first prompt, locked while in use, and only ever appended to.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use do_something_launcher::unix;

use super::{Entry, VERSION, store};
use crate::secrets;

pub struct Log {
    pub id: String,
    entries: Vec<Entry>,
    path: PathBuf,
    file: Option<File>,
    /// How many entries are in the file.
    written: usize,
    /// The file may end in the middle of a line.
    torn: bool,
}

/// One entry for each line, whatever the line holds.
pub fn parse(reader: impl BufRead) -> impl Iterator<Item = Entry> {
    reader
        .split(b'\n')
        .map_while(Result::ok)
        .map(|line| serde_json::from_slice(&line).unwrap_or(Entry::Unreadable))
}

/// Zed kills a thread's old process as it starts the new one, so a lock gets a moment to come free.
pub(super) async fn lock(file: &File) -> Result<()> {
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if started.elapsed() < Duration::from_secs(2) => {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            Err(TryLockError::WouldBlock) => {
                bail!("This session is in use in another window or terminal. Close it there first.")
            }
            locked => return Ok(locked?),
        }
    }
}

impl Log {
    pub fn new(cwd: &Path) -> Self {
        let id: String = std::iter::repeat_with(|| fastrand::digit(36))
            .take(12)
            .collect();
        let created = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let header = Entry::Session {
            version: VERSION,
            id: id.clone(),
            cwd: cwd.to_owned(),
            created,
        };
        Self {
            path: store::log_path(&id),
            id,
            entries: vec![header],
            file: None,
            written: 0,
            torn: false,
        }
    }

    pub async fn open(id: &str) -> Result<Self> {
        let path = store::existing(id)?;
        let file = File::options()
            .read(true)
            .append(true)
            .open(&path)
            .with_context(|| format!("Cannot open {}", path.display()))?;
        lock(&file).await?;
        let entries: Vec<Entry> = parse(BufReader::new(&file)).collect();
        if let Some(Entry::Session { version, .. }) = entries.first() {
            ensure!(
                *version <= VERSION,
                "This session is in format {version}, from a newer release. Update do-something."
            );
        }
        let readable = entries.iter().any(|entry| *entry != Entry::Unreadable);
        ensure!(
            readable,
            "{} is damaged beyond reading, and was left as it is. Start a new session.",
            path.display()
        );
        Ok(Self {
            id: id.to_owned(),
            written: entries.len(),
            entries,
            path,
            file: Some(file),
            torn: true,
        })
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Frees the lock. Nothing more can be recorded.
    pub fn close(&mut self) {
        self.file = None;
    }

    /// If the write fails the entry is kept, and goes to disk with the next one.
    pub fn record(&mut self, entry: Entry) -> Result<()> {
        let line = serde_json::to_string(&entry)?;
        let hidden = secrets::redact(&line);
        let begins = matches!(entry, Entry::User(_));
        self.entries.push(if hidden == line {
            entry
        } else {
            serde_json::from_str(&hidden)?
        });
        if self.file.is_none() && !begins {
            return Ok(());
        }
        let path = self.path.clone();
        self.flush().with_context(|| {
            format!(
                "Cannot write the session to {}. Free some disk space, or set DO_SOMETHING_SESSION_DIR",
                path.display()
            )
        })
    }

    fn flush(&mut self) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                std::fs::create_dir_all(store::folder().parent().unwrap_or(Path::new("/")))?;
                unix::private_dir(&store::folder()).or_else(|error| {
                    if store::folder().is_dir() {
                        Ok(())
                    } else {
                        Err(error)
                    }
                })?;
                let file = unix::private_file()
                    .create_new(true)
                    .read(true)
                    .append(true)
                    .open(&self.path)?;
                file.try_lock()?;
                self.file.insert(file)
            }
        };
        let mut last = [b'\n'];
        if self.torn && file.seek(SeekFrom::End(-1)).is_ok() {
            file.read_exact(&mut last)?;
        }
        if last != *b"\n" {
            file.write_all(b"\n")?;
        }
        self.torn = false;
        while let Some(entry) = self.entries.get(self.written) {
            let (line, length) = (serde_json::to_string(entry)? + "\n", file.metadata()?.len());
            // Half a line is taken back, or it would shift the numbers of the lines after it.
            file.write_all(line.as_bytes())
                .inspect_err(|_| self.torn = file.set_len(length).is_err())?;
            self.written += 1;
        }
        Ok(())
    }
}
