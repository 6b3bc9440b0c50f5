//! Turns what the user sent into the prompt that is logged.

use std::path::PathBuf;

use super::controls::Controls;
use super::conversation::Conversation;
use super::halt::{TurnError, TurnResult};
use crate::event::{Card, Event, Kind, Status};
use crate::history::{Entry, Extent, Ledger, Prompt, transcript};
use crate::model::{Image, Message};
use crate::orient::{self, Attached, Shown};
use crate::text;
use crate::workspace::instructions::rules;
use crate::workspace::{Workspace, fingerprint};

/// The length of the largest image as base64, which is a third larger.
const MAX_IMAGE: usize = Image::MAX_BYTES / 3 * 4;
/// The excerpts that go with a prompt take about 600 tokens at most.
const MAX_EXCERPT_BYTES: usize = 1900;
/// They take at most one part in this many of the window.
const EXCERPT_SHARE: u64 = 12;
/// Parts the excerpts from the user's words.
const REQUEST_HEADING: &str = "The request:";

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
    /// Excerpts of the project go before the text, so that the model reads the request last.
    pub async fn build(
        mut self,
        parts: Vec<Part>,
        expansion: Option<String>,
    ) -> TurnResult<Prompt> {
        let mut prompt = Prompt {
            text: as_typed(&parts, &self.conversation.workspace),
            ..Prompt::default()
        };
        let mut attached = String::new();
        let mut sightings = Vec::new();
        for part in parts {
            match part {
                Part::Text(_) => {}
                Part::Image(image) if image.data.len() > MAX_IMAGE => {
                    return Err(TurnError::ImageTooLarge.into());
                }
                Part::Image(image) => prompt.images.push(image),
                Part::Resource { uri, text } => {
                    let Attachment { name, content } =
                        self.attach(&uri, text, &mut sightings).await?;
                    if let Some(content) = content {
                        attached += &format!("\n\n`{name}`:\n{content}");
                    }
                }
            }
        }
        if prompt.text.trim().is_empty() && prompt.images.is_empty() {
            return Err(TurnError::EmptyPrompt.into());
        }
        let request = match expansion {
            Some(expansion) => expansion,
            None if attached.is_empty() => self.with_excerpts(&prompt.text).await?,
            // A user who attaches something has said what the prompt is about.
            None => prompt.text.clone(),
        };
        // A prompt that has failed by now must not leave its files counted as read.
        for sighting in sightings {
            self.record_sighting(sighting)?;
        }
        let for_model = request + &attached;
        if for_model != prompt.text {
            prompt.expanded = Some(for_model);
        }
        Ok(prompt)
    }

    /// Puts the project's text that the user's words are about before them.
    async fn with_excerpts(&mut self, words: &str) -> TurnResult<String> {
        let request = orient::Request {
            prompt: words,
            shown: self.shown(),
            bytes: self.excerpt_budget(),
            cancel: self.controls.cancel.clone(),
        };
        let finding = orient::attach(&self.conversation.workspace, request);
        let Some(excerpts) = self.controls.unless_cancelled(finding).await? else {
            return Ok(words.to_owned());
        };
        self.controls
            .frontend
            .emit(Event::Card(card_for(&excerpts)));
        for (path, fingerprint) in excerpts.whole_files {
            self.record_sighting(Entry::Seen {
                path,
                fingerprint,
                lines: None,
                since: None,
            })?;
        }
        Ok(format!("{}\n\n{REQUEST_HEADING}\n{words}", excerpts.text))
    }

    /// Logs a file as seen. The rules of its folders go along with it.
    fn record_sighting(&mut self, sighting: Entry) -> TurnResult {
        if let Entry::Seen { path, .. } = &sighting {
            let rules = rules::above_file(&self.conversation.workspace, path);
            let most_bytes = self.conversation.budget().result_limit(self.window) / 2;
            Ledger::new(&mut self.conversation.log).record_rules(rules, most_bytes)?;
        }
        Ok(self.conversation.record(sighting)?)
    }

    fn excerpt_budget(&self) -> usize {
        let Some(window) = self.window else {
            return MAX_EXCERPT_BYTES;
        };
        let share = self.conversation.budget().to_weight(window / EXCERPT_SHARE);
        share.min(MAX_EXCERPT_BYTES)
    }

    /// What is in the model's context, and need not be attached again.
    fn shown(&mut self) -> Shown {
        let mut shown = Shown::default();
        for message in transcript::messages(self.conversation.entries()) {
            if let Message::User { text, .. } | Message::Result { text, .. } = message {
                shown.texts.push(text);
            }
        }
        let ledger = Ledger::new(&mut self.conversation.log);
        for (path, seen) in ledger.all_seen() {
            if seen.extent == Extent::Whole
                && let Ok(name) = path.strip_prefix(&self.conversation.workspace.real_root)
            {
                let name = name.display().to_string();
                shown.files.insert(name, seen.fingerprint.to_owned());
            }
        }
        shown
    }

    /// The user chose the file, so it is read without a question wherever it lies.
    /// A link that is not to a file is never fetched.
    async fn attach(
        &mut self,
        uri: &str,
        embedded: Option<String>,
        sightings: &mut Vec<Entry>,
    ) -> TurnResult<Attachment> {
        let Some(path) = path_of(uri) else {
            return Ok(Attachment {
                name: uri.to_owned(),
                content: embedded.as_deref().map(text::fence),
            });
        };
        let workspace = &self.conversation.workspace;
        let place = workspace.place(path);
        let name = name_of(uri, workspace);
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
        let is_selection = uri.contains('#');
        if !is_selection {
            sightings.push(Entry::Seen {
                path: place.real,
                fingerprint: fingerprint(&text),
                lines: None,
                since: None,
            });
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

fn card_for(excerpts: &Attached) -> Card {
    Card {
        id: text::new_id(),
        title: format!("Attached {}", excerpts.labels.join(", ")),
        kind: Kind::Read,
        status: Status::Done,
        ..Card::default()
    }
}

/// The user's words, with each attachment named where it was mentioned.
pub fn as_typed(parts: &[Part], workspace: &Workspace) -> String {
    let mut typed = String::new();
    for part in parts {
        match part {
            Part::Text(text) => typed += text,
            Part::Resource { uri, .. } => mention(&mut typed, &name_of(uri, workspace)),
            Part::Image(_) => {}
        }
    }
    typed
}

/// A file's name in the project, with any selected lines. Any other link is its own name.
fn name_of(uri: &str, workspace: &Workspace) -> String {
    let Some(path) = path_of(uri) else {
        return uri.to_owned();
    };
    let name = workspace.place(path).name;
    match uri.rsplit_once('#') {
        Some((_, lines)) => format!("{name}#{lines}"),
        None => name,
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
