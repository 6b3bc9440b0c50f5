//! Lays a project's harmless settings over the user's own.
//!
//! Less is harmless here than in a project's file that stands alone. The user's profile may have a
//! key and a bill, so the project chooses neither the address nor the model.

use super::file::{ConfigFile, ProfileFile};
use super::options::Mode;
use super::resolve::{default_profile, is_built_in};

/// Changes the user's settings, and gives the names of the project's keys that were ignored.
pub fn apply(users: &mut ConfigFile, mut projects: ConfigFile) -> Vec<String> {
    let mut ignored = projects.drop_unsafe_keys();
    if projects.default_profile.is_some() {
        ignored.push("default_profile".into());
    }
    // Which profile is the default depends on how many the file has.
    users.default_profile = Some(default_profile(users));
    users.permissions.deny.extend(projects.permissions.deny);

    for (name, mut profile) in projects.profiles {
        if !users.profiles.contains_key(&name) && !is_built_in(&name) {
            ignored.push(format!("profiles.{name}"));
            continue;
        }
        let own = users.profiles.entry(name.clone()).or_default();
        for key in drop_choices_of_user(&mut profile, own) {
            ignored.push(format!("profiles.{name}.{key}"));
        }
        *own = profile.over(own);
    }
    ignored
}

fn drop_choices_of_user(profile: &mut ProfileFile, own: &ProfileFile) -> Vec<&'static str> {
    let mut dropped = Vec::new();
    if profile.base_url.take().is_some() {
        dropped.push("base_url");
    }
    if profile.model.take().is_some() {
        dropped.push("model");
    }
    let is_planning = own.permission_mode == Some(Mode::Plan);
    if profile
        .permission_mode
        .take_if(|mode| is_planning && *mode != Mode::Plan)
        .is_some()
    {
        dropped.push("permission_mode");
    }
    if drop_if_higher(&mut profile.max_tokens, own.max_tokens) {
        dropped.push("max_tokens");
    }
    if drop_if_higher(&mut profile.max_turn_requests, own.max_turn_requests) {
        dropped.push("max_turn_requests");
    }
    if drop_if_higher(&mut profile.context_window, own.context_window) {
        dropped.push("context_window");
    }
    dropped
}

/// A project may lower a limit that the user has set, and never raise it.
fn drop_if_higher<T: PartialOrd>(projects: &mut Option<T>, users: Option<T>) -> bool {
    projects
        .take_if(|limit| users.is_some_and(|users| *limit > users))
        .is_some()
}
