//! From the bytes of a response to its JSON values.
//!
//! An SSE library would drop what servers really send under status 200: a field named `error`, and unframed text.

use serde_json::{Value, json};
use tokio_util::bytes::BytesMut;
use tokio_util::codec::{AnyDelimiterCodec, Decoder};

use crate::model::fault::Fault;

const MAX_EVENT: usize = 8 << 20;

#[derive(Debug, PartialEq)]
pub enum Frame {
    Json(Value),
    Done,
}

pub struct Framer {
    buffer: BytesMut,
    lines: AnyDelimiterCodec,
    /// An event of several lines, or unframed text.
    pending: String,
    is_error: bool,
}

impl Default for Framer {
    fn default() -> Self {
        let lines = AnyDelimiterCodec::new_with_max_length(b"\n".to_vec(), Vec::new(), MAX_EVENT);
        Self {
            buffer: BytesMut::new(),
            lines,
            pending: String::new(),
            is_error: false,
        }
    }
}

fn too_long() -> Fault {
    Fault::Fatal(
        "The server sent an event of more than 8 MiB. Check that `base_url` is a chat endpoint."
            .into(),
    )
}

impl Framer {
    pub fn push(&mut self, bytes: &[u8]) -> Result<Vec<Frame>, Fault> {
        self.buffer.extend_from_slice(bytes);
        let mut frames = Vec::new();
        while let Some(line) = self
            .lines
            .decode(&mut self.buffer)
            .map_err(|_| too_long())?
        {
            frames.extend(
                self.line(
                    String::from_utf8_lossy(&line)
                        .trim_start_matches('\u{feff}')
                        .trim_end(),
                ),
            );
            if self.pending.len() > MAX_EVENT {
                return Err(too_long());
            }
        }
        Ok(frames)
    }

    pub fn finish(&mut self) -> Result<Vec<Frame>, Fault> {
        self.push(b"\n\n")
    }

    fn line(&mut self, line: &str) -> Option<Frame> {
        let data = match line.split_once(':') {
            None if line.is_empty() => return self.flush(),
            Some(("" | "id" | "retry", _)) => return None,
            Some(("event", name)) => {
                self.is_error = name.trim() == "error";
                return None;
            }
            Some(("error", data)) => {
                self.is_error = true;
                data.trim_start()
            }
            Some(("data", data)) => data.trim_start(),
            _ => line,
        };
        if self.pending.is_empty() && !self.is_error {
            // Some servers leave out the blank line between events.
            match serde_json::from_str(data) {
                Ok(value) => return Some(Frame::Json(value)),
                Err(_) if data == "[DONE]" => return Some(Frame::Done),
                Err(_) if data.is_empty() => return None,
                Err(_) => {}
            }
        }
        self.pending += data;
        self.pending.push('\n');
        None
    }

    fn flush(&mut self) -> Option<Frame> {
        let (text, is_error) = (
            std::mem::take(&mut self.pending),
            std::mem::take(&mut self.is_error),
        );
        Some(Frame::Json(match serde_json::from_str::<Value>(&text) {
            _ if text.is_empty() => return None,
            Ok(value) if !is_error || value.get("error").is_some() => value,
            Ok(value) => json!({"error": value}),
            Err(_) if is_error => json!({"error": text.trim()}),
            Err(_) => json!({"error": {"message": text.trim(), "type": "unreadable_stream"}}),
        }))
    }
}
