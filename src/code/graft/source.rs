//! A file or a block of code, as its lines and its items.

use std::ops::Range;

use super::lines::shift;
use crate::code::align::is_comment;
use crate::code::grammar::Grammar;
use crate::code::items::{Item, ItemKind, items};
use crate::text::indent_of;

/// A method parses only inside a class in some languages, so it is put inside one of this name.
pub const WRAPPER: &str = "Wrapper__";
const LEAST_TELLING_NAMES: usize = 3;

pub struct Source {
    pub lines: Vec<String>,
    pub items: Vec<Item>,
}

impl Source {
    pub fn of(grammar: &Grammar, lines: Vec<String>) -> Self {
        let items = items(grammar, &(lines.join("\n") + "\n"));
        Self { lines, items }
    }

    pub fn of_block(grammar: &Grammar, new: &[&str]) -> Option<Self> {
        let lines = shift(new, indent_of(new.first()?), "");
        let wrapped = [
            vec![format!("class {WRAPPER} {{")],
            lines.clone(),
            vec!["}".into()],
        ];
        let parses = |lines: &Vec<String>| {
            let errors = grammar.errors_in(&(lines.join("\n") + "\n"));
            errors.is_some_and(|errors| errors.is_empty())
        };
        let block = Self::of(grammar, [lines, wrapped.concat()].into_iter().find(parses)?);
        let mut own = block.items.iter().filter(|item| item.name != WRAPPER);
        let defines = own.clone().any(Item::is_definition);
        let is_whole = own.all(|item| item.has_own_rows || item.depth > 0);
        (defines && is_whole).then_some(block)
    }

    pub fn functions_missing_from(&self, other: &Self) -> impl Iterator<Item = &Item> {
        // Two stubs are alike without being the same function.
        let is_telling = |it: &&Item| it.depth == 0 && it.uses.len() >= LEAST_TELLING_NAMES;
        let functions = self
            .items
            .iter()
            .filter(|it| it.kind == ItemKind::Function)
            .filter(is_telling);
        functions.filter(|own| other.items.iter().all(|it| it.name != own.name))
    }

    /// What tells two definitions of one name apart: the trait of an `impl`, the object that is
    /// assigned to, being a setter, and taking `self`.
    pub fn variant(&self, item: &Item) -> (Option<&str>, bool, bool) {
        let head = self.lines[item.head].trim();
        let qualifier = if head.starts_with("impl") {
            head.split_once(" for ")
                .and_then(|(before, _)| before.rsplit(' ').next())
        } else {
            let target = head.split([' ', '=', '(']).next();
            target.filter(|target| target.contains('.'))
        };
        let mut decorators = self.lines[item.rows.start..item.head].iter();
        let is_setter =
            head.starts_with("set ") || decorators.any(|line| line.ends_with(".setter"));
        let mut first_names = item
            .uses
            .iter()
            .filter(|(_, row)| *row >= item.head)
            .take(2);
        let takes_self =
            item.kind == ItemKind::Function && first_names.any(|(name, _)| name == "self");
        (qualifier, is_setter, takes_self)
    }

    /// The items directly inside a container, or else those at the top.
    pub fn members(&self, container: Option<&Item>) -> Vec<&Item> {
        let is_member = |item: &&Item| match container {
            None => item.depth == 0,
            Some(it) => item.depth == it.depth + 1 && it.rows.contains(&item.rows.start),
        };
        self.items.iter().filter(is_member).collect()
    }

    pub fn text(&self, rows: Range<usize>) -> Vec<&str> {
        self.lines[rows].iter().map(String::as_str).collect()
    }

    /// The first row of the comments that stand directly above an item.
    pub fn start_with_comments(&self, item: &Item) -> usize {
        let above = self.lines[..item.rows.start].iter().rev();
        item.rows.start - above.take_while(|line| is_comment(line)).count()
    }

    /// An item's rows after its decorators, without its docstring.
    pub fn code_of(&self, item: &Item) -> Vec<&str> {
        let docstring = item.docstring.clone().unwrap_or_default();
        let rows = (item.head..item.rows.end).filter(|row| !docstring.contains(row));
        rows.map(|row| self.lines[row].as_str()).collect()
    }
}
