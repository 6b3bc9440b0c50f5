//! JSON-RPC lines on stdin and stdout, with a bound on what a line may cost.

use std::io::{self, BufRead, Read, Write};

use agent_client_protocol::Lines;
use futures::{Sink, Stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;

const MAX_MESSAGE: u64 = 16 << 20;

/// Blocks, so that an editor which falls behind slows the stream down and no queue grows.
fn write_line(line: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(format!("{line}\n").as_bytes())
}

/// Fails a message that is too long, going by its first bytes. Gives the line to take in its place, if any.
fn refuse(start: &[u8]) -> Option<String> {
    let start = String::from_utf8_lossy(&start[..512]);
    let id = start.split_once("\"id\"").and_then(|(_, rest)| {
        serde_json::Deserializer::from_str(rest.trim_start().strip_prefix(':')?)
            .into_iter::<Value>()
            .next()?
            .ok()
    });
    let error = json!({"code": -32600, "message": "The message is larger than 16 MiB. Attach less, or a smaller image."});
    let line = json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string();
    if start.contains("\"result\"") && !start.contains("\"method\"") {
        Some(line)
    } else {
        write_line(&line).ok().and(None)
    }
}

fn read_lines(sender: &mpsc::Sender<io::Result<String>>) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    loop {
        let mut bytes = Vec::new();
        let line = match (&mut stdin)
            .take(MAX_MESSAGE)
            .read_until(b'\n', &mut bytes)? as u64
        {
            0 => return Ok(()),
            MAX_MESSAGE if !bytes.ends_with(b"\n") => {
                stdin.skip_until(b'\n').map(|_| refuse(&bytes))?
            }
            _ => Some(String::from_utf8_lossy(&bytes).trim().to_owned()),
        };
        drop(bytes);
        if line
            .filter(|line| !line.is_empty())
            .is_some_and(|line| sender.blocking_send(Ok(line)).is_err())
        {
            return Ok(());
        }
    }
}

pub fn stdio() -> Lines<impl Sink<String, Error = io::Error>, impl Stream<Item = io::Result<String>>>
{
    let (sender, mut receiver) = mpsc::channel(1);
    std::thread::spawn(move || read_lines(&sender));
    let outgoing =
        futures::sink::unfold((), |(), line: String| std::future::ready(write_line(&line)));
    Lines::new(
        outgoing,
        futures::stream::poll_fn(move |context| receiver.poll_recv(context)),
    )
}
