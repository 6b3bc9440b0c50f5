//! Just enough of an HTTP server to misbehave on purpose.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use serde_json::Value;

pub struct Request {
    pub path: String,
    /// The names are in lower case.
    pub headers: HashMap<String, String>,
    /// This is null unless the body is JSON.
    pub body: Value,
    pub stream: TcpStream,
}

impl Request {
    /// Returns `None` if the client hangs up before its request is complete.
    fn read(stream: TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        let mut lines = (&mut reader).lines().map_while(Result::ok);
        let request_line = lines.next()?;
        let path = request_line.split(' ').nth(1)?.to_owned();

        let mut headers = HashMap::new();
        for line in lines.take_while(|line| !line.is_empty()) {
            if let Some((name, value)) = line.split_once(": ") {
                headers.insert(name.to_lowercase(), value.to_owned());
            }
        }

        let length = headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap());
        let mut body = vec![0; length];
        reader.read_exact(&mut body).ok()?;
        let body = serde_json::from_slice(&body).unwrap_or_default();
        Some(Self {
            path,
            headers,
            body,
            stream,
        })
    }

    /// Sends bytes, and returns whether the client is still there.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        self.stream.write_all(bytes.as_ref()).is_ok()
    }

    /// Sends the status line and the headers, each of which must end in CRLF.
    pub fn write_head(&mut self, status: u64, headers: &str) {
        self.write(format!(
            "HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}\r\n"
        ));
    }

    /// Sends a whole response.
    pub fn respond(&mut self, status: u64, body: &Value) {
        let text = body.to_string();
        self.write_head(status, &format!("Content-Length: {}\r\n", text.len()));
        self.write(text);
    }

    pub fn wait_until_closed(&mut self) {
        let _ = self.stream.read(&mut [0]);
    }
}

/// Serves on loopback until the process ends, and returns the address. Port 0 picks a free one.
pub fn serve(port: u16, handle: impl Fn(Request) + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let handle = Arc::new(handle);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let _ = stream.set_nodelay(true);
            let handle = handle.clone();
            std::thread::spawn(move || {
                if let Some(request) = Request::read(stream) {
                    handle(request);
                }
            });
        }
    });
    url
}
