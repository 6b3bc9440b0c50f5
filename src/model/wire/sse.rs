//! Cuts the bytes of a response into its JSON values.
//!
//! The response is meant to be server-sent events (SSE), such as `data: {"choices": []}` and a
//! blank line. An SSE library would drop what servers really send under status 200: a field named
//! `error`, and unframed text.

use serde_json::{Value, json};
use tokio_util::bytes::{Bytes, BytesMut};
use tokio_util::codec::{AnyDelimiterCodec, Decoder};

use crate::model::fault::Fault;
use crate::text::BOM;

const MAX_EVENT_BYTES: usize = 8 << 20;

#[derive(Debug, PartialEq)]
pub enum Frame {
    Json(Value),
    /// The server sent `[DONE]`.
    Done,
}

pub struct Framer {
    /// The bytes of a line that has not ended yet.
    buffer: BytesMut,
    lines: AnyDelimiterCodec,
    event: PendingEvent,
}

/// An event that only a blank line can end: an error, an event of several lines, or unframed text.
#[derive(Default)]
struct PendingEvent {
    text: String,
    is_error: bool,
}

impl Default for Framer {
    fn default() -> Self {
        let delimiter = b"\n".to_vec();
        Self {
            buffer: BytesMut::new(),
            lines: AnyDelimiterCodec::new_with_max_length(delimiter, Vec::new(), MAX_EVENT_BYTES),
            event: PendingEvent::default(),
        }
    }
}

impl Framer {
    /// Takes more bytes, and gives the frames that they complete.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Vec<Frame>, Fault> {
        self.buffer.extend_from_slice(bytes);
        let mut frames = Vec::new();
        while let Some(line) = self.next_line()? {
            let line = String::from_utf8_lossy(&line);
            let line = line.trim_start_matches(BOM).trim_end();
            if let Some(frame) = self.push_line(line) {
                frames.push(frame);
            }
            if self.event.text.len() > MAX_EVENT_BYTES {
                return Err(event_too_long());
            }
        }
        Ok(frames)
    }

    /// Ends the last line and the last event, and gives what they held.
    pub fn finish(&mut self) -> Result<Vec<Frame>, Fault> {
        self.push(b"\n\n")
    }

    fn next_line(&mut self) -> Result<Option<Bytes>, Fault> {
        self.lines
            .decode(&mut self.buffer)
            .map_err(|_| event_too_long())
    }

    fn push_line(&mut self, line: &str) -> Option<Frame> {
        if line.is_empty() {
            return std::mem::take(&mut self.event).into_frame();
        }
        match line.split_once(':') {
            // A field with no name is a comment.
            Some(("" | "id" | "retry", _)) => None,
            Some(("event", name)) => {
                self.event.is_error = name.trim() == "error";
                None
            }
            Some(("error", data)) => {
                self.event.is_error = true;
                self.push_data(data.trim_start())
            }
            Some(("data", data)) => self.push_data(data.trim_start()),
            _ => self.push_data(line),
        }
    }

    fn push_data(&mut self, data: &str) -> Option<Frame> {
        // A line that is whole by itself is a frame at once, because some servers leave out the
        // blank line between events.
        if self.event.text.is_empty() && !self.event.is_error {
            if data.is_empty() {
                return None;
            }
            if data == "[DONE]" {
                return Some(Frame::Done);
            }
            if let Ok(value) = serde_json::from_str(data) {
                return Some(Frame::Json(value));
            }
        }
        self.event.text += data;
        self.event.text.push('\n');
        None
    }
}

impl PendingEvent {
    /// Gives the event as JSON. An error, or text that is not JSON, goes under the key `error`.
    fn into_frame(self) -> Option<Frame> {
        if self.text.is_empty() {
            return None;
        }
        let value = match serde_json::from_str::<Value>(&self.text) {
            Ok(value) if self.is_error && value.get("error").is_none() => json!({"error": value}),
            Ok(value) => value,
            Err(_) if self.is_error => json!({"error": self.text.trim()}),
            Err(_) => json!({"error": {"message": self.text.trim(), "type": "unreadable_stream"}}),
        };
        Some(Frame::Json(value))
    }
}

fn event_too_long() -> Fault {
    let message =
        "The server sent an event of more than 8 MiB. Check that `base_url` is a chat endpoint.";
    Fault::Fatal(message.into())
}
