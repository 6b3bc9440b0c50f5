//! What to do about a failed request: try again, try otherwise, or say why not.

use std::time::Duration;

use anyhow::anyhow;
use do_something_launcher::{router, units};

use super::turn::Turn;
use super::{Step, instructions};
use crate::history::Entry;
use crate::model::backend::{self, Dialect};
use crate::model::fault::Fault;
use crate::text;

/// The supervisor ends a crash loop sooner, unless other threads' requests succeed in between.
const RESENDS: u32 = 12;
const RETRIES: u32 = 4;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Tries {
    broken: u32,
    busy: u32,
    unparsable: u32,
}

impl Turn<'_> {
    /// Prepares another try, or fails the turn. `spoke` says that part of a reply is on the screen.
    pub async fn recover(&mut self, fault: Fault, tries: &mut Tries, spoke: bool) -> Step {
        let managed = self.state.link.is_managed();
        let backend = self.state.link.backend_mut();
        let (url, message) = (
            backend.api.url.clone(),
            fault.message().trim_end_matches('.').to_owned(),
        );
        let again = if spoke {
            "The reply above is discarded and starts again below."
        } else {
            "The request is sent again."
        };
        let pause = |tries: u32| Duration::from_millis(500) * 2u32.pow(tries);
        match fault {
            Fault::Broken(_) if tries.broken < if managed { RESENDS } else { RETRIES - 1 } => {
                let said = if message.starts_with("llama-server") {
                    message
                } else {
                    format!("The connection to the server broke: {message}")
                };
                self.frontend.notice(&format!("{said}. {again}"));
                if backend.found.router {
                    // It still lists a dead child as loaded. If the router itself is gone, connecting will say so.
                    let _ = self
                        .cancel
                        .run_until_cancelled(router::unload(&backend.api, &backend.model))
                        .await;
                    self.state.link.doubt();
                } else if !managed {
                    self.pause("Trying again", pause(tries.broken)).await?;
                }
                tries.broken += 1;
            }
            Fault::Broken(_) => {
                return Err(anyhow!(
                    "The server at {url} keeps failing: {message}. See its log, or run `do-something doctor`."
                )
                .into());
            }
            Fault::Busy { after, loading, .. }
                if (loading || tries.busy < RETRIES) && after < Some(LONGEST_RETRY_AFTER) =>
            {
                if spoke {
                    self.frontend
                        .notice(&format!("The server failed: {message}. {again}"));
                }
                let delay = after
                    .unwrap_or(pause(tries.busy))
                    .max(pause(0) * u32::from(loading));
                self.pause(
                    &format!(
                        "The server says {}; trying again",
                        text::code(&text::clip(&message, 100))
                    ),
                    delay,
                )
                .await?;
                tries.busy += u32::from(!loading);
            }
            Fault::Busy { .. } => {
                return Err(anyhow!(
                    "The server at {url} cannot serve the request: {message}. Try again later, or see its log."
                )
                .into());
            }
            Fault::Unparsable(_) if tries.unparsable < 2 => {
                if spoke {
                    self.frontend.notice(&format!(
                        "The server could not parse the model's reply. {again}"
                    ));
                }
                tries.unparsable += 1;
                if tries.unparsable == 2 {
                    self.record(Entry::Nudge {
                        text: instructions::UNPARSABLE.into(),
                    })?;
                }
            }
            Fault::Unparsable(_) => {
                let quoted = text::code(&text::clip(&message, 200));
                return Err(anyhow!("The server could not parse the model's reply, three times: {quoted}. Update the server, or try another model.").into());
            }
            Fault::Parameter { name, .. }
                if !backend.refused.contains(&name)
                    && !["model", "messages", "stream", "tools"].contains(&&*name) =>
            {
                tracing::warn!("The server refuses `{name}`; going on without it");
                backend.refused.push(name);
            }
            Fault::Schema(_) if !backend.bare_schemas => backend.bare_schemas = true,
            Fault::NoTools(_) | Fault::Schema(_) if !backend.prompted_tools => {
                backend.prompted_tools = true;
                self.warn_of_prompted_tools(&format!("The server takes no tools. {message}."));
            }
            Fault::UnknownModel(_) => {
                let (asked, there) = (backend.model.clone(), backend.found.model_ids());
                let other = backend::preferred(&backend.found).filter(|_| {
                    backend.dialect == Dialect::Llama
                        && backend.found.router
                        && !backend.lists_model()
                });
                let Some(other) = other else {
                    let there = text::clip(&there.join(", "), 1500).into_owned();
                    return Err(
                        anyhow!("{url} has no model `{asked}` ({message}). Set `model` to one of: [{there}].").into()
                    );
                };
                self.frontend.notice(&format!(
                    "The router has no model `{asked}`, so `{other}` answers."
                ));
                backend.model = other;
                backend.learn(&self.profile).await;
            }
            fault => {
                // An image that the server cannot take would fail every later request too.
                let has_images = |line: &usize| matches!(&self.entries()[*line], Entry::User(prompt) if !prompt.images.is_empty());
                let Some(line) = self.fresh_prompt().filter(has_images) else {
                    return Err(anyhow!("{}", fault.message()).into());
                };
                self.rewrite(Entry::Dropped { line })?;
                return Err(anyhow!(
                    "{} The prompt and its image were left out of the history.",
                    fault.message()
                )
                .into());
            }
        }
        Ok(())
    }

    async fn pause(&self, why: &str, delay: Duration) -> Step {
        self.wait.show(format!(
            "{why} in {}",
            units::time(delay.max(Duration::from_secs(1)))
        ));
        self.unless_cancelled(tokio::time::sleep(delay)).await
    }
}
