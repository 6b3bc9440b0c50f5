//! The keys of this process, for the code that is not given a host.

use std::borrow::Cow;
use std::sync::LazyLock;

pub use crate::host::HIDDEN_KEY as MARKER;
use crate::host::Secrets;

pub static SHARED: LazyLock<Secrets> = LazyLock::new(Secrets::default);

pub fn register(key: &str) {
    SHARED.add_key(key);
}

pub fn register_named(name: &str, value: &str) {
    SHARED.add_if_named_like_a_key(name, value);
}

pub fn variables() -> Vec<String> {
    SHARED.variables()
}

pub fn redact(text: &str) -> Cow<'_, str> {
    SHARED.redact(text)
}
