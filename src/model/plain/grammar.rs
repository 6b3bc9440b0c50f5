//! The grammar, in llama.cpp's GBNF, that holds a reply to what its step allows.
//!
//! It is not part of the prompt. So it can differ from one request to the next, and the prompt
//! cache still holds.

use serde_json::json;

use super::Command;
use crate::code::roles::language_tag;
use crate::model::message::{Message, Request};
use crate::model::step::has_address;

/// A grammar with more paths than this is slow to follow, so any path is allowed.
const MAX_PATHS: usize = 400;

/// The rules that every grammar shares. No line of code begins with a fence.
///
/// One token often holds a full stop or a fence together with two line breaks. A model that may not
/// write that token goes astray, so those breaks are allowed.
const COMMON: &str = r#"
thought ::= ([^\n`A-Z*] | [A-Z] [^\nA-Z]) [^\n]{0,400} "\n" "\n"?
answer ::= ([^A-Z] | [A-Z] [^A-Z]) [^\x00]*
rest ::= [^\n ] [^\n]*
code ::= line+ "```" "\n"? "\n"?
line ::= "`"? "`"? ([^`\n] [^\n]*)? "\n"
prose ::= ("`"? "`"? "`"? ([^`\n] [^\n]*)? "\n")+ "````" "\n"? "\n"?
any-block ::= rest "\n```" [a-z]* "\n" code
"#;

/// What a reply may be.
#[derive(Clone, Default)]
pub struct Form {
    /// If there are any, the reply is one of these words.
    pub choices: Vec<String>,
    pub commands: Vec<Command>,
    pub answer: Answer,
    /// The files that may be read or edited. If there are none, any may be.
    pub editable: Vec<String>,
    /// The names that may be read.
    pub definitions: Vec<String>,
    pub renames: Renames,
}

/// The names that may be renamed, and those that they may get.
#[derive(Clone, Default)]
pub struct Renames {
    pub from: Vec<String>,
    pub to: Vec<String>,
}

/// What words a reply may have.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Answer {
    /// Any, in the place of a command.
    #[default]
    Free,
    /// Only `Done.`, in the place of a command.
    OneWord,
    /// A line of thought, before a command.
    ThoughtFirst,
    None,
}

impl Form {
    /// Allows a file that is new, unless any is allowed anyway.
    pub fn add_path(&mut self, path: String) {
        if !self.editable.is_empty() && !self.editable.contains(&path) {
            self.editable.push(path);
        }
    }
}

pub fn grammar(request: &Request) -> String {
    let only_answer = Form::default();
    let form = request.form.unwrap_or(&only_answer);
    if !form.choices.is_empty() {
        return format!("root ::= {}", one_of(form.choices.iter().cloned()));
    }
    let commands = form
        .commands
        .iter()
        .filter(|it| has_a_use(**it, form, request));
    let rules: Vec<String> = commands.map(|it| rule(*it, form, request)).collect();
    let commands = rules.join(" | ");
    let root = match form.answer {
        _ if rules.is_empty() => "answer".to_owned(),
        Answer::Free => format!("answer | {commands}"),
        Answer::OneWord => format!(r#""Done." | {commands}"#),
        Answer::ThoughtFirst => format!("thought ({commands})"),
        Answer::None => commands,
    };
    format!("root ::= {root}{COMMON}")
}

fn has_a_use(command: Command, form: &Form, request: &Request) -> bool {
    let gives_address =
        |message: &Message| matches!(message, Message::User { text, .. } if has_address(text));
    match command {
        Command::Rename => !form.renames.from.is_empty() && !form.renames.to.is_empty(),
        // A small model makes addresses up.
        Command::Fetch => request.messages.iter().any(gives_address),
        Command::Call => request.prefix.tools.iter().any(|tool| tool.is_from_mcp()),
        _ => true,
    }
}

fn rule(command: Command, form: &Form, request: &Request) -> String {
    let is_listed = |names: &[String]| (1..=MAX_PATHS).contains(&names.len());
    let rest = match command {
        Command::Edit | Command::Rewrite | Command::Delete if is_listed(&form.editable) => {
            let blocks: Vec<String> = form.editable.iter().map(|path| block_for(path)).collect();
            format!("({})", blocks.join(" | "))
        }
        Command::Edit | Command::Rewrite | Command::Delete => "any-block".into(),
        Command::Create => r#"(any-block | rest ".md\n````md\n" prose)"#.into(),
        Command::Rename => {
            let old = one_of(form.renames.from.iter().cloned());
            let new = one_of(form.renames.to.iter().cloned());
            format!(r#"({old}) " " ({new}) "\n" "\n"?"#)
        }
        Command::Read if is_listed(&form.editable) && form.definitions.len() <= MAX_PATHS => {
            let names = one_of(form.editable.iter().chain(&form.definitions).cloned());
            format!(r#"({names} | [/~] rest) (" line=" [0-9]+)? "\n""#)
        }
        Command::Call => {
            let tools = request
                .prefix
                .tools
                .iter()
                .filter(|tool| tool.is_from_mcp());
            let names = one_of(tools.map(|tool| tool.name.clone()));
            format!(r#"({names}) " {{" [^\n]* "\n""#)
        }
        _ => r#"rest "\n""#.into(),
    };
    format!("\"{} \" {rest}", command.word())
}

/// Markdown holds fences of its own, so it gets a longer one.
fn block_for(path: &str) -> String {
    let (fence, rule) = match language_tag(path) {
        "md" => ("````", "prose"),
        _ => ("```", "code"),
    };
    let opening = format!("{path}\n{fence}{}\n", language_tag(path));
    format!("{} {rule}", literal(&opening))
}

fn one_of(texts: impl Iterator<Item = String>) -> String {
    let literals: Vec<String> = texts.map(|text| literal(&text)).collect();
    literals.join(" | ")
}

/// GBNF has JSON's escapes, but for two.
fn literal(text: &str) -> String {
    json!(text.replace(['\u{8}', '\u{c}'], "?")).to_string()
}
