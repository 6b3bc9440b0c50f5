//! Finds the places in some code where the model would have written something else. Pure.

use crate::model::Written;

/// A weaker surprise is a matter of taste.
const LEAST_STRENGTH: f64 = 0.5;
const MOST_SURPRISES: usize = 10;
/// One operator for another leaves the rest of the line as it is, as most slips do.
const OPERATOR_WEIGHT: f64 = 3.0;
const FAILING_LINE_WEIGHT: f64 = 2.0;

#[derive(Debug, PartialEq)]
pub struct Surprise {
    /// The line's place among those that were dictated.
    pub line: usize,
    /// The line up to the surprise, followed by the token that the model expected. It has no
    /// indentation, and it holds a line break if the model would have ended the line.
    pub expected: String,
    /// It is about 10 where the model is sure, and hardly thought the text possible.
    pub strength: f64,
}

/// The surprises that are worth a try, the most promising first.
pub fn in_text(written: &[Written], failing_lines: &[usize]) -> Vec<Surprise> {
    let mut surprises = Vec::new();
    let (mut line, mut so_far) = (0, String::new());
    for token in written {
        for choice in &token.likeliest {
            let gap = choice.logprob - token.logprob;
            if gap <= 0.0 || !is_other_code(&so_far, &token.text, &choice.text) {
                continue;
            }
            let likelihood = choice.logprob.exp();
            // Elsewhere the model must be sure of its own choice, and not only dislike the text's.
            let mut strength = if failing_lines.contains(&line) {
                gap * likelihood.sqrt() * FAILING_LINE_WEIGHT
            } else {
                gap * likelihood * likelihood
            };
            if is_operator(&token.text) && is_operator(&choice.text) {
                strength *= OPERATOR_WEIGHT;
            }
            surprises.push(Surprise {
                line,
                expected: format!("{}{}", so_far.trim_start(), choice.text),
                strength,
            });
        }
        line += token.text.matches('\n').count();
        match token.text.rsplit_once('\n') {
            Some((_, start)) => so_far = start.to_owned(),
            None => so_far += &token.text,
        }
    }
    surprises.retain(|surprise| surprise.strength >= LEAST_STRENGTH);
    surprises.sort_by(|one, other| other.strength.total_cmp(&one.strength));
    surprises.truncate(MOST_SURPRISES);
    surprises
}

fn is_operator(token: &str) -> bool {
    let token = token.trim();
    let is_symbol = |character| "+-*/%<>=!&|".contains(character);
    matches!(token, "and" | "or") || (!token.is_empty() && token.chars().all(is_symbol))
}

/// Nobody can foresee which statement comes next, how a name is spelt, or what a text says.
fn is_other_code(line_so_far: &str, actual: &str, expected: &str) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let is_within_name = line_so_far.ends_with(is_in_name)
        && (actual.starts_with(is_in_name) || expected.starts_with(is_in_name));
    !line_so_far.trim().is_empty()
        && actual.trim() != expected.trim()
        && !is_within_name
        && !ends_in_text(line_so_far)
}

/// Whether the start of a line ends inside a string or a comment.
fn ends_in_text(start: &str) -> bool {
    let mut open_quote = None;
    let mut characters = start.trim_start().char_indices();
    while let Some((at, character)) = characters.next() {
        let rest = &start.trim_start()[at..];
        // After other code, `//` may be Python's division.
        let opens_comment = rest.starts_with("# ") || rest == "#" || rest.starts_with("/*");
        match (open_quote, character) {
            (None, _) if opens_comment || (at == 0 && rest.starts_with("//")) => return true,
            (None, '"' | '\'' | '`') => open_quote = Some(character),
            (Some(_), '\\') => drop(characters.next()),
            (Some(quote), _) if quote == character => open_quote = None,
            _ => {}
        }
    }
    open_quote.is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tokens are parted by `|`. In `a~b~0.9` the text has `a`, and the model gives `b` 90%.
    fn dictated(text: &str) -> Vec<Written> {
        let token = |text: &str, likelihood: f64, likeliest| Written {
            text: text.into(),
            logprob: likelihood.ln(),
            likeliest,
        };
        let read = |spelt: &str| match spelt.split('~').collect::<Vec<_>>()[..] {
            [actual, expected, likelihood] => {
                let choice = token(expected, likelihood.parse().unwrap(), Vec::new());
                token(actual, 0.001, vec![choice])
            }
            _ => token(spelt, 1.0, Vec::new()),
        };
        text.split('|').map(read).collect()
    }

    fn found(text: &str, failing_lines: &[usize]) -> Vec<(usize, String)> {
        let surprises = in_text(&dictated(text), failing_lines).into_iter();
        surprises.map(|it| (it.line, it.expected)).collect()
    }

    #[test]
    fn the_surest_surprise_comes_first() {
        let text = "  |if| a| <~ <=~0.7| b|:\n\n|  |c| =| a| -~ +~0.9| b|\n";
        assert_eq!(
            found(text, &[]),
            [(2, "c = a +".into()), (0, "if a <=".into())]
        );
    }

    #[test]
    fn a_faint_surprise_counts_only_on_a_line_of_the_traceback() {
        let text = "a| <~ <=~0.9| b|\n|a| -~ +~0.1| b|\n";
        assert_eq!(found(text, &[]), [(0, "a <=".into())]);
        assert_eq!(found(text, &[1])[1], (1, "a +".into()));
    }

    #[test]
    fn another_operator_is_likelier_than_another_name() {
        let text = "a| =| b~ c~0.9| -~ +~0.7| 1|\n";
        assert_eq!(found(text, &[])[0], (0, "a = b +".into()));
    }

    #[test]
    fn names_texts_spacing_and_the_choice_of_a_statement_are_no_surprise() {
        for text in [
            "total|_cost~_price~0.9| =| 1|\n",
            "#| Add| one~ two~0.9|\n",
            "a| =| 1| | #| Add| one~ two~0.9|\n",
            "a|.take|(~_while~0.9|4)\n",
            "fail|('|it|\\'|s| one~ two~0.9|')\n",
            "a|+~ +~0.9|b|\n",
            "   | raise~ return~0.9| a|\n",
        ] {
            assert_eq!(found(text, &[]), [], "{text}");
        }
    }
}
