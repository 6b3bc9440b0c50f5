//! Measures how a file's indentation differs from an edit's, and shifts new lines by as much.

pub const INDENT_CHARACTERS: [char; 2] = [' ', '\t'];

/// The columns that a tab may stand for, the likeliest first.
const TAB_WIDTHS: [usize; 4] = [4, 2, 8, 3];

/// One line, as the file has it and as the edit's old text has it.
pub struct LinePair<'a> {
    pub in_file: &'a str,
    pub in_edit: &'a str,
}

/// A difference in indentation that is the same on every line.
pub struct IndentShift {
    /// How much further right the file's lines are than the edit's.
    columns: isize,
    tab_width: usize,
    style: IndentStyle,
}

/// The characters with which new lines are indented.
#[derive(Clone, Copy)]
enum IndentStyle {
    /// The edit is indented as the file is, so it keeps its own characters.
    AsInEdit,
    Tabs,
    Spaces,
}

impl IndentShift {
    /// Finds the shift that fits every line that is not blank, if there is one. A tab width that
    /// explains the whole difference is preferred.
    pub fn measure(pairs: &[LinePair]) -> Option<Self> {
        let filled: Vec<&LinePair> = pairs
            .iter()
            .filter(|pair| !pair.in_file.trim().is_empty())
            .collect();
        let style = IndentStyle::of(&filled);
        TAB_WIDTHS
            .into_iter()
            .filter_map(|tab_width| Self::with_tab_width(&filled, tab_width, style))
            .min_by_key(|shift| shift.columns != 0)
    }

    fn with_tab_width(pairs: &[&LinePair], tab_width: usize, style: IndentStyle) -> Option<Self> {
        let mut differences = pairs.iter().map(|pair| {
            indent_width(pair.in_file, tab_width) - indent_width(pair.in_edit, tab_width)
        });
        let columns = differences.next()?;
        if differences.any(|other| other != columns) {
            return None;
        }
        Some(Self {
            columns,
            tab_width,
            style,
        })
    }

    /// Shifts a line that is not blank. Gives `None` if it would end up left of the margin.
    pub fn apply(&self, line: &str) -> Option<String> {
        let indent = match self.style {
            IndentStyle::AsInEdit => return Some(line.to_owned()),
            IndentStyle::Spaces => " ".repeat(self.shifted_width(line)?),
            IndentStyle::Tabs => {
                let width = self.shifted_width(line)?;
                "\t".repeat(width / self.tab_width) + &" ".repeat(width % self.tab_width)
            }
        };
        Some(indent + line.trim_start_matches(INDENT_CHARACTERS))
    }

    fn shifted_width(&self, line: &str) -> Option<usize> {
        usize::try_from(indent_width(line, self.tab_width) + self.columns).ok()
    }
}

impl IndentStyle {
    fn of(pairs: &[&LinePair]) -> Self {
        if pairs
            .iter()
            .all(|pair| indent_of(pair.in_file) == indent_of(pair.in_edit))
        {
            Self::AsInEdit
        } else if pairs
            .iter()
            .any(|pair| indent_of(pair.in_file).contains('\t'))
        {
            Self::Tabs
        } else {
            Self::Spaces
        }
    }
}

fn indent_of(line: &str) -> &str {
    let unindented = line.trim_start_matches(INDENT_CHARACTERS);
    &line[..line.len() - unindented.len()]
}

/// The columns of a line's indentation.
fn indent_width(line: &str, tab_width: usize) -> isize {
    indent_of(line)
        .chars()
        .map(|c| if c == '\t' { tab_width as isize } else { 1 })
        .sum()
}
