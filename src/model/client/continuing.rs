//! Has llama-server go on with a reply that we have begun for the model.
//!
//! Nothing depends on these requests, so a failure gives nothing and is not retried.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Caller, ModelClient, unless_cancelled};
use crate::model::error::ModelError;
use crate::model::exchange::Exchange;
use crate::model::message::Request;
use crate::model::shield;
use crate::model::wire::raw::{RawReader, Written};

/// How many of the likeliest tokens are reported at each place.
const LIKELIEST: usize = 3;
const LONGEST_LINE_TOKENS: usize = 60;

impl ModelClient {
    /// Holds the model to `text`, and gives each token with what it would rather have written.
    /// The reply to the request so far is `begun`.
    pub async fn dictate(
        &mut self,
        request: &Request<'_>,
        begun: &str,
        text: &str,
        caller: &Caller<'_>,
    ) -> Result<Vec<Written>, ModelError> {
        self.connect(caller).await?;
        let backend = self.backend();
        let body = json!({"model": backend.model, "content": shield::raise(text)});
        let api = backend.engine_api();
        let tokenized = unless_cancelled(caller, api.call("/tokenize", &body)).await?;
        let Some(tokens) = tokenized.and_then(|it| Vec::<u32>::deserialize(&it["tokens"]).ok())
        else {
            return Ok(Vec::new());
        };
        // A grammar of characters would let it split words in odd ways, and then it loses its way.
        let rule: String = tokens.iter().map(|id| format!(" <[{id}]>")).collect();
        let options = json!({
            "grammar": format!("root ::={rule}"),
            "n_predict": tokens.len(),
            "n_probs": LIKELIEST,
        });
        self.go_on(request, begun, options, caller).await
    }

    /// The rest of the line in which `begun` ends.
    pub async fn finish_line(
        &mut self,
        request: &Request<'_>,
        begun: &str,
        caller: &Caller<'_>,
    ) -> Result<Option<String>, ModelError> {
        let options = json!({
            "grammar": r#"root ::= [^\n]* "\n""#,
            "n_predict": LONGEST_LINE_TOKENS,
        });
        let written = self.go_on(request, begun, options, caller).await?;
        let text: String = written.into_iter().map(|piece| piece.text).collect();
        let line = text.split_once('\n').map(|(line, _)| line);
        Ok(line.map(|line| shield::lower(line).into_owned()))
    }

    async fn go_on(
        &mut self,
        request: &Request<'_>,
        begun: &str,
        mut body: Value,
        caller: &Caller<'_>,
    ) -> Result<Vec<Written>, ModelError> {
        self.connect(caller).await?;
        let api = self.backend().engine_api();
        let chat = self.as_chat(request);
        let Some(prompt) = unless_cancelled(caller, api.render(&chat)).await? else {
            return Ok(Vec::new());
        };
        let grant = self.connection.grant.take();
        let mut exchange = Exchange::new(api, grant, caller.wait, self.profile().spec.stall());
        body["model"] = json!(self.backend().model);
        body["prompt"] = json!(prompt + &shield::raise(begun));
        body["temperature"] = json!(0);
        body["stream"] = json!(true);
        body["return_progress"] = json!(true);
        if let Some(slot) = exchange.pinned_slot() {
            body["id_slot"] = slot.into();
        }
        let (mut reader, mut ignore) = (RawReader::default(), |_| {});
        let streaming = exchange.run("/completion", body, &mut reader, &mut ignore);
        if let Err(fault) = unless_cancelled(caller, streaming).await? {
            let fault = unless_cancelled(caller, exchange.explain(fault)).await?;
            tracing::debug!(?fault, "The model could not go on with a text");
            return Ok(Vec::new());
        }
        exchange.done(&caller.thread, None).await;
        Ok(reader.written)
    }
}
