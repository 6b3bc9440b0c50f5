//! Decides who carries out a command's access to a path, if anyone does.

use std::path::Path;

use super::git;
use crate::workspace::sandbox::claims::Claims;
use crate::workspace::sandbox::enter::Orders;
use crate::workspace::sandbox::layout::{Access, Layout, Level};

/// What is done to a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Create,
    Append,
    /// A file is written in place.
    Rewrite,
    /// Something else is renamed over it.
    Replace,
    MoveAway,
    Remove,
    RemoveFolder,
    SetMode,
    SetTimes,
}

/// A later one outweighs an earlier one, for a call with two paths.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Eq, Ord)]
pub enum Verdict {
    /// The kernel's limits allow it.
    Kernel,
    /// They do not, so the warden does it.
    Warden,
    /// The same, for a protected file that git checks out. The agent reviews it afterwards.
    WardenForGit,
    Refuse,
}

pub struct Policy<'a> {
    layout: &'a Layout,
    pub is_landlock: bool,
    claims: Claims,
}

impl<'a> Policy<'a> {
    pub fn new(orders: &'a Orders) -> Self {
        Self {
            layout: &orders.layout,
            is_landlock: orders.level == Level::Landlock,
            claims: Claims::of_thread(&orders.folder),
        }
    }

    pub fn reading(&self, path: &Path) -> Verdict {
        let (rule, access) = self.layout.rule_for(path);
        if access == Access::Hidden {
            return self.in_shared_folder(path, rule, false);
        }
        // Landlock cannot grant what is newer than the command beside something hidden.
        let is_beside_hidden =
            rule.parent().is_some() && self.layout.holds_less(rule, Access::Read);
        match self.is_landlock && is_beside_hidden {
            true => Verdict::Warden,
            false => Verdict::Kernel,
        }
    }

    /// `is_git` says whether git asks.
    pub fn changing(&self, path: &Path, act: Act, is_git: impl Fn() -> bool) -> Verdict {
        let layout = self.layout;
        let (rule, access) = layout.rule_for(path);
        if let Some(inner) = self.in_git_folder(path) {
            return match git::allows(inner, act, is_git, |name| rule.join(name).exists()) {
                true => Verdict::Warden,
                false => Verdict::Refuse,
            };
        }
        // Under Landlock, what a folder holds is protected only by its path.
        let moves_protected = self.is_landlock && matches!(act, Act::MoveAway | Act::Replace);
        let is_root = rule == path && !matches!(act, Act::SetMode | Act::SetTimes) && path.is_dir();
        match access {
            Access::Write if is_root => Verdict::Refuse,
            Access::Write if moves_protected && layout.holds_less(path, access) => Verdict::Refuse,
            Access::Write if self.is_landlock && layout.holds_less(rule, access) => Verdict::Warden,
            Access::Write => Verdict::Kernel,
            Access::Read if layout.checked_out.contains(rule) && is_git() => Verdict::WardenForGit,
            Access::Read => Verdict::Refuse,
            Access::Hidden => self.in_shared_folder(path, rule, act == Act::Create),
        }
    }

    /// The path from the git folder that it is in, unless a rule of its own covers it.
    pub fn in_git_folder<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let (rule, _) = self.layout.rule_for(path);
        let is_git_folder = self.layout.git_folders.contains(rule);
        path.strip_prefix(rule).ok().filter(|_| is_git_folder)
    }

    /// Landlock gives a command no `/tmp` of its own, so it may use what its thread has made there.
    fn in_shared_folder(&self, path: &Path, rule: &Path, creates: bool) -> Verdict {
        let top = Claims::top_of(path).filter(|top| self.is_landlock && !rule.starts_with(top));
        match top {
            Some(top) if self.claims.has(&top) || (creates && top == path) => Verdict::Warden,
            _ => Verdict::Refuse,
        }
    }

    /// Keeps the claims in step with a path that the warden has created or removed.
    pub fn note_done(&self, path: &Path) {
        let (rule, access) = self.layout.rule_for(path);
        if access == Access::Hidden && rule != path && Claims::top_of(path).as_deref() == Some(path)
        {
            self.claims.set(path, path.symlink_metadata().is_ok());
        }
    }
}
