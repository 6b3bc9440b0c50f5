//! Turns a web page into Markdown. Pure.

use anyhow::{Result, ensure};
use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::Options;
use htmd::{Element, HtmlToMarkdown};

/// These hold nothing of the page's own text, and the model waits for every token.
const LEFT_OUT: &[&str] = &[
    "head", "script", "style", "noscript", "template", "svg", "img", "iframe", "nav", "footer",
];
/// The converter calls itself for each level, so a deeper page could overflow the stack.
const MAX_DEPTH: usize = 200;
/// A cell spans at most this many columns, so that a page cannot grow much.
const MAX_SPAN: usize = 20;

pub fn of_html(html: &str) -> Result<String> {
    let options = Options {
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(LEFT_OUT.to_vec())
        .add_handler(vec!["sup", "sub"], raised_or_lowered)
        .add_handler(vec!["table"], table)
        .build();
    let tree = converter.html_to_tree(html)?;
    let root = tree.root();
    ensure!(
        !is_deeper_than(MAX_DEPTH, &root),
        "its HTML is nested too deeply"
    );
    let main = root.find(|node| node.tag_name() == Some("main"));
    Ok(converter.convert(main.as_ref().unwrap_or(&root))?)
}

/// Without a mark, 10 to the power of 6 would read as 106.
fn raised_or_lowered(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let mark = match element.node.tag_name() {
        Some("sup") => '^',
        _ => '_',
    };
    let content = handlers.walk_children_content(element.node, element.context);
    Some(match content.trim() {
        "" => content.into(),
        word if word.chars().all(char::is_numeric) => format!("{mark}{word}").into(),
        more => format!("{mark}({more})").into(),
    })
}

/// Keeps each value in its column. Cells are not padded, since the model pays for every space.
fn table(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let content_of = |node: &Node<'_>| handlers.walk_children_content(node, element.context);
    let mut text = String::from("\n\n");
    let children = element.node.children();
    let mut sections = Vec::new();
    for child in children.iter() {
        match child.tag_name() {
            Some("caption") => text += &format!("{}\n\n", content_of(&child).trim()),
            _ => sections.push(child),
        }
    }
    // The parser puts every row into a section, such as `tbody`.
    let sections: Vec<_> = sections.iter().map(Node::children).collect();
    let rows = sections.iter().flat_map(|section| section.iter());
    let rows = rows.filter(|it| it.tag_name() == Some("tr"));
    // For each column, the number of the first row that no cell from above reaches into.
    let mut free_from: Vec<usize> = Vec::new();
    for (number, row) in rows.enumerate() {
        let mut column = 0;
        let cells = row.children();
        for cell in cells
            .iter()
            .filter(|it| matches!(it.tag_name(), Some("td" | "th")))
        {
            while free_from.get(column).is_some_and(|first| *first > number) {
                text += "| ";
                column += 1;
            }
            let span = |name| {
                cell.attr(name)
                    .and_then(|it| it.parse().ok())
                    .unwrap_or(1_usize)
            };
            let width = span("colspan").clamp(1, MAX_SPAN);
            let words = content_of(&cell)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ");
            text += &format!("| {} {}", words.replace('|', "\\|"), "| ".repeat(width - 1));
            if span("rowspan") > 1 && column < MAX_SPAN * MAX_SPAN {
                free_from.resize(free_from.len().max(column + width), 0);
                free_from[column..column + width].fill(number.saturating_add(span("rowspan")));
            }
            column += width;
        }
        text += "|\n";
        if number == 0 {
            text += &format!("{}|\n", "|-".repeat(column));
        }
    }
    Some((text + "\n").into())
}

fn is_deeper_than(depth: usize, node: &Node<'_>) -> bool {
    depth == 0
        || node
            .children()
            .iter()
            .any(|child| is_deeper_than(depth - 1, &child))
}

#[cfg(test)]
mod tests {
    use super::of_html;

    #[test]
    fn only_the_main_text_is_kept() {
        let html = "<p>Menu</p><main><h1>Größe</h1><script>x</script><p>A <b>b</b></p></main>";
        assert_eq!(of_html(html).unwrap(), "# Größe\n\nA **b**");
    }

    #[test]
    fn an_exponent_stays_one() {
        let html = "10<sup>6</sup>, 2<sup>n+1</sup>, H<sub>2</sub>O";
        assert_eq!(of_html(html).unwrap(), "10^6, 2^(n+1), H_2O");
    }

    #[test]
    fn each_value_stays_in_its_column() {
        let html = "<table><tr><th>API<th colspan=2>On<tr><th rowspan=2>inotify<td>yes<td>no\
                    <tr><td>a long cell<td><b>b</b></table>";
        assert_eq!(
            of_html(html).unwrap(),
            "| API | On | |\n|-|-|-|\n| inotify | yes | no |\n| | a long cell | **b** |"
        );
    }

    #[test]
    fn any_depth_is_converted_or_refused() {
        assert_eq!(of_html(&("<div>".repeat(190) + "x")).unwrap(), "x");
        assert!(of_html(&"<span>".repeat(5000)).is_err());
    }
}
