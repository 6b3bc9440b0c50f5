//! What a command may do in a git folder. Pure.
//!
//! It may do git's daily work. It may not change what git obeys, and no object that is there can go.

use std::path::Path;

use super::policy::Act;
use crate::workspace::sandbox::layout::OBEYED_BY_GIT;

/// Files that are named by their content, and never change.
const STORES: &[&str] = &["objects", "lfs/objects"];
/// Git changes these only by renaming a lock file over them.
const STATE: &[&str] = &["head", "index", "packed-refs", "refs", "logs"];
const PASSING_STARTS: &[&str] = &["tmp_", ".tmp-"];
const PASSING_ENDINGS: &[&str] = &[".lock", ".keep"];

/// `path` starts at the git folder, and so does the one that `exists` takes.
pub fn allows(
    path: &Path,
    act: Act,
    is_git: impl Fn() -> bool,
    exists: impl Fn(&Path) -> bool,
) -> bool {
    // A file system may ignore case, or know a file by a short name with a tilde.
    let lower_case = path.to_string_lossy().to_uppercase().to_lowercase();
    let is_under = |names: &[&str]| {
        names
            .iter()
            .any(|it| Path::new(&lower_case).starts_with(it))
    };
    if lower_case.is_empty() || lower_case.contains('~') || is_under(OBEYED_BY_GIT) {
        return false;
    }
    let is_passing = |part: &str| PASSING_STARTS.iter().any(|start| part.starts_with(start));
    let is_lock = PASSING_ENDINGS.iter().any(|it| lower_case.ends_with(it));
    let is_deep = lower_case.contains('/');
    // Other programs keep files here too, such as keys, which `rm` must not take along.
    if is_lock || lower_case.split('/').any(is_passing) || !(is_under(STORES) || is_under(STATE)) {
        return matches!(act, Act::Create | Act::RemoveFolder) || is_git();
    }
    // Git locks a ref before it deletes it or its log. `rm` does not.
    let is_locked = || {
        let name = path.strip_prefix("logs").unwrap_or(path);
        is_deep && exists(&name.with_added_extension("lock"))
    };
    match act {
        Act::Create | Act::SetTimes => true,
        Act::RemoveFolder => is_deep,
        Act::Rewrite | Act::SetMode => false,
        _ if is_under(STORES) => false,
        Act::Replace => true,
        Act::Append | Act::MoveAway => is_under(&["logs"]),
        Act::Remove => is_locked(),
    }
}

/// Whether two configs differ only in which remote branch a local one follows.
pub fn differs_only_in_tracking(old: &[u8], new: &[u8]) -> bool {
    let new = obeyed_settings(new);
    new.is_some() && new == obeyed_settings(old)
}

fn obeyed_settings(config: &[u8]) -> Option<Vec<String>> {
    let config: gix_config::File = str::from_utf8(config).ok()?.parse().ok()?;
    let mut settings = Vec::new();
    for section in config.sections() {
        let (kind, name) = (section.header().name(), section.header().subsection_name());
        for key in section.value_names() {
            let values = section.values(&key);
            // A remote can also be given as an address, which may name a program.
            let is_harmless = match key.to_string().as_str() {
                "merge" | "rebase" | "description" => true,
                "remote" => values.iter().all(|value| !value.contains(&b':')),
                _ => false,
            };
            if kind != "branch" || !is_harmless {
                settings.push(format!("{kind:?} {name:?} {key} {values:?}"));
            }
        }
    }
    Some(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_can_work_and_nothing_is_lost_or_redirected() {
        for (path, act, expected) in [
            ("index.lock", Act::Create, true),
            ("index", Act::Replace, true),
            ("objects/ab/cdef", Act::Create, true),
            ("objects/ab/tmp_obj_x", Act::Remove, true),
            ("logs/HEAD", Act::Append, true),
            ("rebase-merge/done", Act::Rewrite, true),
            ("refs/heads/locked", Act::Remove, true),
            ("logs/refs/heads/locked", Act::Remove, true),
            ("refs/heads/main", Act::Remove, false),
            ("refs/heads/main", Act::Rewrite, false),
            ("HEAD", Act::Remove, false),
            ("objects/ab/cdef", Act::Remove, false),
            ("objects/pack/pack-1.pack", Act::Replace, false),
            ("objects/info/alternates", Act::Create, false),
            ("commondir", Act::Create, false),
            ("HOOKS/pre-commit", Act::Create, false),
            ("", Act::MoveAway, false),
        ] {
            let exists = |it: &Path| it == "refs/heads/locked.lock";
            assert_eq!(
                allows(path.as_ref(), act, || true, exists),
                expected,
                "{path}"
            );
        }
    }

    #[test]
    fn a_config_may_gain_only_a_tracked_branch() {
        let old = "[core]\nbare = false\n";
        for (added, expected) in [
            (
                "[branch \"a\"]\nremote = origin\nmerge = refs/heads/a",
                true,
            ),
            ("[branch \"a\"]\nremote = ext::sh", false),
            ("[branch \"a\"]\nmergeOptions = -s mine", false),
            ("fsmonitor = run", false),
            ("[include]\npath = ../mine", false),
            ("[broken", false),
        ] {
            let new = format!("{old}{added}");
            let is_allowed = differs_only_in_tracking(old.as_bytes(), new.as_bytes());
            assert_eq!(is_allowed, expected, "{added}");
        }
    }
}
