//! The line editor, which has the terminal between turns.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use crate::host::system;
use anyhow::{Context, Result};
use reedline::{
    Color, ColumnarMenu, EditCommand, EditMode, Emacs, FileBackedHistory, Highlighter, HistoryItem,
    KeyCode, KeyModifiers, MenuBuilder, Prompt, PromptEditMode, PromptHistorySearch, Reedline,
    ReedlineEvent, ReedlineMenu, ReedlineRawEvent, Signal, StyledText, default_emacs_keybindings,
};

use super::completion::Completions;
use super::{bursts, live_rows};
use crate::cli::output::{Colour, Painter};
use crate::cli::pasted;
use crate::host::{Host, Paths};
use crate::session::Session;
use crate::workspace::blocking;

const HISTORY_FILE: &str = "chat-history";
const HISTORY_LINES: usize = 1000;
const NEXT_MODE: &str = "next mode";
const MENU: &str = "completion";

pub struct LineEditor {
    /// It is shared with the thread that waits for the keys.
    reedline: Arc<Mutex<Reedline>>,
    painter: Painter,
    host: Arc<Host>,
}

pub enum Typed {
    Line(String),
    /// Ctrl-C on an empty line.
    Interrupt,
    /// Shift-Tab.
    NextMode,
    /// Ctrl-O.
    Unfold,
    End,
}

impl LineEditor {
    pub fn new(session: Arc<Session>, painter: Painter) -> Self {
        let menu = ColumnarMenu::default().with_name(MENU).with_marker("> ");
        let host = session.workspace().host.clone();
        let history = open_history(&host.paths);
        let mut reedline = Reedline::create()
            .use_bracketed_paste(true)
            .with_ansi_colors(painter.is_enabled())
            .with_highlighter(Box::new(Unhighlighted))
            .with_transient_prompt(Box::new(Heading(String::new())))
            // A history that cannot be stored still serves this chat.
            .with_history(Box::new(history.unwrap_or_default()))
            .with_history_exclusion_prefix(Some(" ".into()))
            .with_completer(Box::new(Completions(session)))
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
            .with_quick_completions(true)
            .with_partial_completions(true)
            .with_edit_mode(Box::new(MarkingPastes(keys())));
        if system::PASTES_AS_KEYS {
            reedline = reedline.with_paste_burst(Arc::new(bursts::Detector::default()));
        }
        Self {
            reedline: Arc::new(Mutex::new(reedline)),
            painter,
            host,
        }
    }

    /// Waits for a line, with the status above it.
    pub async fn read(&self, status: String) -> Result<Typed> {
        let status = live_rows::clip(&status, live_rows::size().columns);
        let heading = Heading(self.painter.paint(&status, Colour::Dim) + "\n");
        let (reedline, host) = (self.reedline.clone(), self.host.clone());
        let reading = blocking::run(move || {
            let mut reedline = reedline.lock().unwrap();
            let signal = reedline.read_line(&heading);
            let _ = reedline.sync_history();
            let _ = hide_keys_in_history(&host);
            signal
        });
        let signal = reading
            .await
            .context("This terminal cannot hold a chat, so use `run`")?;
        Ok(match signal {
            Signal::Success(line) => Typed::Line(line),
            Signal::CtrlC(line) if line.is_empty() => Typed::Interrupt,
            Signal::CtrlD => Typed::End,
            Signal::HostCommand(name) if name == NEXT_MODE => Typed::NextMode,
            Signal::HostCommand(_) => Typed::Unfold,
            _ => Typed::Line(String::new()),
        })
    }

    /// Puts text on the line that is read next.
    pub fn prefill(&self, text: &str) {
        let insert = EditCommand::InsertString(text.to_owned());
        self.reedline.lock().unwrap().run_edit_commands(&[insert]);
    }

    /// Adds a line to the history that was typed elsewhere.
    pub fn remember(&self, line: &str) {
        let item = HistoryItem::from_command_line(self.host.secrets.redact(line));
        let _ = self.reedline.lock().unwrap().history_mut().save(item);
    }
}

fn open_history(paths: &Paths) -> Result<FileBackedHistory> {
    system::private_dir(&paths.data)?;
    let file = paths.data.join(HISTORY_FILE);
    system::private_file()
        .append(true)
        .create(true)
        .open(&file)?;
    Ok(FileBackedHistory::with_file(HISTORY_LINES, file)?)
}

/// The line editor stores a line before we see it.
fn hide_keys_in_history(host: &Host) -> Result<()> {
    let file = host.paths.data.join(HISTORY_FILE);
    let stored = std::fs::read_to_string(&file)?;
    let redacted = host.secrets.redact(&stored);
    if redacted != stored {
        std::fs::write(file, &*redacted)?;
    }
    Ok(())
}

fn keys() -> Emacs {
    let mut keys = default_emacs_keybindings();
    let complete = vec![ReedlineEvent::Menu(MENU.into()), ReedlineEvent::MenuNext];
    keys.add_binding(
        KeyModifiers::NONE,
        KeyCode::Tab,
        ReedlineEvent::UntilFound(complete),
    );
    let for_us = |name: &str| ReedlineEvent::ExecuteHostCommand(name.into());
    keys.add_binding(KeyModifiers::SHIFT, KeyCode::BackTab, for_us(NEXT_MODE));
    keys.add_binding(KeyModifiers::CONTROL, KeyCode::Char('o'), for_us("unfold"));
    Emacs::new(keys)
}

struct MarkingPastes(Emacs);

impl EditMode for MarkingPastes {
    fn parse_event(&mut self, event: ReedlineRawEvent) -> ReedlineEvent {
        let mut parsed = self.0.parse_event(event);
        // A key inserts a character. Only a paste inserts a string.
        if let ReedlineEvent::Edit(commands) = &mut parsed
            && let [EditCommand::InsertString(text)] = commands.as_mut_slice()
        {
            *text = pasted::mark(text);
        }
        parsed
    }

    fn edit_mode(&self) -> PromptEditMode {
        self.0.edit_mode()
    }
}

/// What stands above the line.
struct Heading(String);

impl Prompt for Heading {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        self.0.as_str().into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "> ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(search: {}) ", search.term).into()
    }

    fn get_prompt_color(&self) -> Color {
        Color::Default
    }
}

/// The library's own highlighter writes white, which a light terminal does not show.
struct Unhighlighted;

impl Highlighter for Unhighlighted {
    fn highlight(&self, line: &str, _: usize) -> StyledText {
        let mut text = StyledText::new();
        text.push((Default::default(), line.to_owned()));
        text
    }
}
