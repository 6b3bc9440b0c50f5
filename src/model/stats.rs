//! Speed and cache figures for `/status`, and why the cache was last lost. Pure.

use super::reply::Usage;

/// A template may render this many of a prompt's last tokens differently once the reply follows.
const UNSTABLE_TAIL: u64 = 32;

#[derive(Default)]
pub struct Stats {
    pub totals: Totals,
    last: Option<Served>,
    total_prompt: u64,
    total_cached: u64,
    prefill_rate: Option<f64>,
    pub generation_rate: Option<f64>,
    last_loss: Option<String>,
}

/// What a session's steps have cost so far. The counts of tokens are the server's own.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub requests: u64,
    pub prefilled: u64,
    pub generated: u64,
}

/// What a cached prompt belongs to. If any of it changes, the cache is lost.
pub struct CacheKey {
    pub model: String,
    pub thread: String,
    pub server_pid: Option<u32>,
}

/// One request that the server has counted.
struct Served {
    key: CacheKey,
    prompt: u64,
    cached: u64,
}

impl Stats {
    pub fn note(&mut self, usage: &Usage, key: CacheKey) {
        let reused = usage.cached.unwrap_or(0);
        self.totals.requests += 1;
        self.totals.prefilled += usage.prompt.unwrap_or(0).saturating_sub(reused);
        self.totals.generated += usage.generated.unwrap_or(0);
        self.prefill_rate = usage.prefill_rate.or(self.prefill_rate);
        self.generation_rate = usage.generation_rate.or(self.generation_rate);
        let (Some(prompt), Some(cached)) = (usage.prompt, usage.cached) else {
            return;
        };
        if let Some(last) = &self.last {
            let read_again = last.prompt.min(prompt).saturating_sub(cached);
            if read_again > UNSTABLE_TAIL {
                let why = why_lost(&last.key, &key);
                self.last_loss = Some(format!("{read_again} tokens were read again because {why}"));
            }
        }
        self.total_prompt += prompt;
        self.total_cached += cached;
        self.last = Some(Served {
            key,
            prompt,
            cached,
        });
    }

    /// The figures as lines of a Markdown list.
    pub fn report(&self) -> String {
        let mut lines = String::new();
        if let Some(rate) = self.prefill_rate {
            lines += &format!("- Prefill: {rate:.1} tokens/s\n");
        }
        if let Some(rate) = self.generation_rate {
            lines += &format!("- Generation: {rate:.1} tokens/s\n");
        }
        if let Some(Served { prompt, cached, .. }) = self.last {
            let share = self.total_cached * 100 / self.total_prompt.max(1);
            lines += &format!(
                "- Cache hits: {cached} of {prompt} tokens in the last request, \
                 {share}% in this session\n"
            );
        }
        if let Some(loss) = &self.last_loss {
            lines += &format!("- Cache last lost: {loss}\n");
        }
        lines
    }
}

fn why_lost(before: &CacheKey, now: &CacheKey) -> &'static str {
    if before.model != now.model {
        "the model was switched"
    } else if before.thread != now.thread {
        "the history was compacted or cleared, or the tools changed"
    } else if before.server_pid != now.server_pid {
        "the server was restarted"
    } else {
        "another client took the slot, `thinking` changed, or the template rewrites earlier turns \
         (`/doctor` tests that)"
    }
}
