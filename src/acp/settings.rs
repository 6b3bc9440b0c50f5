//! A session's settings as the editor's pickers.
//!
//! Every setting is a config option. The profiles are also the session's modes, for editors
//! that know only those.

use agent_client_protocol::v1::schema::*;

use crate::agent::{Session, Setting};

/// The id of the setting that picks the profile.
pub const PROFILE: &str = "profile";

pub struct Pickers {
    pub modes: SessionModeState,
    pub options: Vec<SessionConfigOption>,
}

impl Pickers {
    pub fn of(session: &Session) -> Self {
        let settings = session.settings();
        let profile = settings
            .iter()
            .find(|setting| setting.id == PROFILE)
            .expect("every session has a profile");
        Self {
            modes: modes(profile),
            options: settings.into_iter().map(config_option).collect(),
        }
    }

    pub fn current_profile(&self) -> String {
        self.modes.current_mode_id.to_string()
    }
}

fn modes(profile: &Setting) -> SessionModeState {
    let mut modes = Vec::new();
    for (value, label, description) in &profile.options {
        modes.push(SessionMode::new(value.clone(), label).description(description.clone()));
    }
    SessionModeState::new(profile.current.clone(), modes)
}

fn config_option(setting: Setting) -> SessionConfigOption {
    let category = match setting.id {
        "permission_mode" => SessionConfigOptionCategory::Mode,
        "thinking" => SessionConfigOptionCategory::ThoughtLevel,
        _ => SessionConfigOptionCategory::Model,
    };
    let mut choices = Vec::new();
    for (value, label, description) in setting.options {
        choices.push(SessionConfigSelectOption::new(value, label).description(description));
    }
    SessionConfigOption::select(setting.id, setting.name, setting.current, choices)
        .category(category)
}
