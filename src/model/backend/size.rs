//! How many parameters a model has, which tells whether it needs help.

use std::sync::LazyLock;

use regex::Regex;

use super::Backend;

/// Help has been measured on models below this size. Larger ones are trained to work as agents.
const WEAK_BELOW: f64 = 4e9;
/// A smaller model cannot tell a question from an order, and plain code begins with that.
const TOY_BELOW: f64 = 4e8;

/// A size as names give it: `3B`, `1.7b` or `135M`.
static SIZE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:^|[^a-z0-9.])(\d+(?:\.\d+)?)([bm])(?:$|[^a-z0-9])")
        .expect("the pattern is valid")
});

impl Backend {
    /// A model of unknown size is taken to be capable.
    pub fn has_weak_model(&self) -> bool {
        self.parameters().is_some_and(|count| count < WEAK_BELOW)
    }

    pub fn has_toy_model(&self) -> bool {
        self.parameters().is_some_and(|count| count < TOY_BELOW)
    }

    /// llama-server and Ollama tell the count. With other servers only the model's name can.
    fn parameters(&self) -> Option<f64> {
        let mut entries = self.found.models.iter();
        // A llama-server with one model answers to any name.
        let is_alone = self.found.llama && !self.found.router;
        let ours = entries.find(|entry| is_alone || entry["id"] == self.model);
        let counted = ours.and_then(|entry| entry["meta"]["n_params"].as_f64());
        counted.or_else(|| size_in(self.told_size.as_deref().unwrap_or(&self.model)))
    }
}

/// The first size in a name. A later one is that of the active experts, or of the window.
fn size_in(name: &str) -> Option<f64> {
    let (_, [number, unit]) = SIZE.captures(name.rsplit('/').next()?)?.extract();
    let number: f64 = number.parse().ok()?;
    match unit {
        "b" | "B" => Some(number * 1e9),
        // No model that chats is this small, so `1M` is a window.
        _ => (number >= 100.0).then_some(number * 1e6),
    }
}

#[cfg(test)]
mod tests {
    use super::size_in;

    #[test]
    fn a_name_gives_the_size_of_the_whole_model() {
        for (name, size) in [
            ("SmolLM3-3B-Q4_K_M.gguf", Some(3e9)),
            ("qwen2.5-coder:1.5b", Some(1.5e9)),
            ("Qwen3.6-35B-A3B", Some(35e9)),
            ("134.5M", Some(134.5e6)),
            ("mixtral-8x7b", None),
            ("glm-4-chat-1m", None),
            ("gpt-5-mini", None),
        ] {
            assert_eq!(size_in(name), size, "{name}");
        }
    }
}
