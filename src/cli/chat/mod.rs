//! `chat`: a conversation in the terminal.
//!
//! Between turns a line editor has the terminal. During a turn we have it: finished lines go into
//! the terminal's own scrollback, and below them a few live rows are drawn again and again.

mod attention;
mod bursts;
mod channel;
mod commands;
mod completion;
mod diff;
mod draft;
mod line_editor;
mod live_rows;
mod markdown;
mod status;
mod turn;
mod view;

use std::io::{self, IsTerminal};
use std::sync::Arc;

use crate::host::system;
use anyhow::{Result, ensure};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinHandle;

use self::channel::{Channel, Message};
use self::commands::Command;
use self::line_editor::{LineEditor, Typed};
use self::live_rows::RestoreTerminal;
use self::status::Status;
use self::view::View;
use super::output::{self, Colour, Painter};
use super::terminal::Consent;
use super::thread::ThreadArgs;
use super::{mentions, pasted};
use crate::app::App;
use crate::event::Event;
use crate::history::store;
use crate::session::{Part, Session};

#[derive(Default, clap::Args)]
pub struct ChatArgs {
    /// The first prompt
    prompt: Vec<String>,
    #[command(flatten)]
    thread: ThreadArgs,
}

/// A prompt or a command that the session is working on. It is a task of its own, so that it can
/// log what a command did even after the terminal has gone.
type Work = JoinHandle<()>;

const MODES: [&str; 4] = ["agent", "edits", "auto", "plan"];

struct Chat {
    session: Arc<Session>,
    messages: UnboundedReceiver<Message>,
    editor: LineEditor,
    view: View,
    status: Status,
    /// The images of `--image`, until the first prompt takes them.
    images: Vec<Part>,
    wants_to_leave: bool,
    /// The thread to open next, as `--resume` takes it.
    next_thread: Option<String>,
}

pub async fn run(mut args: ChatArgs, app: &Arc<App>, consent: Consent) -> Result<()> {
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "`chat` needs a terminal. In a script, use `do-something run \"PROMPT\"`."
    );
    let mut fallback = None;
    loop {
        match (hold(&args, app, consent).await, fallback.take()) {
            (Ok(Some((next, left))), _) => {
                (args, fallback) = (ChatArgs::resuming(Some(next)), Some(left))
            }
            (Ok(None), _) => return Ok(()),
            // A thread that cannot be opened must not end the chat.
            (Err(error), Some(left)) if error.is::<NotOpened>() => {
                output::stderr_line(&format!("{error:#}"));
                let is_stored = store::existing(&app.host.paths, &left).is_ok();
                args = ChatArgs::resuming(is_stored.then_some(left));
            }
            (Err(error), _) => return Err(error),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
struct NotOpened(anyhow::Error);

impl ChatArgs {
    fn resuming(id: Option<String>) -> Self {
        Self {
            prompt: Vec::new(),
            thread: ThreadArgs::resuming(id),
        }
    }
}

/// Holds the chat in one thread. After `/resume` it gives the thread that is wanted, and its own.
async fn hold(
    args: &ChatArgs,
    app: &Arc<App>,
    consent: Consent,
) -> Result<Option<(String, String)>> {
    let images = args.thread.images()?;
    let (channel, messages) = Channel::new(consent);
    let session = args
        .thread
        .open(app, Arc::new(channel), true)
        .await
        .map_err(NotOpened)?;
    let painter = Painter::for_stream(&io::stdout(), &app.host.env);
    let mut chat = Chat {
        editor: LineEditor::new(session.clone(), painter),
        view: View::new(painter),
        status: Status::default(),
        session: session.clone(),
        messages,
        images,
        wants_to_leave: false,
        next_thread: None,
    };
    chat.greet();
    session.replay().await;
    session.warm_up();

    let interrupted = system::interrupted()?;
    let restore = RestoreTerminal;
    let ended = tokio::select! {
        ended = chat.converse(args.prompt.join(" ")) => ended,
        () = interrupted => Ok(()),
    };
    drop(restore);
    session.close().await;
    if store::existing(&app.host.paths, &session.id).is_ok() {
        let text = format!(
            "To go on with this thread: do-something chat --resume {}",
            session.id
        );
        chat.show_pending();
        chat.view.remark(&text, Colour::Dim);
    }
    chat.show_pending();
    ended.map(|()| chat.next_thread.map(|next| (next, session.id.clone())))
}

/// An input method types `!` and `/` in their full width.
fn with_plain_sign(line: &str) -> String {
    let mut characters = line.chars();
    match characters.next() {
        Some('！') if !pasted::begins(line) => format!("!{}", characters.as_str()),
        Some('／') if !pasted::begins(line) => format!("/{}", characters.as_str()),
        _ => line.to_owned(),
    }
}

impl Chat {
    fn greet(&mut self) {
        let workspace = self.session.workspace();
        let folder = workspace.root.file_name().unwrap_or_default().display();
        let version = env!("CARGO_PKG_VERSION");
        let greeting = format!("do-something {version} in {folder}. /help lists the commands.");
        self.view.remark(&greeting, Colour::Dim);
    }

    async fn converse(&mut self, first_prompt: String) -> Result<()> {
        if !first_prompt.trim().is_empty() {
            self.show_pending();
            self.view.user(&first_prompt);
            self.obey(&first_prompt).await?;
        }
        while !self.wants_to_leave {
            self.show_pending();
            self.view.leave_gap();
            self.show_pending();
            self.status.refresh(&self.session);
            let typed = self.editor.read(self.status.line()).await?;
            self.view.note_typed_line();
            match typed {
                Typed::Line(line) if line.trim().is_empty() => {}
                Typed::Line(line) => self.obey(&line).await?,
                Typed::Interrupt => self.view.remark("Ctrl-D or /exit leaves.", Colour::Dim),
                Typed::NextMode => self.next_mode(),
                Typed::Unfold => {
                    self.view.leave_gap();
                    self.view.unfold();
                }
                Typed::End => break,
            }
        }
        Ok(())
    }

    async fn obey(&mut self, line: &str) -> Result<()> {
        self.view.set_width(live_rows::size().columns);
        self.view.leave_gap();
        match self.start(line).await {
            Some(work) => turn::follow(self, work).await,
            None => Ok(()),
        }
    }

    /// Does at once what is the chat's own business, and hands anything else to the session.
    async fn start(&mut self, line: &str) -> Option<Work> {
        let line: &str = &with_plain_sign(line.trim());
        if pasted::begins(line) {
            return self.start_prompt(line);
        }
        let plain = pasted::without_marks(line);
        if let Some(command) = plain.strip_prefix('!') {
            return Some(tokio::spawn(self.session.run_command(command.to_owned())));
        }
        match commands::parse(&plain) {
            None => return self.start_prompt(line),
            Some(Command::Exit) => self.leave(),
            Some(Command::Resume(id)) => {
                self.next_thread = Some(id.to_owned());
                self.leave();
            }
            Some(Command::Help) => self.view.answer(&commands::help(&self.session)),
            Some(Command::Pick(picker, value)) => {
                self.view
                    .answer(&commands::pick(&self.session, picker, value));
                self.session.save_picks().await;
                self.status.refresh(&self.session);
            }
        }
        None
    }

    fn start_prompt(&mut self, line: &str) -> Option<Work> {
        let mut parts = match mentions::parts_of(line, self.session.workspace()) {
            Ok(parts) => parts,
            Err(error) => {
                self.view.remark(&format!("{error:#}."), Colour::Red);
                self.editor.prefill(line);
                return None;
            }
        };
        if pasted::begins(line) || !line.starts_with('/') {
            parts.append(&mut self.images);
        }
        let turn = self.session.prompt(parts);
        Some(tokio::spawn(async move {
            // The session has shown any failure.
            let _ = turn.await;
        }))
    }

    /// `client` mode is left out, since one key must not turn off every question and the sandbox.
    fn next_mode(&mut self) {
        let Some(picker) = commands::picker_for("mode", &self.session) else {
            return;
        };
        let at = MODES.iter().position(|mode| *mode == picker.current);
        let next = MODES[at.map_or(0, |at| (at + 1) % MODES.len())];
        self.view
            .answer(&commands::pick(&self.session, picker.id, next));
        self.status.refresh(&self.session);
    }

    fn leave(&mut self) {
        self.wants_to_leave = true;
        self.session.cancel();
    }

    fn take(&mut self, event: Event) {
        self.status.note(&event, &self.session);
        self.view.take(event);
    }

    /// Prints what has happened while no turn was being followed.
    fn show_pending(&mut self) {
        self.view.set_width(live_rows::size().columns);
        while let Ok(message) = self.messages.try_recv() {
            if let Message::Event(event) = message {
                self.take(event);
            }
        }
        self.view.settle();
        output::stdout(&self.view.take_finished());
    }
}
