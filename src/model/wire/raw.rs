//! Reads what llama-server's `/completion` writes after a prompt that we have rendered ourselves.

use serde::Deserialize;

use super::progress_in;
use super::sse::Frame;
use super::stream::FrameReader;
use crate::model::fault::Fault;
use crate::model::message::Piece;

/// A piece of the text, which is one token unless a character takes several.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Written {
    #[serde(rename = "token")]
    pub text: String,
    pub logprob: f64,
    /// The tokens that the model found likeliest here, the likeliest first.
    #[serde(default, rename = "top_logprobs")]
    pub likeliest: Vec<Written>,
}

#[derive(Default)]
pub struct RawReader {
    pub written: Vec<Written>,
    /// The slot that has served the request.
    pub slot: Option<u64>,
    has_finished: bool,
}

impl FrameReader for RawReader {
    fn push(&mut self, frame: Frame, show: &mut impl FnMut(Piece)) -> Result<bool, Fault> {
        let Frame::Json(chunk) = frame else {
            return Ok(false);
        };
        if let Some(fault) = Fault::in_stream(&chunk) {
            return Err(fault);
        }
        self.slot = chunk["id_slot"].as_u64().or(self.slot);
        if let Some(prefill) = progress_in(&chunk) {
            show(Piece::Prefill(prefill));
        }
        if let Some(text) = chunk["content"].as_str().filter(|text| !text.is_empty()) {
            let rated = Written::deserialize(&chunk["completion_probabilities"][0]);
            let rated = rated.ok().filter(|rated| rated.text == text);
            self.written.push(Written {
                text: text.to_owned(),
                ..rated.unwrap_or_default()
            });
            show(Piece::Text(text.to_owned()));
        }
        self.has_finished = chunk["stop"] == true;
        Ok(!self.has_finished)
    }

    fn has_finished(&self) -> bool {
        self.has_finished
    }
}
