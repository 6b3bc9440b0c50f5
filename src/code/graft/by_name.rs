//! Places each item of a block by its name.

use std::ops::Range;

use super::lines::{shift, weave};
use super::source::{Source, WRAPPER};
use super::{Misfit, Splice};
use crate::code::align::{align, is_comment};
use crate::code::grammar::Grammar;
use crate::code::items::{Item, ItemKind};
use crate::text::indent_of;

pub struct Placed {
    pub splices: Vec<Splice>,
    pub left_out: Vec<String>,
}

/// Gives `None` unless the block consists of whole items, and defines something.
pub fn place(grammar: &Grammar, old: &[&str], new: &[&str]) -> Result<Option<Placed>, Misfit> {
    let Some(block) = Source::of_block(grammar, new) else {
        return Ok(None);
    };
    let file = Source::of(grammar, old.iter().map(|line| line.to_string()).collect());
    let mut placer = Placer {
        file: &file,
        block: &block,
        was_indented: !indent_of(new[0]).is_empty(),
        splices: Vec::new(),
        left_out: Vec::new(),
        matched: Vec::new(),
    };
    if placer.is_fragment() {
        return Ok(None);
    }
    placer.place_members(None, None)?;
    placer.drop_what_a_whole_file_lacks();
    Ok(Some(Placed {
        splices: placer.splices,
        left_out: placer.left_out,
    }))
}

pub fn renamed(grammar: &Grammar, old: &[&str], new: &[&str]) -> Option<(String, String)> {
    let block = Source::of_block(grammar, new)?;
    let file = Source::of(grammar, old.iter().map(|line| line.to_string()).collect());
    let bare = |source: &Source, item: &Item| -> String {
        let code = source
            .code_of(item)
            .into_iter()
            .filter(|line| !is_comment(line));
        code.map(str::trim).collect()
    };
    block.functions_missing_from(&file).find_map(|new| {
        let own_name = regex::Regex::new(&format!(r"\b{}\b", regex::escape(&new.name))).ok()?;
        let code = bare(&block, new);
        let as_old = |old: &Item| own_name.replace_all(&code, regex::NoExpand(&old.name));
        let mut gone = file.functions_missing_from(&block);
        let old = gone.find(|old| bare(&file, old) == as_old(old))?;
        Some((old.name.clone(), new.name.clone()))
    })
}

struct Placer<'a> {
    file: &'a Source,
    block: &'a Source,
    was_indented: bool,
    splices: Vec<Splice>,
    left_out: Vec<String>,
    /// The first rows of the file's items that the block has too.
    matched: Vec<usize>,
}

impl<'a> Placer<'a> {
    /// Lines from inside a function can look like items, and so can a function's first lines.
    fn is_fragment(&self) -> bool {
        let top = self.block.members(None);
        let has_function = self.block.items.iter().any(|item| {
            matches!(item.kind, ItemKind::Function | ItemKind::Container) && item.name != WRAPPER
        });
        if !has_function {
            let lines = self.block.text(0..self.block.lines.len());
            let span = align(&self.file.text(0..self.file.lines.len()), &lines).span();
            let is_at = |item: &Item| {
                span.as_ref()
                    .is_some_and(|it| item.rows.contains(&it.start))
            };
            let mut around = self.file.items.iter().filter(|item| is_at(item));
            return top.iter().any(|item| item.kind == ItemKind::Statement)
                || around.any(|item| item.kind == ItemKind::Function);
        }
        match top[..] {
            [only] => self.stops_midway(only),
            _ => false,
        }
    }

    /// Whether a function is far shorter than its namesake, and ends on a line from its middle.
    fn stops_midway(&self, new: &Item) -> bool {
        let Ok(Some(old)) = self.namesake(new, None) else {
            return false;
        };
        let (old_code, new_code) = (self.file.code_of(old), self.block.code_of(new));
        let last = new_code[new_code.len() - 1].trim();
        let pairs = align(&old_code, &new_code).pairs;
        let ends_early = pairs.last().is_some_and(|&(old_row, new_row)| {
            new_row + 1 == new_code.len() && old_row + 1 < old_code.len()
        });
        let is_closed = last.starts_with(['}', ')']) || last.starts_with("return");
        new.kind == ItemKind::Function
            && ends_early
            && !is_closed
            && 2 * new_code.len() <= old_code.len()
    }

    /// Places the items of one of the block's containers in one of the file's.
    fn place_members(&mut self, from: Option<&Item>, into: Option<&'a Item>) -> Result<(), Misfit> {
        let mut follows_function = false;
        for new in self.block.members(from) {
            match (new.kind, self.namesake(new, into)?) {
                (ItemKind::Inert, _) => {}
                (ItemKind::Import, _) => self.place_import(new),
                (ItemKind::Container, _) if new.name == WRAPPER => {
                    self.was_indented = true;
                    self.place_members(Some(new), None)?;
                }
                (ItemKind::Container, Some(old)) if old.kind == ItemKind::Container => {
                    self.matched.push(old.rows.start);
                    self.replace_head(old, new);
                    self.place_members(Some(new), Some(old))?;
                }
                (_, Some(old)) => self.replace(old, new),
                (ItemKind::Statement, None) => self.place_statement(new, into),
                (ItemKind::Value, None) if follows_function => self.place_statement(new, into),
                (_, None) => self.add(new, into)?,
            }
            follows_function |= new.kind == ItemKind::Function;
        }
        Ok(())
    }

    /// The file's definition that a new one stands for. Of several, it is the one most like it.
    fn namesake(&self, new: &Item, within: Option<&Item>) -> Result<Option<&'a Item>, Misfit> {
        let is_type = |item: &Item| item.kind == ItemKind::Container;
        let is_eligible = |old: &&Item| match within {
            Some(container) => old.owner == container.name,
            None if !new.owner.is_empty() && new.owner != WRAPPER => old.owner == new.owner,
            None => old.depth == 0 || new.kind == ItemKind::Function,
        };
        let all = self.file.items.iter().filter(is_eligible);
        let mut candidates: Vec<&Item> = all
            .filter(|old| new.is_definition() && old.name == new.name && old.has_own_rows)
            .filter(|old| is_type(old) == is_type(new))
            .filter(|old| self.file.variant(old) == self.block.variant(new))
            .collect();
        let likeness = |old: &Item| {
            let old_text = self.file.text(old.rows.clone()).concat();
            strsim::sorensen_dice(&old_text, &self.block.text(new.rows.clone()).concat())
        };
        candidates.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)));
        match candidates[..] {
            [best, second, ..] if likeness(best) == likeness(second) => {
                Err(Misfit::UnclearOwner(new.name.clone()))
            }
            _ => Ok(candidates.first().copied()),
        }
    }

    /// The old decorators, docstring and comments stay, unless the new definition has its own.
    fn replace(&mut self, old: &Item, new: &Item) {
        self.matched.push(old.rows.start);
        let from = indent_of(&self.block.lines[new.head]);
        let to = indent_of(&self.file.lines[old.head]);
        let shifted = |rows| shift(&self.block.text(rows), from, to);
        let own = |rows: Range<usize>| self.file.lines[rows].to_vec();

        let mut lines = match new.rows.start..new.head {
            decorators if decorators.is_empty() => own(old.rows.start..old.head),
            decorators => shifted(decorators),
        };
        let old_code = self.file.code_of(old);
        let mut code = weave(&old_code, &shift(&self.block.code_of(new), from, to));
        code[0] = with_modifiers_of(old_code[0], &code[0]);
        let docstring = match (old.docstring.clone(), new.docstring.clone()) {
            (Some(old), Some(new)) if !self.is_abridged(old.clone(), new.clone()) => shifted(new),
            (Some(old), _) => own(old),
            (None, new) => new.map(shifted).unwrap_or_default(),
        };
        // Only Python has docstrings, and its signatures end in a colon.
        let ends_signature = |line: &String| line.split(" #").next().unwrap().trim().ends_with(':');
        if let Some(row) = code.iter().position(ends_signature) {
            code.splice(row + 1..row + 1, docstring);
        }
        lines.extend(code);
        let rows = old.rows.clone();
        self.splices.push(Splice { rows, lines });
    }

    /// Whether a new docstring says nothing that the old one does not.
    fn is_abridged(&self, old: Range<usize>, new: Range<usize>) -> bool {
        let old = self.file.text(old).concat();
        let mut lines = self.block.text(new).into_iter();
        lines.all(|line| old.contains(line.trim().trim_matches(['"', '\'']).trim()))
    }

    /// A class may get other bases. One that the block gives bare keeps those that it has.
    fn replace_head(&mut self, old: &Item, new: &Item) {
        let (old_head, new_head) = (&self.file.lines[old.head], &self.block.lines[new.head]);
        let is_one_line = |head: &str| head.trim_end().ends_with([':', '{']);
        let has_bases = new.uses.iter().any(|(name, _)| *name != new.name);
        if has_bases && is_one_line(old_head) && is_one_line(new_head) {
            let head = format!("{}{}", indent_of(old_head), new_head.trim());
            self.splices.push(Splice {
                rows: old.head..old.head + 1,
                lines: vec![with_modifiers_of(old_head, &head)],
            });
        }
    }

    /// A new definition goes before the next one that the file has too, since that may use it.
    /// Failing that it follows the last of its kind.
    fn add(&mut self, new: &Item, into: Option<&'a Item>) -> Result<(), Misfit> {
        let into = match into {
            None if self.is_method(new) => Some(self.only_container(new)?),
            into => into,
        };
        let siblings = self.file.members(into);
        let is_value = new.kind == ItemKind::Value;
        let indent = match siblings.first() {
            Some(first) => indent_of(&self.file.lines[first.rows.start]),
            None if into.is_some() => "    ",
            None => "",
        };
        let written = self.block.start_with_comments(new)..new.rows.end;
        let own_indent = indent_of(&self.block.lines[new.head]);
        let lines = shift(&self.block.text(written), own_indent, indent);
        let gap = vec![
            String::new();
            if is_value {
                0
            } else {
                self.gap_between(&siblings)
            }
        ];

        let later = self
            .block
            .items
            .iter()
            .filter(|it| it.head > new.head && it.depth == new.depth);
        let mut next = later.filter_map(|it| self.namesake(it, into).ok().flatten());
        let next = next.find(|old| siblings.iter().any(|it| it.head == old.head));
        if let Some(next) = next.filter(|next| (next.kind == ItemKind::Value) == is_value) {
            self.insert(self.file.start_with_comments(next), [lines, gap].concat());
            return Ok(());
        }
        let is_code = |it: &&&Item| matches!(it.kind, ItemKind::Function | ItemKind::Container);
        let last = if is_value {
            let preamble = siblings.iter().take_while(|it| !is_code(it));
            preamble.filter(|it| it.kind != ItemKind::Statement).last()
        } else {
            let code = siblings
                .iter()
                .filter(is_code)
                .rfind(|it| it.name != "tests");
            code.or(siblings.last())
        };
        match (last, into) {
            (Some(last), _) => self.insert(last.rows.end, [gap, lines].concat()),
            (None, Some(container)) => self.insert(container.head + 1, lines),
            (None, None) => {
                self.insert(self.start_of_code(), [lines, vec![String::new()]].concat())
            }
        }
        Ok(())
    }

    fn is_method(&self, new: &Item) -> bool {
        let head = &self.block.lines[new.head];
        let has_self = ["(self", "(&self", "(&mut self", "(cls"]
            .iter()
            .any(|it| head.contains(it));
        let has_types = self
            .file
            .items
            .iter()
            .any(|it| it.kind == ItemKind::Container);
        new.kind == ItemKind::Function && (has_self || (self.was_indented && has_types))
    }

    /// The container of the block's other methods, or else the file's only one.
    fn only_container(&self, new: &Item) -> Result<&'a Item, Misfit> {
        let containers = self.file.items.iter();
        let mut containers: Vec<&Item> = containers
            .filter(|it| it.kind == ItemKind::Container && it.name != "tests")
            .collect();
        let mut others = self.block.items.iter();
        if let Some(known) = others.find_map(|it| self.namesake(it, None).ok().flatten()) {
            containers.retain(|container| container.rows.contains(&known.head));
        }
        match containers[..] {
            [only] => Ok(only),
            _ => Err(Misfit::UnclearOwner(new.name.clone())),
        }
    }

    /// How many blank lines the file has before its last function.
    fn gap_between(&self, siblings: &[&Item]) -> usize {
        let last = siblings.iter().rfind(|it| it.kind == ItemKind::Function);
        let start = last.map_or(0, |last| self.file.start_with_comments(last));
        let above = self.file.lines[..start].iter().rev();
        above
            .take_while(|line| line.trim().is_empty())
            .count()
            .clamp(1, 2)
    }

    /// An import of more names from the same module takes the place of the old one.
    fn place_import(&mut self, new: &Item) {
        let names = |item: &'a Item| item.uses.iter().map(|(name, _)| name.as_str());
        let has = |item: &Item, name: &str| item.uses.iter().any(|(own, _)| own == name);
        let lines = shift(&self.block.text(new.rows.clone()), "", "");
        let top = self.file.members(None);
        let imports: Vec<&Item> = top
            .into_iter()
            .filter(|it| it.kind == ItemKind::Import)
            .collect();
        let first_word = |line: &str| line.split(' ').next().map(str::to_owned);
        for &old in &imports {
            let old_lines = &self.file.lines[old.rows.clone()];
            let is_comparable =
                !new.uses.is_empty() && first_word(&old_lines[0]) == first_word(&lines[0]);
            let is_covered = is_comparable && new.uses.iter().all(|(name, _)| has(old, name));
            if is_covered || old_lines == lines {
                self.matched.push(old.rows.start);
                return;
            }
            let lists_names = old.uses.len() > 1 && lines.concat().contains(',');
            if is_comparable
                && lists_names
                && old.has_own_rows
                && names(old).all(|name| has(new, name))
            {
                self.matched.push(old.rows.start);
                let rows = old.rows.clone();
                self.splices.push(Splice { rows, lines });
                return;
            }
        }
        match imports.last() {
            Some(last) => self.insert(last.rows.end, lines),
            None => self.insert(self.start_of_code(), [lines, vec![String::new()]].concat()),
        }
    }

    /// A statement replaces the one that it resembles. A new one is added only to a script. In
    /// other files it is a model's example of use, which would then run on every import.
    fn place_statement(&mut self, new: &Item, into: Option<&'a Item>) {
        let lines = self.block.text(new.rows.clone());
        let mut statements = self.file.members(into);
        statements.retain(|it| it.kind == ItemKind::Statement && it.has_own_rows);
        let unmatched = statements
            .iter()
            .filter(|it| !self.matched.contains(&it.rows.start));
        let likeness = |old: &Item| {
            strsim::sorensen_dice(&self.file.text(old.rows.clone()).concat(), &lines.concat())
        };
        let best = unmatched.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let resembles = |old: &&&Item| {
            !align(&self.file.text(old.rows.clone()), &lines)
                .pairs
                .is_empty()
        };
        match (
            best.filter(resembles),
            statements.is_empty() || into.is_some(),
        ) {
            (Some(old), _) => self.replace(old, new),
            (None, true) => self.left_out.push(lines[0].to_owned()),
            (None, false) => {
                let previous = self
                    .file
                    .items
                    .iter()
                    .find(|it| Some(&it.rows.start) == self.matched.last());
                let previous = previous.filter(|it| it.kind == ItemKind::Statement);
                let row = previous.map_or(self.file.lines.len(), |it| it.rows.end);
                self.insert(row, shift(&lines, "", ""));
            }
        }
    }

    /// A block with every definition and import is the whole file. A statement that it lacks is
    /// meant to go, if it has others or changes nothing else.
    fn drop_what_a_whole_file_lacks(&mut self) {
        let mut top = self.file.members(None);
        top.retain(|item| item.kind != ItemKind::Inert);
        let is_matched = |item: &&Item| self.matched.contains(&item.rows.start);
        let (kept, lacking): (Vec<&Item>, Vec<&Item>) = top.into_iter().partition(is_matched);
        let is_statement = |item: &&Item| item.kind == ItemKind::Statement && item.has_own_rows;
        let is_same = |splice: &Splice| self.file.lines[splice.rows.clone()] == splice.lines;
        let is_between = |item: &&Item| {
            kept.first().is_some_and(|first| first.head < item.head)
                && kept.last().is_some_and(|last| item.head < last.head)
        };
        let is_meant = kept.iter().any(is_statement) || self.splices.iter().all(is_same);
        if is_meant
            && lacking
                .iter()
                .all(|item| is_statement(item) && is_between(item))
        {
            for item in lacking {
                let rows = item.rows.clone();
                self.splices.push(Splice {
                    rows,
                    lines: vec![],
                });
            }
        }
    }

    /// The row after the file's opening comments and docstring.
    fn start_of_code(&self) -> usize {
        let mut top = self.file.members(None).into_iter();
        let first = top.find(|item| item.kind != ItemKind::Inert);
        first.map_or(self.file.lines.len(), |item| {
            self.file.start_with_comments(item)
        })
    }

    fn insert(&mut self, row: usize, lines: Vec<String>) {
        self.splices.push(Splice {
            rows: row..row,
            lines,
        });
    }
}

/// A model often leaves out the word that makes a definition public.
fn with_modifiers_of(old_head: &str, new_head: &str) -> String {
    let lost = old_head.trim().strip_suffix(new_head.trim());
    let is_modifier = |word: &str| word.starts_with("pub") || matches!(word, "export" | "default");
    match lost {
        Some(lost) if lost.split_whitespace().all(is_modifier) => old_head.to_owned(),
        _ => new_head.to_owned(),
    }
}
