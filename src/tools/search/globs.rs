//! The globs with which a search or a listing picks files.

use std::path::Path;

use ignore::overrides::{Override, OverrideBuilder};

use crate::host::system::Spelling;
use crate::tools::error::{Error, Result};

pub struct Globs(Override);

impl Globs {
    /// Compiles a glob, or several with commas between them.
    pub fn new(list: &str) -> Result<Self> {
        compile(&Path::new(list).with_slashes())
            .map(Self)
            .map_err(|error| {
                let advice = "A glob looks like *.rs or src/**/*.{c,h}.";
                Error::Failed(format!("Error: {error}. {advice}"))
            })
    }

    /// Whether a file is picked. A glob may be written from the project's folder, or from the
    /// folder at which the call starts.
    pub fn pick(&self, file: &Path, root: &Path, start: &Path) -> bool {
        let is_picked_from = |base: &Path| {
            let relative = file.strip_prefix(base).unwrap_or(file);
            !self.0.matched(relative, false).is_ignore()
        };
        self.0.is_empty() || is_picked_from(root) || is_picked_from(start)
    }
}

fn compile(list: &str) -> std::result::Result<Override, ignore::Error> {
    // With braces, as in `*.{c,h}`, a comma belongs to the glob.
    let has_braces = list.contains('{');
    let mut builder = OverrideBuilder::new("");
    for glob in list.split(|c| c == ',' && !has_braces) {
        let mut glob = glob.trim().trim_start_matches("./").to_owned();
        if glob.ends_with('/') {
            glob += "**";
        }
        builder.add(&glob)?;
    }
    builder.build()
}
