//! Takes out the line numbers that a model copied from a listing into an edit, as in `12: a = 1`.

/// What may stand between a number and its line. One that begins another comes after it.
const SEPARATORS: &[&str] = &["\t", "→", ": ", " | ", "| ", ":", "|"];

pub struct UnnumberedEdit {
    /// The number that the first line of the old text had.
    pub first_line: u64,
    pub old: String,
    pub new: String,
}

struct NumberedLine<'a> {
    number: u64,
    text: &'a str,
}

/// Strips the numbers from both texts, if the old one is numbered in order, and the new one is
/// numbered wholly or not at all.
pub fn strip(old: &str, new: &str) -> Option<UnnumberedEdit> {
    let first_line = first_of_consecutive_numbers(old)?;
    if is_partly_numbered(new) {
        return None;
    }
    Some(UnnumberedEdit {
        first_line,
        old: without_numbers(old),
        new: without_numbers(new),
    })
}

/// Gives the first line's number, if each later line has the number after the one before it.
fn first_of_consecutive_numbers(text: &str) -> Option<u64> {
    let mut lines = text.lines();
    let first = parse_line(lines.next()?)?.number;
    let mut expected = first;
    for line in lines {
        expected = expected.checked_add(1)?;
        if parse_line(line)?.number != expected {
            return None;
        }
    }
    Some(first)
}

fn is_partly_numbered(text: &str) -> bool {
    let numbered = text.lines().filter_map(parse_line).count();
    numbered > 0 && numbered < text.lines().count()
}

fn without_numbers(text: &str) -> String {
    let lines: Vec<&str> = text
        .split('\n')
        .map(|line| parse_line(line).map_or(line, |numbered| numbered.text))
        .collect();
    lines.join("\n")
}

fn parse_line(line: &str) -> Option<NumberedLine<'_>> {
    let line = line.trim_start_matches(' ');
    let digits_end = line.find(|c: char| !c.is_ascii_digit())?;
    let (digits, rest) = line.split_at(digits_end);
    let text = SEPARATORS
        .iter()
        .find_map(|separator| rest.strip_prefix(separator))?;
    let number = digits.parse().ok()?;
    Some(NumberedLine { number, text })
}
