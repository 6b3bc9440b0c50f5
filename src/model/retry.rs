//! Decides what to do about a failed request: try again, try otherwise, or give up. Pure.

use std::time::Duration;

use super::backend::Backend;
use super::fault::Fault;
use crate::config::{Profile, ToolProtocol};

/// How often a request to the managed server is sent again after a crash. The supervisor ends a
/// crash loop sooner, unless other threads' requests succeed in between.
const MANAGED_RESENDS: u32 = 12;
const REMOTE_RESENDS: u32 = 3;
const BUSY_RETRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// A request means nothing without these fields.
const ESSENTIAL_FIELDS: &[&str] = &[
    "model",
    "messages",
    "input",
    "instructions",
    "stream",
    "tools",
];

/// How often one request has failed so far, for each kind of fault.
#[derive(Debug, Default)]
pub struct Attempts {
    interrupted: u32,
    busy: u32,
    unparsable: u32,
}

/// What the decision needs to know about the server.
#[derive(Default)]
pub struct ServerFacts<'a> {
    pub is_managed: bool,
    pub is_router: bool,
    /// The request fields that are left out already.
    pub refused_fields: &'a [String],
    pub has_bare_schemas: bool,
    /// Our own tool protocol is in use already, or the profile rules it out.
    pub cannot_change_protocol: bool,
    /// Requests are chat completions, and the profile does not insist on that.
    pub may_use_responses: bool,
    /// A model that a router could answer with, since it lacks the one that we ask for.
    pub substitute: Option<String>,
}

impl<'a> ServerFacts<'a> {
    pub fn of(backend: &'a Backend, profile: &Profile, is_managed: bool) -> Self {
        Self {
            is_managed,
            is_router: backend.found.router,
            refused_fields: &backend.refused,
            has_bare_schemas: backend.bare_schemas,
            cannot_change_protocol: backend.uses_steps
                || profile.tool_protocol == ToolProtocol::Native,
            may_use_responses: backend.may_change_to_responses(profile),
            substitute: backend.substitute(),
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Recovery {
    Resend,
    ResendAfter(Duration),
    /// Unload the model first. A router still lists a dead child as loaded.
    Reload,
    /// Have the caller remind the model of the format of a call.
    Remind,
    DropField(String),
    SimplifySchemas,
    UseOwnProtocol,
    UseResponses,
    UseModel(String),
    GiveUp,
}

/// Chooses the recovery from a fault, and counts the attempt.
pub fn decide(fault: &Fault, attempts: &mut Attempts, server: &ServerFacts) -> Recovery {
    match fault {
        Fault::Broken(_) | Fault::SlotLost(_) => after_interruption(attempts, server),
        Fault::Busy { after, loading, .. } if *loading => while_loading(attempts, *after),
        Fault::Busy { after, .. } => while_busy(attempts, *after),
        Fault::Unparsable(_) => {
            attempts.unparsable += 1;
            match attempts.unparsable {
                1 => Recovery::Resend,
                2 => Recovery::Remind,
                _ => Recovery::GiveUp,
            }
        }
        Fault::Parameter { name, .. } if can_drop(name, server.refused_fields) => {
            Recovery::DropField(name.clone())
        }
        Fault::Schema(_) if !server.has_bare_schemas => Recovery::SimplifySchemas,
        Fault::NoTools(_) | Fault::Schema(_) if !server.cannot_change_protocol => {
            Recovery::UseOwnProtocol
        }
        Fault::WantsResponses(_) if server.may_use_responses => Recovery::UseResponses,
        Fault::UnknownModel(_) => match &server.substitute {
            Some(model) => Recovery::UseModel(model.clone()),
            None => Recovery::GiveUp,
        },
        _ => Recovery::GiveUp,
    }
}

fn after_interruption(attempts: &mut Attempts, server: &ServerFacts) -> Recovery {
    let earlier = attempts.interrupted;
    attempts.interrupted += 1;
    let limit = if server.is_managed {
        MANAGED_RESENDS
    } else {
        REMOTE_RESENDS
    };
    if earlier >= limit {
        Recovery::GiveUp
    } else if server.is_router {
        Recovery::Reload
    } else if server.is_managed {
        // The supervisor holds the request back until the server is up again.
        Recovery::Resend
    } else {
        Recovery::ResendAfter(back_off(earlier))
    }
}

/// A model can take minutes to load, so these attempts are not counted.
fn while_loading(attempts: &Attempts, asked: Option<Duration>) -> Recovery {
    let pause = asked.unwrap_or(back_off(attempts.busy));
    wait_unless_too_long(pause.max(FIRST_PAUSE))
}

fn while_busy(attempts: &mut Attempts, asked: Option<Duration>) -> Recovery {
    if attempts.busy >= BUSY_RETRIES {
        return Recovery::GiveUp;
    }
    let pause = asked.unwrap_or(back_off(attempts.busy));
    attempts.busy += 1;
    wait_unless_too_long(pause)
}

fn wait_unless_too_long(pause: Duration) -> Recovery {
    if pause < LONGEST_PAUSE {
        Recovery::ResendAfter(pause)
    } else {
        Recovery::GiveUp
    }
}

fn back_off(earlier_attempts: u32) -> Duration {
    FIRST_PAUSE * 2u32.pow(earlier_attempts)
}

/// Whether a request can be sent again without this field, beside those that are left out already.
fn can_drop(field: &str, refused_fields: &[String]) -> bool {
    let is_dropped = refused_fields.iter().any(|name| name == field);
    !is_dropped && !ESSENTIAL_FIELDS.contains(&field)
}

#[cfg(test)]
mod tests {
    use super::Recovery::*;
    use super::*;

    /// Meets the same fault once for each expected recovery.
    #[track_caller]
    fn check(fault: Fault, server: ServerFacts, expected: &[Recovery]) {
        let mut attempts = Attempts::default();
        let decided: Vec<Recovery> = expected
            .iter()
            .map(|_| decide(&fault, &mut attempts, &server))
            .collect();
        assert_eq!(decided, expected);
    }

    fn after(milliseconds: u64) -> Recovery {
        ResendAfter(Duration::from_millis(milliseconds))
    }

    fn busy(seconds: Option<u64>, loading: bool) -> Fault {
        Fault::Busy {
            message: String::new(),
            after: seconds.map(Duration::from_secs),
            loading,
        }
    }

    fn parameter(name: &str) -> Fault {
        Fault::Parameter {
            message: String::new(),
            name: name.into(),
        }
    }

    #[test]
    fn a_remote_server_gets_three_resends_with_growing_pauses() {
        let expected = [after(500), after(1000), after(2000), GiveUp];
        check(Fault::Broken("".into()), ServerFacts::default(), &expected);
    }

    #[test]
    fn the_managed_server_gets_twelve_resends_with_no_pause() {
        let managed = ServerFacts {
            is_managed: true,
            ..ServerFacts::default()
        };
        let expected: Vec<_> = (0..12).map(|_| Resend).chain([GiveUp]).collect();
        check(Fault::SlotLost("".into()), managed, &expected);
    }

    #[test]
    fn a_router_reloads_the_model_that_broke() {
        let router = ServerFacts {
            is_router: true,
            ..ServerFacts::default()
        };
        check(Fault::Broken("".into()), router, &[Reload]);
    }

    #[test]
    fn a_busy_server_gets_four_retries() {
        let expected = [after(500), after(1000), after(2000), after(4000), GiveUp];
        check(busy(None, false), ServerFacts::default(), &expected);
    }

    #[test]
    fn the_servers_own_pause_is_kept() {
        check(busy(Some(7), false), ServerFacts::default(), &[after(7000)]);
    }

    #[test]
    fn a_pause_of_five_minutes_is_not_waited_for() {
        check(busy(Some(300), false), ServerFacts::default(), &[GiveUp]);
    }

    #[test]
    fn loading_is_waited_for_without_a_limit() {
        let expected: Vec<_> = (0..50).map(|_| after(500)).collect();
        check(busy(Some(0), true), ServerFacts::default(), &expected);
    }

    #[test]
    fn an_unparsable_reply_earns_a_reminder_the_second_time() {
        let fault = Fault::Unparsable("".into());
        check(fault, ServerFacts::default(), &[Resend, Remind, GiveUp]);
    }

    #[test]
    fn a_refused_field_is_dropped() {
        let expected = [DropField("top_k".into())];
        check(parameter("top_k"), ServerFacts::default(), &expected);
    }

    #[test]
    fn a_field_is_dropped_only_once() {
        let server = ServerFacts {
            refused_fields: &["top_k".into()],
            ..ServerFacts::default()
        };
        check(parameter("top_k"), server, &[GiveUp]);
    }

    #[test]
    fn an_essential_field_is_never_dropped() {
        check(parameter("messages"), ServerFacts::default(), &[GiveUp]);
    }

    #[test]
    fn a_refused_schema_steps_down_to_our_own_protocol() {
        let steps = [
            (false, false, SimplifySchemas),
            (true, false, UseOwnProtocol),
            (true, true, GiveUp),
        ];
        for (has_bare_schemas, cannot_change_protocol, expected) in steps {
            let server = ServerFacts {
                has_bare_schemas,
                cannot_change_protocol,
                ..ServerFacts::default()
            };
            check(Fault::Schema("".into()), server, &[expected]);
        }
    }

    #[test]
    fn a_routers_substitute_answers_for_an_unknown_model() {
        let router = ServerFacts {
            substitute: Some("other".into()),
            ..ServerFacts::default()
        };
        let expected = [UseModel("other".into())];
        check(Fault::UnknownModel("".into()), router, &expected);
    }
}
