//! Sending a scripted reply over HTTP.

use serde_json::{Value, json};

use super::request::count_tokens;
use crate::support::http;

#[derive(PartialEq)]
pub enum Ending {
    Complete,
    ClientHungUp,
}

pub fn send(reply: &Value, request: &mut http::Request) -> Ending {
    match reply["status"].as_u64() {
        Some(status) => send_error(status, reply, request),
        None => send_stream(reply, request),
    }
}

fn send_error(status: u64, reply: &Value, request: &mut http::Request) -> Ending {
    let mut headers = String::new();
    if let Some(fields) = reply["headers"].as_object() {
        for (name, value) in fields {
            headers += &format!("{name}: {}\r\n", value.as_str().unwrap());
        }
    }
    request.write_head(status, &headers);
    if request.write(reply["body"].to_string()) {
        Ending::Complete
    } else {
        Ending::ClientHungUp
    }
}

fn send_stream(reply: &Value, request: &mut http::Request) -> Ending {
    request.write_head(200, "Content-Type: text/event-stream\r\n");
    for piece in stream_pieces(reply, &request.body) {
        if !request.write(piece) {
            return Ending::ClientHungUp;
        }
    }
    if let Some(piece) = reply["endless"].as_str() {
        while request.write(piece) {}
        return Ending::ClientHungUp;
    }
    if reply["hang"] == true {
        request.wait_until_closed();
        return Ending::ClientHungUp;
    }
    Ending::Complete
}

/// The reply as SSE text, in the pieces in which it is written to the socket.
fn stream_pieces(reply: &Value, request: &Value) -> Vec<String> {
    let mut pieces = Vec::new();
    for piece in items(&reply["raw"]) {
        pieces.push(piece.as_str().unwrap().to_owned());
    }
    for delta in items(&reply["deltas"]) {
        pieces.push(delta_event(delta, &Value::Null));
    }
    if reply["finish"].is_string() {
        let usage = match reply.get("usage") {
            Some(usage) => usage.clone(),
            None => json!({"prompt_tokens": count_tokens(request), "completion_tokens": 10}),
        };
        let usage_event = json!({"choices": [], "usage": usage});
        pieces.push(delta_event(&json!({}), &reply["finish"]));
        pieces.push(format!("data: {usage_event}\n\ndata: [DONE]\n\n"));
    }
    pieces
}

fn delta_event(delta: &Value, finish_reason: &Value) -> String {
    let event = json!({"choices": [{"delta": delta, "finish_reason": finish_reason}]});
    format!("data: {event}\n\n")
}

/// The items of an array that may be absent.
fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}
