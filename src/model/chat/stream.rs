//! One streamed request. Dropping the future closes the connection, which is how a server learns of a cancel.

use std::time::{Duration, SystemTime};

use do_something_launcher::api::{self, Api};
use reqwest::{Method, Response, header};
use serde_json::Value;

use super::assemble::Assembler;
use super::sse::Framer;
use crate::model::Piece;
use crate::model::fault::Fault;

pub const CHAT: &str = "chat/completions";

pub struct Stream {
    response: Response,
    framer: Framer,
}

fn broken(error: impl Into<anyhow::Error>) -> Fault {
    Fault::Broken(api::cause(&error.into()))
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = response
        .headers()
        .get(header::RETRY_AFTER)?
        .to_str()
        .ok()?
        .trim();
    let seconds = value
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| {
        httpdate::parse_http_date(value)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    })
}

impl Stream {
    pub async fn open(api: &Api, route: &str, body: &Value) -> Result<Self, Fault> {
        let request = api
            .request(Method::POST, route)
            .map_err(|error| Fault::Fatal(format!("{error:#}")))?;
        let response =
            request
                .json(body)
                .send()
                .await
                .map_err(|error| match error.is_builder() {
                    true => Fault::Fatal(
                        "The key holds a character that an HTTP header cannot carry. Correct it."
                            .into(),
                    ),
                    false => broken(error),
                })?;
        if response.status().is_success() {
            return Ok(Self {
                response,
                framer: Framer::default(),
            });
        }
        let (status, after) = (response.status().as_u16(), retry_after(&response));
        let bytes = api::body(response).await.unwrap_or_default();
        let body = serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        Err(Fault::of(status, &body, after))
    }

    /// Feeds the assembler what arrives next. Gives the number of frames, or `None` at the end. Safe to cancel.
    pub async fn advance(
        &mut self,
        assembler: &mut Assembler,
        show: &mut impl FnMut(Piece),
    ) -> Result<Option<usize>, Fault> {
        let chunk = match self.response.chunk().await {
            Err(_) if assembler.has_finished() => None,
            chunk => chunk.map_err(broken)?,
        };
        let frames = match &chunk {
            Some(bytes) => self.framer.push(bytes)?,
            None => self.framer.finish()?,
        };
        let count = frames.len();
        for frame in frames {
            if !assembler.push(frame, show)? {
                return Ok(None);
            }
        }
        Ok(chunk.map(|_| count))
    }
}
