//! The keys of this process, for the code that is not given a host.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::host::Secrets;

pub static SHARED: LazyLock<Secrets> = LazyLock::new(Secrets::default);

pub fn register(key: &str) {
    SHARED.add_key(key);
}

pub fn redact(text: &str) -> Cow<'_, str> {
    SHARED.redact(text)
}
