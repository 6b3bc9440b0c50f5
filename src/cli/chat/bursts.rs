//! Tells a paste from typing by its speed, for a console that delivers both as keys.
//!
//! Otherwise each pasted line would be sent by itself, and one that begins with `!` would run.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, EventStream, KeyCode, KeyModifiers};
use futures::StreamExt;
use reedline::PasteBurstHook;
use tokio::time::timeout;

use crate::cli::pasted;

/// Nobody types this fast, and a key that is held down repeats at a third of this speed.
const GAP: Duration = Duration::from_millis(10);

/// For the line editor, which gathers the keys itself.
#[derive(Default)]
pub struct Detector(Mutex<Pace>);

#[derive(Default)]
struct Pace {
    last_character: Option<Instant>,
    is_paste: bool,
}

impl Pace {
    fn follows_closely(&self, now: Instant) -> bool {
        self.last_character.is_some_and(|last| now - last < GAP)
    }

    fn note_character(&mut self, now: Instant) {
        self.is_paste |= self.follows_closely(now);
        self.last_character = Some(now);
    }
}

impl PasteBurstHook for Detector {
    fn on_char(&self, character: char) {
        let mut pace = self.0.lock().unwrap();
        pace.note_character(Instant::now());
        // The first key of a paste can come alone, and a sign must be marked before it is inserted.
        if !pace.is_paste && pasted::is_sign(character) {
            pace.is_paste = event::poll(GAP).unwrap_or(false);
        }
    }

    fn enter_is_newline(&self) -> bool {
        self.0.lock().unwrap().follows_closely(Instant::now())
    }

    fn is_burst_active(&self) -> bool {
        self.0.lock().unwrap().is_paste
    }

    fn poll_timeout(&self) -> Duration {
        GAP
    }

    fn settle(&self) {
        *self.0.lock().unwrap() = Pace::default();
    }

    fn resolve_burst(&self, text: &str) -> Option<String> {
        is_several(text).then(|| pasted::mark(text))
    }
}

/// Takes all that closely follows an event during a turn, and gives the text among it as one paste.
pub async fn gather(first: Event, keys: &mut EventStream) -> Vec<Event> {
    let mut burst = vec![first];
    while let Ok(Some(Ok(event))) = timeout(GAP, keys.next()).await {
        burst.push(event);
    }
    join_text(burst)
}

fn join_text(mut burst: Vec<Event>) -> Vec<Event> {
    let text: String = burst.iter().filter_map(character_of).collect();
    if is_several(&text) {
        burst.retain(|event| character_of(event).is_none());
        burst.insert(0, Event::Paste(text));
    }
    burst
}

/// One character is typing, also when its key's release follows closely.
fn is_several(text: &str) -> bool {
    text.chars().count() > 1
}

fn character_of(event: &Event) -> Option<char> {
    let key = event.as_key_press_event()?;
    // Windows reports AltGr as both of these.
    let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
    let has_alt = key.modifiers.contains(KeyModifiers::ALT);
    match key.code {
        KeyCode::Char(character) if has_control == has_alt => Some(character),
        KeyCode::Enter => Some('\n'),
        KeyCode::Tab => Some('\t'),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crossterm::event::{KeyEvent, KeyEventKind};

    use super::*;

    fn press(code: KeyCode, modifiers: KeyModifiers) -> Event {
        Event::Key(KeyEvent::new(code, modifiers))
    }

    #[test]
    fn keys_that_come_together_are_one_paste() {
        let stop = press(KeyCode::Char('c'), KeyModifiers::CONTROL);
        let burst = vec![
            press(KeyCode::Char('!'), KeyModifiers::SHIFT),
            press(KeyCode::Enter, KeyModifiers::NONE),
            press(KeyCode::Tab, KeyModifiers::NONE),
            press(
                KeyCode::Char('@'),
                KeyModifiers::CONTROL | KeyModifiers::ALT,
            ),
            stop.clone(),
        ];
        assert_eq!(join_text(burst), [Event::Paste("!\n\t@".into()), stop]);
    }

    #[test]
    fn a_key_and_its_release_are_typing() {
        let release =
            KeyEvent::new_with_kind(KeyCode::Enter, KeyModifiers::NONE, KeyEventKind::Release);
        let burst = vec![
            press(KeyCode::Enter, KeyModifiers::NONE),
            Event::Key(release),
        ];
        assert_eq!(join_text(burst.clone()), burst);
    }

    #[test]
    fn a_held_key_is_typing_and_a_paste_stays_one_until_it_settles() {
        let start = Instant::now();
        let mut pace = Pace::default();
        for (milliseconds, is_paste) in [(0, false), (33, false), (34, true), (60, true)] {
            pace.note_character(start + Duration::from_millis(milliseconds));
            assert_eq!(pace.is_paste, is_paste, "at {milliseconds} ms");
        }
    }
}
