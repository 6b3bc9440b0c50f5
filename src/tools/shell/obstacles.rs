//! Tells the model what the sandbox has kept from a command, so that it does not mend a sound project.

use crate::text;
use crate::workspace::Workspace;
use crate::workspace::sandbox::{Access, Obstacle, Refusal};

const MAX_NAMED: usize = 3;
const MAY_HAVE_STOPPED: &str = "This ran in a sandbox, which may have stopped it.";
const WAY_OUT: &str =
    "If the task needs more, run the command with outside set, which asks the user.";
const IN_PLAN_MODE: &str = "In plan mode a command can change nothing and has no network.";

/// `is_doubtful` says that the command has failed in a sandbox that does not tell what it refuses.
pub fn describe(
    obstacles: &[Obstacle],
    is_doubtful: bool,
    access: Access,
    workspace: &Workspace,
) -> Option<String> {
    let named: Vec<(&str, String)> = obstacles
        .iter()
        .map(|it| words_for(it, workspace))
        .collect();
    let mut sentences = Vec::new();
    for group in named.chunk_by(|one, other| one.0 == other.0) {
        let names = group.iter().map(|(_, name)| text::code(name)).collect();
        sentences.push(format!(
            "{} {}.",
            group[0].0,
            text::some_of(names, MAX_NAMED)
        ));
    }
    if sentences.is_empty() && !is_doubtful {
        return None;
    }
    let facts = match sentences.is_empty() {
        true => MAY_HAVE_STOPPED.to_owned(),
        false => sentences.join(" "),
    };
    let advice = match access {
        Access::Write => WAY_OUT,
        _ => IN_PLAN_MODE,
    };
    Some(format!("[{facts} {advice}]"))
}

fn words_for(obstacle: &Obstacle, workspace: &Workspace) -> (&'static str, String) {
    match obstacle {
        Obstacle::Refused(Refusal::Host(host)) => {
            ("The sandbox refused a connection to", host.clone())
        }
        Obstacle::Refused(Refusal::Write(path)) => (
            "The sandbox refused a change to",
            workspace.short_name(path),
        ),
        Obstacle::Refused(Refusal::Read(path)) => ("The sandbox hides", workspace.short_name(path)),
        Obstacle::Withheld(name) => ("The sandbox withholds", format!("${name}")),
        Obstacle::LeadsToHidden(name) => ("The sandbox hides the folder in", format!("${name}")),
    }
}
