//! Takes a step apart while it arrives, so that its thought and its answer can stream.
//! Where the stream is cut never matters.

use super::ANSWER;

/// The fixed text between a step's values. White space may stand before each piece.
const BEFORE_THOUGHT: &[&str] = &["{", "\"thought\"", ":", "\""];
/// llama-server's grammar lets the model put the object in a fence.
const FENCED_BEFORE_THOUGHT: &[&str] = &["```json", "{", "\"thought\"", ":", "\""];
const BEFORE_NAME: &[&str] = &[",", "\"name\"", ":", "\""];
const BEFORE_ARGUMENTS: &[&str] = &[",", "\"arguments\"", ":", "{"];
const BEFORE_ANSWER: &[&str] = &["\"text\"", ":", "\""];
/// The length of an escape such as `\u00e9`.
const UNICODE_ESCAPE: usize = 6;

#[derive(Debug, PartialEq)]
pub enum StepPart {
    Thought(String),
    /// Text for the user: the answer, or a reply that is no step at all.
    Text(String),
    /// More of a call's arguments, as JSON text.
    Call {
        name: String,
        arguments: String,
    },
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Expecting {
    #[default]
    Opening,
    Thought,
    NameKey,
    Name,
    ArgumentsKey,
    Arguments,
    AnswerKey,
    Answer,
    /// The step is whole. Only its closing brackets can follow.
    Nothing,
    /// The reply is no step. A server that ignores the schema lets that happen.
    PlainText,
}

#[derive(Default)]
pub struct StepDecoder {
    expecting: Expecting,
    /// What has arrived and cannot be judged yet.
    pending: String,
    name: String,
    nesting: Nesting,
}

impl StepDecoder {
    pub fn push(&mut self, text: &str) -> Vec<StepPart> {
        self.pending += text;
        let mut parts = Vec::new();
        loop {
            let before = self.expecting;
            parts.extend(self.advance());
            if self.expecting == before {
                return parts;
            }
        }
    }

    /// Gives what was held back because it looked like the start of a step.
    pub fn finish(&mut self) -> Option<StepPart> {
        if self.expecting != Expecting::Opening {
            return None;
        }
        self.expecting = Expecting::PlainText;
        self.advance()
    }

    /// Takes as much of the pending text as belongs to the present part of the step.
    fn advance(&mut self) -> Option<StepPart> {
        match self.expecting {
            Expecting::Opening => self.open(),
            Expecting::Thought => self.take_string(Expecting::NameKey).map(StepPart::Thought),
            Expecting::NameKey => self.skip(BEFORE_NAME, Expecting::Name),
            Expecting::Name => {
                let more = self.take_string(Expecting::ArgumentsKey)?;
                self.name += &more;
                None
            }
            Expecting::ArgumentsKey if self.name == ANSWER => {
                self.skip(BEFORE_ARGUMENTS, Expecting::AnswerKey)
            }
            Expecting::ArgumentsKey => {
                let broken = self.skip(BEFORE_ARGUMENTS, Expecting::Arguments);
                if self.expecting == Expecting::Arguments {
                    // The brace belongs to the arguments.
                    self.pending.insert(0, '{');
                }
                broken
            }
            Expecting::Arguments => self.take_arguments(),
            Expecting::AnswerKey => self.skip(BEFORE_ANSWER, Expecting::Answer),
            Expecting::Answer => self.take_string(Expecting::Nothing).map(StepPart::Text),
            Expecting::Nothing => {
                self.pending.clear();
                None
            }
            Expecting::PlainText => {
                non_empty(std::mem::take(&mut self.pending)).map(StepPart::Text)
            }
        }
    }

    fn open(&mut self) -> Option<StepPart> {
        let is_fenced = self.pending.trim_start().starts_with('`');
        let opening = if is_fenced {
            FENCED_BEFORE_THOUGHT
        } else {
            BEFORE_THOUGHT
        };
        match strip(&self.pending, opening) {
            Stripped::Rest(rest) => {
                self.pending = rest.to_owned();
                self.expecting = Expecting::Thought;
            }
            Stripped::TooShort => {}
            Stripped::Differs => self.expecting = Expecting::PlainText,
        }
        None
    }

    /// Passes over fixed text. If something else stands there, the step becomes a call whose
    /// arguments are not valid, so that nothing runs and the model is told why.
    fn skip(&mut self, pieces: &[&str], next: Expecting) -> Option<StepPart> {
        match strip(&self.pending, pieces) {
            Stripped::Rest(rest) => {
                self.pending = rest.to_owned();
                self.expecting = next;
                None
            }
            Stripped::TooShort => None,
            Stripped::Differs => {
                self.expecting = Expecting::Nothing;
                Some(self.call_with("?".into()))
            }
        }
    }

    /// Decodes the inside of a JSON string as far as it has come, and moves on if it has ended.
    fn take_string(&mut self, next: Expecting) -> Option<String> {
        let length = decodable_length(&self.pending);
        let raw: String = self.pending.drain(..length).collect();
        if self.pending.starts_with('"') {
            self.pending.remove(0);
            self.expecting = next;
        }
        // Text that JSON forbids, such as a bare line break, is shown as it is.
        non_empty(serde_json::from_str(&format!("\"{raw}\"")).unwrap_or(raw))
    }

    fn take_arguments(&mut self) -> Option<StepPart> {
        let mut arguments = std::mem::take(&mut self.pending);
        if let Some(last) = arguments
            .bytes()
            .position(|byte| self.nesting.closes_with(byte))
        {
            arguments.truncate(last + 1);
            self.expecting = Expecting::Nothing;
        }
        non_empty(arguments).map(|arguments| self.call_with(arguments))
    }

    fn call_with(&self, arguments: String) -> StepPart {
        let name = self.name.clone();
        StepPart::Call { name, arguments }
    }
}

enum Stripped<'a> {
    Rest(&'a str),
    /// More text is needed to tell.
    TooShort,
    Differs,
}

fn strip<'a>(mut text: &'a str, pieces: &[&str]) -> Stripped<'a> {
    for piece in pieces {
        text = text.trim_start();
        match text.strip_prefix(piece) {
            Some(rest) => text = rest,
            None if piece.starts_with(text) => return Stripped::TooShort,
            None => return Stripped::Differs,
        }
    }
    Stripped::Rest(text)
}

/// How much of a string's inside comes before its closing quote, or before an unfinished escape.
fn decodable_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut length = 0;
    while length < bytes.len() {
        let step = match bytes[length..] {
            [b'"', ..] => break,
            // The first half of a surrogate pair means nothing without the second.
            [
                b'\\',
                b'u',
                b'd' | b'D',
                b'8' | b'9' | b'a' | b'b' | b'A' | b'B',
                ..,
            ] => 2 * UNICODE_ESCAPE,
            [b'\\', b'u', ..] => UNICODE_ESCAPE,
            [b'\\', ..] => 2,
            _ => 1,
        };
        if length + step > bytes.len() {
            break;
        }
        length += step;
    }
    text.floor_char_boundary(length)
}

fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

/// Follows the braces of a JSON object, to find where it ends.
#[derive(Default)]
struct Nesting {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    /// Takes the next byte, and says whether it closes the outermost object.
    fn closes_with(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'\\' if self.is_in_string => self.is_escaped = true,
            b'"' => self.is_in_string = !self.is_in_string,
            b'{' if !self.is_in_string => self.depth += 1,
            b'}' if !self.is_in_string => self.depth -= 1,
            _ => {}
        }
        self.depth == 0
    }
}

#[cfg(test)]
impl StepPart {
    /// The whole thought, the whole text, and the call's name with its arguments.
    pub fn join(parts: Vec<StepPart>) -> [String; 3] {
        let [mut thought, mut text, mut call] = [const { String::new() }; 3];
        for part in parts {
            match part {
                StepPart::Thought(more) => thought += &more,
                StepPart::Text(more) => text += &more,
                StepPart::Call { name, arguments } if call.is_empty() => call = name + &arguments,
                StepPart::Call { arguments, .. } => call += &arguments,
            }
        }
        [thought, text, call]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Decodes the reply in pieces of every size, and expects the same thought, text and call.
    #[track_caller]
    fn check(reply: &str, expected: [&str; 3]) {
        let characters: Vec<char> = reply.chars().collect();
        for size in 1..=characters.len() {
            let mut decoder = StepDecoder::default();
            let mut parts = Vec::new();
            for piece in characters.chunks(size) {
                parts.extend(decoder.push(&String::from_iter(piece)));
            }
            parts.extend(decoder.finish());
            assert_eq!(StepPart::join(parts), expected, "in pieces of {size}");
        }
    }

    #[test]
    fn a_call_keeps_its_arguments_as_they_were_written() {
        let step = r#"{"thought": "Go.", "name": "run", "arguments": {"a": "}\"\\", "b": {}}}"#;
        check(step, ["Go.", "", r#"run{"a": "}\"\\", "b": {}}"#]);
    }

    #[test]
    fn an_answer_is_decoded() {
        let step =
            r#"{"thought":"","name":"answer","arguments":{"text":"é\n\"\u00e9\ud83d\ude00"}}"#;
        check(step, ["", "é\n\"é😀", ""]);
    }

    #[test]
    fn a_fence_around_the_step_is_dropped() {
        let step = "```json\n{\n \"thought\": \"A\",\n \"name\": \"ls\", \"arguments\": {}\n}\n```";
        check(step, ["A", "", "ls{}"]);
    }

    #[test]
    fn a_reply_that_is_no_step_passes_through() {
        for reply in ["Hello.", "{\"name\": \"ls\"}", "```py\nx\n```", "{"] {
            check(reply, ["", reply, ""]);
        }
    }

    #[test]
    fn a_step_of_another_shape_is_an_invalid_call() {
        check(
            r#"{"thought": "A", "name": "rm", "path": "x"}"#,
            ["A", "", "rm?"],
        );
    }

    #[test]
    fn a_cut_call_is_not_closed() {
        let step = r#"{"thought": "A", "name": "rm", "arguments": {"path": "x"#;
        check(step, ["A", "", r#"rm{"path": "x"#]);
    }
}
