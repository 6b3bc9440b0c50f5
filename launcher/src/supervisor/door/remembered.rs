//! The server's last answers about itself. Front ends poll these routes, and would otherwise wake
//! a sleeping server at once.

use std::collections::HashMap;
use std::sync::Mutex;

use hyper::body::Bytes;
use hyper::header::HeaderValue;
use hyper::{Method, Request, Response, StatusCode};

use super::answer::{self, Answer};

const ROUTES: &[&str] = &["/v1/models", "/models", "/props"];
/// An answer is given again only to a request that has the same values in these headers. So nobody
/// learns without the key what the server told only to its holder.
const DECIDING_HEADERS: [&str; 4] = ["authorization", "x-api-key", "origin", "accept-encoding"];
/// Past this many, all answers are forgotten.
const MAX_ANSWERS: usize = 32;

#[derive(PartialEq, Eq, Hash)]
struct Question {
    target: String,
    headers: [Option<HeaderValue>; DECIDING_HEADERS.len()],
}

impl Question {
    /// Gives `None` for a request whose answer is not remembered.
    fn of(request: &Request<Bytes>) -> Option<Self> {
        let is_remembered =
            request.method() == Method::GET && ROUTES.contains(&request.uri().path());
        is_remembered.then(|| Self {
            target: request.uri().to_string(),
            headers: DECIDING_HEADERS.map(|name| request.headers().get(name).cloned()),
        })
    }
}

#[derive(Default)]
pub struct Remembered(Mutex<HashMap<Question, Response<Bytes>>>);

impl Remembered {
    pub fn note(&self, request: &Request<Bytes>, response: &Response<Bytes>) {
        if response.status() == StatusCode::OK
            && let Some(question) = Question::of(request)
        {
            let mut answers = self.0.lock().unwrap();
            if answers.len() >= MAX_ANSWERS {
                answers.clear();
            }
            answers.insert(question, response.clone());
        }
    }

    pub(crate) fn answer_to(&self, request: &Request<Bytes>) -> Option<Answer> {
        let question = Question::of(request)?;
        let response = self.0.lock().unwrap().get(&question)?.clone();
        Some(response.map(answer::whole))
    }
}
