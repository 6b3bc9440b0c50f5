//! Takes a reply apart while it arrives. Where the stream is cut never matters.

use serde_json::{Value, json};

use super::Command;
use crate::model::step::StepPart;

const SHORTEST_FENCE: usize = 3;

#[derive(Default)]
enum Expecting {
    /// A line that may be a command.
    #[default]
    Line,
    RestOfText,
    /// Words, in which nothing is a command.
    Answer,
    /// The fence that opens a command's block.
    Opening,
    /// Code, up to a fence of this many backticks.
    Code(usize),
    /// A reply has one command, so whatever follows it is dropped.
    Nothing,
}

#[derive(Default)]
pub struct PlainDecoder {
    expecting: Expecting,
    /// The line so far.
    pending: String,
    tool: String,
    /// A command may follow a line of text.
    expects_thought: bool,
    has_text: bool,
    /// The line breaks after some text. They are held back, since a command may follow.
    breaks: String,
}

impl PlainDecoder {
    pub fn new(expects_thought: bool) -> Self {
        Self {
            expects_thought,
            ..Self::default()
        }
    }

    pub fn push(&mut self, text: &str) -> Vec<StepPart> {
        let mut parts = Vec::new();
        for piece in text.split_inclusive('\n') {
            self.pending += piece;
            parts.extend(self.advance(piece.ends_with('\n')));
        }
        parts
    }

    /// Gives what was held back. A command on a line that was cut off becomes a call that is.
    pub fn finish(&mut self, was_cut: bool) -> Option<StepPart> {
        let is_command =
            matches!(self.expecting, Expecting::Line) && split(&self.pending).is_some();
        match self.advance(true)? {
            StepPart::Call { name, .. } if was_cut && is_command => Some(StepPart::Call {
                name,
                arguments: "{".into(),
            }),
            part => Some(part),
        }
    }

    fn advance(&mut self, has_line_ended: bool) -> Option<StepPart> {
        match self.expecting {
            Expecting::Line => match split(&self.pending) {
                Some((command, rest)) if has_line_ended => {
                    let rest = rest.trim().to_owned();
                    self.pending.clear();
                    Some(self.begin_call(command, &rest))
                }
                Some(_) => None,
                None if !has_line_ended && may_become_command(&self.pending) => None,
                None => self.take_line_of_text(has_line_ended),
            },
            Expecting::RestOfText => self.take_line_of_text(has_line_ended),
            Expecting::Answer => self.take_text(),
            Expecting::Opening | Expecting::Code(_) if !has_line_ended => None,
            Expecting::Opening => {
                let line = std::mem::take(&mut self.pending);
                let backticks = line.bytes().take_while(|byte| *byte == b'`').count();
                if backticks >= SHORTEST_FENCE {
                    self.expecting = Expecting::Code(backticks);
                }
                None
            }
            Expecting::Code(backticks) => {
                let line = std::mem::take(&mut self.pending);
                if line.trim_end() == "`".repeat(backticks) {
                    self.expecting = Expecting::Nothing;
                    return Some(self.more("\"}".into()));
                }
                let quoted = json!(line).to_string();
                Some(self.more(quoted[1..quoted.len() - 1].into()))
            }
            Expecting::Nothing => {
                self.pending.clear();
                None
            }
        }
    }

    fn take_line_of_text(&mut self, has_line_ended: bool) -> Option<StepPart> {
        let is_blank = !self.has_text && self.pending.trim().is_empty();
        self.expecting = match has_line_ended {
            _ if is_blank => Expecting::Line,
            _ if !self.expects_thought => Expecting::Answer,
            true => Expecting::Line,
            false => Expecting::RestOfText,
        };
        if is_blank {
            self.pending.clear();
        }
        self.take_text()
    }

    fn take_text(&mut self) -> Option<StepPart> {
        let mut text = std::mem::take(&mut self.pending);
        let breaks = text.split_off(text.trim_end_matches('\n').len());
        if text.is_empty() {
            self.breaks += &breaks;
            return None;
        }
        self.has_text = true;
        let earlier_breaks = std::mem::replace(&mut self.breaks, breaks);
        Some(StepPart::Text(earlier_breaks + &text))
    }

    fn begin_call(&mut self, command: Command, rest: &str) -> StepPart {
        self.expecting = Expecting::Nothing;
        let Some((tool, parameter)) = command.tool() else {
            let (tool, arguments) = rest.split_once(' ').unwrap_or((rest, "{}"));
            self.tool = tool.to_owned();
            return self.more(arguments.to_owned());
        };
        self.tool = tool.to_owned();
        let value: Value = match command {
            Command::Plan => rest.split("; ").collect(),
            _ => rest.into(),
        };
        let mut arguments = json!({parameter: value});
        if command == Command::Delete {
            arguments["new_text"] = "".into();
        }
        let mut arguments = arguments.to_string();
        if let Some(block) = command.block() {
            self.expecting = Expecting::Opening;
            arguments.pop();
            arguments += &format!(",\"{block}\":\"");
        }
        self.more(arguments)
    }

    fn more(&self, arguments: String) -> StepPart {
        let name = self.tool.clone();
        StepPart::Call { name, arguments }
    }
}

/// The command with which a line begins, and the rest of the line.
fn split(line: &str) -> Option<(Command, &str)> {
    let (word, rest) = line.split_once(' ')?;
    let command = Command::ALL.into_iter().find(|it| it.word() == word)?;
    Some((command, rest))
}

fn may_become_command(start: &str) -> bool {
    Command::ALL.iter().any(|it| it.word().starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Decodes the reply in pieces of every size, and expects the same text and call.
    #[track_caller]
    fn check(reply: &str, was_cut: bool, expected: [&str; 2]) {
        let characters: Vec<char> = reply.chars().collect();
        for size in 1..=characters.len() {
            let mut decoder = PlainDecoder::new(reply.starts_with("It is"));
            let pieces = characters.chunks(size).map(String::from_iter);
            let mut parts: Vec<StepPart> = pieces.flat_map(|piece| decoder.push(&piece)).collect();
            parts.extend(decoder.finish(was_cut));
            let [_, text, call] = StepPart::join(parts);
            assert_eq!([text, call], expected, "in pieces of {size}");
        }
    }

    #[test]
    fn a_block_becomes_an_argument_as_it_stands() {
        let reply = "It is off by one.\nEDIT a b.py\n```python\nRUN = \"é\\n\"\n```";
        let call = r#"write_code{"path":"a b.py","code":"RUN = \"é\\n\"\n"}"#;
        check(reply, false, ["It is off by one.", call]);
    }

    #[test]
    fn a_longer_fence_may_hold_a_shorter_one() {
        let call = r#"write_code{"path":"a.md","code":"```\n"}"#;
        check("CREATE a.md\n````\n```\n````", false, ["", call]);
    }

    #[test]
    fn nothing_in_an_answer_is_a_command() {
        check("\nType:\nRUN it", false, ["Type:\nRUN it", ""]);
    }

    #[test]
    fn a_reply_without_a_command_is_text() {
        check("README is\n\nREAD", false, ["README is\n\nREAD", ""]);
    }

    #[test]
    fn a_command_that_was_cut_off_is_no_whole_call() {
        check(
            "RUN rm -r a",
            false,
            ["", r#"run_shell{"command":"rm -r a"}"#],
        );
        check("RUN rm -r a", true, ["", "run_shell{"]);
        let open = r#"write_code{"path":"a","code":"b"#;
        check("EDIT a\n```\nb", true, ["", open]);
    }
}
