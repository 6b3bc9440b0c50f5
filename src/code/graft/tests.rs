use super::{Misfit, graft};

const PYTHON: &str = r#"import os


@cache
def area(width, height):
    """The area.

    >>> area(2, 3)
    6
    """
    # Both are in metres.
    size = width + height  # Square metres.
    return size


def name():
    return os.name
"#;
const CLASSES: &str = "class A:\n    def size(self):\n        return self.rows\n\n\n\
                       class B:\n    def size(self):\n        return len(self.cells) + 1\n";

#[track_caller]
fn check(name: &str, file: &str, block: &str, expected: &str) {
    assert_eq!(graft(name, file, block).unwrap().text, expected);
}

#[test]
fn a_function_keeps_its_decorators_its_docstring_and_its_comments() {
    let block = "def area(width, height):\n    size = width + height\n    return size * 2\n";
    let expected = PYTHON.replace("return size", "return size * 2");
    check("a.py", PYTHON, block, &expected);
}

#[test]
fn a_shortened_docstring_does_not_replace_the_whole_one() {
    let block = "def area(width, height):\n    \"\"\"The area.\"\"\"\n    size = width + height\n    return size";
    check("a.py", PYTHON, block, PYTHON);
}

#[test]
fn a_new_function_follows_the_last_one_and_its_import_joins_the_others() {
    let block = "import re\n\ndef words(text):\n    return re.split(' ', text)\n";
    let with_import = PYTHON.replace("import os\n", "import os\nimport re\n");
    let expected = format!("{with_import}\n\ndef words(text):\n    return re.split(' ', text)\n");
    check("a.py", PYTHON, block, &expected);
}

#[test]
fn an_example_of_use_is_left_out() {
    let grafted = graft(
        "a.py",
        PYTHON,
        "def name():\n    return 1\n\nprint(name())\n",
    )
    .unwrap();
    assert_eq!(grafted.text, PYTHON.replace("os.name", "1"));
    assert_eq!(grafted.left_out, ["print(name())"]);
}

#[test]
fn of_two_methods_with_one_name_the_more_alike_is_meant() {
    let block = "def size(self):\n    return len(self.cells)\n";
    check("a.py", CLASSES, block, &CLASSES.replace(" + 1", ""));
}

#[test]
fn a_class_keeps_the_methods_that_the_block_leaves_out() {
    let block = "class A:\n    def clear(self):\n        self.rows = 0\n";
    let added = "self.rows\n\n    def clear(self):\n        self.rows = 0\n";
    check(
        "a.py",
        CLASSES,
        block,
        &CLASSES.replace("self.rows\n", added),
    );
}

#[test]
fn a_new_method_of_an_unknown_class_is_refused() {
    let misfit = graft("a.py", CLASSES, "def clear(self):\n    pass\n").unwrap_err();
    assert_eq!(misfit, Misfit::UnclearOwner("clear".into()));
}

#[test]
fn a_method_in_javascript_may_come_without_its_class() {
    let file = "export class A {\n  size() {\n    return 1;\n  }\n}\n";
    check(
        "a.js",
        file,
        "size() {\n  return 2;\n}",
        &file.replace('1', "2"),
    );
}

#[test]
fn a_function_stays_public() {
    let file = "/// One.\npub fn a() -> u8 {\n    1\n}\n";
    check(
        "a.rs",
        file,
        "fn a() -> u8 {\n    2\n}",
        &file.replace("  1", "  2"),
    );
}

#[test]
fn the_first_lines_of_a_function_do_not_cut_off_its_rest() {
    let file = "def a():\n    b = 1\n    c = 2\n    d = 3\n    return b + c + d\n";
    check(
        "a.py",
        file,
        "def a():\n    b = 5\n",
        &file.replace('1', "5"),
    );
}

#[test]
fn lines_from_inside_a_function_replace_those_that_they_resemble() {
    let expected = PYTHON.replace("width + height  # Square metres.", "width * height");
    check("a.py", PYTHON, "size = width * height", &expected);
}

#[test]
fn a_whole_file_loses_the_statements_that_it_leaves_out() {
    let file = "const a = 1;\nconsole.log('debug');\nstart(a);\n";
    let block = "const a = 1;\nstart(a);\n";
    check("a.js", file, block, block);
}

#[test]
fn a_setting_replaces_the_one_with_its_key_and_a_new_one_is_added() {
    let file = "[a]\nrows = 1\nwide = no\n";
    check("a.ini", file, "rows = 20", &file.replace('1', "20"));
    check(
        "a.ini",
        file,
        "columns = 1",
        &format!("{file}columns = 1\n"),
    );
}

#[test]
fn a_line_that_fits_two_places_needs_its_neighbour() {
    let file = "[a]\nrows = 1\n\n[b]\nrows = 1\n";
    let misfit = graft("a.ini", file, "rows = 2").unwrap_err();
    assert_eq!(misfit, Misfit::SeveralPlaces);
    check(
        "a.ini",
        file,
        "[b]\nrows = 2",
        "[a]\nrows = 1\n\n[b]\nrows = 2\n",
    );
}

#[test]
fn lines_that_a_change_skips_stay() {
    let file = "[a]\nwide = no\nrows = 1\n";
    check("a.ini", file, "[a]\nrows = 2", &file.replace('1', "2"));
}

#[test]
fn a_function_under_another_name_is_a_rename() {
    let block = "def system():\n    return os.name\n";
    let names = ("name".to_owned(), "system".to_owned());
    assert_eq!(super::renamed("a.py", PYTHON, block), Some(names));
    assert_eq!(
        super::renamed("a.py", PYTHON, "def system():\n    return 1\n"),
        None
    );
}

#[test]
fn a_block_with_the_first_and_the_last_item_drops_none_between_them() {
    let file =
        "import os\nimport sys\nsetup()\ndef helper():\n    pass\ndef main():\n    return 1\n";
    for result in ['1', '2'] {
        let block = format!("import os\ndef main():\n    return {result}\n");
        check(
            "a.py",
            file,
            &block,
            &file.replace('1', &result.to_string()),
        );
    }
}

#[test]
fn another_definition_of_the_same_name_replaces_nothing() {
    for (name, file, block) in [
        (
            "a.rs",
            "impl A {\n    fn new() {}\n}\n",
            "impl Show for A {\n    fn show() {}\n}\n",
        ),
        (
            "a.js",
            "A.prototype.size = () => 1;\n",
            "B.prototype.size = () => 2;\n",
        ),
        (
            "a.py",
            "class A:\n    def size(self):\n        pass\n",
            "def size(rows):\n    return 2\n",
        ),
        (
            "a.py",
            "class A:\n    @property\n    def x(self):\n        pass\n",
            "@x.setter\ndef x(self, to):\n    pass\n",
        ),
        (
            "a.go",
            "package a\nconst (\n\tA = 1\n\tB = 2\n)\n",
            "const A = 5\n",
        ),
        ("a.ini", "[a]\nrows = 1\n", "[b]\nrows = 2\n"),
    ] {
        let text = graft(name, file, block).unwrap().text;
        assert!(
            file.lines().all(|line| text.contains(line)) && text != file,
            "{text}"
        );
    }
}

#[test]
fn line_endings_and_a_byte_order_mark_are_kept() {
    let file = "\u{feff}// é\r\nfunction a() {\r\n  return 1;\r\n}\r\nlet b;\nlet c;";
    let block = "function a() {\n  return 2;\n}\n";
    check("a.js", file, block, &file.replace('1', "2"));
}

#[test]
fn a_function_that_is_sent_unchanged_changes_nothing() {
    let file = "def a():\n    return 1\n\n\n\"\"\"\nNotes.\n\"\"\"\n";
    check("a.py", file, "def a():\n    return 1\n", file);
}
