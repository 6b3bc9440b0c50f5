//! The definitions in a source file and their lines, by what they look like in the common languages.

use std::sync::LazyLock;

use regex::Regex;

use crate::text;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        ^[\ \t]{0,8} (?:(?:pub(?:\([a-z]+\))?|export|default|async|unsafe|static|abstract|final|public|private|protected)\ )*
            (?:fn|def|class|struct|enum|trait|impl|mod|interface|type|func|fun|function|module|namespace)[\ <]
        | ^(?:export\ )?const\ \w+\ =\ (?:async\ )?\(
        | ^[\ \t]{1,4}(?:public|private|protected)\ [\w<>\[\],\ ]+\(
        | ^[a-zA-Z_][\w:<>*&\ ]*[\ *&][\w:]+\([\w\ ,*&:<>\[\]]*\)\ ?\{?$
        | ^\#{2,3}\ \w";
    Regex::new(pattern).expect("the pattern is valid")
});

/// At most about `bytes`, thinned out evenly; empty if the text has no definitions.
pub fn of(source: &str, bytes: usize) -> String {
    let entry = |(at, line): (usize, &str)| {
        let head = line.split(" {").next().unwrap_or(line);
        // Parameters are left out, but not the brackets of `pub(crate)` or of a Go receiver.
        let head = head
            .match_indices('(')
            .map(|(at, _)| &head[..at])
            .find(|name| !name.ends_with(' ') && !name.ends_with("pub"));
        format!(
            "\n{}: {}",
            at + 1,
            text::clip(
                head.unwrap_or(line)
                    .trim()
                    .trim_end_matches([':', '{', ' ']),
                60
            )
        )
    };
    let entries: Vec<String> = source
        .lines()
        .enumerate()
        .filter(|(_, line)| DEFINITION.is_match(line))
        .map(entry)
        .collect();
    let every = entries
        .iter()
        .map(String::len)
        .sum::<usize>()
        .div_ceil(bytes.max(1));
    match every {
        0 => String::new(),
        1 => format!("\nOutline:{}", entries.concat()),
        _ => format!(
            "\nOutline (1 in {every} definitions):{}",
            entries.into_iter().step_by(every).collect::<String>()
        ),
    }
}
