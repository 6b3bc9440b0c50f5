//! The few files that a scan found worth ranking.

#[derive(Default)]
pub struct Corpus {
    /// The files that the prompt names come first.
    pub sources: Vec<Source>,
    /// How many files were scanned.
    pub files_scanned: usize,
    /// For each term of the query, how many of those hold it.
    pub files_with_term: Vec<usize>,
}

pub struct Source {
    /// The path from the project's folder.
    pub name: String,
    /// The text, with LF line endings and no byte order mark.
    pub text: String,
    /// The prompt names this file.
    pub is_named: bool,
}

#[cfg(test)]
impl Corpus {
    /// A corpus of these names and texts, in which every term is equally rare.
    pub fn of(files: &[(&str, &str)]) -> Self {
        let sources = files.iter().map(|&(name, text)| Source {
            name: name.into(),
            text: text.into(),
            is_named: false,
        });
        Self {
            sources: sources.collect(),
            files_scanned: files.len(),
            files_with_term: Vec::new(),
        }
    }
}
