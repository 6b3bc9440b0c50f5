//! The one process, for each user, that owns the managed llama-server.
//!
//! Connections only write on the [`board`]. The [`owner`] alone reads it and acts, so every decision to start, stop,
//! switch or restart is made in one place and in order.

mod board;
mod log;
mod owner;
mod slot;
pub mod snapshots;
mod watchdog;

use std::fs::{self, File, TryLockError};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::sync::mpsc;

use self::board::{Board, Order};
use self::log::Log;
use self::owner::Owner;
use crate::plan::Spec;
use crate::protocol::{Reply, Wire};
use crate::{lease, paths, unix};

pub(crate) fn prepare_folders() -> Result<()> {
    let socket = paths::socket();
    for folder in [paths::run().as_path()].into_iter().chain(socket.parent()) {
        unix::private_dir(folder).with_context(|| {
            format!("Cannot use {}; set HOME or XDG_DATA_HOME", folder.display())
        })?;
    }
    Ok(())
}

/// Takes a lock if it is free. The system frees it when its holders die, so it is never stale.
fn try_lock(name: &str) -> Result<Option<File>> {
    let file = unix::private_file()
        .create(true)
        .read(true)
        .append(true)
        .open(paths::run().join(name))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => {
            Err(error).context("Cannot lock the supervisor's folder")
        }
    }
}

/// Runs as the detached supervisor that agents start. Returns at once if there already is one.
pub async fn run_detached() -> Result<()> {
    unix::detach();
    prepare_folders()?;
    let Some(door) = try_lock("start.lock")? else {
        return Ok(());
    };
    let Some(lock) = try_lock("supervisor.lock")? else {
        return Ok(());
    };
    run(door, lock, None, unix::interrupted()?).await
}

/// Runs in the foreground for `serve`, in place of any supervisor that an agent started.
pub async fn run_foreground(spec: Spec) -> Result<()> {
    prepare_folders()?;
    let mut interrupted = Box::pin(unix::interrupted()?);
    let (door, lock) = tokio::select! {
        locks = take_over() => locks?,
        () = &mut interrupted => return Ok(()),
    };
    lease::resume();
    run(door, lock, Some(spec), interrupted).await
}

/// Holding the start lock keeps agents from starting a new supervisor while the old one leaves.
async fn take_over() -> Result<(File, File)> {
    let mut door = None;
    loop {
        door = door.map_or_else(|| try_lock("start.lock"), |held| Ok(Some(held)))?;
        if door.is_some() {
            if let Some(locks) =
                try_lock("supervisor.lock")?.and_then(|lock| Some((door.take()?, lock)))
            {
                return Ok(locks);
            }
            match lease::connect().await? {
                Some((hello, _)) if hello.foreground => {
                    let pid = hello.status.supervisor_pid.unwrap_or_default();
                    bail!(
                        "`do-something serve` already runs (pid {pid}). End it first, or run `do-something stop`."
                    );
                }
                Some((hello, wire)) => {
                    eprintln!(
                        "Taking over from an agent's supervisor, after {} request(s) under way",
                        hello.status.requests
                    );
                    lease::retire(wire).await;
                }
                None => {}
            }
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

async fn run(
    door: File,
    _lock: File,
    serve: Option<Spec>,
    interrupted: impl Future<Output = ()> + Send + 'static,
) -> Result<()> {
    let socket = paths::socket();
    let _ = fs::remove_file(&socket);
    let listener = unix::Listener::bind(&socket)
        .with_context(|| format!("Cannot listen on {}", socket.display()))?;
    drop(door);
    let board = Arc::new(Board::new(serve.is_some()));
    tokio::spawn(accept(listener, board.clone()));
    let signalled = board.clone();
    tokio::spawn(async move {
        interrupted.await;
        signalled.change(|state| state.order = Some(Order::Quit));
    });
    let outcome = Owner::new(board.clone(), Log::open(serve.is_some()), serve)
        .run()
        .await;
    let _ = fs::remove_file(&socket);
    // Lets the connections send their last replies.
    tokio::time::sleep(Duration::from_millis(10)).await;
    outcome
}

async fn accept(listener: unix::Listener, board: Arc<Board>) {
    for id in 0.. {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(converse(id, Wire::new(stream), board.clone()))),
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn converse(id: u64, mut wire: Wire, board: Arc<Board>) {
    let (sender, mut replies) = mpsc::unbounded_channel();
    let _ = sender.send(Reply::Hello(Box::new(board.hello())));
    loop {
        tokio::select! {
            biased;
            Some(reply) = replies.recv() => drop(wire.send(&reply).await),
            request = wire.receive() => match request {
                Some(request) => board.change(|state| state.receive(id, request, &sender)),
                None => break,
            },
        }
    }
    board.change(|state| state.leave(id));
}
