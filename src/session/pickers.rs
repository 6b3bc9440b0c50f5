//! The drop-down lists in which the user picks a profile, a permission mode, a model and thinking.

use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, bail, ensure};
use clap::ValueEnum;

use super::choices::Choices;
use crate::config::{Mode, Thinking};
use crate::event::{Event, Frontend};
use crate::model::ModelList;

#[derive(Clone, Copy, PartialEq)]
pub enum PickerId {
    Profile,
    PermissionMode,
    Model,
    Thinking,
}

impl PickerId {
    /// The released name by which clients set it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Profile => "profile",
            Self::PermissionMode => "permission_mode",
            Self::Model => "model",
            Self::Thinking => "thinking",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Profile => "Profile",
            Self::PermissionMode => "Permissions",
            Self::Model => "Model",
            Self::Thinking => "Thinking",
        }
    }
}

pub struct Picker {
    pub id: PickerId,
    pub current: String,
    pub options: Vec<PickerOption>,
}

pub struct PickerOption {
    pub value: String,
    pub label: String,
    pub description: Option<String>,
}

const MODES: [(Mode, &str, &str); 5] = [
    (
        Mode::Agent,
        "Ask first",
        "Ask before every edit and command",
    ),
    (
        Mode::Edits,
        "Accept edits",
        "Edit the project unasked, and ask before commands",
    ),
    (
        Mode::Auto,
        "Auto, in a sandbox",
        "Edit the project and run commands in a sandbox, unasked",
    ),
    (
        Mode::Plan,
        "Plan",
        "Change nothing, until you approve a plan",
    ),
    (
        Mode::Client,
        "Never ask, no sandbox",
        "Run any command unasked, with all of your rights",
    ),
];

/// The pickers, with the profile's first. The model's is there only if there is a choice.
pub fn list(choices: &Choices) -> Vec<Picker> {
    let mut pickers = vec![profile_picker(choices), mode_picker(choices)];
    if choices.models.ids.len() > 1 {
        pickers.push(model_picker(choices));
    }
    pickers.push(thinking_picker(choices));
    pickers
}

/// Applies a pick, and says whether it changes what the server must have cached.
pub fn apply(choices: &mut Choices, key: &str, value: &str) -> Result<bool> {
    let Some(picker) = list(choices)
        .into_iter()
        .find(|picker| picker.id.key() == key)
    else {
        bail!(
            "There is no option `{key}`. The options are profile, permission_mode, thinking and, \
             where there are several, model."
        );
    };
    let values: Vec<&str> = picker
        .options
        .iter()
        .map(|option| option.value.as_str())
        .collect();
    ensure!(
        values.contains(&value),
        "`{value}` is not a value of `{key}`. Choose from: {}.",
        values.join(", ")
    );
    match picker.id {
        PickerId::Profile => choices.switch_profile(value)?,
        PickerId::Model => choices.model = Some(value.to_owned()),
        PickerId::Thinking => choices.thinking = from_word(value)?,
        PickerId::PermissionMode => {
            choices.mode.set(from_word(value)?);
            return Ok(false);
        }
    }
    choices.has_unsaved = true;
    Ok(picker.current != value)
}

/// Keeps the model picker in step with what the profile's server offers.
pub fn model_listener(
    choices: Arc<Mutex<Choices>>,
    frontend: Arc<dyn Frontend>,
) -> impl Fn(&str, ModelList) + Send + Sync {
    move |profile, models| {
        let mut choices = choices.lock().unwrap();
        if choices.profile().name != profile || choices.models == models {
            return;
        }
        let is_or_was_shown = models.ids.len() > 1 || choices.models.ids.len() > 1;
        choices.models = models;
        // The frontend reads the pickers again, and needs the lock for that.
        drop(choices);
        if is_or_was_shown {
            frontend.emit(Event::Settings);
        }
    }
}

fn profile_picker(choices: &Choices) -> Picker {
    let options = choices.config.profiles.iter().map(|profile| PickerOption {
        value: profile.name.clone(),
        label: profile.name.clone(),
        description: Some(profile.summary.clone()),
    });
    Picker {
        id: PickerId::Profile,
        current: choices.profile().name.clone(),
        options: options.collect(),
    }
}

fn mode_picker(choices: &Choices) -> Picker {
    let options = MODES.map(|(mode, label, description)| PickerOption {
        value: to_word(&mode),
        label: label.into(),
        description: Some(description.into()),
    });
    Picker {
        id: PickerId::PermissionMode,
        current: to_word(&choices.mode.get()),
        options: options.into(),
    }
}

fn model_picker(choices: &Choices) -> Picker {
    let current = choices
        .model
        .as_ref()
        .unwrap_or(&choices.models.in_use)
        .clone();
    let mut ids = choices.models.ids.clone();
    if !ids.contains(&current) {
        ids.push(current.clone());
    }
    let options = ids.into_iter().map(|id| PickerOption {
        value: id.clone(),
        label: id,
        description: None,
    });
    Picker {
        id: PickerId::Model,
        current,
        options: options.collect(),
    }
}

fn thinking_picker(choices: &Choices) -> Picker {
    let options = Thinking::value_variants().iter().map(|level| PickerOption {
        value: to_word(level),
        label: format!("Thinking: {}", to_word(level)),
        description: None,
    });
    Picker {
        id: PickerId::Thinking,
        current: to_word(&choices.thinking),
        options: options.collect(),
    }
}

/// A value as the command line and the config spell it.
fn to_word(value: &impl ValueEnum) -> String {
    let word = value.to_possible_value().expect("no value is hidden");
    word.get_name().to_owned()
}

fn from_word<T: ValueEnum>(word: &str) -> Result<T> {
    T::from_str(word, false).map_err(|why| anyhow!(why))
}
