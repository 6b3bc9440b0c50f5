//! `list_files`, and the walk that the other tools share.

use std::path::Path;

use ignore::WalkBuilder;

use super::arguments::Given;
use super::{Context, Error, Need, Result, in_terminal, read, unless_cancelled};
use crate::event::Kind;
use crate::text;
use crate::workspace::{Place, Unreadable};

const MAX_ENTRIES: usize = 300;

pub(super) fn is_in_repository(folder: &Path) -> bool {
    folder
        .ancestors()
        .any(|folder| folder.join(".git").exists())
}

/// Honours ignore files, also outside a repository; shows dot files; follows no symlink.
pub(super) fn walker(folder: &Path, root: &Path) -> WalkBuilder {
    let (mut walker, in_repository) = (WalkBuilder::new(folder), is_in_repository(folder));
    // A home folder's `.gitignore` often holds `*`. Only a repository's top keeps that away from its subfolders.
    walker
        .require_git(in_repository)
        .parents(in_repository || folder != root);
    walker
        .hidden(false)
        .filter_entry(|entry| entry.file_name() != ".git");
    walker
}

/// A path as the model should write it.
pub(super) fn spell(path: &Path, root: &Path) -> String {
    path.strip_prefix(root)
        .unwrap_or(path)
        .display()
        .to_string()
}

/// The files down to `depth` and the folders at it, and whether there are such folders.
fn down_to(depth: usize, folder: &Path, root: &Path, most: usize) -> (Vec<String>, bool) {
    let mut walker = walker(folder, root);
    let entries = walker.max_depth(Some(depth)).build().flatten();
    let name = |entry: ignore::DirEntry| match entry.file_type()?.is_dir() {
        true => (entry.depth() == depth).then(|| spell(entry.path(), root) + "/"),
        false => Some(spell(entry.path(), root)),
    };
    let mut names: Vec<String> = entries.filter_map(name).take(most).collect();
    names.sort();
    let deeper = names.iter().any(|name| name.ends_with('/'));
    (names, deeper)
}

/// Goes as deep as fits, so a huge tree costs only its top.
fn listing(folder: &Path, root: &Path, bytes: usize) -> String {
    let (mut names, mut deeper) = down_to(1, folder, root, usize::MAX);
    for depth in 2..64 {
        let (more, more_below) = if deeper {
            down_to(depth, folder, root, MAX_ENTRIES + 1)
        } else {
            break;
        };
        if more.len() > MAX_ENTRIES || more.iter().map(|name| name.len() + 1).sum::<usize>() > bytes
        {
            break;
        }
        // An empty folder has nothing to stand for it.
        names.retain(|name| {
            name.ends_with('/') && !more.iter().any(|inner| inner.starts_with(name))
        });
        names.extend(more);
        names.sort();
        deeper = more_below;
    }
    let advice = if deeper {
        "\n[Too many files to show all; list a folder that ends in / to see inside.]"
    } else {
        ""
    };
    bounded(
        &names,
        MAX_ENTRIES,
        bytes,
        "List a subfolder, or use search.",
    ) + advice
}

/// As many lines as fit, and how to get the rest.
pub(super) fn bounded(lines: &[String], most: usize, bytes: usize, advice: &str) -> String {
    let mut used = 0;
    let fits = |line: &&String| {
        used += line.len() + 1;
        used <= bytes
    };
    let shown = lines.iter().take(most).take_while(fits).count();
    match lines.len() - shown {
        0 => lines.join("\n"),
        more => format!(
            "{}\n[{more} more not shown. {advice}]",
            lines[..shown].join("\n")
        ),
    }
}

/// A sentence that names the files which a wrong path may have meant, or nothing.
pub(super) async fn probably_meant(place: &Place, context: &Context<'_>) -> String {
    let (root, wanted) = (
        context.workspace.real_root.clone(),
        place
            .real
            .file_name()
            .unwrap_or_default()
            .to_ascii_lowercase(),
    );
    let looking = tokio::task::spawn_blocking(move || {
        let score = |entry: ignore::DirEntry| {
            let name = entry.file_name().to_ascii_lowercase();
            let same_stem = Path::new(&name).file_stem() == Path::new(&wanted).file_stem();
            let distance = strsim::osa_distance(name.to_str()?, wanted.to_str()?);
            (distance <= 2 || same_stem)
                .then(|| (distance, format!("`{}`", spell(entry.path(), &root))))
        };
        let mut near: Vec<_> = walker(&root, &root)
            .build()
            .flatten()
            .take(50_000)
            .filter_map(score)
            .collect();
        near.sort();
        let best = near.first().map(|(distance, _)| *distance);
        near.into_iter()
            .filter(|(distance, _)| Some(*distance) == best)
            .take(3)
            .map(|(_, name)| name)
            .collect::<Vec<_>>()
    });
    match looking.await.unwrap_or_default() {
        names if names.is_empty() => " Use list_files or search to find it.".into(),
        names => format!(" Did you mean {}?", names.join(" or ")),
    }
}

/// The file or folder that a listing or a search starts at.
pub(super) async fn starting_point(
    given: &Given,
    title: &str,
    context: &mut Context<'_>,
) -> Result<Place> {
    let place = context.workspace.place(given.text("path"));
    context.describe(
        Kind::Search,
        format!("{title} {}", text::code(&place.name)),
        Some(&place.path),
    );
    context.permit(Need::Read(&place)).await?;
    match place.real.metadata() {
        Ok(found) if found.is_dir() || found.is_file() => Ok(place),
        Ok(_) => Err(read::explain(Unreadable::Special, &place, context).await),
        Err(_) => Err(read::explain(Unreadable::Missing, &place, context).await),
    }
}

pub async fn run(given: &Given, context: &mut Context<'_>) -> Result {
    let place = starting_point(given, "List", context).await?;
    let (root, bytes) = (context.workspace.real_root.clone(), context.limit);
    let listed = if context.editor_search {
        bounded(
            &in_terminal::list(&place, context).await?,
            MAX_ENTRIES,
            bytes,
            "List a subfolder, or use search.",
        )
    } else {
        let listing = tokio::task::spawn_blocking(move || listing(&place.real, &root, bytes));
        unless_cancelled(context.cancel, listing)
            .await?
            .map_err(|error| Error::Failed(error.to_string()))?
    };
    Ok(if listed.is_empty() {
        "(No files.)".into()
    } else {
        listed
    })
}
