//! Which approvals a command line needs.

use do_something::permissions::rules::{Rule, for_command};

/// Stands in for the file system. The project holds `.env`, and a link that leads out of it.
fn is_harmless(path: &str) -> bool {
    let is_outside = path.starts_with(['/', '~']) || path.contains("..") || path == "sub/link";
    !is_outside && !path.ends_with(".env")
}

/// Checks that a line is allowed by the approvals for exactly these programs.
#[track_caller]
fn needs_programs(line: &str, programs: &[&str]) {
    let mut expected = Vec::new();
    for program in programs {
        expected.push(Rule::Program(program.to_string()));
    }
    assert_eq!(for_command(line, &is_harmless), expected, "{line}");
}

/// Checks that each line is allowed only by an approval of that very line.
#[track_caller]
fn each_needs_its_exact_line(lines: &[&str]) {
    for line in lines {
        let expected = [Rule::Line(line.to_string())];
        assert_eq!(for_command(line, &is_harmless), expected, "{line}");
    }
}

#[test]
fn a_filter_that_reads_only_its_pipe_needs_no_approval() {
    let filters = [
        "head",
        "head -20",
        "head -c 100",
        "tail -n 5",
        "tail -n5",
        "tail -n +2",
        "cat -n",
        "wc -l",
        "sort -rn | uniq -c",
        "uniq -w 8",
        "grep 8080",
        "grep -v 1",
        "grep -A 3 error",
        "grep -iA 3 error",
        "grep error -B2 -m 1",
    ];
    for filter in filters {
        needs_programs(&format!("ls | {filter}"), &["ls"]);
    }
}

#[test]
fn a_numeric_pattern_does_not_hide_a_file_operand() {
    each_needs_its_exact_line(&[
        "git status | grep -v 1 .env",
        "ls | grep 8080 .env",
        "ls | grep -v 9 /outside/file",
        "ls | grep -A 3 1 .env",
        "ls | grep -A3 1 .env",
    ]);
}

#[test]
fn a_dash_as_the_pattern_does_not_hide_a_file_operand() {
    each_needs_its_exact_line(&["ls | grep - .env", "ls | grep -v - /outside/file"]);
}

#[test]
fn a_file_named_by_a_number_is_an_operand() {
    needs_programs("ls | grep x 2", &["ls", "grep"]);
    needs_programs("ls | cat 2", &["ls", "cat"]);
    needs_programs("ls | cat -n 2", &["ls", "cat"]);
    needs_programs("ls | wc -c 2", &["ls", "wc"]);
    needs_programs("ls | head -n 1 2", &["ls", "head"]);
    needs_programs("ls | tail -5c 2", &["ls", "tail"]);
    each_needs_its_exact_line(&["ls | uniq - 2", "ls | sort -n 2"]);
}

#[test]
fn a_filter_with_an_unknown_flag_needs_approval() {
    needs_programs("ls | grep -f patterns", &["ls", "grep"]);
    each_needs_its_exact_line(&["ls | sort -o x", "ls | grep -r x"]);
}

#[test]
fn a_filter_without_a_pipe_needs_approval() {
    needs_programs("ls; tail -n 5", &["ls", "tail"]);
}
