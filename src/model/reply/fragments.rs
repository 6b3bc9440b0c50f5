//! Merges the streamed fragments of `tool_calls` into calls.
//!
//! A fragment should carry the index of its call, and only the first one an id and a name:
//!
//! ```text
//! {"index": 0, "id": "a", "function": {"name": "read_file", "arguments": "{\"path\":"}}
//! {"index": 0, "function": {"arguments": "\"a.rs\"}"}}
//! ```
//!
//! Servers leave out, repeat or reuse each of the three, so none of them is trusted alone.

use serde_json::Value;

use crate::model::mend::json;
use crate::model::mend::split::UNKNOWN_TOOL;
use crate::model::{Call, Flaw};

/// A piece of a call. A string that the server has left out is empty.
#[derive(Default)]
pub struct CallFragment {
    pub index: Option<u64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
    pub extra: Option<Value>,
}

/// A call whose fragments are still arriving.
#[derive(Default)]
pub struct PartialCall {
    index: Option<u64>,
    id: String,
    pub name: String,
    pub arguments: String,
    extra: Option<Value>,
}

#[derive(Default)]
pub struct PartialCalls {
    calls: Vec<PartialCall>,
}

/// What it means if no arguments have come for a call by the end of the reply.
#[derive(Clone, Copy, PartialEq)]
pub enum EmptyArguments {
    /// The call has none.
    Intended,
    /// The reply was cut before they began.
    NotBegun,
}

impl CallFragment {
    fn shares_id_with(&self, call: &PartialCall) -> bool {
        !self.id.is_empty() && self.id == call.id
    }

    /// Whether the indexes are equal, or one of them is missing.
    fn fits_index_of(&self, call: &PartialCall) -> bool {
        self.index.is_none() || call.index.is_none() || self.index == call.index
    }

    /// Whether this fragment can be more of `call`, and need not be the start of another.
    fn continues(&self, call: &PartialCall) -> bool {
        if !self.fits_index_of(call) {
            return false;
        }
        // Some servers give every fragment a new id, but only a new call has a name.
        if self.name.is_empty() || call.name.is_empty() {
            return true;
        }
        let both_have_ids = !self.id.is_empty() && !call.id.is_empty();
        if both_have_ids && self.id != call.id {
            return false;
        }
        // A repeated name starts another call only if it brings arguments to one that has its own.
        self.name == call.name && (self.arguments.is_empty() || !call.has_whole_arguments())
    }
}

impl PartialCall {
    fn has_whole_arguments(&self) -> bool {
        // Some servers have this asked at every fragment, so the scan must be the exception.
        let arguments = self.arguments.trim();
        arguments.ends_with(['}', ']']) && json::leading_length(arguments).is_ok()
    }

    fn is_empty(&self) -> bool {
        self.name.is_empty() && self.arguments.is_empty()
    }

    /// Adds a fragment's arguments. Of every other field, the first value to arrive is kept.
    fn extend(&mut self, fragment: &CallFragment) {
        if self.id.is_empty() {
            self.id = fragment.id.clone();
        }
        if self.name.is_empty() {
            self.name = fragment.name.clone();
        }
        if self.extra.is_none() {
            self.extra = fragment.extra.clone();
        }
        self.arguments += &fragment.arguments;
    }

    fn finish(self, empty: EmptyArguments) -> Call {
        let arguments = if empty == EmptyArguments::NotBegun && self.arguments.trim().is_empty() {
            Err(Flaw::Cut)
        } else {
            json::arguments(self.arguments.into())
        };
        let name = if self.name.is_empty() {
            UNKNOWN_TOOL
        } else {
            &self.name
        };
        Call {
            id: self.id,
            extra: self.extra,
            ..Call::new(name, arguments)
        }
    }
}

impl PartialCalls {
    pub fn count(&self) -> usize {
        self.calls.len()
    }

    /// Adds a fragment to the call that it continues, or to a new one, and gives that call.
    pub fn push(&mut self, fragment: &CallFragment) -> &PartialCall {
        let position = match self.position_continued_by(fragment) {
            Some(position) => position,
            None => self.start_call(fragment.index),
        };
        let call = &mut self.calls[position];
        call.extend(fragment);
        call
    }

    /// Parses the calls. One that has neither a name nor arguments is dropped.
    pub fn finish(self, empty: EmptyArguments) -> Vec<Call> {
        self.calls
            .into_iter()
            .filter(|call| !call.is_empty())
            .map(|call| call.finish(empty))
            .collect()
    }

    /// Finds the call that a fragment continues: one with its id, or else the latest at its index.
    fn position_continued_by(&self, fragment: &CallFragment) -> Option<usize> {
        let by_id = self
            .calls
            .iter()
            .rposition(|call| fragment.shares_id_with(call) && fragment.continues(call));
        if by_id.is_some() {
            return by_id;
        }
        let latest = self
            .calls
            .iter()
            .rposition(|call| fragment.fits_index_of(call))?;
        fragment.continues(&self.calls[latest]).then_some(latest)
    }

    /// Adds an empty call, and gives its position.
    fn start_call(&mut self, index: Option<u64>) -> usize {
        self.calls.push(PartialCall {
            index,
            ..PartialCall::default()
        });
        self.calls.len() - 1
    }
}
