//! Keeps track of the cursor's line, so that different kinds of text never share one.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use crate::cli::output::{self, Colour, Painter};
use crate::text;

const ERASE_LINE: &str = "\r\x1b[K";
/// Progress is cut to this many characters, since a line that wraps could not be erased.
const PROGRESS_WIDTH: usize = 78;
/// How often progress is written where it cannot be erased, as in a log file.
const PROGRESS_LOG_INTERVAL: Duration = Duration::from_secs(2);
const LONG_WAIT: Duration = Duration::from_secs(30);

/// Which progress is written where it cannot be erased.
#[derive(Clone, Copy, PartialEq)]
pub enum ProgressLog {
    All,
    LongWaitsOnly,
}

/// What an unfinished line holds.
#[derive(Clone, Copy, PartialEq)]
enum OpenLine {
    /// The model's answer, on stdout.
    Answer,
    /// Reasoning or a command's output, on stderr.
    Aside,
    /// Progress, on stderr. It is erased and not ended.
    Progress,
}

pub struct Screen {
    pub progress_log: ProgressLog,
    stderr_painter: Painter,
    open_line: Option<OpenLine>,
    progress_logged_at: Option<Instant>,
}

impl Screen {
    pub fn new(stderr_painter: Painter) -> Self {
        Self {
            progress_log: ProgressLog::All,
            stderr_painter,
            open_line: None,
            progress_logged_at: None,
        }
    }

    pub fn end_line(&mut self) {
        match self.open_line.take() {
            Some(OpenLine::Answer) => output::stdout("\n"),
            Some(OpenLine::Aside) => output::stderr("\n"),
            Some(OpenLine::Progress) => output::stderr(ERASE_LINE),
            None => {}
        }
    }

    /// Writes to stderr, on lines of its own.
    pub fn remark(&mut self, text: &str) {
        self.end_line();
        output::stderr_line(&printable(text.trim_end()));
    }

    pub fn stream_answer(&mut self, text: &str) {
        self.prepare_line(OpenLine::Answer, text);
        output::stdout(&printable(text));
    }

    pub fn stream_aside(&mut self, text: &str) {
        self.prepare_line(OpenLine::Aside, text);
        output::stderr(&self.stderr_painter.paint(&printable(text), Colour::Dim));
    }

    /// Ends an open line of another kind, and notes whether `text` will leave its own line open.
    fn prepare_line(&mut self, kind: OpenLine, text: &str) {
        if self.open_line != Some(kind) {
            self.end_line();
        }
        self.open_line = if text.ends_with('\n') {
            None
        } else {
            Some(kind)
        };
    }

    pub fn show_progress(&mut self, title: &str) {
        if io::stderr().is_terminal() {
            self.end_line();
            let line: String = text::one_line(title).chars().take(PROGRESS_WIDTH).collect();
            output::stderr(&line);
            self.open_line = Some(OpenLine::Progress);
        } else if self.is_progress_log_due() {
            self.remark(title);
            self.progress_logged_at = Some(Instant::now());
        }
    }

    pub fn end_progress(&mut self) {
        if self.open_line == Some(OpenLine::Progress) {
            self.end_line();
        }
        self.progress_logged_at = None;
    }

    fn is_progress_log_due(&mut self) -> bool {
        if self.progress_log == ProgressLog::LongWaitsOnly {
            return self
                .progress_logged_at
                .get_or_insert_with(Instant::now)
                .elapsed()
                > LONG_WAIT;
        }
        self.progress_logged_at
            .is_none_or(|logged_at| logged_at.elapsed() > PROGRESS_LOG_INTERVAL)
    }
}

/// Text that cannot steer the terminal.
fn printable(text: &str) -> String {
    text::visible(&text.replace("\r\n", "\n")).into_owned()
}
