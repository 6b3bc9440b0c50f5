//! Turns what the user sent into the prompt that is logged.

use std::path::PathBuf;

use super::controls::Controls;
use super::conversation::Conversation;
use super::halt::{TurnError, TurnResult};
use crate::history::{Entry, Prompt};
use crate::model::Image;
use crate::text;
use crate::workspace::fingerprint;

/// The length of a 10 MiB image as base64, which is a third larger.
const MAX_IMAGE: usize = (10 << 20) / 3 * 4;

/// One piece of what the user sent.
pub enum Part {
    Text(String),
    Image(Image),
    /// A file or link that the user mentioned, with its text if the editor sent that along.
    Resource {
        uri: String,
        text: Option<String>,
    },
}

/// A resource as the model is shown it.
struct Attachment {
    name: String,
    content: Option<String>,
}

pub struct PromptBuilder<'a> {
    pub conversation: &'a mut Conversation,
    pub controls: &'a Controls<'a>,
    /// The model's context window, if it is known.
    pub window: Option<u64>,
}

impl PromptBuilder<'_> {
    /// Attachments are named where they were mentioned, and their content follows the text.
    /// `expansion` is a slash command's prompt, which the model gets in place of the text.
    pub async fn build(
        mut self,
        parts: Vec<Part>,
        expansion: Option<String>,
    ) -> TurnResult<Prompt> {
        let mut prompt = Prompt::default();
        let mut attached = String::new();
        for part in parts {
            match part {
                Part::Text(text) => prompt.text += &text,
                Part::Image(image) if image.data.len() > MAX_IMAGE => {
                    return Err(TurnError::ImageTooLarge.into());
                }
                Part::Image(image) => prompt.images.push(image),
                Part::Resource { uri, text } => {
                    let Attachment { name, content } = self.attach(&uri, text).await?;
                    mention(&mut prompt.text, &name);
                    if let Some(content) = content {
                        attached += &format!("\n\n`{name}`:\n{content}");
                    }
                }
            }
        }
        if prompt.text.trim().is_empty() && prompt.images.is_empty() {
            return Err(TurnError::EmptyPrompt.into());
        }
        if expansion.is_some() || !attached.is_empty() {
            let text = expansion.unwrap_or_else(|| prompt.text.clone());
            prompt.expanded = Some(text + &attached);
        }
        Ok(prompt)
    }

    /// The user chose the file, so it is read without a question wherever it lies.
    /// A link that is not to a file is never fetched.
    async fn attach(&mut self, uri: &str, embedded: Option<String>) -> TurnResult<Attachment> {
        let Some(path) = path_of(uri) else {
            return Ok(Attachment {
                name: uri.to_owned(),
                content: embedded.as_deref().map(text::fence),
            });
        };
        let workspace = &self.conversation.workspace;
        let place = workspace.place(path);
        let selected_lines = uri.rsplit_once('#').map(|(_, lines)| lines);
        let name = match selected_lines {
            Some(lines) => format!("{}#{lines}", place.name),
            None => place.name.clone(),
        };
        let text = match embedded {
            Some(text) => text,
            None => {
                let limit = self.conversation.budget().result_limit(self.window);
                match self
                    .controls
                    .unless_cancelled(workspace.read(&place))
                    .await?
                {
                    Ok(document) if document.text.len() <= limit => document.text.to_string(),
                    Ok(document) => return Ok(Attachment::start_of(name, &document.text, limit)),
                    Err(why) => {
                        return Ok(Attachment::new(name, format!("[Not attached: it {why}.]")));
                    }
                }
            }
        };
        if selected_lines.is_none() {
            self.conversation.record(Entry::Seen {
                path: place.real,
                fingerprint: fingerprint(&text),
                lines: None,
            })?;
        }
        Ok(Attachment::new(name, text::fence(&text::plain(&text))))
    }
}

impl Attachment {
    fn new(name: String, content: String) -> Self {
        let content = Some(content);
        Self { name, content }
    }

    fn start_of(name: String, text: &str, bytes: usize) -> Self {
        let start = text::fence(&text::clip(&text::plain(text), bytes));
        let content = format!("{start}\n[This is only the start; use read_file for the rest.]");
        Self::new(name, content)
    }
}

fn mention(text: &mut String, name: &str) {
    if !text.is_empty() && !text.ends_with(char::is_whitespace) {
        text.push(' ');
    }
    *text += &format!("`{name}`");
}

fn path_of(uri: &str) -> Option<PathBuf> {
    if uri.starts_with('/') {
        return Some(uri.into());
    }
    let url = url::Url::parse(uri).ok()?;
    if url.scheme() != "file" {
        return None;
    }
    url.to_file_path().ok()
}
