//! Notices a reply that repeats one passage without end.

const LONGEST_PASSAGE: usize = 2048;
const CHECK_EVERY: usize = 256;

#[derive(Default)]
pub struct Runaway {
    tail: Vec<u8>,
    unchecked: usize,
    /// The bytes of repetition that count. Tables and files repeat themselves honestly for longer than prose does.
    least: usize,
}

impl Runaway {
    pub fn after(least: usize) -> Self {
        Self {
            least,
            ..Self::default()
        }
    }

    /// Takes more text, and says whether it now ends in two dozen or more copies of a passage.
    pub fn push(&mut self, text: &str) -> bool {
        self.tail.extend_from_slice(text.as_bytes());
        self.unchecked += text.len();
        if self.unchecked < CHECK_EVERY {
            return false;
        }
        self.unchecked = 0;
        let needed = self.least.max(24 * LONGEST_PASSAGE);
        if self.tail.len() > 2 * needed {
            self.tail.drain(..self.tail.len() - needed);
        }
        (1..=LONGEST_PASSAGE).any(|period| {
            let span = self.least.max(24 * period);
            self.tail.len().checked_sub(span).is_some_and(|start| {
                self.tail[start..].ends_with(&self.tail[start..][..span - period])
            })
        })
    }
}
