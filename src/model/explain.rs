//! What the user is told about a failed request. Pure.

use std::time::Duration;

use do_something_launcher::units;

use super::backend::Backend;
use super::error::ModelError;
use super::fault::Fault;
use crate::text;

/// A fault's message, to stand inside a sentence of ours.
pub fn cause_of(fault: &Fault) -> &str {
    fault.message().trim_end_matches('.')
}

/// What to tell the user before another attempt. A passing fault needs words only if part of the
/// reply is on the screen.
pub fn notice_of_retry(fault: &Fault, has_shown: bool) -> Option<String> {
    let cause = cause_of(fault);
    let what = match fault {
        Fault::SlotLost(_) => cause.to_owned(),
        Fault::Broken(_) => format!("The connection to the server broke: {cause}"),
        Fault::Busy { .. } if has_shown => format!("The server failed: {cause}"),
        Fault::Unparsable(_) if has_shown => "The server could not parse the model's reply".into(),
        _ => return None,
    };
    let next = if has_shown {
        "The reply above is discarded and starts again below."
    } else {
        "The request is sent again."
    };
    Some(format!("{what}. {next}"))
}

pub fn title_of_pause(fault: &Fault, delay: Duration) -> String {
    let shown = units::time(delay.max(Duration::from_secs(1)));
    match fault {
        Fault::Busy { .. } => {
            let said = text::code(&text::clip(cause_of(fault), 100));
            format!("The server says {said}; trying again in {shown}")
        }
        _ => format!("Trying again in {shown}"),
    }
}

/// The error for a fault that is not tried again.
pub fn final_error(fault: Fault, backend: &Backend) -> ModelError {
    let url = backend.api.url.clone();
    let message = cause_of(&fault).to_owned();
    match fault {
        Fault::Overflow(overflow) => ModelError::Overflow(overflow),
        Fault::Broken(_) | Fault::SlotLost(_) => ModelError::KeepsFailing { url, message },
        Fault::Busy { .. } => ModelError::StaysBusy { url, message },
        Fault::Unparsable(_) => ModelError::Unparsable(message),
        Fault::UnknownModel(_) => ModelError::UnknownModel {
            url,
            asked: backend.model.clone(),
            message,
            available: backend.found.model_ids(),
        },
        other => ModelError::Refused(other.message().to_owned()),
    }
}
