//! Listing and search as commands in the editor's terminal, for `workspace = "editor"`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use super::{Context, Error, Result};
use crate::text;
use crate::workspace::{Ending, Job, Place, is_secret};

/// A repository's own settings must not get to run anything.
const GIT: &str = "git -c core.fsmonitor=false -c core.quotePath=false --no-pager";

fn quote(word: &str) -> Result {
    Ok(shlex::try_quote(word)
        .map_err(|_| Error::Malformed("Error: an argument holds a NUL character.".into()))?
        .into_owned())
}

async fn lines(command: &str, context: &Context<'_>) -> Result<Vec<String>> {
    let command = format!("{{ {command}; }} 2>/dev/null | head -n 5000 | cut -b 1-600");
    let job = Job {
        command: &command,
        timeout: Duration::from_secs(60),
        cancel: context.cancel,
        show: &|_| {},
    };
    let outcome = context
        .workspace
        .run(&job)
        .await
        .map_err(|error| Error::Failed(format!("Error: {error:#}.")))?;
    let lines = BufReader::new(outcome.output)
        .split(b'\n')
        .map_while(std::result::Result::ok);
    let tidy = |line: Vec<u8>| {
        String::from_utf8_lossy(&line)
            .trim_end()
            .trim_start_matches("./")
            .to_owned()
    };
    match outcome.ending {
        Ending::Cancelled => Err(Error::Cancelled),
        Ending::Exited(_) => Ok(lines.map(tidy).filter(|line| !line.is_empty()).collect()),
        _ => Err(Error::Failed(
            "Error: it took too long. Give a narrower path.".into(),
        )),
    }
}

/// Never begins with a dash, which a program would take for an option.
fn operand(place: &Place) -> Result {
    quote(&Path::new(".").join(&place.name).to_string_lossy())
}

fn ripgrep(place: &Place) -> String {
    let scope = if super::list::is_in_repository(&place.real) {
        ""
    } else {
        "--no-require-git --no-ignore-parent"
    };
    format!("rg --no-config --hidden -g '!.git' {scope}")
}

pub async fn list(place: &Place, context: &Context<'_>) -> Result<Vec<String>> {
    let (path, rg) = (operand(place)?, ripgrep(place));
    let git = format!("{GIT} --literal-pathspecs ls-files -co --exclude-standard -- {path}");
    let command =
        format!("{git} || {rg} --files {path} || find {path} -name .git -prune -o -type f -print");
    let mut names = lines(&command, context).await?;
    names.sort();
    Ok(names)
}

pub async fn search(
    pattern: &str,
    literal: bool,
    glob: &str,
    place: &Place,
    context: &Context<'_>,
) -> Result<Vec<String>> {
    let (path, pattern, rg) = (operand(place)?, quote(pattern)?, ripgrep(place));
    let (fixed, syntax) = if literal { ("-F", "-F") } else { ("", "-E") };
    let any = if glob.is_empty() { "*" } else { glob };
    let rg_glob = if glob.is_empty() {
        String::new()
    } else {
        format!("-g {}", quote(glob)?)
    };
    let pathspec = if glob.is_empty() {
        path.clone()
    } else {
        quote(&format!(":(glob){}/**/{any}", place.name))?
    };
    let command = format!(
        "if command -v rg >/dev/null; then {rg} -nH --no-heading --color=never {rg_glob} {fixed} -e {pattern} {path}; \
         elif {GIT} -C {path} rev-parse; then {GIT} grep --no-color --no-textconv --untracked -nI {syntax} -e {pattern} -- {pathspec}; \
         else grep -rnHI {syntax} --exclude-dir=.git --include={} -e {pattern} {path}; fi",
        quote(any)?
    );
    let mut hits = lines(&command, context).await?;
    hits.retain(|hit| {
        place.is_secret()
            || !hit
                .match_indices(':')
                .take(1)
                .any(|(at, _)| is_secret(Path::new(&hit[..at])))
    });
    Ok(hits
        .iter()
        .map(|hit| text::clip(hit, 400).into_owned())
        .collect())
}
