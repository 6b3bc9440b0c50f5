//! Gets the model's next reply: makes room, asks, and records what came.

use super::compactor::Compactor;
use super::controls::Controls;
use super::conversation::Conversation;
use super::guard::Restriction;
use super::halt::TurnResult;
use super::request::{self, Purpose, Sent};
use super::usage;
use crate::model::{Completion, Finish, ModelClient};
use crate::text;

/// How many bytes are kept of a reply that repeated itself.
const KEPT_OF_RUNAWAY: usize = 500;

pub async fn next_reply(
    restriction: &Restriction,
    conversation: &mut Conversation,
    model: &mut ModelClient,
    controls: &Controls<'_>,
) -> TurnResult<Completion> {
    let mut completion = ask_until_it_fits(restriction, conversation, model, controls).await?;
    if completion.finish == Finish::Runaway {
        // The model would only copy its own repetition.
        let reply = &mut completion.reply;
        reply.text = text::clip(&reply.text, KEPT_OF_RUNAWAY).into();
        reply.reasoning = text::clip(&reply.reasoning, KEPT_OF_RUNAWAY).into();
        controls
            .frontend
            .notice("The reply was stopped because it repeated itself.");
    }
    let sent_weight = conversation.budget().weight();
    conversation.record_reply(&mut completion.reply)?;
    model
        .learn_from(&completion.usage, conversation.thread())
        .await;
    usage::take_in(
        &completion.usage,
        sent_weight,
        conversation,
        model,
        controls.frontend,
    );
    Ok(completion)
}

async fn ask_until_it_fits(
    restriction: &Restriction,
    conversation: &mut Conversation,
    model: &mut ModelClient,
    controls: &Controls<'_>,
) -> TurnResult<Completion> {
    let mut overflows = 0;
    let mut output_limit = None;
    loop {
        model
            .connect(&controls.caller(conversation.thread()))
            .await?;
        Compactor::new(conversation, model, controls)
            .make_room()
            .await?;
        match request::send(
            Purpose::Step(restriction),
            output_limit,
            conversation,
            model,
            controls,
        )
        .await?
        {
            Sent::Answered(completion) => return Ok(completion),
            Sent::TooLarge(overflow) => {
                overflows += 1;
                output_limit = Compactor::new(conversation, model, controls)
                    .after_overflow(overflow, overflows, output_limit)
                    .await?;
            }
        }
    }
}
