//! `${NAME}` in the user's own config, by which a key stays out of that file.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use reqwest::header::{HeaderName, HeaderValue};

use crate::host::Host;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{(\w+)\}").expect("the pattern is valid"));

/// Fills in the variables of a table of headers, and checks that each can be sent.
pub fn fill_in(
    mut headers: BTreeMap<String, String>,
    host: &Host,
) -> Result<BTreeMap<String, String>> {
    for (name, value) in &mut headers {
        *value = with_variables(name, value, host)?;
        let is_valid = HeaderName::try_from(name).is_ok() && HeaderValue::try_from(&*value).is_ok();
        anyhow::ensure!(
            is_valid,
            "the header `{name}` holds a character that HTTP does not allow"
        );
    }
    Ok(headers)
}

/// Fills in the value of the setting `name`. What looks like a key is hidden from then on.
pub fn with_variables(name: &str, value: &str, host: &Host) -> Result<String> {
    let mut filled = String::new();
    let mut done = 0;
    for found in VARIABLE.captures_iter(value) {
        let variable = &found[1];
        let content = host.env.get(variable);
        let content = content.with_context(|| {
            format!("`{name}` needs the variable {variable}. Set it where the agent starts")
        })?;
        host.secrets
            .add_if_named_like_a_key(&format!("{name} {variable}"), &content);
        filled += &value[done..found.get_match().start()];
        filled += content.trim();
        done = found.get_match().end();
    }
    filled += &value[done..];
    host.secrets.add_if_named_like_a_key(name, &filled);
    Ok(filled)
}
