//! Just enough of an HTTP server to misbehave on purpose.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use serde_json::Value;

pub struct Request {
    pub path: String,
    /// Names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Value,
    pub stream: TcpStream,
}

impl Request {
    fn read(stream: TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        let head: Vec<String> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let header = |line: &String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers: HashMap<_, _> = head.iter().filter_map(header).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        Some(Self {
            path: head.first()?.split(' ').nth(1)?.into(),
            headers,
            body: serde_json::from_slice(&body).unwrap_or_default(),
            stream,
        })
    }

    /// Says whether the client is still there.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        self.stream.write_all(bytes.as_ref()).is_ok()
    }

    pub fn begin(&mut self, status: u64, headers: &str) {
        self.write(format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}\r\n"));
    }

    pub fn answer(&mut self, status: u64, body: &Value) {
        self.begin(status, "");
        self.write(body.to_string());
    }

    pub fn until_closed(&mut self) {
        let _ = self.stream.read(&mut [0]);
    }
}

/// Serves on loopback until the process ends, and gives the address.
pub fn serve(port: u16, handle: impl Fn(Request) + Send + Sync + 'static) -> String {
    let (listener, handle) = (TcpListener::bind(("127.0.0.1", port)).unwrap(), Arc::new(handle));
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = handle.clone();
            let _ = stream.set_nodelay(true);
            std::thread::spawn(move || Request::read(stream).into_iter().for_each(&*handle));
        }
    });
    url
}
