//! Finds matching lines in the files on disk, with ripgrep's own crates.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::overrides::Override;
use ignore::{DirEntry, WalkState};
use tokio_util::sync::CancellationToken;

use crate::text;
use crate::workspace::is_secret;
use crate::workspace::walk;

/// The search ends after this many hits, since nobody will read on.
pub const MAX_HITS: usize = 5000;
/// The most bytes shown of one line.
const MAX_EXCERPT: usize = 300;
/// A file with a longer line is skipped.
const MAX_SEARCHED_LINE: usize = 4 << 20;

pub struct Grep {
    pub matcher: RegexMatcher,
    pub globs: Override,
    /// The file or folder to search.
    pub start: PathBuf,
    /// The project's folder.
    pub root: PathBuf,
    pub cancel: CancellationToken,
}

pub struct Found {
    /// One `path:line:text` for each hit.
    pub lines: Vec<String>,
    /// How many files could not be searched.
    pub skipped_files: usize,
}

/// Hits are sorted by their fields, in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Hit {
    path: String,
    line: u64,
    excerpt: String,
}

/// What the threads of a search gather together.
#[derive(Default)]
struct Tally {
    hits: Mutex<Vec<Hit>>,
    skipped_files: AtomicUsize,
}

impl Grep {
    /// Searches on several threads, and blocks until they are done.
    pub fn run(&self) -> Found {
        let tally = Tally::default();
        let walk = walk::builder(&self.start, &self.root).build_parallel();
        walk.run(|| {
            let mut worker = Worker::new(self, &tally);
            Box::new(move |entry| match entry {
                Ok(entry) if self.covers(&entry) => worker.search(&entry),
                _ => WalkState::Continue,
            })
        });
        let mut hits = tally.hits.into_inner().unwrap();
        hits.sort();
        let lines = hits
            .iter()
            .map(|hit| format!("{}:{}:{}", hit.path, hit.line, hit.excerpt));
        Found {
            lines: lines.collect(),
            skipped_files: tally.skipped_files.into_inner(),
        }
    }

    /// Whether an entry is a file that the globs let through.
    /// A glob may be written from the project's folder or from the folder that is searched.
    fn covers(&self, entry: &DirEntry) -> bool {
        if !entry.file_type().is_some_and(|kind| kind.is_file()) {
            return false;
        }
        self.globs.is_empty()
            || self.globs_allow(entry.path(), &self.root)
            || self.globs_allow(entry.path(), &self.start)
    }

    fn globs_allow(&self, file: &Path, base: &Path) -> bool {
        let relative = file.strip_prefix(base).unwrap_or(file);
        !self.globs.matched(relative, false).is_ignore()
    }
}

/// One thread's share of a search.
struct Worker<'a> {
    grep: &'a Grep,
    tally: &'a Tally,
    /// Each thread has its own copy, so that none waits for the regex's cache.
    matcher: RegexMatcher,
    searcher: Searcher,
}

impl<'a> Worker<'a> {
    fn new(grep: &'a Grep, tally: &'a Tally) -> Self {
        let searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_SEARCHED_LINE))
            .build();
        Self {
            grep,
            tally,
            matcher: grep.matcher.clone(),
            searcher,
        }
    }

    fn search(&mut self, file: &DirEntry) -> WalkState {
        let path = file.path();
        let mut is_full = false;
        let sink = sinks::Lossy(|line, text| {
            // A secret file is shown only if the call named it, which took a permission.
            if file.depth() > 0 && is_secret(path) {
                return Ok(false);
            }
            let hit = Hit {
                path: walk::display_path(path, &self.grep.root),
                line,
                excerpt: excerpt(text, &self.matcher),
            };
            let mut hits = self.tally.hits.lock().unwrap();
            hits.push(hit);
            is_full = hits.len() >= MAX_HITS;
            Ok(!is_full)
        });
        if self
            .searcher
            .search_path(&self.matcher, path, sink)
            .is_err()
        {
            self.tally.skipped_files.fetch_add(1, Ordering::Relaxed);
        }
        if is_full || self.grep.cancel.is_cancelled() {
            WalkState::Quit
        } else {
            WalkState::Continue
        }
    }
}

/// The whole of a short line, or the part of a long one that lies around its match.
fn excerpt(line: &str, matcher: &RegexMatcher) -> String {
    let line = line.trim_end();
    let match_start = match matcher.find(line.as_bytes()) {
        Ok(Some(found)) => found.start(),
        _ => 0,
    };
    if line.len() <= MAX_EXCERPT || match_start <= MAX_EXCERPT / 2 {
        return text::clip(line, MAX_EXCERPT).into_owned();
    }
    let start = line.floor_char_boundary(match_start - MAX_EXCERPT / 4);
    format!("…{}", text::clip(&line[start..], MAX_EXCERPT))
}
