//! One attempt to get a request answered by the server behind the door.

use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Body as _, Bytes, Frame, Incoming};
use hyper::client::conn::http1;
use hyper::header::{CONNECTION, CONTENT_TYPE, EXPECT, HeaderMap, TRANSFER_ENCODING, UPGRADE};
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode, Version};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;
use url::{Position, Url};

use super::answer::{self, Answer};
use super::events::WholeEvents;

/// An answer of a known length up to this is read whole before any of it goes out. Until then
/// the request can be sent again.
const MAX_WHOLE_BYTES: u64 = 16 << 20;

/// Why an attempt brought nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum Broken {
    /// The server never saw the request.
    BeforeSending,
    AfterSending,
}

impl From<hyper::Error> for Broken {
    fn from(_: hyper::Error) -> Self {
        Self::AfterSending
    }
}

/// What the server has answered, of which nothing has gone to the client yet.
pub enum Reply {
    Whole(Response<Bytes>),
    Streaming(Response<Box<Stream>>),
}

/// Sends a request on a connection of its own, which a crash cannot have left stale.
pub async fn send(url: &str, request: &Request<Bytes>) -> Result<Reply, Broken> {
    let stream = connect(url).await.ok_or(Broken::BeforeSending)?;
    let (mut sender, connection) = http1::Builder::new()
        .title_case_headers(true)
        .handshake(TokioIo::new(stream))
        .await?;
    let connection = AbortOnDropHandle::new(tokio::spawn(connection.with_upgrades()));
    let mut response = sender.send_request(for_server(request)).await?;

    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let server = hyper::upgrade::on(&mut response).await?;
        if let Some(client) = request.extensions().get::<OnUpgrade>() {
            tokio::spawn(tunnel(client.clone(), server));
        }
        return Ok(Reply::Whole(response.map(|_| Bytes::new())));
    }

    let (mut head, body) = response.into_parts();
    head.version = Version::HTTP_11;
    remove_connection_headers(&mut head.headers);
    let length = body.size_hint().exact();
    if length.is_some_and(|bytes| bytes <= MAX_WHOLE_BYTES) {
        let bytes = body.collect().await?.to_bytes();
        return Ok(Reply::Whole(Response::from_parts(head, bytes)));
    }
    let mut stream = Box::new(Stream {
        events: is_event_stream(&head.headers).then(WholeEvents::default),
        body,
        first: None,
        _connection: connection,
    });
    // The stream of a GET is a subscription, which may be silent for hours.
    if request.method() != Method::GET {
        stream.first = stream.next().await.map_err(|_| Broken::AfterSending)?;
    }
    Ok(Reply::Streaming(Response::from_parts(head, stream)))
}

async fn connect(url: &str) -> Option<TcpStream> {
    let url = Url::parse(url).ok()?;
    let address = &url[Position::BeforeHost..Position::AfterPort];
    let stream = TcpStream::connect(address).await.ok()?;
    stream.set_nodelay(true).ok()?;
    Some(stream)
}

fn for_server(request: &Request<Bytes>) -> Request<Full<Bytes>> {
    let mut copy = request.clone().map(Full::new);
    *copy.version_mut() = Version::HTTP_11;
    let headers = copy.headers_mut();
    headers.remove(EXPECT);
    if !headers.contains_key(UPGRADE) {
        remove_connection_headers(headers);
    }
    copy
}

/// Removes the headers that describe one connection, and so do not hold for the other.
fn remove_connection_headers(headers: &mut HeaderMap) {
    headers.remove(CONNECTION);
    headers.remove(TRANSFER_ENCODING);
    headers.remove("keep-alive");
}

fn is_event_stream(headers: &HeaderMap) -> bool {
    let content_type = headers.get(CONTENT_TYPE);
    content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"))
}

/// Copies a WebSocket's bytes both ways, until either side closes it.
async fn tunnel(client: OnUpgrade, server: hyper::upgrade::Upgraded) {
    if let Ok(client) = client.await {
        let (mut client, mut server) = (TokioIo::new(client), TokioIo::new(server));
        let _ = tokio::io::copy_bidirectional(&mut client, &mut server).await;
    }
}

/// The body of a reply that is passed on as it comes.
pub struct Stream {
    body: Incoming,
    /// It is `None` unless the body is made of events.
    events: Option<WholeEvents>,
    /// What was read before the client was answered.
    first: Option<Bytes>,
    _connection: AbortOnDropHandle<hyper::Result<()>>,
}

/// How a stream broke off.
enum Cut {
    InEvents,
    InOtherBody(hyper::Error),
}

impl Stream {
    /// The next bytes to pass on, or `None` at the end.
    async fn next(&mut self) -> Result<Option<Bytes>, Cut> {
        if let Some(first) = self.first.take() {
            return Ok(Some(first));
        }
        while let Some(frame) = self.body.frame().await {
            let bytes = match (frame.map(Frame::into_data), &mut self.events) {
                (Ok(data), Some(events)) => events.push(&data.unwrap_or_default()),
                (Ok(data), None) => data.unwrap_or_default(),
                (Err(_), Some(_)) => return Err(Cut::InEvents),
                (Err(error), None) => return Err(Cut::InOtherBody(error)),
            };
            if !bytes.is_empty() {
                return Ok(Some(bytes));
            }
        }
        // A router whose model has died ends the stream properly, after some bare text.
        match &self.events {
            Some(events) if events.is_inside_event() => Err(Cut::InEvents),
            _ => Ok(None),
        }
    }
}

impl Reply {
    /// The answer for the client. `on_end` is dropped uncalled if the client hangs up first.
    pub(crate) fn into_answer(self, on_end: impl FnOnce() + Send + 'static) -> Answer {
        match self {
            Self::Whole(response) => {
                on_end();
                response.map(answer::whole)
            }
            Self::Streaming(response) => response.map(|stream| relay(stream, on_end)),
        }
    }
}

fn relay(stream: Box<Stream>, on_end: impl FnOnce() + Send + 'static) -> answer::Body {
    let frames = futures::stream::unfold(Some((stream, on_end)), |state| async {
        let (mut stream, on_end) = state?;
        let last = match stream.next().await {
            Ok(Some(bytes)) => return Some((Ok(Frame::data(bytes)), Some((stream, on_end)))),
            Ok(None) => {
                on_end();
                return None;
            }
            Err(Cut::InEvents) => Ok(Frame::data(answer::error_event())),
            // Only a broken connection can tell the client that such a body is incomplete.
            Err(Cut::InOtherBody(error)) => Err(error),
        };
        on_end();
        Some((last, None))
    });
    StreamBody::new(frames).boxed_unsync()
}
