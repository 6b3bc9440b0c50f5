//! From what the user sent to the prompt that is logged.

use std::path::PathBuf;

use anyhow::anyhow;

use super::Step;
use super::turn::Turn;
use crate::history::{Entry, Prompt};
use crate::model::Image;
use crate::text;
use crate::workspace::fingerprint;

/// As base64, which is a third larger.
const MAX_IMAGE: usize = (10 << 20) / 3 * 4;

pub enum Part {
    Text(String),
    Image(Image),
    /// A resource, with its text if the editor sent that along.
    Resource {
        uri: String,
        text: Option<String>,
    },
}

fn path_of(uri: &str) -> Option<PathBuf> {
    if uri.starts_with('/') {
        Some(uri.into())
    } else {
        url::Url::parse(uri)
            .ok()
            .filter(|url| url.scheme() == "file")?
            .to_file_path()
            .ok()
    }
}

impl Turn<'_> {
    /// Attachments are named where they were mentioned, and follow the text. `command` replaces the text.
    pub async fn assemble(&mut self, parts: Vec<Part>, command: Option<String>) -> Step<Prompt> {
        let (mut prompt, mut attached) = (Prompt::default(), String::new());
        for part in parts {
            match part {
                Part::Text(text) => prompt.text += &text,
                Part::Image(image) if image.data.len() > MAX_IMAGE => {
                    return Err(anyhow!(
                        "An image is larger than 10 MiB. Scale it down and send it again."
                    )
                    .into());
                }
                Part::Image(image) => prompt.images.push(image),
                Part::Resource { uri, text } => {
                    let (name, content) = self.attachment(&uri, text).await?;
                    let gap =
                        if prompt.text.is_empty() || prompt.text.ends_with(char::is_whitespace) {
                            ""
                        } else {
                            " "
                        };
                    prompt.text += &format!("{gap}`{name}`");
                    attached += &content
                        .map(|content| format!("\n\n`{name}`:\n{content}"))
                        .unwrap_or_default();
                }
            }
        }
        if prompt.text.trim().is_empty() && prompt.images.is_empty() {
            return Err(anyhow!("The prompt is empty. Type what you want done.").into());
        }
        if command.is_some() || !attached.is_empty() {
            prompt.expanded = Some(command.unwrap_or_else(|| prompt.text.clone()) + &attached);
        }
        Ok(prompt)
    }

    /// The user chose the file, so it is read without a question wherever it lies. Other links are never fetched.
    async fn attachment(
        &mut self,
        uri: &str,
        embedded: Option<String>,
    ) -> Step<(String, Option<String>)> {
        let workspace = &self.session.workspace;
        let Some(place) = path_of(uri).map(|path| workspace.place(path)) else {
            return Ok((uri.to_owned(), embedded.as_deref().map(text::fence)));
        };
        let name = format!(
            "{}{}",
            place.name,
            uri.rsplit_once('#')
                .map(|(_, lines)| format!("#{lines}"))
                .unwrap_or_default()
        );
        let content = match embedded {
            Some(content) => content,
            None => match self.unless_cancelled(workspace.read(&place)).await? {
                Ok(document) if document.text.len() > self.result_limit() => {
                    let start = text::fence(&text::clip(
                        &text::plain(&document.text),
                        self.result_limit(),
                    ));
                    return Ok((
                        name,
                        Some(format!(
                            "{start}\n[This is only the start; use read_file for the rest.]"
                        )),
                    ));
                }
                Ok(document) => document.text,
                Err(why) => return Ok((name, Some(format!("[Not attached: it {why}.]")))),
            },
        };
        if !uri.contains('#') {
            self.record(Entry::Seen {
                path: place.real,
                fingerprint: fingerprint(&content),
                lines: None,
            })?;
        }
        Ok((name, Some(text::fence(&text::plain(&content)))))
    }
}
