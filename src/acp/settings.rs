//! A session's pickers in the protocol's terms.
//!
//! Every picker is a config option. The profiles are also the session's modes, for editors
//! that know only those.

use agent_client_protocol::v1::schema::*;

use crate::session::{Picker, PickerId, Session};

pub struct Pickers {
    pub modes: SessionModeState,
    pub options: Vec<SessionConfigOption>,
}

impl Pickers {
    pub fn of(session: &Session) -> Self {
        let pickers = session.pickers();
        let profile = pickers
            .iter()
            .find(|picker| picker.id == PickerId::Profile)
            .expect("every session has a profile");
        Self {
            modes: modes(profile),
            options: pickers.into_iter().map(config_option).collect(),
        }
    }

    pub fn current_profile(&self) -> String {
        self.modes.current_mode_id.to_string()
    }
}

fn modes(profile: &Picker) -> SessionModeState {
    let mut modes = Vec::new();
    for option in &profile.options {
        let mode = SessionMode::new(option.value.clone(), &option.label);
        modes.push(mode.description(option.description.clone()));
    }
    SessionModeState::new(profile.current.clone(), modes)
}

fn config_option(picker: Picker) -> SessionConfigOption {
    let category = match picker.id {
        PickerId::PermissionMode => SessionConfigOptionCategory::Mode,
        PickerId::Thinking => SessionConfigOptionCategory::ThoughtLevel,
        PickerId::Profile | PickerId::Model => SessionConfigOptionCategory::Model,
    };
    let mut choices = Vec::new();
    for option in picker.options {
        let choice = SessionConfigSelectOption::new(option.value, option.label);
        choices.push(choice.description(option.description));
    }
    SessionConfigOption::select(picker.id.key(), picker.id.label(), picker.current, choices)
        .category(category)
}
