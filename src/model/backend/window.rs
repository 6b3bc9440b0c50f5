//! Reads the context window, which each server tells in its own way.

use serde_json::Value;

use super::{Backend, Dialect};

/// Below this many tokens, a thread is compacted after its first few files.
const CRAMPED: u64 = 8192;

impl Backend {
    pub(super) async fn served_window(&self) -> Option<u64> {
        // The first is vLLM's and SGLang's name for it, and the second llama-swap's and OpenRouter's.
        let listed = ["max_model_len", "context_length"]
            .into_iter()
            .find_map(|field| self.number_for_model(&self.found.models, field));
        match self.dialect {
            Dialect::Llama => self.found.context,
            Dialect::Ollama => {
                let running = self.api.fetch("/api/ps").await?;
                self.number_for_model(running["models"].as_array()?, "context_length")
            }
            Dialect::Tgi => self.api.fetch("/info").await?["max_total_tokens"].as_u64(),
            // This route is LM Studio's.
            Dialect::LmStudio | Dialect::Other if listed.is_none() => {
                let models = self.api.fetch("/api/v0/models").await?;
                self.number_for_model(models["data"].as_array()?, "loaded_context_length")
            }
            _ => listed,
        }
    }

    /// A field of our model's entry in a list of models.
    fn number_for_model(&self, models: &[Value], field: &str) -> Option<u64> {
        let ours = models.iter().find(|entry| {
            let names = [entry["id"].as_str(), entry["name"].as_str()];
            names.into_iter().flatten().any(|id| self.is_our_model(id))
        })?;
        ours[field].as_u64()
    }

    /// Whether the window may be known after a request, though it was not before.
    pub fn learns_late(&self) -> bool {
        !self.has_told_window && self.dialect.loads_on_demand()
    }

    /// What to tell a user whose server has chosen a small window by itself.
    pub fn window_warning(&self, profile_window: Option<u64>) -> Option<String> {
        let tokens = self.window.filter(|&tokens| tokens < CRAMPED)?;
        if !self.dialect.loads_on_demand() || profile_window == Some(tokens) {
            return None;
        }
        let (name, advice) = (self.dialect.name(), self.dialect.window_advice());
        Some(format!(
            "{name} gives this model a context of only {tokens} tokens. {advice}"
        ))
    }
}
