//! Checks indentation by Python's own rule, which tree-sitter's grammar does not enforce.

use tree_sitter::Node;

const TAB_WIDTH: usize = 8;

pub struct MisplacedLine {
    /// The line, counted from 0.
    pub row: usize,
    pub what: &'static str,
}

/// A line of code, with any lines that brackets or backslashes join to it.
struct LogicalLine {
    row: usize,
    indent: usize,
    opens_block: bool,
}

/// Finds the first line that is indented wrongly. The tree must have no errors of its own.
pub fn first_misplaced(root: Node, source: &str) -> Option<MisplacedLine> {
    let mut levels = vec![0];
    let mut opener_row = None;
    for line in logical_lines(root, source) {
        let row = line.row;
        let is_deeper = levels.last().is_some_and(|&level| line.indent > level);
        let fault = match (opener_row.is_some(), is_deeper) {
            (true, true) => None,
            (true, false) => Some("expected an indented block"),
            (false, true) => Some("unexpected indent"),
            (false, false) if levels.contains(&line.indent) => None,
            (false, false) => Some("the indent matches no outer level"),
        };
        if let Some(what) = fault {
            return Some(MisplacedLine { row, what });
        }
        levels.retain(|&level| level < line.indent);
        levels.push(line.indent);
        opener_row = line.opens_block.then_some(row);
    }
    opener_row.map(|row| MisplacedLine {
        row,
        what: "no indented block follows",
    })
}

fn logical_lines(root: Node, source: &str) -> Vec<LogicalLine> {
    let mut lines: Vec<LogicalLine> = Vec::new();
    let mut open_brackets: usize = 0;
    let mut previous_end = 0;
    for token in tokens(root) {
        let gap = source.get(previous_end..token.start_byte());
        let gap = gap.unwrap_or_default();
        previous_end = token.end_byte();
        if lines.is_empty() || (open_brackets == 0 && ends_line(gap)) {
            lines.push(LogicalLine {
                row: token.start_position().row,
                indent: width(gap.rsplit(['\n', '\x0c']).next().unwrap_or_default()),
                opens_block: false,
            });
        }
        match token.kind() {
            "(" | "[" | "{" => open_brackets += 1,
            ")" | "]" | "}" => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
        if let Some(line) = lines.last_mut() {
            line.opens_block = token.kind() == ":";
        }
    }
    lines
}

/// Whether what lies between two tokens holds a line break that no backslash undoes.
fn ends_line(gap: &str) -> bool {
    gap.contains('#') || gap.replace("\\\n", "").contains('\n')
}

/// The tokens in order, without comments. A string is one token, whatever it holds.
fn tokens(root: Node) -> Vec<Node> {
    let mut tokens = Vec::new();
    let mut cursor = root.walk();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        if node.byte_range().is_empty() || matches!(node.kind(), "comment" | "line_continuation") {
            continue;
        }
        if node.child_count() > 0 && node.kind() != "string" {
            let children: Vec<Node> = node.children(&mut cursor).collect();
            pending.extend(children.into_iter().rev());
        } else if node != root {
            tokens.push(node);
        }
    }
    tokens
}

fn width(indent: &str) -> usize {
    indent.chars().fold(0, |column, c| match c {
        '\t' => (column / TAB_WIDTH + 1) * TAB_WIDTH,
        _ => column + 1,
    })
}
