//! `eval`: scores the profile's model on tasks.

mod report;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::host::system;
use anyhow::{Context, Result, ensure};
use tokio_util::sync::CancellationToken;

use self::report::ScoreReport;
pub use self::report::describe_score;
use super::terminal::{Consent, Terminal};
use super::{output, project};
use crate::app::App;
use crate::config::{Mode, Thinking};
use crate::eval::scores::{self, Score};
use crate::eval::{self, Keep, Runner, Selection, Settings, Skipped, Summary, Task, TaskResult};
use crate::event::{Answer, Body, Card, Frontend, Question, Wait};
use crate::text;

const INTERRUPTED: &str = "Interrupted, so the measurement is not complete.";
const WARNING: &str = "The model works in scratch copies, but the commands that it writes, and \
    the tasks' checks, run without asking and are not confined. They can do whatever you can, to \
    any of your files.";

#[derive(clap::Args)]
pub struct EvalArgs {
    #[command(flatten)]
    selection: Selection,
    /// Run each task this many times
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZero<u32>,
    /// How much the model reasons
    #[arg(long, value_name = "LEVEL", default_value = "default")]
    thinking: Thinking,
    /// Fail a task whose turn takes longer than this
    #[arg(long, value_name = "SECONDS", default_value = "300")]
    timeout: NonZero<u32>,
    /// Make attempts until the project's check passes, as `run --goal` does
    #[arg(long)]
    goal: bool,
    /// Keep each run's project, session log and check output in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: EvalArgs, app: &App, consent: Consent) -> Result<()> {
    let terminal = Arc::new(Terminal::new(&app.host.env, consent));
    let (tasks, skipped) = runnable_tasks(&args.selection, app, &terminal)?;
    let cancel = cancel_on_interrupt()?;
    let sandbox = eval::find_sandbox(&app.host).await;
    let settings = Settings {
        has_goal: args.goal,
        is_confined: sandbox.is_ok(),
        host: app.host.clone(),
        config: project::load_config(app)?,
        thinking: args.thinking,
        timeout: Duration::from_secs(args.timeout.get().into()),
        keep: match &args.keep {
            Some(folder) => Some(Keep::prepare(folder, &tasks, args.repeat.get())?),
            None => None,
        },
        user: terminal.clone(),
        cancel: cancel.clone(),
    };
    let starting = async {
        if let Err(why) = &sandbox {
            terminal.notice(&format!("There is no sandbox: {why}."));
            ask_for_consent(app, &terminal).await?;
        }
        Runner::start(settings).await
    };
    let started = cancel.run_until_cancelled(starting).await;
    let mut runner = started.context(INTERRUPTED)??;

    let mut outcomes = Vec::new();
    let rounds = Rounds {
        tasks: &tasks,
        repeat: args.repeat.get(),
        terminal: &terminal,
        cancel: &cancel,
    };
    let measured = rounds.run(&mut runner, &mut outcomes).await;
    let report = ScoreReport {
        summary: Summary::of(&outcomes),
        model: &runner.model,
        thinking: args.thinking,
        complete: measured.is_ok(),
        tasks: &outcomes,
        skipped: &skipped,
    };
    print(&report, args.json)?;
    measured?;
    if let Some(name) = args.selection.standard_name().filter(|_| !args.goal) {
        store_score(&report, name, app).await;
    }
    Ok(())
}

/// Reads the chosen tasks, and tells the user of those that cannot run here.
fn runnable_tasks(
    selection: &Selection,
    app: &App,
    terminal: &Terminal,
) -> Result<(Vec<Task>, Vec<Skipped>)> {
    let (tasks, skipped) = eval::without_unrunnable(selection.load()?, &app.host.env);
    for task in &skipped {
        terminal.notice(&report::describe_skipped(task));
    }
    ensure!(
        !tasks.is_empty(),
        "Every task was skipped. Install the programs named above, or choose other tasks."
    );
    Ok((tasks, skipped))
}

fn cancel_on_interrupt() -> Result<CancellationToken> {
    let interrupted = system::interrupted()?;
    let cancel = CancellationToken::new();
    let trigger = cancel.clone();
    tokio::spawn(async move {
        interrupted.await;
        trigger.cancel();
    });
    Ok(cancel)
}

/// Only a person's yes or `--permission-mode client` agrees. `--yes` never agrees to tools.
async fn ask_for_consent(app: &App, terminal: &Terminal) -> Result<()> {
    if app.overrides.permission_mode == Some(Mode::Client) {
        return Ok(());
    }
    let card = Card {
        title: "Let the model run commands on this machine?".into(),
        body: Some(Body::Markdown {
            text: WARNING.into(),
        }),
        ..Card::default()
    };
    let question = Question {
        card,
        once: "Run the tasks".into(),
        always: None,
        auto: None,
        no: "Not now".into(),
        consent: false,
        flags: Some("`--permission-mode client`"),
    };
    ensure!(
        terminal.ask(question).await == Answer::Once,
        "No task was run, since the model's commands were not allowed."
    );
    Ok(())
}

/// The runs to do. Every task runs once before any runs again, so an early stop leaves a fair
/// sample.
struct Rounds<'a> {
    tasks: &'a [Task],
    repeat: u32,
    terminal: &'a Terminal,
    cancel: &'a CancellationToken,
}

impl Rounds<'_> {
    /// Adds each run's outcome as it ends, so that they are there after an error too.
    async fn run(&self, runner: &mut Runner, outcomes: &mut Vec<TaskResult>) -> Result<()> {
        let total = self.tasks.len() * self.repeat as usize;
        self.terminal.notice(&format!("Scoring {}.", runner.model));
        for round in 1..=self.repeat {
            for task in self.tasks {
                let label = format!("[{}/{total}] {}", outcomes.len() + 1, task.name);
                let wait = Wait::new(self.terminal);
                wait.show(format!("{label}: running"));
                let outcome = runner.run(task, round).await;
                ensure!(!self.cancel.is_cancelled(), INTERRUPTED);
                let outcome = outcome?;
                let result = report::describe_outcome(&outcome);
                self.terminal.notice(&format!("{label}: {result}"));
                outcomes.push(outcome);
            }
        }
        Ok(())
    }
}

fn print(report: &ScoreReport, as_json: bool) -> Result<()> {
    if as_json {
        output::stdout_line(&serde_json::to_string(report)?);
    } else if !report.tasks.is_empty() {
        output::stdout(&text::visible(&report.to_text()));
    }
    Ok(())
}

/// The measurement stands even if it cannot be stored, so a failure is only a warning.
async fn store_score(report: &ScoreReport<'_>, tasks: &str, app: &App) {
    let score = Score::of_today(&report.summary.overall, tasks, report.thinking);
    if let Err(error) = scores::store(&app.host.paths, report.model, score).await {
        output::stderr_line(&format!("Cannot store the score: {error:#}"));
    }
}
