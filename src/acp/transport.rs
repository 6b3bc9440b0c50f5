//! JSON-RPC lines on stdin and stdout, with a bound on the memory that one line may take.

use std::io::{self, BufRead, Read, Write};

use agent_client_protocol::Lines;
use futures::{Sink, Stream, sink, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::errors::INVALID_REQUEST;

const MAX_MESSAGE_BYTES: u64 = 16 << 20;
const TOO_LARGE: &str = "The message is larger than 16 MiB. Attach less, or a smaller image.";
/// How much of an oversized message is searched for its id and its kind.
const HEAD_BYTES: usize = 512;

type ReadResult = io::Result<String>;

pub fn stdio() -> Lines<impl Sink<String, Error = io::Error>, impl Stream<Item = ReadResult>> {
    let (sender, mut receiver) = mpsc::channel(1);
    std::thread::spawn(move || forward_stdin(&sender));
    let incoming = stream::poll_fn(move |context| receiver.poll_recv(context));
    let outgoing = sink::unfold((), |(), line: String| std::future::ready(write_line(&line)));
    Lines::new(outgoing, incoming)
}

/// Writes one message. This blocks, so that an editor which falls behind slows the stream down
/// and no queue grows.
fn write_line(line: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(format!("{line}\n").as_bytes())
}

/// Passes the editor's messages on, until stdin or the connection ends.
fn forward_stdin(sender: &mpsc::Sender<ReadResult>) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    while let Some(line) = read_line(&mut stdin)? {
        let message = match line {
            InputLine::Whole(text) if text.is_empty() => continue,
            InputLine::Whole(text) => text,
            // One of our requests is waiting for this response, and gets an error in its place.
            InputLine::Oversized { head } if is_response(&head) => refusal(&head),
            InputLine::Oversized { head } => {
                // If the editor is gone, the next read says so.
                let _ = write_line(&refusal(&head));
                continue;
            }
        };
        if sender.blocking_send(Ok(message)).is_err() {
            break;
        }
    }
    Ok(())
}

#[derive(Debug, PartialEq)]
enum InputLine {
    Whole(String),
    /// The line was too long, and all but its first bytes were skipped.
    Oversized {
        head: String,
    },
}

/// Reads the next line, or gives `None` at the end of the input.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<InputLine>> {
    let mut bytes = Vec::new();
    let mut bounded = input.by_ref().take(MAX_MESSAGE_BYTES);
    let length = bounded.read_until(b'\n', &mut bytes)? as u64;
    if length == 0 {
        return Ok(None);
    }
    if length == MAX_MESSAGE_BYTES && !bytes.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        let head = String::from_utf8_lossy(&bytes[..HEAD_BYTES]).into_owned();
        return Ok(Some(InputLine::Oversized { head }));
    }
    let text = String::from_utf8_lossy(&bytes).trim().to_owned();
    Ok(Some(InputLine::Whole(text)))
}

fn is_response(head: &str) -> bool {
    head.contains("\"result\"") && !head.contains("\"method\"")
}

/// The error response for the oversized message that begins with `head`.
fn refusal(head: &str) -> String {
    let error = json!({"code": INVALID_REQUEST, "message": TOO_LARGE});
    json!({"jsonrpc": "2.0", "id": message_id(head), "error": error}).to_string()
}

/// Finds the id in the first bytes of a message, which are not valid JSON by themselves.
fn message_id(head: &str) -> Option<Value> {
    let (_, after_key) = head.split_once("\"id\"")?;
    let after_colon = after_key.trim_start().strip_prefix(':')?;
    let mut values = serde_json::Deserializer::from_str(after_colon).into_iter::<Value>();
    values.next()?.ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_is_found_in_a_cut_message() {
        for (head, expected) in [
            (r#"{"id":7,"method":"sess"#, Some(json!(7))),
            (r#"{"id" : "a", "result":{"#, Some(json!("a"))),
            (r#"{"id":"cut"#, None),
            (r#"{"method":"session/prompt","par"#, None),
        ] {
            assert_eq!(message_id(head), expected, "{head}");
        }
    }

    #[test]
    fn a_response_is_told_from_a_request() {
        for (head, expected) in [
            (r#"{"id":1,"result":{"content":"#, true),
            (r#"{"id":1,"method":"x","params":{"result":"#, false),
            (r#"{"id":1,"params":{"#, false),
        ] {
            assert_eq!(is_response(head), expected, "{head}");
        }
    }

    #[test]
    fn reading_goes_on_after_an_oversized_line() {
        let text = "x".repeat(MAX_MESSAGE_BYTES as usize + 1) + "\n{}\r\n";
        let mut input = text.as_bytes();
        let oversized = InputLine::Oversized {
            head: "x".repeat(HEAD_BYTES),
        };
        for expected in [Some(oversized), Some(InputLine::Whole("{}".into())), None] {
            assert_eq!(read_line(&mut input).unwrap(), expected);
        }
    }
}
