//! Mends backslashes that a model did not double in a JSON string, as in `"\d+"`.

use crate::model::Flaw;

/// The characters that JSON allows after a backslash, apart from the quote.
const JSON_ESCAPES: &str = "\\/bfnrtu";

/// Doubles each backslash that begins no escape of JSON, so that it is kept.
///
/// A string that has real escapes too is refused. In `"C:\dir\new"`, nothing tells whether `\n`
/// is a line break. So is `\'` between double quotes, which may or may not mean its backslash.
pub fn keep_stray_backslashes(text: &str) -> Result<String, Flaw> {
    let mut mended = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(c) = characters.next() {
        mended.push(c);
        if matches!(c, '"' | '\'') {
            copy_string(&mut characters, c, &mut mended)?;
        }
    }
    Ok(mended)
}

/// Copies the rest of a string, up to and including its closing quote.
fn copy_string(
    characters: &mut impl Iterator<Item = char>,
    quote: char,
    mended: &mut String,
) -> Result<(), Flaw> {
    let mut has_stray = false;
    let mut has_escape = false;
    while let Some(c) = characters.next() {
        if c != '\\' {
            mended.push(c);
            if c == quote {
                break;
            }
            continue;
        }
        let escaped = characters.next().ok_or(Flaw::Invalid)?;
        match escaped {
            _ if escaped == quote => mended.push('\\'),
            // This is a double quote that had no need of its backslash.
            '"' => {}
            '\'' => return Err(Flaw::Invalid),
            _ if JSON_ESCAPES.contains(escaped) => {
                has_escape = true;
                mended.push('\\');
            }
            _ => {
                has_stray = true;
                mended.push_str("\\\\");
            }
        }
        mended.push(escaped);
    }
    if has_stray && has_escape {
        return Err(Flaw::Invalid);
    }
    Ok(())
}
