//! Speed and cache figures for `/status`, and why the cache was last lost. Pure.

use std::fmt::Write;

use crate::model::chat::assemble::Usage;

#[derive(Default)]
pub struct Stats {
    last: Option<Last>,
    prompt: u64,
    cached: u64,
    prefill_rate: Option<f64>,
    generation_rate: Option<f64>,
    loss: Option<String>,
}

struct Last {
    prompt: u64,
    cached: u64,
    epoch: usize,
    pid: u32,
    model: String,
}

impl Stats {
    pub fn note(&mut self, usage: &Usage, epoch: usize, pid: u32, model: &str) {
        self.prefill_rate = usage.prefill_rate.or(self.prefill_rate);
        self.generation_rate = usage.generation_rate.or(self.generation_rate);
        let Some((prompt, cached)) = usage.prompt.zip(usage.cached) else {
            return;
        };
        // A template may render the last few tokens of a prompt differently once the reply follows.
        if let Some(last) = self
            .last
            .as_ref()
            .filter(|last| cached + 32 < last.prompt.min(prompt))
        {
            let why = match last {
                last if last.model != model => "the model was switched",
                last if last.epoch != epoch => {
                    "the history was compacted or cleared, or the tools changed"
                }
                last if last.pid != pid => "the server was restarted",
                _ => {
                    "another client took the slot, `thinking` changed, or the template rewrites earlier turns (`/doctor` tests that)"
                }
            };
            self.loss = Some(format!(
                "{} tokens were read again because {why}",
                last.prompt.min(prompt) - cached
            ));
        }
        (self.prompt, self.cached) = (self.prompt + prompt, self.cached + cached);
        self.last = Some(Last {
            prompt,
            cached,
            epoch,
            pid,
            model: model.to_owned(),
        });
    }

    /// Lines of a Markdown list.
    pub fn report(&self) -> String {
        let mut lines = String::new();
        for (what, rate) in [
            ("Prefill", self.prefill_rate),
            ("Generation", self.generation_rate),
        ] {
            rate.iter()
                .for_each(|rate| _ = writeln!(lines, "- {what}: {rate:.1} tokens/s"));
        }
        if let Some(Last { prompt, cached, .. }) = self.last {
            let share = self.cached * 100 / self.prompt.max(1);
            _ = writeln!(
                lines,
                "- Cache hits: {cached} of {prompt} tokens in the last request, {share}% in this session"
            );
        }
        self.loss
            .iter()
            .for_each(|loss| _ = writeln!(lines, "- Cache last lost: {loss}"));
        lines
    }
}
