//! Makes long output short for the model. Noise is folded, and the start, the failures and the end
//! are kept.
//!
//! It takes one pass, and holds no more than the result. Each line is cleaned here, may be dropped
//! as `noise`, and is then offered to the `excerpt`.

mod excerpt;
mod noise;
mod patterns;
pub mod saving;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, Read};

use self::excerpt::Excerpt;
use self::noise::NoiseFilter;
use crate::text;

/// Output of at most this many bytes is never folded.
pub const SHORT: u64 = 3000;

/// The bytes of a line that are read. The rest of it is skipped.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// The programs that print a file, a diff or hits.
const VIEWERS: &[&str] = &[
    "cat", "head", "tail", "sed", "awk", "cut", "sort", "grep", "rg", "diff", "jq", "nl", "git",
    "find",
];
/// The viewers that print a file as it is, so that nothing in their output was picked out.
const PLAIN_VIEWERS: &[&str] = &["cat", "head", "tail"];
/// The pipes after which only the lines that were asked for are left.
const SEARCH_PIPES: &[&str] = &["| grep", "| rg"];

pub struct Digest {
    /// This is empty, or whole lines.
    pub text: String,
    /// What was folded or cut, in words.
    pub left_out: Option<String>,
    /// How many lines were folded as noise.
    pub folded_lines: usize,
}

/// Whether a command prints a file, a diff or hits, where a line that looks like noise is data.
pub fn shows_data(command: &str) -> bool {
    viewers(command).next().is_some() || has_search_pipe(command)
}

/// Whether a command prints files without picking lines out. Such a file may be a build's log.
pub fn shows_whole_files(command: &str) -> bool {
    viewers(command).all(|viewer| PLAIN_VIEWERS.contains(&viewer)) && !has_search_pipe(command)
}

fn viewers(command: &str) -> impl Iterator<Item = &str> {
    command
        .split([';', '\n'])
        .flat_map(|list| list.split("&&"))
        .filter_map(first_program)
        .filter(|program| VIEWERS.contains(program))
}

fn has_search_pipe(command: &str) -> bool {
    SEARCH_PIPES.iter().any(|pipe| command.contains(pipe))
}

/// The name of the program that a pipeline starts with, without its folder.
fn first_program(pipeline: &str) -> Option<&str> {
    let path = pipeline.split_whitespace().next()?;
    path.rsplit('/').next()
}

/// Shortens `output` to about `limit` bytes. With `fold`, noise is first replaced by a count.
pub fn digest(mut output: impl BufRead, fold: bool, limit: usize) -> io::Result<Digest> {
    let line_limit = limit / 2;
    let mut excerpt = Excerpt::new(limit);
    let mut noise = NoiseFilter::default();
    let mut long_lines = 0;
    let mut bytes = Vec::new();
    while let Some(read) = read_line(&mut output, &mut bytes)? {
        let mut line = text::as_on_screen(&bytes);
        if read == LineRead::StartOnly || line.len() > line_limit {
            line = text::clip_middle(&line, line_limit).into_owned();
            long_lines += 1;
        }
        if fold {
            noise.push(line, &mut excerpt);
        } else {
            excerpt.push(line);
        }
    }
    noise.release_held_lines(&mut excerpt);

    let left_out = describe_counts(&[
        (noise.passing_tests, "passing tests folded"),
        (noise.progress_lines, "lines of build progress folded"),
        (excerpt.dropped_lines, "lines left out"),
        (excerpt.clipped_lines + long_lines, "long lines cut"),
    ]);
    Ok(Digest {
        text: excerpt.into_text(),
        left_out,
        folded_lines: noise.passing_tests + noise.progress_lines,
    })
}

/// How much of a line was read.
#[derive(PartialEq)]
enum LineRead {
    Whole,
    StartOnly,
}

/// Replaces `bytes` with the next line. Gives `None` at the end of the output.
fn read_line(output: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<Option<LineRead>> {
    bytes.clear();
    output.take(MAX_LINE_BYTES).read_until(b'\n', bytes)?;
    if bytes.is_empty() {
        return Ok(None);
    }
    if !bytes.ends_with(b"\n") && output.skip_until(b'\n')? > 0 {
        return Ok(Some(LineRead::StartOnly));
    }
    Ok(Some(LineRead::Whole))
}

/// Lists the counts that are not zero, as in "3 passing tests folded, 2 long lines cut".
fn describe_counts(counts: &[(usize, &str)]) -> Option<String> {
    let phrases: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    if phrases.is_empty() {
        return None;
    }
    Some(phrases.join(", "))
}
