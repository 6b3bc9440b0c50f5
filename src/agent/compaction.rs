//! Making room, rarely and in bulk: stubs for old results first, then a summary.

use std::collections::BTreeSet;

use super::ask::Purpose;
use super::budget::{IMAGE, reserve, weigh, weigh_reply};
use super::turn::Turn;
use super::{Halt, Step, Stop, instructions};
use crate::config::Mode;
use crate::event::{Wait, checklist};
use crate::history::Entry;
use crate::history::context::{self, View};
use crate::model::Message;
use crate::model::fault::Fault;
use crate::text;

/// The least room in which a model can still say something.
const BREATH: u64 = 200;

/// The title of a summary's last section.
const ACCOUNT: &str = "Your summary";

pub fn weigh_entry(entry: &Entry) -> usize {
    match entry {
        Entry::User(prompt) => prompt.for_model().len() + prompt.images.len() * IMAGE,
        Entry::Reply(reply) => weigh_reply(reply),
        Entry::Result { text, .. } | Entry::Note { text } | Entry::Nudge { text } => text.len(),
        _ => 0,
    }
}

impl Turn<'_> {
    pub async fn make_room(&mut self) -> Step {
        let Some(window) = self.state.link.window() else {
            return Ok(());
        };
        let limit = window - reserve(window);
        if self.used_near(limit).await > limit {
            self.refuse_hopeless_prompt(window).await?;
            self.shrink(window, false).await?;
        }
        Ok(())
    }

    /// The server's word overrides our count. Gives a lower output limit, where that alone is the trouble.
    pub async fn after_overflow(
        &mut self,
        fault: Fault,
        count: u32,
        output_limit: Option<u64>,
    ) -> Step<Option<u64>> {
        let Fault::Overflow {
            message,
            window: said,
            prompt,
        } = fault
        else {
            return Ok(None);
        };
        let used = prompt.unwrap_or_else(|| self.used());
        let window = said.or(self.state.link.window());
        let asked = output_limit.or(self.profile.max_tokens).unwrap_or(0);
        if said.is_some() {
            self.state.link.backend_mut().window = said;
        }
        if let Some(room) = window
            .and_then(|window| window.checked_sub(used))
            .filter(|room| (BREATH..asked).contains(room) && count < 3)
        {
            return Ok(Some(if prompt.is_some() { room } else { room / 2 }));
        }
        let size = window.unwrap_or(used);
        self.calibrate(
            self.weight(),
            prompt.unwrap_or(used.max(size.min(2 * used))),
        );
        self.refuse_hopeless_prompt(window.unwrap_or(u64::MAX))
            .await?;
        if count <= 3 && self.shrink(size.min(self.used()), true).await? {
            return Ok(None);
        }
        Err(self.never_fits(
            window,
            &format!(" The server says: {}", text::code(&message)),
        )?)
    }

    /// The line of the prompt, if the model has not answered it yet.
    pub fn fresh_prompt(&self) -> Option<usize> {
        let last = self
            .entries()
            .iter()
            .rposition(|entry| matches!(entry, Entry::User(_) | Entry::Reply(_)));
        last.filter(|&line| matches!(self.entries()[line], Entry::User(_)))
    }

    /// A prompt that cannot fit even alone must not cost the history before it.
    async fn refuse_hopeless_prompt(&mut self, window: u64) -> Step {
        let Some(from) = self.fresh_prompt() else {
            return Ok(());
        };
        let alone = View {
            from,
            ..View::default()
        }
        .messages(self.entries());
        let hopeful = (self.prefix_weight() + weigh(&alone)) as u64 / 5;
        if hopeful >= window
            || self
                .count(&alone)
                .await
                .is_some_and(|tokens| tokens >= window)
        {
            return Err(self.never_fits(Some(window), "")?);
        }
        Ok(())
    }

    fn never_fits(&mut self, window: Option<u64>, detail: &str) -> Step<Halt> {
        let advice = match self.fresh_prompt() {
            Some(line) => self
                .rewrite(Entry::Dropped { line })
                .map(|()| "It was left out of the history. Send less")?,
            None => "Use `/clear`",
        };
        let size = window
            .map(|tokens| format!(" of {tokens} tokens"))
            .unwrap_or_default();
        self.warn_of_costly_tools();
        let why = format!(
            "The request does not fit the model's context window{size}. {advice}, or serve a larger context (`server.context`, or `-c`).{detail}"
        );
        Ok(Halt::Stop(Stop::MaxTokens, why))
    }

    fn tokens_in(&self, view: View<'_>) -> u64 {
        self.state
            .gauge
            .tokens(self.prefix_weight() + weigh(&view.messages(self.entries())))
    }

    /// Says whether anything could be done. Unless `forced`, a small gain is not worth the cache.
    async fn shrink(&mut self, window: u64, forced: bool) -> Step<bool> {
        let (view, keep_from) = (View::of(self.entries()), self.recent(window));
        let now = self.tokens_in(view);
        let stubbed = self.tokens_in(View {
            pruned_before: keep_from.max(view.pruned_before),
            ..view
        });
        let gain = now.saturating_sub(self.tokens_in(View {
            from: keep_from,
            ..view
        }));
        let mut shrunk = true;
        if stubbed < now && stubbed <= window / 2 {
            self.rewrite(Entry::Pruned { before: keep_from })?;
        } else if gain > if forced { 0 } else { window / 8 } {
            self.summarise(keep_from, window).await?;
        } else {
            shrunk = false;
        }
        // The last resort: even the newest results go, unread.
        let (view, all) = (View::of(self.entries()), self.entries().len());
        let stuck = (forced && !shrunk) || self.used() + BREATH > window;
        if stuck
            && self.tokens_in(View {
                pruned_before: all,
                ..view
            }) < self.tokens_in(view)
        {
            self.rewrite(Entry::Pruned { before: all })?;
            shrunk = true;
        }
        self.show_usage();
        Ok(shrunk)
    }

    /// Where the part begins that stays word for word. No call is parted from its result, nor a note from its prompt.
    fn recent(&self, window: u64) -> usize {
        let (entries, gauge) = (self.entries(), &self.state.gauge);
        let (mut weight, mut keep_from) = (0, entries.len());
        for (line, entry) in entries
            .iter()
            .enumerate()
            .skip(View::of(entries).from)
            .rev()
        {
            weight += weigh_entry(entry);
            let room = if keep_from == entries.len() {
                window / 2
            } else {
                window / 8
            };
            match entry {
                Entry::User(_) if keep_from == entries.len() => keep_from = line,
                Entry::User(_) | Entry::Reply(_) if gauge.tokens(weight) <= room => {
                    keep_from = line
                }
                Entry::User(_) | Entry::Reply(_) => break,
                Entry::Note { .. } | Entry::Settings(_) | Entry::Seen { .. }
                    if keep_from == line + 1 =>
                {
                    keep_from = line
                }
                _ => {}
            }
        }
        keep_from
    }

    /// Replaces everything before `keep_from`. What must survive is taken from the log, not from the model.
    pub async fn summarise(&mut self, keep_from: usize, window: u64) -> Step {
        let card = Wait::new(self.frontend);
        card.show("Summarising the conversation to make room".into());
        let (before, mut room, mut account) = (self.used(), window, String::new());
        for _ in 0..3 {
            let (messages, tokens) = self.summary_request(room);
            let outcome = self
                .complete(
                    Purpose::Summary(&messages),
                    Some(room.saturating_sub(tokens).clamp(BREATH, 4096)),
                )
                .await;
            match outcome? {
                Ok(completion) => {
                    let reply = completion.reply;
                    account = if reply.text.trim().is_empty() {
                        reply.reasoning
                    } else {
                        reply.text
                    };
                    if !account.trim().is_empty() {
                        break;
                    }
                }
                Err(_) => room = room * 2 / 3,
            }
        }
        if account.trim().is_empty() {
            self.frontend.notice("The model wrote no summary. Your messages, the plan and the files touched are kept; its latest findings are not.");
            let earlier = View::of(self.entries())
                .summary
                .and_then(|text| text.rsplit_once(ACCOUNT));
            account = earlier
                .map(|(_, account)| account.trim_start_matches(':').to_owned())
                .unwrap_or_default();
        }
        let text = self.summary(
            keep_from,
            account.trim(),
            self.state.gauge.weight(window / 8),
        );
        self.rewrite(Entry::Summary { text, keep_from })?;
        card.finish(|| {
            format!(
                "Compacted the context from about {before} to {} tokens",
                self.used()
            )
        });
        Ok(())
    }

    /// The history with the request for a summary at its end, so that the cache serves it, and its size.
    fn summary_request(&self, window: u64) -> (Vec<Message>, u64) {
        let (entries, view) = (self.entries(), View::of(self.entries()));
        let is_boundary = |line: &usize| matches!(entries[*line], Entry::User(_) | Entry::Reply(_));
        let newest = (view.from..entries.len())
            .rfind(is_boundary)
            .unwrap_or(entries.len());
        let sized = |view: View<'_>, end: usize| {
            let messages =
                context::then_user(view.messages(&entries[..end]), instructions::SUMMARISE);
            let tokens = self
                .state
                .gauge
                .tokens(self.prefix_weight() + weigh(&messages));
            (messages, tokens)
        };
        let fits = |(_, tokens): &(Vec<Message>, u64)| tokens + reserve(window) / 2 <= window;
        // If that is too much, as after a switch to a smaller model, results become stubs and the oldest part goes.
        let stubbed = View {
            pruned_before: entries.len(),
            ..view
        };
        let later = (1..=16).map(|sixteenths| View {
            from: view.from + (entries.len() - view.from.min(entries.len())) * sixteenths / 16,
            ..stubbed
        });
        let mut options = [
            (view, entries.len()),
            (view, newest),
            (stubbed, entries.len()),
        ]
        .into_iter()
        .chain(later.map(|view| (view, entries.len())));
        let found = options.find_map(|(view, end)| Some(sized(view, end)).filter(fits));
        found.unwrap_or_else(|| {
            sized(
                View {
                    from: entries.len(),
                    ..View::default()
                },
                entries.len(),
            )
        })
    }

    /// `share` is the weight that the user's words, and the model's account, may each have.
    fn summary(&self, keep_from: usize, account: &str, share: usize) -> String {
        let (entries, dropped) = (self.entries(), context::dropped(self.entries()));
        let (mut prompts, mut changed, mut read) = (Vec::new(), BTreeSet::new(), Vec::new());
        for (line, entry) in entries
            .iter()
            .enumerate()
            .take(keep_from)
            .skip(context::start(entries))
        {
            match entry {
                Entry::User(prompt) if !dropped.contains(&line) => {
                    prompts.retain(|earlier| *earlier != prompt.for_model());
                    prompts.push(prompt.for_model());
                }
                Entry::Change(change) => drop(changed.insert(&change.path)),
                Entry::Seen { path, .. } if !read.contains(&path) => read.push(path),
                _ => {}
            }
        }
        read.retain(|path| !changed.contains(path));
        let root = &self.session.workspace.real_root;
        let names = |paths: &mut dyn Iterator<Item = &std::path::PathBuf>, bytes| {
            let names: Vec<_> = paths
                .map(|path| path.strip_prefix(root).unwrap_or(path).to_string_lossy())
                .collect();
            text::clip_middle(&names.join(", "), bytes).into_owned()
        };
        let sections = [
            (
                "The user's messages, oldest first",
                fair_shares(&prompts, share * 3 / 2),
            ),
            ("Your plan", checklist(context::plan(entries))),
            ("Files changed", names(&mut changed.into_iter(), share)),
            ("Files read", names(&mut read.into_iter(), share / 4)),
            (
                "Mode",
                if self.session.mode() == Mode::Plan {
                    instructions::PLAN_ON.into()
                } else {
                    String::new()
                },
            ),
            (ACCOUNT, text::clip_middle(account, share).into_owned()),
        ];
        let sections = sections
            .iter()
            .filter(|(_, body)| !body.is_empty())
            .map(|(title, body)| format!("\n\n{title}:\n{}", body.trim_end()));
        format!(
            "The conversation so far was shortened to this. Continue from it.{}",
            sections.collect::<String>()
        )
    }
}

/// A list of the texts in about `bytes`. Short ones stay whole, and the long ones share what is left.
fn fair_shares(texts: &[&str], bytes: usize) -> String {
    const LEAST: usize = 200;
    let mut lengths: Vec<usize> = texts.iter().map(|text| text.len()).collect();
    lengths.sort_unstable();
    let (mut left, mut share) = (bytes, usize::MAX);
    for (at, &length) in lengths.iter().enumerate() {
        if length > left / (lengths.len() - at) {
            share = (left / (lengths.len() - at)).max(LEAST);
            break;
        }
        left -= length;
    }
    let list: String = texts
        .iter()
        .map(|text| format!("- {}\n", text::clip_middle(text, share)))
        .collect();
    text::clip_middle(&list, bytes + bytes / 4).into_owned()
}
