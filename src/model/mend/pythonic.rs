//! Parses calls in Python's syntax, whose arguments all have names and are all literals.

use serde_json::Value;

use super::parsers::{ParsedCalls, skip_tag, take_name};
use crate::model::{Arguments, Call, Flaw};

/// The ways to quote a string. One that begins another comes after it.
const QUOTES: &[&str] = &["\"\"\"", "'''", "\"", "'"];
/// Escapes that stand for a character by its code or name. A call that holds one is refused.
const UNREAD_ESCAPES: &str = "01234567abfvxuUN";
const MAX_DEPTH: usize = 32;

/// Parses LFM2's format.
///
/// ```text
/// <|tool_call_start|>[read_file(path="a.rs"), list_files()]<|tool_call_end|>
/// ```
pub fn lfm2(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    let mut reader = Reader {
        rest: skip_tag(text, "<|tool_call_start|>"),
        depth: 0,
    };
    let calls = if reader.skip("[") {
        reader.items("]", Reader::call)?
    } else {
        vec![reader.call()?]
    };
    let rest = skip_tag(reader.rest, "<|tool_call_end|>");
    Ok(ParsedCalls { calls, rest })
}

struct Reader<'a> {
    rest: &'a str,
    /// How many brackets are open.
    depth: usize,
}

impl Reader<'_> {
    /// Skips white space, and then the token if it is there.
    fn skip(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        let after = self.rest.strip_prefix(token);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), Flaw> {
        if self.skip(token) {
            Ok(())
        } else {
            Err(self.flaw())
        }
    }

    /// Why the reading cannot go on from here.
    fn flaw(&self) -> Flaw {
        if self.rest.is_empty() {
            Flaw::Cut
        } else {
            Flaw::Invalid
        }
    }

    /// Reads items with commas between them, up to and including the closing bracket.
    fn items<T>(
        &mut self,
        closing: &str,
        item: fn(&mut Self) -> Result<T, Flaw>,
    ) -> Result<Vec<T>, Flaw> {
        if self.depth == MAX_DEPTH {
            return Err(Flaw::Invalid);
        }
        self.depth += 1;
        let mut items = Vec::new();
        while !self.skip(closing) {
            items.push(item(self)?);
            if !self.skip(",") {
                self.expect(closing)?;
                break;
            }
        }
        self.depth -= 1;
        Ok(items)
    }

    /// Reads a name, a number or a constant.
    fn word(&mut self) -> Result<String, Flaw> {
        let (word, rest) = take_name(self.rest.trim_start());
        self.rest = rest;
        if word.is_empty() || rest.is_empty() {
            return Err(self.flaw());
        }
        Ok(word.to_owned())
    }

    fn call(&mut self) -> Result<Call, Flaw> {
        let tool = self.word()?;
        self.expect("(")?;
        let arguments = without_repeats(self.items(")", Self::argument)?)?;
        Ok(Call::new(&tool, Ok(arguments)))
    }

    fn argument(&mut self) -> Result<(String, Value), Flaw> {
        let name = self.word()?;
        self.expect("=")?;
        Ok((name, self.literal()?))
    }

    fn entry(&mut self) -> Result<(String, Value), Flaw> {
        let Value::String(key) = self.literal()? else {
            return Err(Flaw::Invalid);
        };
        self.expect(":")?;
        Ok((key, self.literal()?))
    }

    fn literal(&mut self) -> Result<Value, Flaw> {
        if self.skip("[") {
            return Ok(self.items("]", Self::literal)?.into());
        }
        if self.skip("{") {
            return Ok(without_repeats(self.items("}", Self::entry)?)?.into());
        }
        for quote in QUOTES {
            if self.skip(quote) {
                return Ok(self.string(quote)?.into());
            }
        }
        match self.word()?.as_str() {
            "True" => Ok(true.into()),
            "False" => Ok(false.into()),
            "None" => Ok(Value::Null),
            word => serde_json::from_str(word).map_err(|_| Flaw::Invalid),
        }
    }

    /// Reads the rest of a string. As in Python, a backslash that begins no escape is kept.
    fn string(&mut self, quote: &str) -> Result<String, Flaw> {
        let mut string = String::new();
        let mut characters = self.rest.chars();
        loop {
            if let Some(rest) = characters.as_str().strip_prefix(quote) {
                self.rest = rest;
                return Ok(string);
            }
            let c = characters.next().ok_or(Flaw::Cut)?;
            if c != '\\' {
                string.push(c);
                continue;
            }
            match characters.next().ok_or(Flaw::Cut)? {
                'n' => string.push('\n'),
                'r' => string.push('\r'),
                't' => string.push('\t'),
                '\n' => {}
                same @ ('\\' | '"' | '\'') => string.push(same),
                other if UNREAD_ESCAPES.contains(other) => return Err(Flaw::Invalid),
                other => string.extend(['\\', other]),
            }
        }
    }
}

/// Makes an object of the pairs, unless a key comes twice.
fn without_repeats(pairs: Vec<(String, Value)>) -> Result<Arguments, Flaw> {
    let count = pairs.len();
    let object: Arguments = pairs.into_iter().collect();
    if object.len() < count {
        return Err(Flaw::Invalid);
    }
    Ok(object)
}
