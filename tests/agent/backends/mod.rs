//! What each kind of server is sent, and how its faults are met.

mod dialects;
mod recovery;
mod responses;
mod steps;
mod templates;
