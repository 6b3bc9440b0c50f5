//! The fields between two lines of dashes at the top of a Markdown file. Pure.
//!
//! They are meant to be YAML, but real files often are not, as in `description: Fix: a bug`.
//! So a field is simply the text after its colon, with any indented lines below.

pub struct FrontMatter<'a>(&'a str);

/// Splits a file into its fields, which may be none, and the rest.
pub fn split(text: &str) -> (FrontMatter<'_>, &str) {
    let mut lines = text.split_inclusive('\n');
    let is_dashes = |line: &&str| line.trim_end() == "---";
    let start = lines.next().filter(is_dashes).map_or(text.len(), str::len);
    let length: usize = lines.take_while(|it| !is_dashes(it)).map(str::len).sum();
    match text
        .get(start + length..)
        .and_then(|rest| rest.split_once('\n'))
    {
        Some((_, body)) => (FrontMatter(&text[start..start + length]), body.trim()),
        None => (FrontMatter(""), text.trim()),
    }
}

impl FrontMatter<'_> {
    /// A field's value, on one line.
    pub fn get(&self, name: &str) -> Option<String> {
        let mut lines = self.0.lines();
        let first = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
        let is_block = ["|", "|-", "|+", ">", ">-", ">+"].contains(&first.trim());
        let first = if is_block { "" } else { first };
        let further = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
        let lines = [first].into_iter().chain(further);
        let words: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
        let value = words.join(" ").trim_matches(['"', '\'']).to_owned();
        (!value.is_empty()).then_some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn a_field_is_read_in_each_of_its_forms() {
        for field in [
            " Fix: a bug",
            " \"Fix: a bug\"",
            " >-\n  Fix:\n  a bug",
            " Fix: a\n  bug",
        ] {
            let text = format!("--- \ndescription:{field}\nname: x\n---\t\nBody");
            let (fields, body) = split(&text);
            assert_eq!(fields.get("description").unwrap(), "Fix: a bug", "{field}");
            assert_eq!(body, "Body");
        }
    }
}
