//! Whether the next character of a Markdown text would be inside code or a quotation.

#[derive(Default)]
pub struct Quoting {
    /// The mark and length of the open fence.
    fence: Option<(char, usize)>,
    /// The length of the backtick run that opened a code span.
    span: usize,
    /// The run of backticks or tildes being read, and whether it began its line.
    run: Option<(char, usize, bool)>,
    /// The first character of the line that is not white space.
    first: Option<char>,
    indent: usize,
    /// The last two characters.
    last: [Option<char>; 2],
    /// A fence opened on this line, so the same run again makes it a span.
    fresh_fence: bool,
}

impl Quoting {
    pub fn push(&mut self, c: char) {
        match &mut self.run {
            Some((mark, length, _)) if *mark == c => *length += 1,
            _ => {
                self.end_run();
                self.run = matches!(c, '`' | '~').then_some((c, 1, self.first.is_none()));
            }
        }
        match (c, self.first) {
            ('\n', first) => {
                self.span = if first.is_none() { 0 } else { self.span };
                (self.first, self.indent, self.fresh_fence) = (None, 0, false);
            }
            (' ', None) => self.indent += 1,
            ('\t', None) => self.indent += 4,
            ('\r', None) | (_, Some(_)) => {}
            (c, None) => self.first = Some(c),
        }
        self.last = [self.last[1], Some(c)];
    }

    fn end_run(&mut self) {
        let Some((mark, length, begins_line)) = self.run.take() else {
            return;
        };
        match self.fence {
            Some((open, least))
                if open == mark && length >= least && (begins_line || self.fresh_fence) =>
            {
                self.fence = None
            }
            Some(_) => {}
            None if length >= 3 && self.span == 0 => {
                (self.fence, self.fresh_fence) = (Some((mark, length)), true)
            }
            None if mark == '`' && self.span == 0 => self.span = length,
            None if mark == '`' && self.span == length => self.span = 0,
            None => {}
        }
    }

    /// For a next character that is no backtick or tilde.
    pub fn is_quoted(&mut self) -> bool {
        self.end_run();
        let opens_quote = matches!(
            self.last,
            [
                None | Some(' ' | '\n' | '(' | ':' | '='),
                Some('"' | '\'' | '“' | '‘')
            ]
        );
        self.fence.is_some()
            || self.span > 0
            || self.first == Some('>')
            || self.indent >= 4
            || opens_quote
    }
}
