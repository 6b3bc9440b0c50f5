//! The protocol, as editors speak it.

mod other_clients;
mod protocol;
