//! A shell command line as its simple parts, where it is nothing more. Pure.

use brush_parser::ast::{
    AndOr, Command, CommandPrefixOrSuffixItem as Item, IoFileRedirectTarget, IoRedirect,
    SeparatorOperator,
};
use brush_parser::word::{self, WordPiece};
use brush_parser::{Parser, ParserOptions};

use crate::text;

pub struct Part {
    pub words: Vec<String>,
    /// It reads the part before it.
    pub piped: bool,
}

/// Simple commands joined by `;`, `&&`, `||` and `|`, with every word literal; `None` for anything more.
pub fn parse(line: &str) -> Option<Vec<Part>> {
    // None of these is literal outside quotes, and nested they can take a parser very long.
    if line.len() > 2000
        || line.contains(['$', '`'])
        || line.contains("<<")
        || line.matches(['(', '{']).count() > 4
        || text::visible(line) != line
    {
        return None;
    }
    // The parser panics on a number that is too large, as a file descriptor or after a tilde.
    if line.contains("\\\n")
        || line
            .split(|c: char| !c.is_ascii_digit())
            .any(|digits| digits.len() > 9)
    {
        return None;
    }
    let options = ParserOptions::default();
    let program = Parser::new(line.as_bytes(), &options)
        .parse_program()
        .ok()?;
    let mut parts = Vec::new();
    for item in program.complete_commands.iter().flat_map(|list| &list.0) {
        let rest = item
            .0
            .additional
            .iter()
            .map(|(AndOr::And(pipeline) | AndOr::Or(pipeline))| pipeline);
        for (at, command) in [&item.0.first]
            .into_iter()
            .chain(rest)
            .flat_map(|pipeline| pipeline.seq.iter().enumerate())
        {
            let (Command::Simple(simple), SeparatorOperator::Sequence) = (command, &item.1) else {
                return None;
            };
            let mut words = vec![literal(
                &simple
                    .word_or_name
                    .as_ref()
                    .filter(|_| simple.prefix.is_none())?
                    .value,
                &options,
            )?];
            for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
                match item {
                    Item::Word(word) | Item::AssignmentWord(_, word) => {
                        words.push(literal(&word.value, &options)?)
                    }
                    Item::IoRedirect(IoRedirect::File(_, _, target)) if writes_no_file(target) => {}
                    _ => return None,
                }
            }
            parts.push(Part {
                words,
                piped: at > 0,
            });
        }
    }
    Some(parts)
}

fn writes_no_file(target: &IoFileRedirectTarget) -> bool {
    match target {
        IoFileRedirectTarget::Filename(word) => word.value == "/dev/null",
        IoFileRedirectTarget::Duplicate(word) => word.value == "1" || word.value == "2",
        IoFileRedirectTarget::Fd(_) => true,
        IoFileRedirectTarget::ProcessSubstitution(..) => false,
    }
}

/// A word without its quotes, if the shell would expand nothing in it.
fn literal(raw: &str, options: &ParserOptions) -> Option<String> {
    let piece = |piece: &WordPiece| match piece {
        WordPiece::Text(text) => (!text.contains(['*', '?', '[', '{', '('])).then(|| text.clone()),
        WordPiece::SingleQuotedText(text) => Some(text.clone()),
        WordPiece::DoubleQuotedSequence(inner) => inner
            .iter()
            .map(|inner| {
                if let WordPiece::Text(text) = &inner.piece {
                    Some(text.as_str())
                } else {
                    None
                }
            })
            .collect(),
        _ => None,
    };
    word::parse(raw, options)
        .ok()?
        .iter()
        .map(|part| piece(&part.piece))
        .collect()
}
