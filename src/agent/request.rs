//! Sends one request, and handles the failures that call for a change to the history.

use super::controls::Controls;
use super::conversation::Conversation;
use super::guard::Restriction;
use super::halt::{Halt, TurnError, TurnResult};
use super::instructions;
use super::narrator::Narrator;
use crate::history::{Entry, query, transcript};
use crate::model::fault::Overflow;
use crate::model::plain::Form;
use crate::model::{Attempts, Completion, Message, ModelClient, ModelError, Request, ToolUse};

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// The next step of the conversation, which the user watches.
    Step(&'a Restriction),
    /// A summary of these messages, which the user does not see.
    Summary(&'a [Message]),
    /// One word of a form's choices, in reply to these messages. The user does not see it.
    Choice(&'a [Message], &'a Form),
}

pub enum Sent {
    Answered(Completion),
    /// Only the caller can mend this, by asking for less.
    TooLarge(Overflow),
}

pub async fn send(
    purpose: Purpose<'_>,
    output_limit: Option<u64>,
    conversation: &mut Conversation,
    model: &mut ModelClient,
    controls: &Controls<'_>,
) -> TurnResult<Sent> {
    let mut attempts = Attempts::default();
    let mut narrator = match purpose {
        Purpose::Step(_) => Narrator::new(controls.frontend, model.profile().skip_narration),
        Purpose::Summary(_) | Purpose::Choice(..) => Narrator::silent(),
    };
    loop {
        let history;
        let request = match purpose {
            Purpose::Step(restriction) => {
                history = transcript::to_answer(conversation.entries());
                Request {
                    form: restriction.form.as_ref(),
                    seed: restriction.seed,
                    withheld_tools: &restriction.withheld_tools,
                    output_limit: output_limit.or(restriction.output_limit),
                    ..Request::new(conversation.prefix(), &history)
                }
            }
            Purpose::Choice(messages, form) => Request {
                form: Some(form),
                ..Request::new(conversation.prefix(), messages)
            },
            Purpose::Summary(messages) => Request {
                tool_use: ToolUse::Forbidden,
                output_limit,
                ..Request::new(conversation.prefix(), messages)
            },
        };
        let caller = controls.caller(conversation.thread());
        match model
            .complete(&request, &mut attempts, &mut narrator, &caller)
            .await
        {
            Ok(completion) => {
                narrator.end(&completion.reply);
                return Ok(Sent::Answered(completion));
            }
            Err(ModelError::Overflow(overflow)) => return Ok(Sent::TooLarge(overflow)),
            Err(ModelError::NeedsReminder) => {
                let text = instructions::UNPARSABLE.into();
                conversation.record(Entry::Nudge { text })?;
            }
            Err(ModelError::Cancelled(Some(mut seen))) => {
                // What the user has seen stays, so that "no, not that" has something to refer to.
                conversation.record_reply(&mut seen)?;
                return Err(Halt::Cancelled);
            }
            Err(ModelError::Refused(why)) => {
                if drop_images_read(conversation)? {
                    controls
                        .frontend
                        .notice(&format!("{why} The image was left out."));
                    continue;
                }
                if drop_prompt_with_images(conversation)? {
                    return Err(TurnError::ImageRefused(why).into());
                }
                return Err(ModelError::Refused(why).into());
            }
            Err(error) => return Err(error.into()),
        }
    }
}

/// Drops the images that the model has just read, and says whether there were any.
fn drop_images_read(conversation: &mut Conversation) -> anyhow::Result<bool> {
    let lines = query::unanswered_images(conversation.entries());
    if lines.is_empty() {
        return Ok(false);
    }
    for line in lines {
        conversation.rewrite(Entry::Dropped { line })?;
    }
    let text = instructions::IMAGE_REFUSED.into();
    conversation.record(Entry::Nudge { text })?;
    Ok(true)
}

/// Drops the unanswered prompt if it has an image, and says whether it did.
/// An image that the server cannot take would fail every later request too.
fn drop_prompt_with_images(conversation: &mut Conversation) -> anyhow::Result<bool> {
    match query::unanswered_prompt(conversation.entries()) {
        Some((line, prompt)) if !prompt.images.is_empty() => {
            conversation.rewrite(Entry::Dropped { line })?;
            Ok(true)
        }
        _ => Ok(false),
    }
}
