//! Cuts a stream of server-sent events between two events. Pure.
//!
//! Only whole events are passed on. So if the server dies, an error event can follow them, and
//! no client has to parse half of one.

use hyper::body::Bytes;

/// An event that grows past this is passed on in parts.
const MAX_HELD_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct WholeEvents {
    /// The start of an event whose end has not come yet.
    held: Vec<u8>,
}

impl WholeEvents {
    /// Takes more of the stream, and gives the events that are now whole.
    pub fn push(&mut self, bytes: &[u8]) -> Bytes {
        self.held.extend_from_slice(bytes);
        let end = if self.held.len() > MAX_HELD_BYTES {
            self.held.len()
        } else {
            end_of_last_event(&self.held)
        };
        let rest = self.held.split_off(end);
        std::mem::replace(&mut self.held, rest).into()
    }

    /// Whether the stream, if it ended now, would end in the middle of an event.
    pub(crate) fn is_inside_event(&self) -> bool {
        !self.held.trim_ascii().is_empty()
    }
}

/// An event ends with an empty line.
fn end_of_last_event(bytes: &[u8]) -> usize {
    let ends_event = |end: &usize| {
        let before = &bytes[..*end];
        before.ends_with(b"\n\n") || before.ends_with(b"\n\r\n")
    };
    (0..=bytes.len()).rfind(ends_event).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_event_is_passed_on_at_once() {
        for event in ["data: 1\n\n", "data: 1\r\n\r\n"] {
            let mut events = WholeEvents::default();
            assert_eq!(events.push(event.as_bytes()), event);
            assert!(!events.is_inside_event());
        }
    }

    #[test]
    fn half_an_event_waits_for_its_end() {
        let mut events = WholeEvents::default();
        assert_eq!(events.push(b"data: 1\n\ndata: 2\n"), "data: 1\n\n");
        assert!(events.is_inside_event());
        assert_eq!(events.push(b"\n"), "data: 2\n\n");
    }

    #[test]
    fn an_endless_event_is_not_held_for_ever() {
        let bytes = vec![b'x'; MAX_HELD_BYTES + 1];
        assert_eq!(WholeEvents::default().push(&bytes).len(), bytes.len());
    }
}
