//! The keys that we know of, so that none reaches a log, a report, the model or a command.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, RwLock};

/// The text that stands in for a key.
pub const HIDDEN_KEY: &str = "[key hidden by do-something]";
pub const KEY_VARIABLE: &str = "DO_SOMETHING_API_KEY";

/// A set of keys that only grows. Its clones share the set.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Known>>);

#[derive(Default)]
struct Known {
    keys: BTreeSet<String>,
    variables: BTreeSet<String>,
}

impl Secrets {
    pub fn add_key(&self, key: &str) {
        if !is_placeholder(key) {
            self.0.write().unwrap().keys.insert(key.to_owned());
        }
    }

    /// Adds the value of a header or variable, if its name says that it is a key.
    pub fn add_if_named_like_a_key(&self, name: &str, value: &str) {
        const WORDS: &[&str] = &["key", "token", "secret", "password", "authorization"];
        let name = name.to_lowercase();
        // `APIKEY` and `TOKENS` name keys, and `KEYCLOAK_URL` does not.
        let mut parts = name.split(|character: char| !character.is_alphabetic());
        let is_key = |part: &str| {
            WORDS
                .iter()
                .any(|word| part.trim_end_matches('s').ends_with(word))
        };
        if parts.any(is_key) {
            let bare = ["Bearer ", "Basic "]
                .iter()
                .find_map(|it| value.strip_prefix(it));
            self.add_key(bare.unwrap_or(value));
        }
    }

    /// The keys that are known now and some more, as a set of their own.
    pub fn with_more(&self, keys: impl IntoIterator<Item = String>) -> Self {
        let wider = Self::default();
        wider.0.write().unwrap().keys = self.0.read().unwrap().keys.clone();
        for key in keys {
            wider.add_key(&key);
        }
        wider
    }

    pub fn is_empty(&self) -> bool {
        self.0.read().unwrap().keys.is_empty()
    }

    pub(super) fn add_variable(&self, name: &str) {
        self.0.write().unwrap().variables.insert(name.to_owned());
    }

    /// The names of the variables that hold keys. No child may inherit them.
    pub fn variables(&self) -> Vec<String> {
        self.0.read().unwrap().variables.iter().cloned().collect()
    }

    /// Replaces every known key in the text by [`HIDDEN_KEY`].
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut redacted = Cow::Borrowed(text);
        for key in &self.0.read().unwrap().keys {
            if text.contains(key) {
                redacted = redacted.replace(key, HIDDEN_KEY).into();
            }
        }
        redacted
    }

    /// The texts that may have been redacted to this one, up to a limit.
    pub fn possible_originals(&self, redacted: &str) -> Vec<String> {
        const MAX_TEXTS: usize = 64;
        let known = self.0.read().unwrap();
        let mut pieces = redacted.split(HIDDEN_KEY);
        let mut texts = Vec::from_iter(pieces.next().map(str::to_owned));
        for piece in pieces {
            let longer = texts.iter().flat_map(|start| {
                known
                    .keys
                    .iter()
                    .map(move |key| format!("{start}{key}{piece}"))
            });
            texts = longer.take(MAX_TEXTS).collect();
        }
        // The mark may have stood there all along.
        texts.push(redacted.to_owned());
        texts
    }
}

/// Whether a key is only a word that a local server takes in place of one.
/// Hiding such a word would garble the user's files.
fn is_placeholder(key: &str) -> bool {
    const USUAL: &[&str] = &["lm-studio", "not-needed", "no-key", "llama-server"];
    let is_word = key.len() < 12 && key.chars().all(|c| c.is_ascii_alphabetic());
    key.len() < 8 || is_word || USUAL.iter().any(|word| key.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_hidden_wherever_it_stands() {
        let secrets = Secrets::default();
        secrets.add_key("sk-12345678");
        let redacted = secrets.redact("a=sk-12345678;b=sk-12345678");
        assert_eq!(redacted, format!("a={HIDDEN_KEY};b={HIDDEN_KEY}"));
    }

    #[test]
    fn a_placeholder_is_left_in_the_text() {
        for word in ["none", "password", "lm-studio", "sk-no-key-required"] {
            let secrets = Secrets::default();
            secrets.add_key(word);
            assert_eq!(secrets.redact(word), word);
        }
    }

    #[test]
    fn a_name_that_only_begins_like_a_key_hides_nothing() {
        let secrets = Secrets::default();
        secrets.add_if_named_like_a_key("KEYCLOAK_URL", "http://localhost:8180");
        assert_ne!(secrets.redact("http://localhost:8180"), HIDDEN_KEY);
    }

    #[test]
    fn a_bearer_header_gives_its_token() {
        let secrets = Secrets::default();
        secrets.add_if_named_like_a_key("Authorization", "Bearer tok-12345678");
        assert_eq!(secrets.redact("tok-12345678"), HIDDEN_KEY);
    }
}
