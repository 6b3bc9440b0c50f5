//! Turns a web page into Markdown. Pure.

use anyhow::{Result, ensure};
use htmd::HtmlToMarkdown;
use htmd::node::Node;
use htmd::options::Options;

/// These hold nothing of the page's own text, and the model waits for every token.
const LEFT_OUT: &[&str] = &[
    "head", "script", "style", "noscript", "template", "svg", "img", "iframe", "nav", "footer",
];
/// The converter calls itself for each level, so a deeper page could overflow the stack.
const MAX_DEPTH: usize = 200;

pub fn of_html(html: &str) -> Result<String> {
    let options = Options {
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(LEFT_OUT.to_vec())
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
    fn any_depth_is_converted_or_refused() {
        assert_eq!(of_html(&("<div>".repeat(190) + "x")).unwrap(), "x");
        assert!(of_html(&"<span>".repeat(5000)).is_err());
    }
}
