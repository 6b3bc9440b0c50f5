//! Reads what a child prints, line by line and in bounded memory.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

/// A longer line comes in pieces of this size.
const MAX_LINE: u64 = 64 << 10;

/// Hands over each line, with its line break, until the pipe closes.
pub async fn for_each_line(pipe: impl AsyncRead + Unpin, mut take: impl FnMut(&str)) {
    let mut reader = BufReader::new(pipe);
    let mut line = Vec::new();
    while let Ok(1..) = (&mut reader)
        .take(MAX_LINE)
        .read_until(b'\n', &mut line)
        .await
    {
        take(&String::from_utf8_lossy(&line));
        line.clear();
        // A child that prints without pause must not keep the runtime's thread to itself.
        tokio::task::consume_budget().await;
    }
}
