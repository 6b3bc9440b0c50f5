//! The grammar, in llama.cpp's GBNF, that holds a reply to what its step allows.
//!
//! It is not part of the prompt. So it can differ from one request to the next, and the prompt
//! cache still holds.

use serde_json::json;

use super::Command;
use crate::code::roles::language_tag;
use crate::model::message::{Message, Request, ToolUse};
use crate::model::step::has_address;

/// A grammar with more paths than this is slow to follow, so any path is allowed.
const MAX_PATHS: usize = 400;

/// The rules that every grammar shares. No line of code begins with a fence.
const COMMON: &str = r#"
sentence ::= [^\n`A-Z] [^\n]{0,300} "\n" | [A-Z] [^\nA-Z] [^\n]{0,300} "\n"
rest ::= [^\n ] [^\n]*
name ::= [^\n `]+
code ::= line+ "```"
line ::= "`"? "`"? ([^`\n] [^\n]*)? "\n"
prose ::= ("`"? "`"? "`"? ([^`\n] [^\n]*)? "\n")+ "````"
any-block ::= rest "\n```" [a-z]* "\n" code
"#;

/// What a reply may be.
#[derive(Clone, Default)]
pub struct Form {
    /// If there are any, the reply is one of these words.
    pub choices: Vec<String>,
    /// If there are none, every command is allowed.
    pub commands: Vec<Command>,
    /// A sentence of thought comes before the command.
    pub thinks_first: bool,
    /// The files that may be edited. If there are none, any may be.
    pub editable: Vec<String>,
    /// The files and the definitions that may be read. If there are none, any may be.
    pub readable: Vec<String>,
}

impl Form {
    /// Allows a file that is new, unless any is allowed anyway.
    pub fn add_path(&mut self, path: String) {
        if !self.editable.is_empty() && !self.editable.contains(&path) {
            self.editable.push(path.clone());
            self.readable.push(path);
        }
    }
}

pub fn grammar(request: &Request) -> String {
    let any = Form::default();
    let form = request.form.unwrap_or(&any);
    if !form.choices.is_empty() {
        return format!("root ::= {}", one_of(form.choices.iter().cloned()));
    }
    let commands = Command::ALL
        .into_iter()
        .filter(|it| is_allowed(*it, form, request));
    let mut rules: Vec<String> = commands.map(|it| rule(it, form, request)).collect();
    if rules.is_empty() {
        rules.push(rule(Command::Answer, form, request));
    }
    let opening = if form.thinks_first { "sentence " } else { "" };
    format!("root ::= {opening}({}){COMMON}", rules.join(" | "))
}

fn is_allowed(command: Command, form: &Form, request: &Request) -> bool {
    let gives_address =
        |message: &Message| matches!(message, Message::User { text, .. } if has_address(text));
    let has_a_use = match command {
        Command::Answer => request.tool_use != ToolUse::Required,
        _ if request.tool_use == ToolUse::Forbidden => false,
        // A small model makes addresses up.
        Command::Fetch => request.messages.iter().any(gives_address),
        Command::Call => request.prefix.tools.iter().any(|tool| tool.is_from_mcp()),
        _ => true,
    };
    let tool = command.tool().map(|(tool, _)| tool);
    let is_withheld = request
        .withheld_tools
        .iter()
        .any(|it| Some(it.as_str()) == tool);
    has_a_use && !is_withheld && (form.commands.is_empty() || form.commands.contains(&command))
}

fn rule(command: Command, form: &Form, request: &Request) -> String {
    let is_listed = |names: &[String]| (1..=MAX_PATHS).contains(&names.len());
    let rest = match command {
        Command::Edit | Command::Delete if is_listed(&form.editable) => {
            let blocks: Vec<String> = form.editable.iter().map(|path| block_for(path)).collect();
            format!("({})", blocks.join(" | "))
        }
        Command::Edit | Command::Delete => "any-block".into(),
        Command::Create => r#"(any-block | rest ".md\n````md\n" prose)"#.into(),
        Command::Rename => r#"name " " name "\n""#.into(),
        Command::Read if is_listed(&form.readable) => {
            let names = one_of(form.readable.iter().cloned());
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
        Command::Answer => r"[^\x00]+".into(),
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
