//! Notices a reply that repeats one passage without end.

/// The longest passage that is looked for, in bytes.
const LONGEST_PASSAGE: usize = 2048;
/// The fewest copies of a passage that count as a runaway.
const MIN_COPIES: usize = 24;
/// A table of equal numbers is honest code for longer than equal words are.
const MIN_BYTES_OF_NUMBERS: usize = 16 << 10;
/// The bytes that must arrive between one check and the next.
const CHECK_EVERY: usize = 256;

pub struct RunawayDetector {
    /// The fewest bytes of repetition that count as a runaway.
    min_bytes: usize,
    /// The end of the text so far.
    tail: Vec<u8>,
    unchecked_bytes: usize,
}

impl RunawayDetector {
    pub fn new(min_bytes: usize) -> Self {
        Self {
            min_bytes,
            tail: Vec::new(),
            unchecked_bytes: 0,
        }
    }

    /// Takes more text, and says whether it now ends in a runaway.
    pub fn push(&mut self, text: &str) -> bool {
        self.tail.extend_from_slice(text.as_bytes());
        self.unchecked_bytes += text.len();
        if self.unchecked_bytes < CHECK_EVERY {
            return false;
        }
        self.unchecked_bytes = 0;
        self.drop_old_text();
        (1..=LONGEST_PASSAGE).any(|passage| self.ends_in_copies_of(passage))
    }

    /// The bytes that copies of a passage of this length must fill.
    fn bytes_needed(&self, passage: usize) -> usize {
        self.min_bytes.max(MIN_COPIES * passage)
    }

    /// Drops what no check looks at. It waits for as much again, so that bytes are seldom moved.
    fn drop_old_text(&mut self) {
        let needed = self.bytes_needed(LONGEST_PASSAGE);
        if self.tail.len() > 2 * needed {
            self.tail.drain(..self.tail.len() - needed);
        }
    }

    /// Whether the text ends in enough copies of some passage of this length.
    fn ends_in_copies_of(&self, passage: usize) -> bool {
        let Some(start) = self.tail.len().checked_sub(self.bytes_needed(passage)) else {
            return false;
        };
        // A text that repeats is equal to itself shifted by one passage.
        let end = &self.tail[start..];
        let repeats = |text: &[u8]| text[passage..] == text[..text.len() - passage];
        if !repeats(end) {
            return false;
        }
        if !is_numbers(&end[..passage]) {
            return true;
        }
        let start = self
            .tail
            .len()
            .checked_sub(self.min_bytes.max(MIN_BYTES_OF_NUMBERS));
        start.is_some_and(|start| repeats(&self.tail[start..]))
    }
}

/// Whether a passage holds decimal or hexadecimal numbers, and no words.
fn is_numbers(passage: &[u8]) -> bool {
    let is_of_a_word = |byte: &u8| byte.is_ascii_alphabetic() && !b"xabcdefABCDEF".contains(byte);
    passage.iter().any(u8::is_ascii_digit) && !passage.iter().any(is_of_a_word)
}

#[cfg(test)]
mod tests {
    use super::{CHECK_EVERY, LONGEST_PASSAGE, RunawayDetector};

    const MIN_BYTES: usize = 2048;

    #[track_caller]
    fn check(chunks: &[&str], is_runaway: bool) {
        let mut detector = RunawayDetector::new(MIN_BYTES);
        assert_eq!(chunks.iter().any(|chunk| detector.push(chunk)), is_runaway);
    }

    /// Makes a text that does not repeat within itself.
    fn passage(bytes: usize) -> String {
        let mut rng = fastrand::Rng::with_seed(0);
        (0..bytes).map(|_| rng.alphanumeric()).collect()
    }

    #[test]
    fn varied_text_is_no_runaway() {
        check(&[&passage(100_000)], false);
    }

    #[test]
    fn a_short_passage_must_fill_the_least_bytes() {
        check(&[&"a".repeat(MIN_BYTES - 1)], false);
        check(&[&"a".repeat(MIN_BYTES)], true);
    }

    #[test]
    fn a_table_of_equal_numbers_must_be_far_longer() {
        check(&[&"0, ".repeat(1024)], false);
        check(&[&"0x00, ".repeat(1024)], false);
        check(&[&"0, ".repeat(8192)], true);
    }

    #[test]
    fn a_long_passage_must_come_two_dozen_times() {
        check(&[&passage(500).repeat(23)], false);
        check(&[&passage(500).repeat(24)], true);
    }

    #[test]
    fn a_passage_beyond_the_longest_goes_unnoticed() {
        check(&[&passage(LONGEST_PASSAGE).repeat(30)], true);
        check(&[&passage(LONGEST_PASSAGE + 1).repeat(30)], false);
    }

    #[test]
    fn repetition_that_has_ended_is_no_runaway() {
        check(&[&format!("{} Done.", "a".repeat(MIN_BYTES))], false);
    }

    #[test]
    fn a_runaway_is_noticed_in_small_chunks() {
        check(&["ab"; MIN_BYTES / 2 + CHECK_EVERY], true);
    }

    #[test]
    fn a_runaway_is_noticed_after_old_text_was_dropped() {
        check(&[&passage(200_000), &"a".repeat(MIN_BYTES)], true);
    }
}
