//! Splits prose and code into the words by which they are compared. Pure.

use rust_stemmers::{Algorithm, Stemmer};

use crate::text;

/// A stem is not shortened below this many bytes.
const SHORTEST_STEM: usize = 3;

/// Words that say nothing about where to look: grammar, small talk, the verbs of any request, and
/// the endings of file names.
const STOP_WORDS: &str = "\
    a about after again all also always am an and any anything are aren as at be because been \
    before being both but by can cannot could did didn do does doesn doing don done each either \
    else even ever every for from had has have he her here him his how however if in instead into \
    is isn it its just let like ll may me might more most much must my never no nor not nothing \
    now of off on once one only or other our out over own re same shall she should shouldn so \
    some something still such than that the their them then there these they this those though to \
    too under until up us ve very via was wasn we well were what when where whether which while \
    who why will with without won would yet you your \
    ahead bye continue go good great hello hey hi next ok okay please proceed retry sure thank \
    thanks try yeah yep yes \
    bug change code correct correctly currently explain file files fix function give gives look \
    make makes need needs project properly right say says see seems tell use want work works wrong \
    cpp js json jsx md py rs toml ts tsx txt yaml yml";

pub fn is_stop_word(word: &str) -> bool {
    let mut stop_words = STOP_WORDS.split(' ');
    stop_words.any(|stop_word| stop_word.eq_ignore_ascii_case(word))
}

pub fn is_in_identifier(character: char) -> bool {
    is_letter(character) || character == '_'
}

/// Chinese, Japanese and Thai are written without spaces, so a name may stand right beside them.
fn is_letter(character: char) -> bool {
    character.is_alphanumeric() && !text::is_unspaced(character)
}

/// The words of a text, with `snake_case` and `camelCase` names taken apart.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|character: char| !character.is_alphanumeric());
        let (word, after) = rest.split_at(first_word_length(rest));
        rest = after;
        (!word.is_empty()).then_some(word)
    })
}

fn first_word_length(text: &str) -> usize {
    let mut characters = text.char_indices().peekable();
    let mut previous: Option<char> = None;
    while let Some((at, character)) = characters.next() {
        if !character.is_alphanumeric() {
            return at;
        }
        if previous.is_some_and(|it| is_letter(it) != is_letter(character)) {
            return at;
        }
        if let Some(previous) = previous
            && character.is_uppercase()
        {
            // In `HTTPServer`, the last capital of the run begins the next word.
            let begins_word = characters.peek().is_some_and(|next| next.1.is_lowercase());
            if begins_word || !previous.is_uppercase() {
                return at;
            }
        }
        previous = Some(character);
    }
    text.len()
}

/// The start that a word shares with its other forms, in lower case.
pub fn stem(word: &str) -> String {
    let word = word.to_lowercase();
    let mut stem = Stemmer::create(Algorithm::English).stem(&word).into_owned();
    // Snowball gives `copi` for `copy`. Without the vowel, a substring search finds every form.
    if stem.len() > SHORTEST_STEM && stem.ends_with(['i', 'e']) {
        stem.pop();
    }
    stem
}

/// Whether a text holds `phrase` other than as a part of a longer identifier.
pub fn holds(text: &str, phrase: &str) -> bool {
    text.match_indices(phrase).any(|(at, _)| {
        !text[..at].ends_with(is_in_identifier)
            && !text[at + phrase.len()..].starts_with(is_in_identifier)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_taken_apart() {
        for (text, expected) in [
            ("max_retry_count", "max retry count"),
            ("parseHTTPHeader(x)", "parse HTTP Header x"),
            ("MAX_SIZE = 30", "MAX SIZE 30"),
            ("größeÄndern", "größe Ändern"),
            ("--", ""),
        ] {
            assert_eq!(split(text).collect::<Vec<_>>().join(" "), expected);
        }
    }

    #[test]
    fn the_forms_of_a_word_share_a_stem() {
        for (one, other) in [
            ("copy", "Copies"),
            ("expiry", "expired"),
            ("run", "running"),
        ] {
            assert_eq!(stem(one), stem(other));
            assert!(one.starts_with(&stem(other)));
        }
    }

    #[test]
    fn a_longer_identifier_does_not_hold_a_shorter_one() {
        assert!(holds("a.total()", "total"));
        assert!(!holds("subtotal + total_due", "total"));
    }
}
