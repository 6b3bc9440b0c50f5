//! Puts a block of plain code into a file, where it belongs.
//!
//! A small model is far better at writing a function anew than at quoting the lines to change. So
//! each definition in the block takes the place of the one with its name. A block without
//! definitions takes the place of the lines that it resembles. What the block leaves out stays.

mod by_name;
mod lines;
mod source;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::grammar::Grammar;
use crate::text;

#[derive(Debug)]
pub struct Grafted {
    pub text: String,
    /// The first lines of the statements that had no place, such as an example of use.
    pub left_out: Vec<String>,
}

/// Why a block has no certain place.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Misfit {
    #[error("these lines fit more than one place. Give the lines around them too")]
    SeveralPlaces,
    #[error("these lines fit no place. Give the whole function that they belong to")]
    NoPlace,
    #[error("`{0}` is not the name of just one definition. Give it inside its class")]
    UnclearOwner(String),
}

/// Rows of the file, and the lines that take their place.
struct Splice {
    rows: Range<usize>,
    lines: Vec<String>,
}

pub fn graft(name: &str, file: &str, block: &str) -> Result<Grafted, Misfit> {
    let plain_file = text::plain(file);
    let block = text::plain(block);
    let old: Vec<&str> = plain_file.lines().collect();
    let new: Vec<&str> = block.trim_matches('\n').lines().collect();
    let grammar = Grammar::for_file(name);
    let by_name = match &grammar {
        Some(grammar) => by_name::place(grammar, &old, &new)?,
        None => None,
    };
    let (splices, left_out) = match by_name {
        Some(placed) => (placed.splices, placed.left_out),
        None => (vec![lines::place(&old, &new, grammar.is_some())?], vec![]),
    };
    Ok(Grafted {
        text: apply(file, splices),
        left_out,
    })
}

/// The old name and the new one, if a block holds a function of the file under another name.
pub fn renamed(name: &str, file: &str, block: &str) -> Option<(String, String)> {
    let (file, block) = (text::plain(file), text::plain(block));
    let (old, new): (Vec<&str>, Vec<&str>) = (file.lines().collect(), block.lines().collect());
    by_name::renamed(&Grammar::for_file(name)?, &old, &new)
}

/// A line that stays keeps its own ending, and a new one gets the file's usual one.
fn apply(file: &str, mut splices: Vec<Splice>) -> String {
    let body = file.strip_prefix(text::BOM).unwrap_or(file);
    let ending = if text::is_crlf(body) { "\r\n" } else { "\n" };
    let is_unended = !body.is_empty() && !body.ends_with('\n');
    let ended = format!("{body}{}", if is_unended { ending } else { "" });
    let old: Vec<&str> = ended.split_inclusive('\n').collect();

    let mut result = file[..file.len() - body.len()].to_owned();
    let mut next_row = 0;
    splices.sort_by_key(|splice| (splice.rows.start, splice.rows.end));
    for Splice { rows, lines } in splices {
        // A block may give a definition twice. The first counts.
        if rows.start < next_row {
            continue;
        }
        result.extend(old[next_row..rows.start].iter().copied());
        for line in lines {
            let mut replaced = old[rows.clone()].iter();
            match replaced.find(|old| old.trim_end_matches(['\r', '\n']) == line) {
                Some(same) => result += same,
                None => result += &(line + ending),
            }
        }
        next_row = rows.end;
    }
    result.extend(old[next_row..].iter().copied());
    if is_unended {
        result.truncate(result.trim_end_matches(['\r', '\n']).len());
    }
    result
}
