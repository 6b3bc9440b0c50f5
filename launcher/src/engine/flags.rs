//! The options that a build lists in its `--help`. Pure.

/// A line of `--help` that is indented this far continues a description and starts no option.
const DESCRIPTION_INDENT: usize = 8;

/// The options in `--help`.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    /// The spellings of each option, its negation included.
    options: Vec<Vec<String>>,
    help: String,
}

impl Flags {
    /// Reads the output of `--help`.
    pub fn parse(help: &str) -> Self {
        Self {
            options: help.lines().filter_map(option_spellings).collect(),
            help: help.to_owned(),
        }
    }

    /// Whether the engine has an option with this spelling.
    pub fn has(&self, flag: &str) -> bool {
        self.spellings_of(flag).is_some()
    }

    /// Whether a word is anywhere in the help, such as among an option's values.
    pub fn mentions(&self, word: &str) -> bool {
        self.help.contains(word)
    }

    /// Whether `args` sets the option that `flag` spells, under any of its names.
    pub(crate) fn set_in(&self, flag: &str, args: &[String]) -> bool {
        let spellings = self.spellings_of(flag).unwrap_or_default();
        args.iter()
            .any(|arg| arg == flag || spellings.contains(arg))
    }

    fn spellings_of(&self, flag: &str) -> Option<&[String]> {
        let mut options = self.options.iter().map(Vec::as_slice);
        options.find(|spellings| spellings.iter().any(|name| name == flag))
    }
}

/// The flags at the start of a line of `--help`, if that line introduces an option.
fn option_spellings(line: &str) -> Option<Vec<String>> {
    let indent = line.len() - line.trim_start().len();
    if indent >= DESCRIPTION_INDENT {
        return None;
    }
    let spellings: Vec<String> = line
        .split([' ', ',', '\t'])
        .filter(|word| !word.is_empty())
        .take_while(|word| word.starts_with('-'))
        .map(str::to_owned)
        .collect();
    (!spellings.is_empty()).then_some(spellings)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELP: &str = "-c,    --ctx-size N    the context, unless\n            --fit changes it";

    #[test]
    fn an_option_is_set_under_any_spelling() {
        assert!(Flags::parse(HELP).set_in("-c", &["--ctx-size".into()]));
    }

    #[test]
    fn a_flag_in_a_description_is_no_option() {
        assert!(!Flags::parse(HELP).has("--fit"));
    }
}
