//! Follows a Markdown text, to tell whether its next character would be in code or a quotation.
//! Markup in such a place is an example, and must not be acted on.

/// The fewest backticks or tildes that open a code block.
const MIN_FENCE_LENGTH: usize = 3;
/// The columns of indentation that make a line code.
const CODE_INDENT: usize = 4;
const TAB_WIDTH: usize = 4;

#[derive(Default)]
pub struct Quoting {
    /// The run that opened the current code block.
    fence: Option<MarkRun>,
    /// The number of backticks that opened the current code span.
    span_length: Option<usize>,
    /// The run that is being read.
    run: Option<MarkRun>,
    line: CurrentLine,
    last_two: [Option<char>; 2],
}

/// A run of backticks or of tildes.
#[derive(Clone, Copy)]
struct MarkRun {
    mark: char,
    length: usize,
    begins_line: bool,
}

#[derive(Default)]
struct CurrentLine {
    /// The first character that is not white space.
    first: Option<char>,
    indent: usize,
    /// A fence opened on this line, so the same run again makes it a span.
    opened_fence: bool,
}

impl Quoting {
    pub fn push(&mut self, text: &str) {
        for c in text.chars() {
            self.track_run(c);
            self.track_line(c);
            self.last_two = [self.last_two[1], Some(c)];
        }
    }

    /// Whether the next character is quoted. That character must not be a backtick or a tilde,
    /// because this ends the run that is being read.
    pub fn is_quoted(&mut self) -> bool {
        self.end_run();
        self.fence.is_some()
            || self.span_length.is_some()
            || self.line.first == Some('>')
            || self.line.indent >= CODE_INDENT
            || self.follows_opening_quote()
    }

    fn follows_opening_quote(&self) -> bool {
        let [before, last] = self.last_two;
        matches!(last, Some('"' | '\'' | '“' | '‘'))
            && matches!(before, None | Some(' ' | '\n' | '(' | ':' | '='))
    }

    fn track_run(&mut self, c: char) {
        if let Some(run) = &mut self.run
            && run.mark == c
        {
            run.length += 1;
            return;
        }
        self.end_run();
        if matches!(c, '`' | '~') {
            self.run = Some(MarkRun {
                mark: c,
                length: 1,
                begins_line: self.line.first.is_none(),
            });
        }
    }

    fn track_line(&mut self, c: char) {
        let is_blank = self.line.first.is_none();
        if c == '\n' {
            // A code span cannot reach past the end of its paragraph.
            if is_blank {
                self.span_length = None;
            }
            self.line = CurrentLine::default();
        } else if is_blank {
            match c {
                ' ' => self.line.indent += 1,
                '\t' => self.line.indent += TAB_WIDTH,
                '\r' => {}
                _ => self.line.first = Some(c),
            }
        }
    }

    /// Lets the run that was being read open or close a code block or a code span.
    fn end_run(&mut self) {
        let Some(run) = self.run.take() else {
            return;
        };
        if let Some(fence) = self.fence {
            let fits = run.mark == fence.mark && run.length >= fence.length;
            if fits && (run.begins_line || self.line.opened_fence) {
                self.fence = None;
            }
        } else if let Some(span_length) = self.span_length {
            if run.mark == '`' && run.length == span_length {
                self.span_length = None;
            }
        } else if run.length >= MIN_FENCE_LENGTH {
            self.fence = Some(run);
            self.line.opened_fence = true;
        } else if run.mark == '`' {
            self.span_length = Some(run.length);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Quoting;

    /// Checks whether the character after each text is quoted.
    #[track_caller]
    fn check(cases: &[(&str, bool)]) {
        for &(text, expected) in cases {
            let mut quoting = Quoting::default();
            quoting.push(text);
            assert_eq!(quoting.is_quoted(), expected, "{text:?}");
        }
    }

    #[test]
    fn prose_is_not_quoted() {
        check(&[("", false), ("Look: ", false), ("About ~5 or ~~6 ", false)]);
    }

    #[test]
    fn a_span_lasts_until_a_run_of_its_own_length() {
        check(&[
            ("a `", true),
            ("a `b` ", false),
            ("``a ` ", true),
            ("``a ` b`` ", false),
        ]);
    }

    #[test]
    fn a_blank_line_ends_a_span() {
        check(&[("`a\n", true), ("`a\n\n", false), ("`a\r\n\r\n", false)]);
    }

    #[test]
    fn a_block_lasts_until_a_fence_that_fits() {
        check(&[
            ("```\na\n\n", true),
            ("```\na\n```\n", false),
            ("~~~\na\n~~~~\n", false),
            ("````\na\n```\n", true),
            ("```\na\n~~~\n", true),
            ("```\na ```\n", true),
        ]);
    }

    #[test]
    fn a_fence_may_close_on_its_own_line() {
        check(&[("a ```b", true), ("a ```b``` ", false)]);
    }

    #[test]
    fn a_block_quote_lasts_for_its_line() {
        check(&[
            ("> a ", true),
            (" > ", true),
            ("> a\n", false),
            ("a > ", false),
        ]);
    }

    #[test]
    fn four_columns_of_indentation_are_code() {
        check(&[
            ("    ", true),
            ("\ta ", true),
            ("   ", false),
            ("a    ", false),
        ]);
    }

    #[test]
    fn only_an_opening_quotation_mark_quotes() {
        check(&[
            ("\"", true),
            ("say '", true),
            ("(“", true),
            ("say \"a\"", false),
        ]);
    }
}
