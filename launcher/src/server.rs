//! One run of llama-server: the only place that spawns it. Dropping a [`Server`] kills it.

use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::api::Api;
use crate::failure::{self, Failure};
use crate::plan::Plan;
use crate::probe::{self, Probe, Verdict};
use crate::unix::Group;

pub struct Server {
    pub api: Api,
    pub pid: u32,
    group: Group,
    stall: Duration,
    router: bool,
    words: Arc<Mutex<LastWords>>,
    pump: JoinHandle<()>,
}

/// The lines that could explain an exit: the first errors, and the tail.
#[derive(Default)]
struct LastWords {
    errors: Vec<String>,
    tail: VecDeque<String>,
}

impl Server {
    /// `log` gets each line of output, with the key taken out.
    pub fn spawn(
        plan: &mut Plan,
        stdin: Stdio,
        log: impl FnMut(&str) + Send + 'static,
    ) -> Result<Self, Failure> {
        plan.claim_port()?;
        let mut command = plan.engine.command();
        command
            .args(&plan.args()[usize::from(plan.engine.subcommand().is_some())..])
            .stdin(stdin);
        command.envs(plan.key.iter().map(|key| ("LLAMA_API_KEY", key)));
        if let Some(folder) = plan
            .spec
            .env
            .get("PWD")
            .filter(|folder| std::path::Path::new(folder).is_dir())
        {
            command.current_dir(folder);
        }
        let (group, output) =
            Group::spawn_piped(command).map_err(|error| plan.engine.cannot_run(&error))?;
        let words = Arc::default();
        let pump = tokio::spawn(pump(output, plan.key.clone(), Arc::clone(&words), log));
        let pid = group.child.id().unwrap_or_default();
        Ok(Self {
            api: plan.api(),
            pid,
            group,
            stall: plan.spec.stall(),
            router: plan.router,
            words,
            pump,
        })
    }

    pub fn probe(&self, model: Option<String>) -> Probe {
        Probe {
            api: self.api.clone(),
            pid: self.pid,
            model,
            stall: self.stall,
        }
    }

    /// Waits, for as long as loading goes on, until the server is healthy and has generated a token.
    pub async fn ready(&mut self) -> Result<(), Failure> {
        let (probe, router) = (self.probe(None), self.router);
        let verdict = tokio::select! {
            failure = self.exited() => return Err(failure),
            verdict = loaded(&probe, router) => verdict,
        };
        if let Verdict::Dead(how) = verdict {
            return Err(self.hung(how).await);
        }
        // Some allocations fail and are retried while loading; they do not explain a later crash.
        *self.words.lock().unwrap() = LastWords::default();
        Ok(())
    }

    /// Ends when the process does.
    pub async fn exited(&mut self) -> Failure {
        let status = self.group.child.wait().await.ok();
        self.group.kill();
        if !self.pump.is_finished() {
            let _ = timeout(Duration::from_millis(200), &mut self.pump).await;
        }
        let words = self.words.lock().unwrap();
        let errors = words
            .errors
            .iter()
            .filter(|line| !words.tail.contains(line));
        Failure::of_exit(status, &errors.chain(&words.tail).collect::<Vec<_>>())
    }

    /// Stops a server that was found dead, and explains it: by its exit or its log if they tell, else as a hang.
    pub async fn hung(&mut self, how: &str) -> Failure {
        if let Ok(failure) = timeout(Duration::from_millis(250), self.exited()).await {
            return failure;
        }
        self.stop().await;
        let errors = &self.words.lock().unwrap().errors;
        if errors.is_empty() {
            Failure::hung(how)
        } else {
            Failure::of_exit(None, errors)
        }
    }

    pub async fn stop(&mut self) {
        self.group.stop(Duration::from_secs(1)).await;
    }
}

async fn loaded(probe: &Probe, router: bool) -> Verdict {
    let (started, mut sign_of_life) = (Instant::now(), Instant::now());
    loop {
        match probe.api.get("/health", Duration::from_secs(1)).await {
            Ok(answer) if answer.status == 200 => break,
            Ok(_) => sign_of_life = Instant::now(),
            Err(_) if sign_of_life.elapsed() < probe.stall.max(Duration::from_secs(3)) => {}
            Err(_) if probe::computes(probe.pid).await => sign_of_life = Instant::now(),
            Err(_) => return Verdict::Dead("it stopped while loading"),
        }
        sleep(
            (started.elapsed() / 50).clamp(Duration::from_millis(15), Duration::from_millis(150)),
        )
        .await;
    }
    let started = Instant::now();
    if router || probe.one_token(probe.stall).await == Some(true) {
        return Verdict::Answers;
    }
    loop {
        match probe.examine(started.elapsed()).await {
            Verdict::Busy => {}
            verdict => return verdict,
        }
    }
}

async fn pump(
    output: impl AsyncRead + Unpin,
    key: Option<String>,
    words: Arc<Mutex<LastWords>>,
    mut log: impl FnMut(&str),
) {
    let (mut output, mut bytes) = (BufReader::new(output), Vec::new());
    while (&mut output)
        .take(4096)
        .read_until(b'\n', &mut bytes)
        .await
        .is_ok_and(|count| count > 0)
    {
        let mut line = String::from_utf8_lossy(&bytes).trim_end().to_owned();
        bytes.clear();
        // The server logs the key's last characters.
        if line.contains("api_keys:") || key.as_ref().is_some_and(|key| line.contains(key)) {
            line = "(a line with the API key is left out)".into();
        }
        log(&line);
        let mut words = words.lock().unwrap();
        if words.errors.len() < 20 && failure::is_telling(&line) {
            words.errors.push(line.clone());
        }
        words.tail.push_back(line);
        if words.tail.len() > 20 {
            words.tail.pop_front();
        }
    }
}
