//! Telling a slow server from a dead one. `/health` says 200 while inference is stuck, so it never decides alone.

use std::time::Duration;

use serde_json::{Value, json};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::api::{Api, QUICK, filler_bias};

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// It has nothing to do, or it made a token for us.
    Answers,
    /// It is computing.
    Busy,
    Dead(&'static str),
}

pub struct Probe {
    pub api: Api,
    pub pid: u32,
    /// For a router, the model to ask.
    pub model: Option<String>,
    pub stall: Duration,
}

impl Probe {
    /// Judges a server that has shown no progress for `silence`.
    pub async fn examine(&self, silence: Duration) -> Verdict {
        if self
            .api
            .get("/health", self.stall.clamp(Duration::from_secs(2), QUICK))
            .await
            .is_err()
        {
            return Verdict::Dead("it does not answer");
        }
        // One batch can outlast the timeout on a slow CPU, but a stuck GPU driver also spins, so this has an end.
        if silence < (self.stall * 10).max(Duration::from_secs(120)) && computes(self.pid).await {
            return Verdict::Busy;
        }
        let before = self.work().await;
        match self
            .one_token(self.stall.clamp(Duration::from_secs(2), 6 * QUICK))
            .await
        {
            Some(true) => Verdict::Answers,
            Some(false) => Verdict::Dead("it fails to generate a token"),
            None if self.work().await.is_some_and(|after| Some(after) != before) => Verdict::Busy,
            None => Verdict::Dead("it answers /health but generates nothing"),
        }
    }

    /// What the busy slots are doing, or `None` if the server does not say in time. Empty when all are idle.
    pub async fn work(&self) -> Option<Vec<Value>> {
        let slots = self
            .api
            .get("/slots", Duration::from_secs(2))
            .await
            .ok()?
            .json;
        Some(
            slots
                .as_array()
                .into_iter()
                .flatten()
                .filter(|slot| slot["is_processing"] == true)
                .cloned()
                .collect(),
        )
    }

    /// Whether it can generate; `None` if it does not answer in time.
    pub async fn one_token(&self, patience: Duration) -> Option<bool> {
        let request = json!({"model": self.model, "prompt": "Hi", "n_predict": 1, "logit_bias": filler_bias()});
        let answer = self
            .api
            .post("/completion", &request, patience)
            .await
            .ok()?;
        Some(answer.status < 500 || answer.error().contains("parse"))
    }
}

/// Whether a process or its descendants use the CPU or the disk right now.
pub async fn computes(pid: u32) -> bool {
    let (cpu, read) = effort(pid);
    tokio::time::sleep(Duration::from_millis(500)).await;
    let (cpu_after, read_after) = effort(pid);
    cpu_after > cpu + 25 || read_after > read
}

/// Milliseconds of CPU and bytes read so far.
fn effort(pid: u32) -> (u64, u64) {
    let mut system = System::new();
    let wanted = ProcessRefreshKind::nothing()
        .with_cpu()
        .with_disk_usage()
        .without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let ours = |start: Pid| {
        std::iter::successors(Some(start), |at| system.process(*at)?.parent())
            .take(8)
            .any(|at| at.as_u32() == pid)
    };
    let processes = system
        .processes()
        .values()
        .filter(|process| ours(process.pid()));
    processes.fold((0, 0), |(cpu, read), process| {
        (
            cpu + process.accumulated_cpu_time(),
            read + process.disk_usage().total_read_bytes,
        )
    })
}
