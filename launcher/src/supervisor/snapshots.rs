//! Saved slots on disk, named `SESSION.N.KEY.CRC.bin`.
//!
//! llama-server accepts a damaged file, or one from other weights of the same shape, and then writes garbage. So the
//! key covers the model, the engine and the flags, and the checksum is verified before each restore.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::api::{Api, QUICK};
use crate::plan::Plan;
use crate::units::{GIB, digest};
use crate::{paths, unix};

const MAX_BYTES: u64 = 8 * GIB;
/// Restores in a row that must prove useless before saving stops. One can be a thread whose prompt changed.
const STRIKES: u64 = 2;

/// Deletes all that was saved for a session.
pub fn forget(session: &str) {
    for path in named(&paths::snapshots(), &format!("{session}.")) {
        let _ = fs::remove_file(path);
    }
}

fn named(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect()
}

async fn checksum(path: &Path) -> Result<String> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let summing = tokio::task::spawn_blocking(move || {
        let mut hasher = crc32fast::Hasher::new();
        while let chunk @ [_, ..] = file.fill_buf()? {
            hasher.update(chunk);
            let length = chunk.len();
            file.consume(length);
        }
        Ok(format!("{:08x}", hasher.finalize()))
    });
    summing.await?
}

/// The snapshots that suit one running server.
pub(super) struct Shelf {
    api: Api,
    folder: PathBuf,
    key: String,
    cache_bytes: u64,
}

impl Shelf {
    pub fn new(plan: &Plan, api: Api) -> Option<Self> {
        let stamp = |path: &Path| {
            path.metadata()
                .ok()
                .map(|file| (path.to_owned(), file.len(), file.modified().ok()))
        };
        let files = [
            stamp(&plan.spec.model),
            stamp(&plan.engine.program),
            plan.spec.mmproj.as_deref().and_then(stamp),
        ];
        let key = digest(format!(
            "{files:?} {:?} {} {}",
            plan.spec.args, plan.fit.context, plan.fit.q8
        ));
        let cache_bytes = plan.shape.kv_per_token.saturating_mul(plan.fit.context);
        Some(Self {
            api,
            folder: plan.snapshots.clone()?,
            key,
            cache_bytes,
        })
    }

    fn find(&self, thread: &str) -> Option<PathBuf> {
        named(&self.folder, &format!("{thread}.{}.", self.key)).pop()
    }

    pub fn has(&self, thread: &str) -> bool {
        self.find(thread).is_some()
    }

    /// Holds one byte for each useless restore in a row.
    fn strikes(&self) -> PathBuf {
        self.folder.join(format!("{}.strikes", self.key))
    }

    fn strike_count(&self) -> u64 {
        self.strikes().metadata().map_or(0, |file| file.len())
    }

    pub fn judge(&self, helped: bool) {
        let _ = match helped {
            true => fs::remove_file(self.strikes()),
            false => fs::write(self.strikes(), "x".repeat(self.strike_count() as usize + 1)),
        };
    }

    async fn act(&self, action: &str, path: &Path) -> Result<Value> {
        // `/slots` answers between batches: a frozen server fails here, long before the patience for gigabytes ends.
        self.api
            .get("/slots", QUICK)
            .await
            .context("the server does not answer")?;
        let body = json!({"filename": path.file_name().and_then(|name| name.to_str())});
        let answer = self
            .api
            .post(
                &format!("/slots/0?action={action}"),
                &body,
                Duration::from_secs(120),
            )
            .await?;
        ensure!(
            answer.status == 200,
            "the server answered {} {}",
            answer.status,
            answer.error()
        );
        Ok(answer.json)
    }

    /// Saves the slot as the thread's one snapshot, and gives the number of tokens.
    pub async fn save(&self, thread: &str) -> Result<u64> {
        let Some((session, _)) = thread
            .split_once('.')
            .filter(|_| self.strike_count() < STRIKES)
        else {
            return Ok(0);
        };
        let needed = self.cache_bytes.min(MAX_BYTES) + GIB;
        ensure!(
            unix::free_space(&self.folder).is_none_or(|free| free > needed),
            "the disk is nearly full"
        );
        forget(session);
        let partial = self.folder.join(format!("{session}.partial"));
        let saved = async {
            let tokens = self.act("save", &partial).await?["n_saved"]
                .as_u64()
                .unwrap_or(0);
            if tokens > 0 {
                unix::make_private(&partial)?;
                fs::rename(
                    &partial,
                    self.folder.join(format!(
                        "{thread}.{}.{}.bin",
                        self.key,
                        checksum(&partial).await?
                    )),
                )?;
            }
            Ok(tokens)
        };
        let saved = saved.await;
        let _ = fs::remove_file(&partial);
        self.trim();
        saved
    }

    /// Restores the thread's snapshot and deletes it, since the slot is about to move on.
    pub async fn restore(&self, thread: &str) -> Result<u64> {
        let path = self.find(thread).context("it is gone")?;
        let restored = async {
            ensure!(
                path.to_string_lossy()
                    .ends_with(&format!(".{}.bin", checksum(&path).await?)),
                "its checksum is wrong"
            );
            Ok(self.act("restore", &path).await?["n_restored"]
                .as_u64()
                .unwrap_or(0))
        };
        let restored = restored.await;
        let _ = fs::remove_file(&path);
        restored
    }

    /// Deletes the oldest files beyond the bound.
    fn trim(&self) {
        let stat = |path: PathBuf| {
            path.metadata()
                .ok()
                .map(|file| (file.modified().ok(), file.len(), path))
        };
        let mut files: Vec<_> = named(&self.folder, "")
            .into_iter()
            .filter_map(stat)
            .collect();
        files.sort();
        let mut total = 0;
        for (_, bytes, path) in files.into_iter().rev() {
            total += bytes;
            if total > MAX_BYTES && bytes > STRIKES {
                let _ = fs::remove_file(path);
            }
        }
    }
}
