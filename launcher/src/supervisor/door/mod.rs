//! The port of a `serve`. It stays open while the server behind it loads, crashes or sleeps.
//!
//! Each request is read whole, so that it can be sent again. It then waits for the scheduler to
//! admit it, and goes to the server as it came. The server alone checks the API key.

mod answer;
mod events;
mod remembered;
mod upstream;
mod visit;

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::{Bytes, Incoming};
use hyper::header::ORIGIN;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use url::{Host, Url};

use self::answer::Answer;
use self::remembered::Remembered;
use self::visit::Visit;
use super::connections::ACCEPT_RETRY;
use super::dispatcher::Dispatcher;
use super::scheduler::Availability;
use super::visitors::VisitorId;
use crate::failure::Failure;
use crate::plan::{Address, Spec};

/// The largest body of a request.
const MAX_BODY_BYTES: usize = 64 << 20;
/// A server that takes longer to answer `/health` is reported as unavailable.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(2);
/// How long the rest of a body that is too large is read, so that its sender can hear the answer.
const DISCARD_TIMEOUT: Duration = Duration::from_secs(10);

/// Listens at the spec's address. If its port is 0, it becomes the one that the system picked.
pub async fn bind(spec: &mut Spec) -> Result<TcpListener, Failure> {
    let address = Address::of(spec);
    let listener = TcpListener::bind((address.host, address.port))
        .await
        .map_err(|error| address.failure(&error))?;
    spec.port = listener.local_addr().ok().map(|bound| bound.port());
    Ok(listener)
}

/// Accepts connections for ever, and gives each a task.
pub async fn accept(listener: TcpListener, has_key: bool, dispatcher: Arc<Dispatcher>) {
    let door = Arc::new(Door {
        has_key,
        dispatcher,
        remembered: Remembered::default(),
        next_id: AtomicU64::new(0),
    });
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                tokio::spawn(door.clone().serve_connection(stream));
            }
            Err(_) => sleep(ACCEPT_RETRY).await,
        }
    }
}

struct Door {
    has_key: bool,
    dispatcher: Arc<Dispatcher>,
    remembered: Remembered,
    next_id: AtomicU64,
}

impl Door {
    /// If the client hangs up, hyper drops the work on its request. That closes our connection to
    /// the server, which then stops generating.
    async fn serve_connection(self: Arc<Self>, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let service =
            service_fn(|request| async { Ok::<_, Infallible>(self.answer(request).await) });
        let _ = http1::Builder::new()
            .timer(TokioTimer::new())
            .title_case_headers(true)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades()
            .await;
    }

    async fn answer(&self, request: Request<Incoming>) -> Answer {
        if !self.has_key && is_from_web_page(&request) {
            let message = "A page on the web may use this server only if it has an API key. \
                           Set `api_key_env` in the profile.";
            return answer::error(StatusCode::FORBIDDEN, message);
        }
        let (head, body) = request.into_parts();
        let request = match read_body(body).await {
            Ok(body) => Request::from_parts(head, body),
            Err(refusal) => return refusal,
        };
        if asks_for_health(&request) {
            return self.health(&request).await;
        }
        let is_asleep = self.dispatcher.availability() == Availability::Asleep;
        if is_asleep && let Some(answer) = self.remembered.answer_to(&request) {
            return answer;
        }
        let id = VisitorId(self.next_id.fetch_add(1, Ordering::Relaxed));
        let visit = Visit::new(id, self.dispatcher.clone());
        visit.pass_on(request, &self.remembered).await
    }

    /// Answers at once, and never wakes the server. A sleeping one counts as healthy, because a
    /// request would be served.
    async fn health(&self, request: &Request<Bytes>) -> Answer {
        match self.dispatcher.availability() {
            Availability::Asleep => answer::healthy(),
            Availability::Loading => answer::unavailable("Loading model"),
            Availability::Ready { url } => {
                match timeout(HEALTH_TIMEOUT, upstream::send(&url, request)).await {
                    Ok(Ok(reply)) => reply.into_answer(|| {}),
                    _ => answer::unavailable("llama-server does not answer"),
                }
            }
        }
    }
}

/// Whether a browser sends this for a page that is not on this machine. An app or an extension has an
/// origin of another scheme. Any page can give itself the origin `null`.
fn is_from_web_page(request: &Request<Incoming>) -> bool {
    let Some(origin) = request.headers().get(ORIGIN) else {
        return false;
    };
    let Ok(url) = Url::parse(origin.to_str().unwrap_or_default()) else {
        return true;
    };
    let is_local = match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    matches!(url.scheme(), "http" | "https") && !is_local
}

fn asks_for_health(request: &Request<Bytes>) -> bool {
    matches!(*request.method(), Method::GET | Method::HEAD)
        && matches!(request.uri().path(), "/health" | "/v1/health")
}

/// Reads a whole body. The error is the answer to a body that cannot be taken.
async fn read_body(mut body: Incoming) -> Result<Bytes, Answer> {
    let is_known_too_large = hyper::body::Body::size_hint(&body).lower() > MAX_BODY_BYTES as u64;
    if !is_known_too_large {
        let limited = http_body_util::Limited::new(&mut body, MAX_BODY_BYTES);
        match limited.collect().await {
            Ok(collected) => return Ok(collected.to_bytes()),
            Err(error) if error.is::<http_body_util::LengthLimitError>() => {}
            Err(_) => {
                let message = "The request's body is incomplete. Send it again.";
                return Err(answer::error(StatusCode::BAD_REQUEST, message));
            }
        }
    }
    // Most clients read no answer until they have sent everything.
    let discarding = async move { while let Some(Ok(_)) = body.frame().await {} };
    tokio::spawn(timeout(DISCARD_TIMEOUT, discarding));
    let message = "The request's body is larger than 64 MiB. Send less.";
    Err(answer::error(StatusCode::PAYLOAD_TOO_LARGE, message))
}
