//! Renders Markdown while it arrives. Pure.
//!
//! A line is final once it has ended, but for a table, whose columns depend on its last row.

use std::sync::LazyLock;

use crossterm::style::{Attribute, Color};
use regex::{Captures, Regex};
use termimad::{CompoundStyle, MadSkin};

use super::live_rows;
use crate::cli::output::{Colour, Painter};
use crate::text;

/// Of a line that has not ended, this many of the last bytes are shown.
const SHOWN_OF_OPEN_LINE: usize = 2000;
/// The library cannot wrap text in fewer columns.
const LEAST_COLUMNS: usize = 8;

/// A bullet, a span of code, an escape or a pair of marks for emphasis. Or else a lone asterisk.
static ASTERISKS: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"[^*\s](?:[^*\n]*[^*\s])?";
    let pattern = format!(r"(?m)^ *\* |`[^`\n]*`|\\\*|\*\*{words}\*\*|\B\*{words}\*\B|\*");
    Regex::new(&pattern).expect("the pattern is valid")
});

pub struct Markdown {
    skin: MadSkin,
    painter: Painter,
    pub columns: usize,
    open_line: String,
    /// The rows of a table that may go on.
    table: String,
    /// The backticks that opened the present block of code.
    fence: Option<String>,
}

impl Markdown {
    pub fn new(painter: Painter) -> Self {
        Self {
            skin: skin(painter),
            painter,
            columns: live_rows::size().columns,
            open_line: String::new(),
            table: String::new(),
            fence: None,
        }
    }

    /// Takes more text, and gives the lines that are now final.
    pub fn push(&mut self, text: &str) -> String {
        let mut finished = String::new();
        for piece in text.split_inclusive('\n') {
            self.open_line += piece;
            if piece.ends_with('\n') {
                let line = std::mem::take(&mut self.open_line);
                finished += &self.end_line(&text::visible(line.trim_end()));
            }
        }
        finished
    }

    /// Ends the text, and gives the rest of it.
    pub fn finish(&mut self) -> String {
        let last_line = if self.open_line.is_empty() {
            String::new()
        } else {
            self.push("\n")
        };
        self.fence = None;
        last_line + &self.end_table()
    }

    /// What is not final yet, as rows that fit the screen.
    pub fn open_rows(&self) -> Vec<String> {
        let start = self.open_line.len().saturating_sub(SHOWN_OF_OPEN_LINE);
        let line = &self.open_line[self.open_line.ceil_char_boundary(start)..];
        let line = text::visible(line.trim_end());
        if self.fence.is_some() {
            return vec![
                self.painter
                    .paint(&live_rows::clip(&line, self.columns), Colour::Cyan),
            ];
        }
        let open = format!("{}{line}", self.table).replace('\t', " ");
        self.render(&open).lines().map(str::to_owned).collect()
    }

    /// Renders a single line without wrapping it, such as a card's title.
    pub fn inline(&self, line: &str) -> String {
        self.skin.inline(&text::one_line(line)).to_string()
    }

    fn end_line(&mut self, line: &str) -> String {
        let bare = line.trim_start();
        if let Some(fence) = &self.fence {
            if bare.starts_with(fence) && bare.trim_end().chars().all(|mark| fence.contains(mark)) {
                self.fence = None;
                return String::new();
            }
            // Code is neither wrapped nor indented, so that it can be copied.
            return self.painter.paint(line, Colour::Cyan) + "\n";
        }
        if bare.starts_with('|') {
            self.table += &format!("{bare}\n");
            return String::new();
        }
        let table = self.end_table();
        let language = bare.trim_start_matches(['`', '~']);
        if bare.starts_with("~~~") || (bare.starts_with("```") && !language.contains('`')) {
            self.fence = bare.strip_suffix(language).map(str::to_owned);
            return table;
        }
        table + &self.render(&format!("{line}\n"))
    }

    fn end_table(&mut self) -> String {
        let table = std::mem::take(&mut self.table);
        self.render(&table)
    }

    fn render(&self, markdown: &str) -> String {
        if markdown.is_empty() {
            return String::new();
        }
        let columns = self.columns.max(LEAST_COLUMNS);
        self.skin
            .text(&keep_lone_asterisks(markdown), Some(columns))
            .to_string()
    }
}

/// The library takes every asterisk for emphasis, and would drop those of `a * b` and `*.py`.
fn keep_lone_asterisks(markdown: &str) -> String {
    let escape = |found: &Captures<'_>| match &found[0] {
        "*" => r"\*".to_owned(),
        other => other.to_owned(),
    };
    ASTERISKS.replace_all(markdown, escape).into_owned()
}

/// It uses only the terminal's own palette, so it suits a light theme and a dark one.
fn skin(painter: Painter) -> MadSkin {
    let mut skin = MadSkin::no_style();
    if painter.is_enabled() {
        skin.bold = CompoundStyle::with_attr(Attribute::Bold);
        skin.italic = CompoundStyle::with_attr(Attribute::Italic);
        skin.strikeout = CompoundStyle::with_attr(Attribute::CrossedOut);
        skin.inline_code = CompoundStyle::with_fg(Color::DarkCyan);
        for header in &mut skin.headers {
            header.add_attr(Attribute::Bold);
            header.add_attr(Attribute::Underlined);
        }
    }
    skin
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::Env;

    /// Renders the text one character at a time, without colour.
    fn streamed(text: &str) -> String {
        let plain = Env::from_iter([("NO_COLOR", "1")]);
        let mut markdown = Markdown::new(Painter::for_stream(&std::io::stdout(), &plain));
        markdown.columns = 20;
        let mut shown = String::new();
        for character in text.chars() {
            shown += &markdown.push(&character.to_string());
            markdown.open_rows();
        }
        shown + &markdown.finish()
    }

    #[test]
    fn each_kind_of_line_is_rendered() {
        for (text, expected) in [
            ("# A\r\n\r\n**b** `c_d`", "A\n\nb c_d\n"),
            ("- a\n- b", "• a\n• b\n"),
            ("1. a\n2. b", "1. a\n2. b\n"),
            ("a * b * c", "a * b * c\n"),
            ("*.c, *.h, **kw", "*.c, *.h, **kw\n"),
            ("* x*y*z `*`", "• x*y*z *\n"),
            ("one two three four five", "one two three four \nfive\n"),
            (
                "|a|b|\n|-|-|\n|long|2|",
                "│ a  │ b │\n├────┼───┤\n│long│2  │\n",
            ),
            ("\x1b[2J", "<U+001B>[2J\n"),
        ] {
            assert_eq!(streamed(text), expected, "{text:?}");
        }
    }

    #[test]
    fn code_stays_exactly_as_it_is() {
        let code = "# not a heading, and longer than a row\n```\n  **kwargs\n";
        assert_eq!(
            streamed(&format!("````py\n{code}````\n*a*")),
            format!("{code}a\n")
        );
    }
}
