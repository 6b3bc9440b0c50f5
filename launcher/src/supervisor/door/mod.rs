//! A port for other tools. It stays open while the servers behind it load, crash or sleep.
//!
//! Each request is read whole, so that it can be sent again. It then waits for the scheduler to
//! admit it, and goes to its server as it came. The server alone refuses a wrong key.

mod answer;
mod events;
mod menu;
mod remembered;
mod upstream;
mod visit;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_LENGTH, ORIGIN, UPGRADE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use url::{Host, Url};

use self::answer::Answer;
use self::menu::Menu;
use self::remembered::Remembered;
use self::visit::Visit;
use super::connections::ACCEPT_RETRY;
use super::dispatcher::Dispatcher;
use super::scheduler::{Availability, Scheduler};
use crate::failure::Failure;
use crate::plan::{Address, Spec};
use crate::protocol::Door;

/// The largest body of a request.
const MAX_BODY_BYTES: usize = 64 << 20;
/// A server that takes longer to answer `/health` is reported as unavailable.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(2);
/// How long the rest of a body that is too large is read, so that its sender can hear the answer.
const DISCARD_TIMEOUT: Duration = Duration::from_secs(10);

/// Listens at the door's address. If its port is 0, it becomes the one that the system picked.
pub async fn bind(door: &mut Door) -> Result<TcpListener, Failure> {
    let address = Address::of_door(door);
    let listener = TcpListener::bind((address.host, address.port))
        .await
        .map_err(|error| address.failure(&error))?;
    door.port = listener
        .local_addr()
        .map_or(door.port, |bound| bound.port());
    Ok(listener)
}

/// A port that is served until this is dropped.
pub struct OpenDoor {
    pub port: u16,
    keeper: Arc<Keeper>,
    _accepting: AbortOnDropHandle<()>,
}

impl OpenDoor {
    pub fn new(listener: TcpListener, door: Door, dispatcher: Arc<Dispatcher>) -> Self {
        let port = door.port;
        let keeper = Arc::new(Keeper {
            menu: Mutex::new(Arc::new(Menu::of(door))),
            dispatcher,
            remembered: Remembered::default(),
        });
        let accepting = tokio::spawn(keeper.clone().accept(listener));
        Self {
            port,
            keeper,
            _accepting: AbortOnDropHandle::new(accepting),
        }
    }
}

/// The doors that clients hold open, by port. Each of an editor's windows asks for the same one.
#[derive(Default)]
pub struct ClientsDoors(tokio::sync::Mutex<HashMap<u16, Weak<OpenDoor>>>);

impl ClientsDoors {
    /// A door that is open already now leads to what this client asks for.
    pub async fn open(
        &self,
        door: &Door,
        dispatcher: &Arc<Dispatcher>,
    ) -> Result<Arc<OpenDoor>, Failure> {
        let mut door = door.clone();
        let mut doors = self.0.lock().await;
        doors.retain(|_, open| open.strong_count() > 0);
        if let Some(open) = doors.get(&door.port).and_then(Weak::upgrade)
            && open.keeper.menu().key == door.key
        {
            *open.keeper.menu.lock().unwrap() = Arc::new(Menu::of(door));
            return Ok(open);
        }
        let listener = bind(&mut door).await?;
        let open = Arc::new(OpenDoor::new(listener, door, dispatcher.clone()));
        doors.insert(open.port, Arc::downgrade(&open));
        Ok(open)
    }
}

/// Answers the requests at one door.
struct Keeper {
    menu: Mutex<Arc<Menu>>,
    dispatcher: Arc<Dispatcher>,
    remembered: Remembered,
}

impl Keeper {
    fn menu(&self) -> Arc<Menu> {
        self.menu.lock().unwrap().clone()
    }

    /// Gives each connection a task, which ends with this one.
    async fn accept(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(connections.spawn(self.clone().serve_connection(stream))),
                Err(_) => sleep(ACCEPT_RETRY).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }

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
        let menu = self.menu();
        if menu.key.is_none() && is_from_web_page(&request) {
            let message = "A page on the web may use this server only if it has an API key. \
                           Set `api_key_env` in the profile.";
            return answer::error(StatusCode::FORBIDDEN, message);
        }
        let (head, body) = request.into_parts();
        let request = match read_body(body).await {
            Ok(body) => Request::from_parts(head, body),
            Err(refusal) => return refusal,
        };
        let spec = menu.spec_for(&request);
        if menu.asks_embedder_to_write(&request, &spec) {
            let message = format!(
                "{} is an embedding model, which cannot write text. Name another `model`, or use /v1/embeddings.",
                spec.name()
            );
            return answer::error(StatusCode::BAD_REQUEST, &message);
        }
        let availability = self.dispatcher.ask(|it| it.availability(&spec));
        if asks_for_health(&request) {
            return health(availability, &request).await;
        }
        let is_asleep = matches!(availability, Availability::Asleep);
        let remembered = self.remembered.answer_to(&request).filter(|_| is_asleep);
        let could_evict = is_asleep && self.dispatcher.ask(Scheduler::has_model_to_lose);
        let instead_of_waking = || could_evict.then(|| without_waking(&request, &menu))?;
        let wants_menu = menu::asks_for_models(&request) && menu.lets_in(&request);
        let answer = match remembered {
            Some(answer) => answer,
            None if wants_menu && is_asleep => listing_of(&spec),
            None if let Some(answer) = instead_of_waking() => answer,
            None => {
                let visit = Visit::new(spec, self.dispatcher.clone());
                visit.pass_on(request, &menu, &self.remembered).await
            }
        };
        if wants_menu {
            with_offers(answer, &menu).await
        } else {
            answer
        }
    }
}

/// Answers at once, and never wakes the server. A sleeping one counts as healthy, because a request
/// would be served.
async fn health(availability: Availability, request: &Request<Bytes>) -> Answer {
    match availability {
        Availability::Asleep => answer::healthy(),
        Availability::Loading => answer::unavailable("Loading model"),
        Availability::Ready(api) => {
            match timeout(HEALTH_TIMEOUT, upstream::send(&api.url, request)).await {
                Ok(Ok(reply)) => reply.into_answer(|| {}),
                _ => answer::unavailable("llama-server does not answer"),
            }
        }
    }
}

/// The answer to a request that is not worth another model's place: a browser's preflight, one without
/// the key, or a poll. A person asks for the page at `/`, and an agent needs `/props`.
fn without_waking(request: &Request<Bytes>, menu: &Menu) -> Option<Answer> {
    let is_poll = matches!(*request.method(), Method::GET | Method::HEAD)
        && !matches!(request.uri().path(), "/" | "/props")
        && !request.headers().contains_key(UPGRADE);
    if request.method() == Method::OPTIONS {
        Some(answer::preflight(request.headers()))
    } else if !menu.lets_in(request) {
        Some(answer::error(StatusCode::UNAUTHORIZED, "Invalid API Key"))
    } else {
        is_poll.then(|| answer::unavailable("This model is not loaded. A POST loads it."))
    }
}

/// Stands in for a sleeping server's list, since waking it could unload another model.
fn listing_of(spec: &Spec) -> Answer {
    let model = json!({"id": spec.name(), "object": "model", "created": 0, "owned_by": "llamacpp"});
    answer::of_json(StatusCode::OK, &json!({"object": "list", "data": [model]}))
}

async fn with_offers(answer: Answer, menu: &Menu) -> Answer {
    let (mut head, body) = answer.into_parts();
    let mut bytes = body
        .collect()
        .await
        .map(|it| it.to_bytes())
        .unwrap_or_default();
    if let Ok(mut listing) = serde_json::from_slice(&bytes)
        && menu.add_to(&mut listing).is_some()
    {
        bytes = listing.to_string().into();
        head.headers.remove(CONTENT_LENGTH);
    }
    Answer::from_parts(head, answer::whole(bytes))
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
