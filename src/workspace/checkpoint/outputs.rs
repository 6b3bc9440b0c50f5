//! Knows the ignored files that commands have made, and that nobody else has touched since. Those
//! are no data of the user's, so a command may do to them what it likes. Pure.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::difference::{Delta, Known};

#[derive(Default)]
pub struct Outputs {
    made: HashSet<PathBuf>,
    /// Where a command has deleted data. What comes in its place must be logged, or else an undo
    /// would take it for the user's.
    emptied: HashSet<PathBuf>,
}

impl Outputs {
    pub fn contains(&self, path: &Path) -> bool {
        self.made.contains(path)
    }

    pub fn note_other_writer(&mut self, path: &Path) {
        self.made.remove(path);
    }

    /// Takes what is only output out of the changes of a command that started at `began`.
    pub fn remove_from(&mut self, deltas: &mut Vec<Delta>, began: SystemTime) {
        let olds = deltas.iter().filter(|delta| !self.contains(&delta.path));
        let olds = olds.filter_map(|delta| Some(delta.old.as_ref()?.stamp.inode));
        let inodes_of_data: HashSet<u64> = olds.collect();
        deltas.retain(|delta| {
            let was_moved = |new: &Known| inodes_of_data.contains(&new.stamp.inode);
            if !delta.is_ignored() || delta.new.as_ref().is_some_and(was_moved) {
                self.made.remove(&delta.path);
                return true;
            }
            let is_output = match (&delta.old, &delta.new) {
                (None, Some(new)) => {
                    let is_in_output = delta.path.ancestors().any(|it| self.contains(it));
                    (is_in_output || new.stamp.was_born_since(began))
                        && !self.emptied.contains(&delta.path)
                }
                _ => self.contains(&delta.path),
            };
            if is_output {
                self.made.insert(delta.path.clone());
            } else if delta.new.is_none() {
                self.emptied.insert(delta.path.clone());
            }
            !is_output
        });
    }
}
