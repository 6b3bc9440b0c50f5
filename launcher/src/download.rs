//! One large file over HTTP: resumable, checked, and moved into place only when whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use reqwest::{StatusCode, header};
use sha2::{Digest, Sha256};
use tokio::time::{sleep, timeout};

use crate::units::{size, time};
use crate::{api, unix};

const SILENCE: Duration = Duration::from_secs(60);
/// Tries in a row that may bring no new byte.
const TRIES: u32 = 5;

pub struct Download {
    pub url: String,
    pub token: Option<String>,
    pub bytes: u64,
    pub sha256: Option<String>,
}

/// Progress, rate and time left over one or more files.
pub struct Meter<'a> {
    total: u64,
    finished: u64,
    received: u64,
    started: Instant,
    shown: Option<Instant>,
    show: &'a (dyn Fn(String) + Sync),
}

impl<'a> Meter<'a> {
    pub fn new(total: u64, show: &'a (dyn Fn(String) + Sync)) -> Self {
        Self {
            total,
            finished: 0,
            received: 0,
            started: Instant::now(),
            shown: None,
            show,
        }
    }

    fn advance(&mut self, received: u64, position: u64) {
        self.received += received;
        if self
            .shown
            .is_some_and(|at| at.elapsed() < Duration::from_millis(500))
        {
            return;
        }
        self.shown = Some(Instant::now());
        let done = self.finished + position;
        let rate = (self.received as f64 / self.started.elapsed().as_secs_f64().max(0.001)) as u64;
        let left = time(Duration::from_secs(
            self.total.saturating_sub(done) / rate.max(1),
        ));
        (self.show)(format!(
            "{}% of {}, {}/s, {left} left",
            done * 100 / self.total.max(1),
            size(self.total),
            size(rate)
        ));
    }
}

impl Download {
    pub async fn save(&self, path: &Path, meter: &mut Meter<'_>) -> Result<()> {
        let folder = path.parent().context("no folder to download into")?;
        fs::create_dir_all(folder)
            .with_context(|| format!("Cannot create {}", folder.display()))?;
        let partial = path.with_added_extension("incomplete");
        let whole = || {
            path.metadata()
                .is_ok_and(|metadata| metadata.len() == self.bytes)
        };
        if !whole() {
            let mut file = File::options().create(true).append(true).open(&partial)?;
            while matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
                (meter.show)("waiting for another download of the same file".into());
                sleep(Duration::from_secs(1)).await;
            }
            if !whole() {
                self.complete(&mut file, folder, meter).await?;
                (meter.show)("verifying the checksum".into());
                self.verify(&partial).await?;
                fs::rename(&partial, path)?;
            }
        }
        meter.finished += self.bytes;
        Ok(())
    }

    async fn complete(&self, file: &mut File, folder: &Path, meter: &mut Meter<'_>) -> Result<()> {
        let missing = self.bytes.saturating_sub(file.metadata()?.len());
        let free = unix::free_space(folder).unwrap_or(u64::MAX);
        ensure!(
            missing < free,
            "{} needs {} more and has {} free. Make room there.",
            folder.display(),
            size(missing),
            size(free)
        );
        let (mut fruitless, mut furthest) = (0, 0);
        while file.metadata()?.len() < self.bytes {
            let cause = match self.append(file, meter).await {
                Ok(()) => "the connection closed early".to_owned(),
                Err(error)
                    if error.is::<reqwest::Error>()
                        || error.is::<tokio::time::error::Elapsed>() =>
                {
                    api::cause(&error)
                }
                Err(error) => return Err(error),
            };
            let reached = file.metadata()?.len();
            fruitless = if reached > furthest { 0 } else { fruitless + 1 };
            furthest = furthest.max(reached);
            ensure!(
                fruitless < TRIES,
                "The download stopped: {cause}. Run it again to resume."
            );
            sleep(Duration::from_millis(500) * ((1 << fruitless) - 1)).await;
        }
        Ok(file.sync_data()?)
    }

    async fn append(&self, file: &mut File, meter: &mut Meter<'_>) -> Result<()> {
        let mut position = file.metadata()?.len();
        let mut request = api::client(&self.url)?.get(&self.url);
        if position > 0 {
            request = request.header(header::RANGE, format!("bytes={position}-"));
        }
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let response = timeout(SILENCE, request.send()).await??;
        let status = response.status();
        if status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS {
            bail!(
                "The download was refused ({status}). A gated model needs HF_TOKEN and its terms accepted."
            );
        }
        let mut response = response.error_for_status()?;
        if status != StatusCode::PARTIAL_CONTENT {
            file.set_len(0)?;
            position = 0;
        }
        while position <= self.bytes
            && let Some(chunk) = timeout(SILENCE, response.chunk()).await??
        {
            file.write_all(&chunk)
                .context("Cannot write the download; free some disk space and run it again")?;
            position += chunk.len() as u64;
            meter.advance(chunk.len() as u64, position);
        }
        Ok(())
    }

    async fn verify(&self, partial: &Path) -> Result<()> {
        let mut file = File::open(partial)?;
        let hashing = tokio::task::spawn_blocking(move || {
            let mut hasher = Sha256::new();
            io::copy(&mut file, &mut hasher)
                .map(|bytes| (bytes, format!("{:x}", hasher.finalize())))
        });
        let (bytes, found) = hashing.await??;
        if bytes != self.bytes || self.sha256.as_ref().is_some_and(|wanted| *wanted != found) {
            fs::remove_file(partial)?;
            bail!("The download does not match its checksum and was discarded. Run it again.");
        }
        Ok(())
    }
}
