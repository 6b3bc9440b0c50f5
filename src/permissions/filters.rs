//! Recognises the filters that read nothing but their pipe, such as `tail -n 5`.
//!
//! Such a filter needs no approval of its own. So every word must be accounted for: one that is
//! neither a known flag, nor a flag's count, nor grep's pattern, may name a file.

/// The arguments that a filter may take without reaching beyond its pipe.
struct Syntax {
    /// The letters of the harmless short flags.
    flags: &'static str,
    /// Those of the flags that take a count, which may be the next word.
    counted_flags: &'static str,
    /// How many operands come before the first one that names a file.
    operands_before_files: usize,
}

const GREP: Syntax = Syntax {
    flags: "viEFcnowABCm",
    counted_flags: "ABCm",
    operands_before_files: 1,
};

const PLAIN_FILTER: Syntax = Syntax {
    flags: "nclwru",
    counted_flags: "",
    operands_before_files: 0,
};

/// Whether a program that is fed by a pipe reads and writes no file with these arguments.
pub fn reads_only_stdin(program: &str, args: &[String]) -> bool {
    let syntax = match program {
        "grep" => GREP,
        "head" | "tail" => Syntax {
            counted_flags: "nc",
            ..PLAIN_FILTER
        },
        "uniq" => Syntax {
            counted_flags: "w",
            ..PLAIN_FILTER
        },
        "wc" | "cat" | "sort" => PLAIN_FILTER,
        _ => return false,
    };
    syntax.names_no_file(args)
}

impl Syntax {
    fn names_no_file(&self, args: &[String]) -> bool {
        let mut operands = 0;
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let Some(letters) = arg.strip_prefix('-') else {
                operands += 1;
                continue;
            };
            if !self.are_harmless(letters) {
                return false;
            }
            if self.takes_next_word(letters) && !args.next().is_some_and(|word| is_count(word)) {
                return false;
            }
        }
        operands <= self.operands_before_files
    }

    /// Whether a word is made of harmless flags and digits, as in `-vi`, `-A3` and `-20`.
    /// A lone dash is not, since programs take it for an operand.
    fn are_harmless(&self, letters: &str) -> bool {
        let mut each = letters.chars();
        !letters.is_empty() && each.all(|c| c.is_ascii_digit() || self.flags.contains(c))
    }

    /// Whether a word ends in a flag whose count is the next word, as in `-n` and `-iA`.
    /// That is not so if it holds a count already: `tail -5c 7` reads the file `7`.
    fn takes_next_word(&self, letters: &str) -> bool {
        let Some(at) = letters.find(|c| self.counted_flags.contains(c)) else {
            return false;
        };
        at + 1 == letters.len() && !letters.contains(|c: char| c.is_ascii_digit())
    }
}

fn is_count(word: &str) -> bool {
    word.trim_start_matches('+').parse::<u32>().is_ok()
}
