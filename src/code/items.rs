//! Cuts source code into its items: functions, types, values, imports and other statements.

use std::ops::Range;

use tree_sitter::Node;

use super::grammar::{Grammar, descendants};

const FUNCTIONS: &[&str] = &[
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "function_item",
    "method_definition",
    "method_declaration",
    "constructor_declaration",
];
const FUNCTION_VALUES: &[&str] = &["arrow_function", "function_expression"];
const CONTAINERS: &[&str] = &[
    "class_definition",
    "class_declaration",
    "abstract_class_declaration",
    "impl_item",
    "trait_item",
    "mod_item",
];
const VALUES: &[&str] = &[
    "assignment",
    "assignment_expression",
    "lexical_declaration",
    "variable_declaration",
    "field_definition",
    "public_field_definition",
    "field_declaration",
    "interface_declaration",
    "enum_declaration",
    "type_alias_declaration",
    "const_item",
    "static_item",
    "struct_item",
    "enum_item",
    "type_item",
    "const_declaration",
    "var_declaration",
    "type_declaration",
    "preproc_def",
];
const IMPORTS: &[&str] = &[
    "import_statement",
    "import_from_statement",
    "future_import_statement",
    "import_declaration",
    "use_declaration",
    "preproc_include",
    "package_clause",
    "package_declaration",
];
const OPERATOR_METHODS: &[(&str, &str)] = &[
    ("==", "__eq__"),
    ("!=", "__ne__"),
    ("<", "__lt__"),
    ("<=", "__le__"),
    (">", "__gt__"),
    (">=", "__ge__"),
    ("in", "__contains__"),
    ("not in", "__contains__"),
    ("+", "__add__"),
    ("-", "__sub__"),
    ("*", "__mul__"),
    ("/", "__truediv__"),
    ("&", "__and__"),
    ("|", "__or__"),
];
/// Containers inside one another are followed to this depth.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ItemKind {
    /// A function, a method, or a test such as `it("adds", () => {})`.
    Function,
    /// It holds other items, as a class does.
    Container,
    /// A constant, a variable, a field, or a type without methods.
    Value,
    Import,
    /// A string or an ellipsis that stands by itself, and does nothing.
    Inert,
    Statement,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    /// It is empty for an item that defines nothing.
    pub name: String,
    /// The name of the container. It is empty at the top of a file.
    pub owner: String,
    pub depth: usize,
    /// Its rows, counted from 0, with its decorators or attributes.
    pub rows: Range<usize>,
    /// The first row after those.
    pub head: usize,
    pub docstring: Option<Range<usize>>,
    /// Each name in it, with its row. A container has only those of its first line.
    pub uses: Vec<(String, usize)>,
    /// No other code shares its first or last row.
    pub has_own_rows: bool,
}

impl Item {
    pub fn is_definition(&self) -> bool {
        !self.name.is_empty()
    }
}

/// The items in order, with a container before its members. A grammar does not know every macro or
/// dialect, so what does not parse is passed over.
pub fn items(grammar: &Grammar, source: &str) -> Vec<Item> {
    let mut reader = Reader {
        source,
        items: Vec::new(),
    };
    if let Some(tree) = grammar.parse(source) {
        reader.read_members(tree.root_node(), "", 0);
    }
    reader.items
}

struct Reader<'a> {
    source: &'a str,
    items: Vec<Item>,
}

impl<'a> Reader<'a> {
    fn read_members(&mut self, parent: Node, owner: &str, depth: usize) {
        let mut first_attribute = None;
        for node in parent.named_children(&mut parent.walk()) {
            if node.kind() == "attribute_item" {
                first_attribute.get_or_insert(node.start_position().row);
            } else if !node.kind().ends_with("comment") {
                self.read(node, first_attribute.take(), owner, depth);
            }
        }
    }

    fn read(&mut self, outer: Node, first_attribute: Option<usize>, owner: &str, depth: usize) {
        let node = unwrapped(outer);
        let (kind, name, body) = self.classify(node);
        let rows = rows_of(outer);
        let head = node.start_position().row;
        let mut uses = self.names_in(outer);
        uses.retain(|(_, row)| kind != ItemKind::Container || *row <= head);
        self.items.push(Item {
            kind,
            owner: self.receiver_of(node).unwrap_or(owner).to_owned(),
            depth,
            rows: first_attribute.unwrap_or(rows.start)..rows.end,
            head,
            docstring: docstring_of(node),
            uses,
            has_own_rows: self.has_own_rows(outer),
            name: name.to_owned(),
        });
        if depth == MAX_DEPTH {
            return;
        }
        if let Some(body) = body {
            self.read_members(body, name, depth + 1);
        } else if matches!(kind, ItemKind::Statement | ItemKind::Value) {
            self.read_functions_within(node, owner, depth + 1);
        }
    }

    /// Finds the functions under an `if`, in an object, or in a wrapper that is called at once.
    fn read_functions_within(&mut self, statement: Node, owner: &str, depth: usize) {
        let mut covered_up_to = 0;
        for node in descendants(statement) {
            if node.start_byte() >= covered_up_to && FUNCTIONS.contains(&node.kind()) {
                covered_up_to = node.end_byte();
                self.read(node, None, owner, depth);
            }
        }
    }

    /// Gives the kind, the name, and the node that holds a container's members.
    fn classify<'t>(&self, node: Node<'t>) -> (ItemKind, &'a str, Option<Node<'t>>) {
        let kind = node.kind();
        let body = node.child_by_field_name("body");
        if FUNCTIONS.contains(&kind) {
            (ItemKind::Function, self.name_of(node), None)
        } else if CONTAINERS.contains(&kind) && body.is_some() {
            (ItemKind::Container, self.name_of(node), body)
        } else if IMPORTS.contains(&kind) || self.is_require(node) {
            (ItemKind::Import, "", None)
        } else if VALUES.contains(&kind) && !sets_an_element(node) && !declares_several(node) {
            let holds_function = value_of(node).is_some_and(is_function_value);
            let kind = if holds_function {
                ItemKind::Function
            } else {
                ItemKind::Value
            };
            (kind, self.name_of(node), None)
        } else if matches!(kind, "string" | "ellipsis" | "pass_statement") {
            (ItemKind::Inert, "", None)
        } else {
            self.as_test(node)
                .unwrap_or((ItemKind::Statement, "", None))
        }
    }

    /// Reads `describe("name", () => {})` as a container, and a like call to `it` as a function.
    fn as_test<'t>(&self, call: Node<'t>) -> Option<(ItemKind, &'a str, Option<Node<'t>>)> {
        let arguments = call.child_by_field_name("arguments")?;
        let title = arguments.named_child(0)?;
        let callback = arguments.named_child(arguments.named_child_count() - 1)?;
        if !title.kind().ends_with("string") || !is_function_value(callback) {
            return None;
        }
        let name = self.text(title).trim_matches(['"', '\'', '`']);
        match self.text(call.child_by_field_name("function")?) {
            "describe" | "suite" | "context" => {
                let body = callback.child_by_field_name("body");
                Some((ItemKind::Container, name, body))
            }
            "it" | "test" | "t.test" => Some((ItemKind::Function, name, None)),
            _ => None,
        }
    }

    fn name_of(&self, node: Node) -> &'a str {
        let mut named = node;
        // The name may lie inside a declarator, a list of declarations, a target or a generic type.
        loop {
            let fields = [
                "name",
                "declarator",
                "left",
                "property",
                "attribute",
                "type",
            ];
            let field = fields.iter().find_map(|it| named.child_by_field_name(it));
            match field.or_else(|| named.named_child(0)) {
                Some(inner) => named = inner,
                None => return self.text(named),
            }
        }
    }

    /// The type of a method in Go.
    fn receiver_of(&self, node: Node) -> Option<&'a str> {
        let mut inside = descendants(node.child_by_field_name("receiver")?);
        let name = inside.find(|inner| inner.kind() == "type_identifier")?;
        Some(self.text(name))
    }

    fn is_require(&self, node: Node) -> bool {
        node.kind().ends_with("_declaration")
            && value_of(node).is_some_and(|value| self.text(value).starts_with("require("))
    }

    fn names_in(&self, node: Node) -> Vec<(String, usize)> {
        let name_of = |node: Node| {
            let name = super::grammar::is_name(&node).then(|| self.text(node));
            let name = name.or_else(|| method_behind(node))?;
            Some((name.to_owned(), node.start_position().row))
        };
        descendants(node).filter_map(name_of).collect()
    }

    fn has_own_rows(&self, node: Node) -> bool {
        let before = self.source[..node.start_byte()].rsplit('\n').next();
        let text = self.text(node);
        let after = self.source[node.end_byte()..].lines().next();
        let after = after.unwrap_or_default().trim_start_matches([' ', ';']);
        let ends_row = text.ends_with('\n') || after.is_empty() || after.starts_with(['#', '/']);
        before.unwrap_or_default().trim().is_empty() && ends_row
    }

    fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }
}

/// The method that Python calls for an operator.
fn method_behind(node: Node) -> Option<&'static str> {
    let (_, method) = OPERATOR_METHODS.iter().find(|(it, _)| *it == node.kind())?;
    let is_in_python = matches!(
        node.parent()?.kind(),
        "comparison_operator" | "binary_operator"
    );
    is_in_python.then_some(*method)
}

/// The definition inside decorators, an `export`, or a statement that is one expression.
fn unwrapped(node: Node) -> Node {
    let inner = match node.kind() {
        "decorated_definition" => node.child_by_field_name("definition"),
        "export_statement" => node.child_by_field_name("declaration"),
        "expression_statement" => node.named_child(0),
        _ => None,
    };
    inner.unwrap_or(node)
}

fn value_of(node: Node) -> Option<Node> {
    let own = node.child_by_field_name("right");
    own.or_else(|| node.child_by_field_name("value"))
        .or_else(|| node.named_child(0)?.child_by_field_name("value"))
}

fn declares_several(declaration: Node) -> bool {
    let is_part =
        |node: &Node| node.kind().ends_with("_spec") || node.kind() == "variable_declarator";
    let list = declaration
        .named_child(0)
        .filter(|it| it.kind().ends_with("_spec_list"));
    let parent = list.unwrap_or(declaration);
    parent
        .named_children(&mut parent.walk())
        .filter(is_part)
        .count()
        > 1
}

fn sets_an_element(assignment: Node) -> bool {
    let target = assignment.child_by_field_name("left");
    target.is_some_and(|target| target.kind().starts_with("subscript"))
}

fn is_function_value(node: Node) -> bool {
    FUNCTION_VALUES.contains(&node.kind())
}

fn docstring_of(node: Node) -> Option<Range<usize>> {
    let first = node.child_by_field_name("body")?.named_child(0)?;
    let is_below_head = first.start_position().row > node.start_position().row;
    (is_below_head && unwrapped(first).kind() == "string").then(|| rows_of(first))
}

/// A directive of C's preprocessor ends after its line break.
fn rows_of(node: Node) -> Range<usize> {
    let (start, end) = (node.start_position(), node.end_position());
    let ends_after_break = end.column == 0 && end.row > start.row;
    start.row..end.row + usize::from(!ends_after_break)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(name: &str, source: &str, expected: &str) {
        let found = items(&Grammar::for_file(name).unwrap(), source);
        let definitions = found.iter().filter(|item| item.is_definition());
        let described: Vec<String> = definitions
            .map(|it| format!("{}.{}:{:?}", it.owner, it.name, it.rows))
            .collect();
        assert_eq!(described.join(" "), expected);
    }

    #[test]
    fn definitions_are_found_in_every_language() {
        let python = "import os\nA = 1\nclass B:\n    @property\n    def c(self):\n        pass\n";
        check("a.py", python, ".A:1..2 .B:2..6 B.c:3..6");
        let rust = "impl<T> A<T> {\n    #[inline]\n    fn b() {}\n}\nconst C: u8 = 1;\n";
        check("a.rs", rust, ".A:0..4 A.b:1..3 .C:4..5");
        let script = "const a = require('a');\nexport const b = () => 1;\nC.prototype.d = 2;\n";
        check("a.js", script, ".b:1..2 .d:2..3");
        check("a.go", "package a\nfunc (b *B) C() {}\n", "B.C:1..2");
        check("a.c", "#define A 1\nint *b(void) {}\n", ".A:0..1 .b:1..2");
        check("A.java", "class A {\n  int b() {}\n}\n", ".A:0..3 A.b:1..2");
    }

    #[test]
    fn a_test_in_javascript_is_named_by_its_title() {
        let source = "describe('cart', () => {\n  it('adds up', () => {});\n});\n";
        check("a.js", source, ".cart:0..3 cart.adds up:1..2");
    }

    #[test]
    fn a_function_under_a_condition_is_found() {
        check("a.py", "if a:\n    def b():\n        pass\n", ".b:1..3");
    }
}
