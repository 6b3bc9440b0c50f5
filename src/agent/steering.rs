//! What the user has sent while a turn is under way.
//!
//! Each prompt takes a place in this queue before it waits for its own turn. A turn that is running
//! takes the plain texts at the front. Any other prompt leaves the queue when its own turn begins.

use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct Steering(Arc<Mutex<Vec<Arc<Waiting>>>>);

struct Waiting {
    /// This is `None` for what needs a turn of its own. Nothing behind it may overtake it.
    text: Option<String>,
}

/// One place in the queue. Dropping this leaves it.
pub struct Offer {
    steering: Steering,
    waiting: Arc<Waiting>,
}

impl Steering {
    pub fn offer(&self, text: Option<String>) -> Offer {
        let waiting = Arc::new(Waiting { text });
        self.0.lock().unwrap().push(waiting.clone());
        Offer {
            steering: self.clone(),
            waiting,
        }
    }

    /// Takes the texts at the front, oldest first.
    pub fn take(&self) -> Option<String> {
        let mut queue = self.0.lock().unwrap();
        let texts: Vec<String> = queue
            .iter()
            .map_while(|waiting| waiting.text.clone())
            .collect();
        queue.drain(..texts.len());
        (!texts.is_empty()).then(|| texts.join("\n\n"))
    }
}

impl Offer {
    /// Leaves the queue, and says whether the text had been taken.
    pub fn was_taken(self) -> bool {
        let queue = self.steering.0.lock().unwrap();
        !queue
            .iter()
            .any(|waiting| Arc::ptr_eq(waiting, &self.waiting))
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        let mut queue = self.steering.0.lock().unwrap();
        queue.retain(|waiting| !Arc::ptr_eq(waiting, &self.waiting));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_overtakes_a_command() {
        let steering = Steering::default();
        let [first, _command, last] =
            [Some("a"), None, Some("b")].map(|text| steering.offer(text.map(Into::into)));
        assert_eq!(steering.take().as_deref(), Some("a"));
        assert_eq!(steering.take(), None);
        assert!(first.was_taken());
        assert!(!last.was_taken());
    }
}
