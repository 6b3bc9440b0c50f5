//! The keys that this process knows, so that none reaches a log, a report, the model or a command.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::RwLock;

pub const MARKER: &str = "[key hidden by do-something]";
pub const KEY_VARIABLE: &str = "DO_SOMETHING_API_KEY";

static KEYS: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());
static VARIABLES: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());

pub fn register(key: &str) {
    // Local servers take any word as a key or password, and hiding a word would garble the user's files.
    let is_word = key.len() < 12 && key.chars().all(|c| c.is_ascii_alphabetic());
    let placeholder = is_word
        || ["lm-studio", "not-needed", "no-key", "llama-server"]
            .iter()
            .any(|word| key.contains(word));
    if key.len() >= 8 && !placeholder {
        KEYS.write().unwrap().insert(key.to_owned());
    }
}

/// Notes that a variable holds a key, and gives the key.
pub fn from_variable(name: &str) -> Option<String> {
    let key = std::env::var(name)
        .ok()
        .map(|key| key.trim().to_owned())
        .filter(|key| !key.is_empty())?;
    VARIABLES.write().unwrap().insert(name.to_owned());
    register(&key);
    Some(key)
}

/// Registers the value of a header or variable whose name says that it is a key.
pub fn register_named(name: &str, value: &str) {
    if ["key", "token", "secret", "password", "authorization"]
        .iter()
        .any(|word| name.to_lowercase().contains(word))
    {
        register(value.strip_prefix("Bearer ").unwrap_or(value));
    }
}

/// The variables that no child may inherit.
pub fn variables() -> Vec<String> {
    VARIABLES.read().unwrap().iter().cloned().collect()
}

pub fn redact(text: &str) -> Cow<'_, str> {
    let hide = |text: Cow<'_, str>, key: &String| text.replace(key, MARKER).into();
    KEYS.read()
        .unwrap()
        .iter()
        .filter(|key| text.contains(*key))
        .fold(text.into(), hide)
}
