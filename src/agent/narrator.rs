//! Shows a reply while it arrives.

use crate::event::{Event, Frontend};
use crate::model::{Piece, Reply, ReplySink, shield};

/// With `skip_narration`, text of more bytes than this is an answer, and is shown.
const LONGEST_NARRATION: usize = 400;

pub struct Narrator<'a> {
    /// With no frontend, nothing is shown.
    frontend: Option<&'a dyn Frontend>,
    skips_narration: bool,
    /// The opening text, while it may still turn out to precede a call.
    held: Option<String>,
    /// The end of the text, while it may still become a token with our mark in it.
    unsettled: String,
    has_shown: bool,
}

impl<'a> Narrator<'a> {
    pub fn new(frontend: &'a dyn Frontend, skips_narration: bool) -> Self {
        Self {
            frontend: Some(frontend),
            skips_narration,
            ..Self::silent()
        }
    }

    pub fn silent() -> Self {
        Self {
            frontend: None,
            skips_narration: false,
            held: None,
            unsettled: String::new(),
            has_shown: false,
        }
    }

    /// Shows the text that was held back, unless a call followed it.
    pub fn end(&mut self, reply: &Reply) {
        let rest = std::mem::take(&mut self.unsettled);
        self.take_settled(rest);
        if reply.calls.is_empty() {
            self.release();
        }
    }

    fn take_text(&mut self, text: String) {
        self.unsettled += &text;
        let rest = self
            .unsettled
            .split_off(shield::settled_length(&self.unsettled));
        let settled = std::mem::replace(&mut self.unsettled, rest);
        self.take_settled(shield::lower(&settled).into_owned());
    }

    fn take_settled(&mut self, text: String) {
        if text.is_empty() {
            return;
        }
        let Some(held) = &mut self.held else {
            self.emit(Event::Text { text });
            return;
        };
        held.push_str(&text);
        if held.len() > LONGEST_NARRATION {
            self.release();
        }
    }

    fn release(&mut self) {
        if let Some(text) = self.held.take()
            && !text.is_empty()
        {
            self.emit(Event::Text { text });
        }
    }

    fn emit(&mut self, event: Event) {
        if let Some(frontend) = self.frontend {
            self.has_shown = true;
            frontend.emit(event);
        }
    }
}

impl ReplySink for Narrator<'_> {
    fn begin(&mut self) {
        self.held = self.skips_narration.then(String::new);
        self.unsettled.clear();
        self.has_shown = false;
    }

    fn take(&mut self, piece: Piece) {
        match piece {
            Piece::Text(text) => self.take_text(text),
            Piece::Thought(text) => self.emit(Event::Thought { text }),
            Piece::Calling(..) | Piece::Prefill(_) => {}
        }
    }

    fn has_shown(&self) -> bool {
        self.has_shown
    }
}
