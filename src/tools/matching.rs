//! Finds an edit's old text leniently and writes the new text exactly. Pure.

use std::ops::Range;

use crate::text::{self, BOM};

#[derive(Debug, PartialEq)]
pub enum Miss {
    /// With the lines that came nearest, and the number of the first.
    NotFound(Option<(usize, String)>),
    /// The lines where it matches.
    Ambiguous(Vec<usize>),
}

/// A range of the untouched file, and what replaces it.
pub type Splice = (Range<usize>, String);

/// How far a quoted line number may be off.
const DRIFT: u64 = 30;

struct Line<'a> {
    start: usize,
    /// Without its ending.
    text: &'a str,
    /// Where the next line starts.
    next: usize,
}

fn lines(file: &str) -> Vec<Line<'_>> {
    let mut next = if file.starts_with(BOM) {
        BOM.len_utf8()
    } else {
        0
    };
    let body = &file[next..];
    let line = |whole| {
        let (start, text) = (next, str::trim_end_matches(whole, ['\n', '\r']));
        next += whole.len();
        Line { start, text, next }
    };
    body.split_inclusive('\n').map(line).collect()
}

pub fn line_of(file: &str, offset: usize) -> usize {
    file[..offset].matches('\n').count() + 1
}

pub fn apply(file: &str, splices: &[Splice]) -> String {
    let (mut out, mut copied) = (String::with_capacity(file.len()), 0);
    for (range, text) in splices {
        out += &file[copied..range.start];
        out += text;
        copied = range.end;
    }
    out + &file[copied..]
}

/// The strictest comparison that matches at all decides, and it must match once unless `all`.
pub fn find(file: &str, old: &str, new: &str, all: bool) -> Result<Vec<Splice>, Miss> {
    let (old, new) = (text::plain(old), text::plain(new));
    let mut found = ladder(file, &old, &new);
    if found.is_empty()
        && let Some((line, old, new)) = without_line_numbers(&old, &new)
    {
        // Otherwise the digits were part of the text, such as a port or a key.
        found = whole_lines(file, &old, &new);
        found.retain(|(range, _)| line.abs_diff(line_of(file, range.start) as u64) <= DRIFT);
    }
    if found.len() > 1 && !all {
        return Err(Miss::Ambiguous(
            found
                .iter()
                .take(20)
                .map(|(range, _)| line_of(file, range.start))
                .collect(),
        ));
    }
    let mut end = 0;
    found.retain(|(range, _)| (range.start >= end).then(|| end = range.end).is_some());
    for (range, text) in &mut found {
        // The ending in use at that place, so that a file of mixed endings stays as it is.
        let ending = file[range.start..]
            .find('\n')
            .map(|at| range.start + at)
            .or(file.rfind('\n'));
        if ending.is_some_and(|at| file[..at].ends_with('\r')) {
            *text = text.replace('\n', "\r\n");
        }
    }
    if found.is_empty() {
        Err(Miss::NotFound(nearest(file, &old)))
    } else {
        Ok(found)
    }
}

fn ladder(file: &str, old: &str, new: &str) -> Vec<Splice> {
    let exact = anywhere(file, old, new, |line| {
        line.strip_suffix('\r').unwrap_or(line)
    });
    // Text that is indented too little matches exactly too, but the lines that it adds would land too far left.
    let in_indent = |at: usize| {
        file[..at].ends_with([' ', '\t'])
            && file[..at]
                .rsplit('\n')
                .next()
                .is_some_and(|lead| lead.trim().is_empty())
    };
    match &exact[..] {
        [(range, _)]
            if old.starts_with([' ', '\t'])
                && new.trim_end().contains('\n')
                && in_indent(range.start) =>
        {
            Some(whole_lines(file, old, new))
                .filter(|shifted| shifted.len() == 1)
                .unwrap_or(exact)
        }
        [] => match whole_lines(file, old, new) {
            none if none.is_empty() && old.trim().contains('\n') => {
                anywhere(file, old, new, str::trim_end)
            }
            found => found,
        },
        _ => exact,
    }
}

fn whole_lines(file: &str, old: &str, new: &str) -> Vec<Splice> {
    if old.trim().is_empty() {
        return Vec::new();
    }
    let same_indent = by_line(file, old, new, |have, want| {
        have.trim_end() == want.trim_end()
    });
    if same_indent.is_empty() {
        by_line(file, old, new, |have, want| have.trim() == want.trim())
    } else {
        same_indent
    }
}

/// `text` less what `trim` takes off the end of each line, and at each such place how much is gone so far.
fn without_endings(text: &str, trim: fn(&str) -> &str) -> (String, Vec<(usize, usize)>) {
    let (mut kept, mut cuts, mut gone) = (String::with_capacity(text.len()), Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let Some(line) = line.strip_suffix('\n') else {
            return (kept + line, cuts);
        };
        kept += trim(line);
        if trim(line).len() < line.len() {
            gone += line.len() - trim(line).len();
            cuts.push((kept.len(), gone));
        }
        kept.push('\n');
    }
    (kept, cuts)
}

/// Every match, overlapping ones too.
fn anywhere(file: &str, old: &str, new: &str, trim: fn(&str) -> &str) -> Vec<Splice> {
    let ((plain, cuts), (old, _)) = (without_endings(file, trim), without_endings(old, trim));
    let in_file = |at: usize| {
        at + cuts[..cuts.partition_point(|(place, _)| *place < at)]
            .last()
            .map_or(0, |(_, gone)| *gone)
    };
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(at) = plain[from..]
        .find(&old)
        .filter(|_| !old.is_empty())
        .map(|at| from + at)
    {
        found.push((in_file(at)..in_file(at + old.len()), new.to_owned()));
        from = plain.ceil_char_boundary(at + 1);
    }
    found
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn by_line(file: &str, old: &str, new: &str, same: fn(&str, &str) -> bool) -> Vec<Splice> {
    let (lines, wanted) = (lines(file), old.lines().collect::<Vec<_>>());
    let splice = |window: &[Line]| {
        let pairs: Vec<(&str, &str)> = window
            .iter()
            .map(|line| line.text)
            .zip(wanted.iter().copied())
            .collect();
        let shift = Shift::of(&pairs)?;
        let last = window.last()?;
        let takes_ending = old.ends_with('\n') && last.next > last.start + last.text.len();
        let new = if old.ends_with('\n') && !takes_ending {
            new.strip_suffix('\n').unwrap_or(new)
        } else {
            new
        };
        // A line that the edit does not change keeps its own white space.
        let mut unused = pairs.as_slice();
        let line = |line: &str| match unused.iter().position(|(_, want)| *want == line) {
            Some(at) if !line.trim().is_empty() => {
                unused.split_off(..=at).map(|used| used[at].0.to_owned())
            }
            _ => shift.apply(line),
        };
        let text = new
            .split('\n')
            .map(line)
            .collect::<Option<Vec<_>>>()?
            .join("\n");
        Some((
            window[0].start..if takes_ending {
                last.next
            } else {
                last.start + last.text.len()
            },
            text,
        ))
    };
    let matches = |window: &&[Line]| {
        window
            .iter()
            .zip(&wanted)
            .all(|(have, want)| same(have.text, want))
    };
    lines
        .windows(wanted.len())
        .filter(matches)
        .filter_map(splice)
        .collect()
}

/// How the file's indentation differs from the edit's, by the same on every line.
struct Shift {
    columns: isize,
    tab: usize,
    /// `None` keeps the edit's own characters.
    tabs: Option<bool>,
}

impl Shift {
    fn width(line: &str, tab: usize) -> isize {
        indent(line)
            .chars()
            .map(|c| if c == '\t' { tab as isize } else { 1 })
            .sum()
    }

    fn of(pairs: &[(&str, &str)]) -> Option<Self> {
        let filled = || pairs.iter().filter(|(have, _)| !have.trim().is_empty());
        let differs = filled().any(|(have, want)| indent(have) != indent(want));
        let tabs = differs.then(|| filled().any(|(have, _)| indent(have).contains('\t')));
        let uniform = |tab| {
            let mut shifts =
                filled().map(|(have, want)| Self::width(have, tab) - Self::width(want, tab));
            let columns = shifts.next()?;
            shifts
                .all(|other| other == columns)
                .then_some(Self { columns, tab, tabs })
        };
        [4, 2, 8, 3]
            .into_iter()
            .filter_map(uniform)
            .min_by_key(|shift| shift.columns != 0)
    }

    /// `None` if the line would end up left of the margin.
    fn apply(&self, line: &str) -> Option<String> {
        let Some(tabs) = self.tabs.filter(|_| !line.trim().is_empty()) else {
            return Some(line.to_owned());
        };
        let width = usize::try_from(Self::width(line, self.tab) + self.columns).ok()?;
        let (tabs, spaces) = if tabs {
            (width / self.tab, width % self.tab)
        } else {
            (0, width)
        };
        Some("\t".repeat(tabs) + &" ".repeat(spaces) + &line[indent(line).len()..])
    }
}

fn numbered(line: &str) -> Option<(u64, &str)> {
    let line = line.trim_start_matches(' ');
    let (number, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit())?);
    let text = ["\t", "→", ": ", " | ", "| ", ":", "|"]
        .iter()
        .find_map(|mark| rest.strip_prefix(mark))?;
    Some((number.parse().ok()?, text))
}

/// The first number and both texts without theirs, if the old one is numbered in order and the new one wholly or not at all.
fn without_line_numbers(old: &str, new: &str) -> Option<(u64, String, String)> {
    let numbers: Vec<u64> = old
        .lines()
        .map(|line| Some(numbered(line)?.0))
        .collect::<Option<_>>()?;
    let strip = |text: &str| {
        text.split('\n')
            .map(|line| numbered(line).map_or(line, |(_, text)| text))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let in_new = new.lines().filter(|line| numbered(line).is_some()).count();
    let in_order = numbers
        .windows(2)
        .all(|pair| pair[0].checked_add(1) == Some(pair[1]));
    (in_order && (in_new == 0 || in_new == new.lines().count())).then_some((
        *numbers.first()?,
        strip(old),
        strip(new),
    ))
}

/// The stretch of the file that is most like the old text, for the model to copy. It is never used as a match.
fn nearest(file: &str, old: &str) -> Option<(usize, String)> {
    let (lines, wanted) = (
        lines(file),
        old.lines().map(str::trim).take(30).collect::<Vec<_>>(),
    );
    let (offset, longest) = wanted
        .iter()
        .enumerate()
        .max_by_key(|(_, line)| line.len())?;
    let likeness =
        |a: &str, b: &str| strsim::sorensen_dice(&text::clip(a, 200), &text::clip(b, 200));
    let score = |at: usize| {
        let equal = lines
            .iter()
            .skip(at.saturating_sub(offset))
            .zip(&wanted)
            .filter(|(have, want)| have.text.trim() == **want);
        likeness(lines[at].text, longest) + equal.filter(|(_, want)| want.len() > 3).count() as f64
    };
    let scores = (0..lines.len().min(20_000))
        .rev()
        .map(|at| (score(at), at.saturating_sub(offset)));
    let (_, first) = scores
        .filter(|(score, _)| *score > 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    let shown: Vec<_> = lines[first..]
        .iter()
        .take(wanted.len())
        .map(|line| text::clip(line.text, 300))
        .collect();
    Some((first + 1, shown.join("\n")))
}
