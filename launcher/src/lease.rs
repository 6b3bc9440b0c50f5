//! The agent's side of the supervisor: find or start it, and hold a slot for one request.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tokio::process::{Child, Command};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use crate::protocol::{Hello, Need, Reply, Report, Request, Slot, Status, VERSION, Wire};
use crate::{paths, unix};

/// The hidden command that runs a detached supervisor.
pub const SUPERVISE: &str = "supervise";

/// This process's lease, and the supervisor that it is with.
static LEASE: Mutex<Option<(Option<u32>, Wire)>> = Mutex::const_new(None);

/// Connects to the supervisor, if one is running.
pub async fn connect() -> Result<Option<(Hello, Wire)>> {
    let socket = paths::socket();
    let Ok(stream) = unix::Stream::connect(&socket).await else {
        return Ok(None);
    };
    anyhow::ensure!(
        unix::is_ours(&socket).unwrap_or(true),
        "{} belongs to another user. Remove it.",
        socket.display()
    );
    let pid = stream
        .peer_cred()
        .ok()
        .and_then(|peer| peer.pid())
        .unwrap_or_default();
    let mut wire = Wire::new(stream);
    match timeout(Duration::from_secs(15), wire.receive()).await {
        Ok(Some(Reply::Hello(hello))) => Ok(Some((*hello, wire))),
        Ok(_) => Ok(None),
        Err(_) => bail!(
            "The supervisor (pid {pid}) does not answer. If it was suspended, resume it; else run `kill -9 {pid}`."
        ),
    }
}

pub async fn status() -> Result<Status> {
    Ok(connect()
        .await?
        .map(|(hello, _)| hello.status)
        .unwrap_or_default())
}

/// Stops the managed server and gives its status from before.
pub async fn stop(unload: bool) -> Result<Status> {
    let Some((hello, mut wire)) = connect().await? else {
        return Ok(Status::default());
    };
    std::fs::write(paths::stop_marker(), "")
        .with_context(|| format!("Cannot write in {}", paths::run().display()))?;
    wire.send(&Request::Stop { unload }).await?;
    wire.receive::<Reply>().await;
    Ok(hello.status)
}

/// Has a supervisor finish its requests and exit.
pub(crate) async fn retire(mut wire: Wire) {
    let _ = wire.send(&Request::Retire).await;
    while wire.receive::<Reply>().await.is_some() {}
}

fn is_older(version: &str) -> bool {
    let numbers = |text: &str| {
        text.split('.')
            .map(|part| part.parse().unwrap_or(0))
            .collect::<Vec<u32>>()
    };
    numbers(version) < numbers(VERSION)
}

fn spawn_supervisor() -> Result<Child> {
    let mut program = std::env::current_exe()?;
    // After an upgrade in place, Linux names the old file; the new one is at its path.
    if let Some(path) = program
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
    {
        program = path.into();
    }
    let mut command = Command::new(&program);
    command
        .arg(SUPERVISE)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
        .spawn()
        .with_context(|| format!("Cannot start `{}` as the supervisor", program.display()))
}

async fn connect_or_start(show: &(dyn Fn(Update) + Sync)) -> Result<(Hello, Wire)> {
    paths::create_run_folders()?;
    let (mut child, mut failures) = (None::<Child>, 0);
    loop {
        match connect().await? {
            Some((hello, wire)) if is_older(&hello.version) && !hello.foreground => {
                show(Update::Progress(
                    "Replacing the supervisor of an older release".into(),
                ));
                retire(wire).await;
            }
            Some(connected) => return Ok(connected),
            None => match child.as_mut().map(Child::try_wait).transpose()? {
                Some(None) => sleep(Duration::from_millis(5)).await,
                // It exits at once, and well, when another has won the race or a `serve` is taking over.
                Some(Some(status)) => {
                    failures += u32::from(!status.success());
                    anyhow::ensure!(
                        failures < 5,
                        "The supervisor cannot start ({status}). Run `do-something serve` to see why."
                    );
                    child = None;
                    sleep(Duration::from_millis(100)).await;
                }
                None => child = Some(spawn_supervisor()?),
            },
        }
    }
}

async fn attach(supervisor: Option<u32>) {
    let mut lease = LEASE.lock().await;
    if lease.as_ref().is_none_or(|(with, _)| *with != supervisor)
        && let Ok(Some((_, mut wire))) = connect().await
        && wire.send(&Request::Attach).await.is_ok()
    {
        *lease = Some((supervisor, wire));
    }
}

/// News for someone who waits.
pub enum Update {
    Progress(String),
    Note(String),
}

/// Why a slot was taken back.
pub enum Loss {
    /// Ask again.
    Passing(String),
    /// With what to tell the user.
    Lasting(String),
}

const STOPPED: &str = "llama-server was stopped by `do-something stop` or `/unload`. The next prompt starts it again.";

/// The right to send one request. Dropping it frees the slot.
pub struct Grant {
    pub slot: Slot,
    wire: Wire,
    beat: Instant,
}

/// Lifts a `stop`, as a new prompt does.
pub fn resume() {
    let _ = std::fs::remove_file(paths::stop_marker());
}

/// Waits for the server and a slot. Gives `None` only to a warm-up that is not wanted now.
pub async fn acquire(need: &Need, show: &(dyn Fn(Update) + Sync)) -> Result<Option<Grant>> {
    for _ in 0..20 {
        if paths::stop_marker().exists() {
            return if need.background {
                Ok(None)
            } else {
                bail!(STOPPED)
            };
        }
        let (hello, mut wire) = connect_or_start(show).await?;
        attach(hello.status.supervisor_pid).await;
        let _ = wire.send(&Request::Acquire(Box::new(need.clone()))).await;
        while let Some(reply) = wire.receive().await {
            match reply {
                Reply::Progress { text } => show(Update::Progress(text)),
                Reply::Note { text } => show(Update::Note(text)),
                Reply::Granted(slot) => {
                    return Ok(Some(Grant {
                        slot,
                        wire,
                        beat: Instant::now(),
                    }));
                }
                Reply::Failed(failure) => return Err(failure.into()),
                Reply::Declined => return Ok(None),
                Reply::Stopped => bail!(STOPPED),
                Reply::Hello(_) | Reply::Lost { .. } => {}
            }
        }
        if need.background {
            return Ok(None);
        }
    }
    bail!("The supervisor keeps exiting. See `do-something logs`.")
}

impl Grant {
    /// Tells the supervisor that the request moves.
    pub async fn beat(&mut self) {
        if self.beat.elapsed() > Duration::from_millis(250) {
            self.beat = Instant::now();
            let _ = self.wire.send(&Request::Beat).await;
        }
    }

    pub async fn done(&mut self, report: Report) {
        let _ = self.wire.send(&Request::Done(report)).await;
    }

    /// The next word from the supervisor: what the request waits for, or that the slot is gone. Safe to cancel.
    pub async fn news(&mut self) -> Result<Update, Loss> {
        loop {
            match self.wire.receive().await {
                Some(Reply::Progress { text }) => return Ok(Update::Progress(text)),
                Some(Reply::Note { text }) => return Ok(Update::Note(text)),
                Some(Reply::Lost { reason }) => return Err(Loss::Passing(reason)),
                Some(Reply::Stopped) => return Err(Loss::Lasting(STOPPED.into())),
                Some(Reply::Failed(failure)) => return Err(Loss::Lasting(failure.to_string())),
                Some(_) => {}
                None => {
                    return Err(Loss::Passing(
                        "llama-server went down with its supervisor".into(),
                    ));
                }
            }
        }
    }
}
