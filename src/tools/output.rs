//! Long output, made short for the model: noise is folded, and the start, the failures and the end are kept.
//!
//! One pass, holding no more than the result.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::text;

/// Output of at most this many bytes is never folded.
pub const SHORT: u64 = 3000;
/// The lines after a failure that are kept with it.
const FOLLOWING: usize = 6;

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?x-u){text}")).expect("the pattern is valid")
}

/// cargo, nextest, pytest, unittest, go, jest and mocha, TAP, CTest.
static PASSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^test\ .+\ \.\.\.\ ok$ | ^\s+PASS\ \[ | ^\S+::.+\ PASSED(?:\s+\[\ *\d+%\])?$ | ^\S+\.py\ \.+\s+\[\ *\d+%\]$
        | ^\w+\ \([\w.]+\)\ \.\.\.\ ok$ | ^\s*---\ PASS:\  | ^\s*(?:\xE2\x9C[\x93\x94]|\xE2\x88\x9A)\  | ^\s*ok\ \d+\ -\ 
        | ^\s*PASS\ +\S+\.[jt]sx?\b | ^\s*\d+/\d+\ Test\ +\#\d+:.+\ Passed\ ",
    )
});
static CHATTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\s+(?:Compiling|Checking|Downloading|Downloaded|Fresh|Adding)\ \S+\ v\d | ^===\ (?:RUN|PAUSE|CONT)\ 
        | ^\[\ *\d+(?:%|/\d+)\]\ (?:Building|Built|Linking|Compiling|Generating)\  | ^make\[\d+\]:\ (?:Entering|Leaving)\ 
        | ^\s*(?:Collecting|Requirement\ already\ satisfied:|Using\ cached|Downloading)\ \S+(?:\ in\ .+|\ \(.+\))?$
        | ^go:\ downloading\  | ^(?:\[INFO\]\ )?Download(?:ing|ed)\ from\  | ^npm\ http\ fetch\  | ^(?:Get|Hit):\d+\ http
        | \d%\ ?\|.*\|\ *\d | \[[=\#]{3,}>?[\ .-]*\]\ *\d | (?:\xE2\x94\x81){10}.*\d\ ?[kMG]B",
    )
});
/// A unittest case whose own output stands between its name and its verdict.
static CASE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\w+\ \([\w.]+\)(?:\ \.\.\.|$)"));
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i:\b(?:error|fail(?:ed|ure)?|fatal|panicked|traceback|exception|assertion|not\ ok)\b) | [a-z]Error\b | ^E\ \ ",
    )
});

/// Whether a command prints a file, a diff or hits, where a line that looks like noise is data.
pub fn shows_data(command: &str) -> bool {
    const VIEWERS: &[&str] = &[
        "cat", "head", "tail", "sed", "awk", "cut", "sort", "grep", "rg", "diff", "jq", "nl",
        "git", "find",
    ];
    let pipelines = command.split([';', '\n']).flat_map(|list| list.split("&&"));
    let mut programs =
        pipelines.filter_map(|pipeline| pipeline.split_whitespace().next()?.rsplit('/').next());
    programs.any(|program| VIEWERS.contains(&program))
        || ["| grep", "| rg"]
            .iter()
            .any(|filter| command.contains(filter))
}

pub struct Digest {
    /// Empty, or whole lines.
    pub text: String,
    /// What was folded or cut, in words.
    pub left_out: Option<String>,
}

/// Keeps the first lines, the last lines, and the failures between them.
#[derive(Default)]
struct Keeper {
    limit: usize,
    kept: String,
    tail: VecDeque<String>,
    tail_bytes: usize,
    /// Lines left out since the last that was kept, and in all.
    gap: usize,
    dropped: usize,
    /// Lines that were kept only in part.
    cut: usize,
    following: usize,
}

impl Keeper {
    fn push(&mut self, line: String) {
        if self.tail.is_empty()
            && self.dropped == 0
            && self.kept.len() + line.len() < self.limit / 5
        {
            self.kept += &(line + "\n");
            return;
        }
        self.tail_bytes += line.len() + 1;
        self.tail.push_back(line);
        while self.kept.len() + self.tail_bytes > self.limit && self.tail.len() > 1 {
            let line = self.tail.pop_front().unwrap_or_default();
            self.tail_bytes -= line.len() + 1;
            let room = self.kept.len() < self.limit * 3 / 5;
            self.following = if room && FAILURE.is_match(line.as_bytes()) {
                FOLLOWING + 1
            } else {
                self.following.saturating_sub(1)
            };
            if room && self.following > 0 {
                self.close_gap();
                let shown = text::clip(&line, (self.limit / 8).min(300));
                self.cut += usize::from(shown != line);
                self.kept += &format!("{shown}\n");
            } else {
                self.gap += 1;
                self.dropped += 1;
            }
        }
    }

    fn close_gap(&mut self) {
        if self.gap > 0 {
            self.kept += &format!("[… {} lines …]\n", std::mem::take(&mut self.gap));
        }
    }
}

#[derive(Default)]
struct Folder {
    /// The lines of a unittest case whose verdict has not come yet.
    case: Vec<String>,
    in_diff: bool,
    passed: usize,
    chatter: usize,
}

impl Folder {
    fn push(&mut self, line: String, keeper: &mut Keeper) {
        self.in_diff =
            line.starts_with("@@ ") || (self.in_diff && line.starts_with([' ', '+', '-']));
        let is = |pattern: &Regex| !self.in_diff && pattern.is_match(line.as_bytes());
        let (passing, begins_case) = (is(&PASSING), is(&CASE));
        if passing || begins_case || self.case.len() > 200 || line.starts_with("=====") {
            self.release(keeper);
        }
        if passing || (!self.case.is_empty() && (line == "ok" || line.ends_with(" ... ok"))) {
            self.case.clear();
            self.passed += 1;
        } else if begins_case || !self.case.is_empty() {
            self.case.push(line);
        } else if !self.in_diff
            && CHATTER.is_match(line.as_bytes())
            && !FAILURE.is_match(line.as_bytes())
        {
            self.chatter += 1;
        } else {
            keeper.push(line);
        }
    }

    fn release(&mut self, keeper: &mut Keeper) {
        self.case.drain(..).for_each(|line| keeper.push(line));
    }
}

/// A line as a terminal would leave it: no escape codes, and only what the last carriage return wrote.
fn on_screen(bytes: &[u8]) -> String {
    let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    let last = bytes
        .rsplit(|&byte| byte == b'\r')
        .find(|part| !part.is_empty())
        .unwrap_or_default();
    let line = String::from_utf8_lossy(last).replace('\0', "");
    match line.contains('\x1b') {
        true => line
            .split('\t')
            .map(strip_ansi_escapes::strip_str)
            .collect::<Vec<_>>()
            .join("\t"),
        false => line,
    }
}

pub fn digest(mut output: impl BufRead, fold: bool, limit: usize) -> io::Result<Digest> {
    const LONGEST_LINE: u64 = 1 << 20;
    let (mut keeper, mut folder) = (
        Keeper {
            limit,
            ..Keeper::default()
        },
        Folder::default(),
    );
    let mut bytes = Vec::new();
    while (&mut output)
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut bytes)?
        > 0
    {
        let endless = !bytes.ends_with(b"\n") && output.skip_until(b'\n')? > 0;
        let mut line = on_screen(&bytes);
        if endless || line.len() > limit / 2 {
            line = text::clip_middle(&line, limit / 2).into_owned();
            keeper.cut += 1;
        }
        if fold {
            folder.push(line, &mut keeper)
        } else {
            keeper.push(line)
        }
        bytes.clear();
    }
    folder.release(&mut keeper);
    keeper.close_gap();
    let counts = [
        (folder.passed, "passing tests folded"),
        (folder.chatter, "lines of build progress folded"),
        (keeper.dropped, "lines left out"),
        (keeper.cut, "long lines cut"),
    ];
    let left_out: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    let text = keeper
        .tail
        .into_iter()
        .fold(keeper.kept, |text, line| text + &line + "\n");
    Ok(Digest {
        text,
        left_out: (!left_out.is_empty()).then(|| left_out.join(", ")),
    })
}
