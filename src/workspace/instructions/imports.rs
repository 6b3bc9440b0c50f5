//! Follows `@path` in rules and commands, as Claude Code does.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::text_file::{self, Owner};
use crate::workspace::Workspace;

const MAX_DEPTH: usize = 5;
/// Nothing more is imported once a text has grown to this size.
const MAX_BYTES: usize = 32 << 10;

/// Code comes first, so that an `@` in it is passed over.
static CODE_OR_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ms)^\s*```.*?^\s*```|^\s*~~~.*?^\s*~~~|`[^`\n]*`|(?:^|[\s(])@(?<path>\S+)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The text of `file`, followed by each file that it names. Their paths start at `folder`.
pub fn append(
    workspace: &Workspace,
    text: String,
    file: &Path,
    folder: &Path,
    owner: Owner,
) -> String {
    let mut importer = Importer {
        workspace,
        owner,
        seen: vec![workspace.place(file).real],
        whole: text.clone(),
    };
    importer.follow(&text, folder, 1);
    importer.whole
}

struct Importer<'a> {
    workspace: &'a Workspace,
    owner: Owner,
    seen: Vec<PathBuf>,
    whole: String,
}

impl Importer<'_> {
    fn follow(&mut self, text: &str, folder: &Path, depth: usize) {
        let found = CODE_OR_IMPORT.captures_iter(text);
        for name in found.filter_map(|it| it.name("path")) {
            let name = name
                .as_str()
                .trim_end_matches(['.', ',', ';', ':', ')', '。', '，']);
            let place = self
                .workspace
                .place(folder.join(self.workspace.host.paths.expand(name)));
            if !place.real.is_file() || self.seen.contains(&place.real) {
                continue;
            }
            self.seen.push(place.real.clone());
            let has_room = depth <= MAX_DEPTH && self.whole.len() < MAX_BYTES;
            let imported = text_file::read_for(self.owner, self.workspace, &place.given);
            match imported.filter(|_| has_room && !place.is_secret()) {
                Some(imported) => {
                    self.whole += &format!("\n\n{name}:\n{imported}");
                    self.follow(&imported, place.real.parent().unwrap_or(folder), depth + 1);
                }
                None => self.whole += &format!("\n\n[{name} was not loaded.]"),
            }
        }
    }
}
