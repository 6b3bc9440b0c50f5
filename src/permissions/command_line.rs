//! Splits a shell command line into simple commands, if it is nothing more. It does no I/O.

use std::sync::LazyLock;

use brush_parser::ast::{
    self, AndOr, AndOrList, CommandPrefixOrSuffixItem as Item, CompoundListItem,
    IoFileRedirectTarget, IoRedirect, Pipeline, SeparatorOperator,
};
use brush_parser::word::{self, WordPiece};
use brush_parser::{Parser, ParserOptions};

use regex::{Captures, Regex};

use crate::text;

const MAX_LINE: usize = 2000;
const MAX_BRACKETS: usize = 4;
/// The most digits that always fit the parser's integers.
const MAX_DIGITS: usize = 9;
/// Outside quotes, each of these makes the shell expand a word.
const EXPANDING: &[char] = &['*', '?', '[', '{', '('];

/// How models pass a message of several lines: `-m "$(cat <<'EOF'`, the text, `EOF` and `)"`.
static QUOTED_DOCUMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?s) -m "\$\(cat <<'(?<start>[A-Z]+)'\n(?<text>.*?)\n(?<end>[A-Z]+)\n *\)""#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// A program with its arguments, as the program would get them.
pub struct SimpleCommand {
    pub program: String,
    pub args: Vec<String>,
    /// Its input is the output of the command before it.
    pub is_piped: bool,
}

impl SimpleCommand {
    pub fn words(&self) -> Vec<&str> {
        let words = std::iter::once(&self.program).chain(&self.args);
        words.map(String::as_str).collect()
    }
}

/// Parses simple commands joined by `;`, `&&`, `||` and `|`, in which every word is literal.
/// Gives `None` for anything more.
pub fn parse(line: &str) -> Option<Vec<SimpleCommand>> {
    let hides_something = text::visible(line) != line;
    let line = &*QUOTED_DOCUMENT.replace(line, |it: &Captures<'_>| as_plain_word(it, line));
    if hides_something || may_be_slow_to_parse(line) || may_panic_the_parser(line) {
        return None;
    }
    let options = ParserOptions::default();
    let mut parser = Parser::new(line.as_bytes(), &options);
    let script = parser.parse_program().ok()?;

    let mut commands = Vec::new();
    let items = script.complete_commands.iter().flat_map(|list| &list.0);
    for CompoundListItem(chain, separator) in items {
        let runs_in_background = !matches!(separator, SeparatorOperator::Sequence);
        if runs_in_background {
            return None;
        }
        for pipeline in pipelines(chain) {
            for (position, command) in pipeline.seq.iter().enumerate() {
                let mut words = literal_words(command, &options)?.into_iter();
                commands.push(SimpleCommand {
                    program: words.next()?,
                    args: words.collect(),
                    is_piped: position > 0,
                });
            }
        }
    }
    Some(commands)
}

/// Whether a line is long, or holds syntax that can take the parser very long when it is nested.
/// Little is lost by not parsing it, since none of that syntax is literal outside quotes.
fn may_be_slow_to_parse(line: &str) -> bool {
    let active = without_single_quoted(line);
    line.len() > MAX_LINE
        || active.contains(['$', '`'])
        || active.contains("<<")
        || active.matches(['(', '{']).count() > MAX_BRACKETS
}

fn without_single_quoted(line: &str) -> String {
    let (mut quote, mut is_escaped) = (None, false);
    let mut active = line.to_owned();
    active.retain(|character| {
        match (quote, character) {
            _ if std::mem::take(&mut is_escaped) => {}
            (None | Some('"'), '\\') => is_escaped = true,
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
        quote != Some('\'')
    });
    // A quote in a comment opens nothing.
    if active.contains('#') {
        line.to_owned()
    } else {
        active
    }
}

/// Spells such a document as one plain word. It stays as it is unless it surely is only text: it
/// begins a word outside any quotes, and ends at its last line.
fn as_plain_word(found: &Captures<'_>, line: &str) -> String {
    let before = &line[..found.get_match().start()];
    let is_outside_quotes = !before.contains(['\'', '"', '\\', '#']);
    let ends_early = found["text"]
        .lines()
        .any(|it| it.starts_with(&found["start"]));
    match is_outside_quotes && !ends_early && found["start"] == found["end"] {
        true => " -m message".into(),
        false => found[0].into(),
    }
}

/// Whether a line may hold a very large number, perhaps joined from two lines.
/// The parser panics on one as a file descriptor or after a tilde.
fn may_panic_the_parser(line: &str) -> bool {
    let mut numbers = line.split(|c: char| !c.is_ascii_digit());
    line.contains("\\\n") || numbers.any(|digits| digits.len() > MAX_DIGITS)
}

/// The pipelines that `&&` and `||` join.
fn pipelines(chain: &AndOrList) -> Vec<&Pipeline> {
    let mut pipelines = vec![&chain.first];
    for AndOr::And(pipeline) | AndOr::Or(pipeline) in &chain.additional {
        pipelines.push(pipeline);
    }
    pipelines
}

/// The words of a simple command that sets no variable and redirects to no file.
fn literal_words(command: &ast::Command, options: &ParserOptions) -> Option<Vec<String>> {
    let ast::Command::Simple(command) = command else {
        return None;
    };
    if command.prefix.is_some() {
        return None;
    }
    let program = command.word_or_name.as_ref()?;
    let mut words = vec![literal(&program.value, options)?];
    for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => {
                words.push(literal(&word.value, options)?);
            }
            Item::IoRedirect(IoRedirect::File(_, _, target)) if names_no_file(target) => {}
            _ => return None,
        }
    }
    Some(words)
}

fn names_no_file(target: &IoFileRedirectTarget) -> bool {
    match target {
        IoFileRedirectTarget::Filename(word) => word.value == "/dev/null",
        IoFileRedirectTarget::Duplicate(word) => word.value == "1" || word.value == "2",
        IoFileRedirectTarget::Fd(_) => true,
        IoFileRedirectTarget::ProcessSubstitution(..) => false,
    }
}

/// A word without its quotes, if the shell would expand nothing in it.
fn literal(raw: &str, options: &ParserOptions) -> Option<String> {
    let mut unquoted = String::new();
    for part in word::parse(raw, options).ok()? {
        match part.piece {
            WordPiece::Text(text) if !text.contains(EXPANDING) => unquoted += &text,
            WordPiece::SingleQuotedText(text) => unquoted += &text,
            WordPiece::DoubleQuotedSequence(quoted) => {
                for inner in quoted {
                    let WordPiece::Text(text) = inner.piece else {
                        return None;
                    };
                    unquoted += &text;
                }
            }
            _ => return None,
        }
    }
    Some(unquoted)
}
