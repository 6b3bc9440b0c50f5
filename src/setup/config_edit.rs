//! Points a profile in the user's config file at a server. The rest of the file stays as it is.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, Table, value};

use super::neighbours::Neighbour;
use crate::text;
use crate::workspace::write_atomically;

/// Creates the file if there is none.
pub fn use_neighbour(path: &Path, profile: &str, neighbour: &Neighbour) -> Result<()> {
    let cannot_edit = || format!("Cannot edit `{}`", path.display());
    let mut source = String::new();
    if path.exists() {
        source = fs::read_to_string(path).with_context(cannot_edit)?;
    }
    let edited = with_server(&source, profile, neighbour).with_context(cannot_edit)?;
    write_atomically(path, &edited).with_context(cannot_edit)
}

fn with_server(source: &str, profile: &str, neighbour: &Neighbour) -> Result<String> {
    let mut document: DocumentMut = text::plain(source).parse()?;
    let profiles = table_in(document.as_item_mut(), "profiles");
    let keys = table_in(profiles, profile);
    keys["base_url"] = value(&neighbour.url);
    keys["model"] = value(&neighbour.model);
    Ok(text::dress_like(&document.to_string(), source))
}

/// A table that is added gets a heading only once it has keys of its own.
fn table_in<'a>(outer: &'a mut Item, name: &str) -> &'a mut Item {
    let mut table = Table::new();
    table.set_implicit(true);
    outer[name].or_insert(Item::Table(table))
}
