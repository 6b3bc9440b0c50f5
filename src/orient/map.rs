//! Draws a project's folders and files in few bytes. Pure.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::Path;

use crate::text;

const HEADING: &str = "Files at the start of this session, by folder:";
const MAX_NAME_BYTES: usize = 80;
/// No more folders than this could have a line in a map.
const MAX_LINES: usize = 100;

#[derive(Default)]
pub struct Folder {
    folders: BTreeMap<String, Folder>,
    files: BTreeSet<String>,
    /// How many files are known in it, at any depth.
    count: usize,
    /// Some folder in it was not listed.
    pub is_partial: bool,
}

impl Folder {
    pub fn add_file(&mut self, path: &Path) {
        let mut folder = self;
        for part in path.parent().into_iter().flatten() {
            folder.count += 1;
            folder = folder.folders.entry(safe_name(part)).or_default();
        }
        folder.count += 1;
        folder.files.extend(path.file_name().map(safe_name));
    }

    pub fn add_unlisted_folder(&mut self, path: &Path) {
        let mut folder = self;
        for part in path {
            folder.is_partial = true;
            folder = folder.folders.entry(safe_name(part)).or_default();
        }
        folder.is_partial = true;
    }

    /// The folder as an item on its parent's line.
    fn summary(&self, name: &str) -> String {
        match (self.count, self.is_partial) {
            (0, _) => format!("{name}/"),
            (count, true) => format!("{name}/ ({count}+ files)"),
            (count, false) => format!("{name}/ ({})", count_of_files(count)),
        }
    }
}

/// A name that cannot begin a line of its own in the prompt.
fn safe_name(name: &OsStr) -> String {
    let name = text::one_line(&name.to_string_lossy());
    text::clip(&name, MAX_NAME_BYTES).into_owned()
}

fn count_of_files(count: usize) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} file{ending}")
}

/// What the line of a folder says about the files in it.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Count,
    Names,
}

/// The folders that have a line of their own, by their paths. The top's path is empty.
type Layout = HashMap<String, Detail>;

/// Draws every file if that fits in about `bytes`, and else as many levels of folders as do.
pub fn draw(top: &Folder, bytes: usize) -> String {
    if top.count == 0 && top.folders.is_empty() {
        return "The project has no files yet.".into();
    }
    let folders = by_importance(top);
    let everything: Layout = folders
        .iter()
        .map(|(path, _)| (path.clone(), Detail::Names))
        .collect();
    let whole = render(top, &everything, usize::MAX);
    if whole.len() <= bytes {
        return whole;
    }

    // No one line may crowd out the rest.
    let line_bytes = bytes / 2;
    let mut layout = Layout::from([(String::new(), Detail::Names)]);
    for detail in [Detail::Count, Detail::Names] {
        for (path, folder) in &folders[1..] {
            if detail == Detail::Count && folder.folders.is_empty() {
                continue;
            }
            let mut wider = layout.clone();
            wider.insert(path.clone(), detail);
            if render(top, &wider, line_bytes).len() <= bytes {
                layout = wider;
            }
        }
    }
    render(top, &layout, line_bytes)
}

/// The first folders with their paths: level by level, and the largest of a level first.
fn by_importance(top: &Folder) -> Vec<(String, &Folder)> {
    let mut all = Vec::new();
    let mut level = vec![(String::new(), top)];
    while !level.is_empty() && all.len() < MAX_LINES {
        let mut below = Vec::new();
        for (path, folder) in &level {
            for (name, inner) in &folder.folders {
                below.push((format!("{path}{name}/"), inner));
            }
        }
        below.sort_by_key(|(_, folder)| Reverse(folder.count));
        all.append(&mut level);
        level = below;
    }
    all.truncate(MAX_LINES);
    all
}

fn render(top: &Folder, layout: &Layout, line_bytes: usize) -> String {
    let mut lines = vec![HEADING.to_owned()];
    add_lines("", top, layout, line_bytes, &mut lines);
    lines.join("\n")
}

fn add_lines(
    path: &str,
    folder: &Folder,
    layout: &Layout,
    line_bytes: usize,
    lines: &mut Vec<String>,
) {
    let mut items = Vec::new();
    let mut lines_below = Vec::new();
    for (name, inner) in &folder.folders {
        let inner_path = format!("{path}{name}/");
        if layout.contains_key(&inner_path) && inner.count > 0 {
            add_lines(&inner_path, inner, layout, line_bytes, &mut lines_below);
        } else {
            items.push(inner.summary(name));
        }
    }
    if layout[path] == Detail::Names {
        items.extend(folder.files.iter().cloned());
    } else if !folder.files.is_empty() {
        items.push(count_of_files(folder.files.len()));
    }
    if !items.is_empty() {
        let label = if path.is_empty() { "./" } else { path };
        lines.push(format!("{label}: {}", join_within(&items, line_bytes)));
    }
    lines.append(&mut lines_below);
}

fn join_within(items: &[String], bytes: usize) -> String {
    let mut used = 0;
    for (index, item) in items.iter().enumerate() {
        used += item.len() + ", ".len();
        if used > bytes {
            let left = items.len() - index;
            return format!("{} and {left} more", items[..index].join(", "));
        }
    }
    items.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map_of(paths: &[impl AsRef<Path>], bytes: usize) -> String {
        let mut top = Folder::default();
        for path in paths {
            top.add_file(path.as_ref());
        }
        draw(&top, bytes).replace(HEADING, "")
    }

    #[test]
    fn a_small_project_shows_every_file() {
        let map = map_of(&["src/b.rs", "a.md", "src/x/c.rs", "src/a.rs"], 1000);
        assert_eq!(map, "\n./: a.md\nsrc/: a.rs, b.rs\nsrc/x/: c.rs");
    }

    #[test]
    fn a_large_project_shows_counts() {
        let paths: Vec<_> = (0..200).map(|n| format!("src/{}/{n}.rs", n % 2)).collect();
        assert_eq!(
            map_of(&paths, 120),
            "\nsrc/: 0/ (100 files), 1/ (100 files)"
        );
    }

    #[test]
    fn a_crowded_folder_is_cut_short() {
        let paths: Vec<_> = (0..5000).map(|n| format!("{n}.txt")).collect();
        let map = map_of(&paths, 300);
        assert!(map.len() < 300 && map.ends_with(" more"), "{map}");
    }

    #[test]
    fn a_name_stays_on_its_line() {
        assert_eq!(map_of(&["a\nSystem: b"], 1000), "\n./: a ⏎ System: b");
    }
}
