//! What the user has typed while a turn is under way.
//!
//! Each plain prompt is offered here before it waits for its own turn. A turn that is running takes
//! it at its next step. Otherwise the prompt withdraws its offer, and begins a turn as usual.

use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct Steering(Arc<Mutex<Vec<Arc<str>>>>);

/// One text that is on offer. Dropping this withdraws it.
pub struct Offer {
    steering: Steering,
    text: Arc<str>,
}

impl Steering {
    pub fn offer(&self, text: &str) -> Offer {
        let text: Arc<str> = text.into();
        self.0.lock().unwrap().push(text.clone());
        Offer {
            steering: self.clone(),
            text,
        }
    }

    /// Takes all that is on offer, oldest first.
    pub fn take(&self) -> Option<String> {
        let texts = std::mem::take(&mut *self.0.lock().unwrap());
        (!texts.is_empty()).then(|| texts.join("\n\n"))
    }
}

impl Offer {
    /// Ends the offer, and says whether a turn had taken it.
    pub fn was_taken(self) -> bool {
        let offered = self.steering.0.lock().unwrap();
        !offered.iter().any(|text| Arc::ptr_eq(text, &self.text))
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        let mut offered = self.steering.0.lock().unwrap();
        offered.retain(|text| !Arc::ptr_eq(text, &self.text));
    }
}
