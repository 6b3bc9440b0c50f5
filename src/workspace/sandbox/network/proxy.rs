//! The HTTP proxy of confined commands. It reads a connection's first request to learn the host, and
//! then only passes bytes on. So TLS stays between the command and the server.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, lookup_host};
use url::{Position, Url};

use super::doorkeeper::Doorkeeper;
use crate::config::Destination;
use crate::host::Env;

const MAX_HEAD: usize = 64 << 10;
const MAX_HEADERS: usize = 100;
/// These are for one hop, or are written anew.
const DROPPED_HEADERS: [&str; 4] = [
    "host",
    "connection",
    "proxy-connection",
    "proxy-authorization",
];
const HTTP_PORT: u16 = 80;

pub struct Proxy {
    doorkeeper: Arc<Doorkeeper>,
    /// The user's own proxy, through which we go in turn.
    upstream: Matcher,
}

struct Request {
    method: String,
    /// A tunnel's counts as one of HTTPS.
    url: Url,
    /// Each with its line break.
    headers: Vec<u8>,
    /// What was read beyond the head.
    rest: Vec<u8>,
}

impl Proxy {
    /// `configured` is a proxy from the settings of the user's tools. The variables come first.
    pub fn new(doorkeeper: Arc<Doorkeeper>, configured: Option<String>, env: &Env) -> Self {
        let variable = |name: &str| env.get(name).or_else(|| env.get(&name.to_uppercase()));
        let upstream = Matcher::builder()
            .all(variable("all_proxy").or(configured).unwrap_or_default())
            .http(variable("http_proxy").unwrap_or_default())
            .https(variable("https_proxy").unwrap_or_default())
            .no(variable("no_proxy").unwrap_or_default())
            .build();
        Self {
            doorkeeper,
            upstream,
        }
    }

    pub async fn answer(self: Arc<Self>, mut client: TcpStream) -> Result<()> {
        let request = Request::read(&mut client).await?;
        let destination = Destination::of_url(&request.url).context("no host is named")?;
        let (status, reason) = match self.connect(&request, &destination).await {
            Ok(Some((mut server, is_direct))) => {
                if is_direct && request.is_tunnel() {
                    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                }
                server.write_all(&request.rest).await?;
                return super::join(client, server).await;
            }
            Ok(None) => {
                self.doorkeeper.note_refusal(&destination);
                let host = destination.rule_to_offer();
                (
                    "403 Forbidden",
                    format!("The sandbox does not allow {host}."),
                )
            }
            Err(error) => ("502 Bad Gateway", format!("{error:#}.")),
        };
        let length = reason.len();
        let response = format!(
            "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{reason}"
        );
        Ok(client.write_all(response.as_bytes()).await?)
    }

    /// Gives `None` if the host is not allowed. Else the request's head has been sent, and the
    /// flag says whether the connection goes straight to the host.
    async fn connect(
        &self,
        request: &Request,
        destination: &Destination,
    ) -> Result<Option<(TcpStream, bool)>> {
        if !self.doorkeeper.admits_name(destination).await {
            return Ok(None);
        }
        let upstream = self
            .upstream
            .intercept(&request.url[..Position::BeforePath].parse()?);
        // Behind a proxy, this machine may know no names.
        let found: Vec<SocketAddr> = match lookup_host((&*destination.host, destination.port)).await
        {
            Ok(addresses) => addresses.collect(),
            Err(_) if upstream.is_some() => Vec::new(),
            Err(error) => bail!("{} is not found: {error}", destination.host),
        };
        let mut admitted = found.clone();
        admitted.retain(|address| self.doorkeeper.admits_address(destination, address.ip()));
        if admitted.is_empty() && !found.is_empty() {
            return Ok(None);
        }
        let mut server = match &upstream {
            Some(proxy) => connect_to_proxy(proxy).await?,
            None => TcpStream::connect(admitted.as_slice()).await?,
        };
        if upstream.is_some() || !request.is_tunnel() {
            let head = request.head(destination, upstream.as_ref());
            server.write_all(&head).await?;
        }
        Ok(Some((server, upstream.is_none())))
    }
}

async fn connect_to_proxy(proxy: &Intercept) -> Result<TcpStream> {
    let uri = proxy.uri();
    ensure!(
        uri.scheme_str() == Some("http"),
        "Your proxy is {uri}, and the sandbox can go only through an http:// one"
    );
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    let connecting = TcpStream::connect((host, uri.port_u16().unwrap_or(HTTP_PORT)));
    connecting
        .await
        .with_context(|| format!("Your proxy {uri} does not answer"))
}

impl Request {
    async fn read(client: &mut TcpStream) -> Result<Self> {
        let mut bytes = Vec::new();
        loop {
            let count = client.read_buf(&mut bytes).await?;
            ensure!(count > 0 && bytes.len() < MAX_HEAD, "no request came");
            if let Some(request) = Self::parse(&bytes)? {
                return Ok(request);
            }
        }
    }

    fn parse(bytes: &[u8]) -> Result<Option<Self>> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(length) = parsed.parse(bytes)? else {
            return Ok(None);
        };
        let (method, target) = parsed.method.zip(parsed.path).context("no request came")?;
        let mut kept = Vec::new();
        for header in parsed.headers.iter() {
            if !DROPPED_HEADERS
                .iter()
                .any(|it| header.name.eq_ignore_ascii_case(it))
            {
                kept.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
        }
        Ok(Some(Self {
            method: method.to_owned(),
            url: match method {
                "CONNECT" => format!("https://{target}").parse()?,
                _ => Url::parse(target)
                    .ok()
                    .filter(|it| it.scheme() == "http")
                    .context("no address")?,
            },
            headers: kept,
            rest: bytes[length..].to_vec(),
        }))
    }

    fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    /// The connection is closed after this request, since the next may be for another host.
    fn head(&self, destination: &Destination, upstream: Option<&Intercept>) -> Vec<u8> {
        let host = &self.url[Position::BeforeHost..Position::AfterPort];
        let path = &self.url[Position::BeforePath..Position::AfterQuery];
        let (target, closing) = match upstream {
            _ if self.is_tunnel() => (destination.as_rule().to_string(), ""),
            Some(_) => (format!("http://{host}{path}"), "Connection: close\r\n"),
            None => (path.to_owned(), "Connection: close\r\n"),
        };
        let start = format!(
            "{} {target} HTTP/1.1\r\nHost: {host}\r\n{closing}",
            self.method
        );
        let mut head = [start.as_bytes(), &self.headers].concat();
        if let Some(credentials) = upstream.and_then(Intercept::basic_auth) {
            head.extend([b"Proxy-Authorization: ", credentials.as_bytes(), b"\r\n"].concat());
        }
        head.extend(b"\r\n");
        head
    }
}
