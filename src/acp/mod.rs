//! The protocol's edge, and the only module that knows ACP's types.
//!
//! The SDK delivers nothing else while a handler runs, so whatever can wait is moved into a task.

mod editor;
mod render;
mod sessions;
mod transport;

use std::sync::Arc;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::{
    Agent, Error, JsonRpcResponse, on_receive_notification, on_receive_request,
};

use self::sessions::Sessions;
use crate::app::App;

type Connection = agent_client_protocol::v1::ConnectionTo<agent_client_protocol::Client>;

/// Answers from a task, which a panic in `work` does not take down with it.
fn later<T: JsonRpcResponse + Send + 'static>(
    responder: Responder<T>,
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<(), Error> {
    tokio::spawn(async move { responder.respond_with_result(work.await) });
    Ok(())
}

pub async fn serve(app: Arc<App>) -> anyhow::Result<()> {
    let sessions = Arc::new(Sessions::new(app));
    // Each handler gets its own handle on the sessions.
    macro_rules! handlers {
        ($builder:expr; $($request:ty => |$sessions:ident, $message:pat_param, $responder:pat_param, $connection:pat_param| $body:expr,)*) => {
            $builder$(.on_receive_request(
                {
                    let shared = sessions.clone();
                    async move |$message: $request, $responder, $connection| {
                        let $sessions = shared.clone();
                        $body
                    }
                },
                on_receive_request!(),
            ))*
        };
    }
    let cancelling = sessions.clone();
    let agent = Agent.v1().name("do-something").on_receive_notification(
        async move |cancel: CancelNotification, _| {
            cancelling
                .get(&cancel.session_id)
                .iter()
                .for_each(|thread| thread.session.cancel());
            Ok(())
        },
        on_receive_notification!(),
    );
    let agent = handlers! { agent;
        InitializeRequest => |s, request, responder, _| responder.respond(s.initialize(request)),
        AuthenticateRequest => |_s, request, responder, _| responder.respond_with_result(sessions::authenticate(&request)),
        NewSessionRequest => |s, request, responder, connection| s.create(request, responder, connection),
        LoadSessionRequest => |s, request, responder, connection| s.load(request, responder, connection),
        ResumeSessionRequest => |s, request, responder, connection| s.resume(request, responder, connection),
        ListSessionsRequest => |s, request, responder, _| responder.respond(sessions::list(&s.app, &request)),
        CloseSessionRequest => |s, request, responder, _| later(responder, async move { s.close(request).await }),
        DeleteSessionRequest => |s, request, responder, _| later(responder, async move { s.delete(request).await }),
        SetSessionModeRequest => |s, request, responder, _| responder.respond_with_result(s.set_mode(&request)),
        SetSessionConfigOptionRequest => |s, request, responder, _| responder.respond_with_result(s.set_option(&request)),
        PromptRequest => |s, request, responder, _| s.prompt(request, responder),
    };
    let outcome = agent.connect_to(transport::stdio()).await;
    sessions.close_all().await;
    Ok(outcome?)
}
