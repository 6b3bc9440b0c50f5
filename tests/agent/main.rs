//! The real binary against a scripted model, a stand-in editor and a stand-in llama-server.
//!
//! These tests need only Rust and git. They use nothing of the library.

#[path = "../support/mod.rs"]
mod support;

mod approvals;
mod arguments;
mod assist;
mod backends;
mod cancel;
mod chat;
mod checkpoints;
mod commands;
mod config;
mod context;
mod diagnostics;
mod done;
mod door;
mod downloads;
mod editor_setup;
mod edits;
mod encodings;
mod engine;
mod eval;
mod fetch;
mod finding;
mod goal;
mod going_on;
mod identity;
mod images;
mod install;
mod instructions;
mod jobs;
mod keyboard;
mod limits;
mod listing;
mod managed;
mod mcp;
mod meaning;
mod mistakes;
mod neighbours;
mod orientation;
mod other_clients;
mod overwriting;
mod permissions;
mod pickers;
mod protocol;
mod reads;
mod recovery;
mod released;
mod removal;
mod responses;
mod results;
mod review;
mod rewind;
mod rules;
mod scripting;
mod serve;
mod server_faults;
mod sessions;
mod shell;
mod side_files;
mod skills;
mod slowness;
mod steering;
mod steps;
mod supervisor;
mod templates;
mod terminal;
mod tune;
mod undo;
mod untrusted_config;
mod warm_up;

mod prelude {
    pub use serde_json::{Value, json};

    pub use crate::support::model::replies::*;
    pub use crate::support::model::request;
    pub use crate::support::*;

    /// Opens a session: [`Editor::new`] or [`Editor::bare`].
    pub type OpenEditor = fn(&Scratch) -> Editor;

    /// A scripted model, and a scratch home whose agent talks to it.
    pub fn scripted(replies: impl IntoIterator<Item = Value>) -> (Model, Scratch) {
        let model = Model::new(replies);
        let scratch = Scratch::for_model(&model);
        (model, scratch)
    }

    /// Like [`scripted`], in this permission mode.
    pub fn scripted_in_mode(
        mode: &str,
        replies: impl IntoIterator<Item = Value>,
    ) -> (Model, Scratch) {
        let (model, scratch) = scripted(replies);
        (
            model,
            scratch.with_profile(&format!("permission_mode = '{mode}'")),
        )
    }

    /// A scratch home with the profiles `a`, which is the default, and `b`.
    pub fn two_profiles(a: &Model, b: &Model) -> Scratch {
        Scratch::new().with_config(&format!(
            "default_profile = 'a'
             profiles.a.base_url = '{}'
             profiles.b.base_url = '{}'",
            a.url, b.url
        ))
    }
}
