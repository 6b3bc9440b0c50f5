//! `fetch`, against web servers of the tests' own.

use crate::prelude::*;

/// Serves `/page` with this HTML, and redirects `/to/ADDRESS` to that address.
fn site(html: String) -> String {
    http::serve(0, move |mut request| {
        if let Some(target) = request.path.strip_prefix("/to/") {
            let location = format!("Location: {target}\r\n");
            request.write_head(302, &location);
        } else if request.path == "/page" {
            request.write_head(200, "Content-Type: text/html; charset=utf-8\r\n");
            request.write(html.clone());
        } else {
            request.write_head(404, "");
        }
    })
}

fn fetch(url: String) -> Value {
    call("fetch", json!({"url": url}))
}

/// Gives the last result, and how many questions were asked.
fn play<const N: usize>(urls: [String; N], answers: &[&'static str]) -> (String, usize) {
    let (model, scratch) = scripted_in_mode("auto", urls.map(fetch));
    let mut editor = Editor::bare(&scratch);
    editor.answers.extend(answers);
    editor.turn("Go");
    (
        model.tool_results().pop().unwrap(),
        editor.questions().len(),
    )
}

#[test]
fn a_page_comes_as_markdown_after_one_question() {
    let site = site("<h1>Título</h1><script>junk</script>".into());
    assert_eq!(
        play([format!("{site}/to//page")], &[]),
        ("# Título".into(), 1)
    );
}

#[test]
fn a_host_can_be_allowed_for_good() {
    let site = site("Text".into());
    let urls = [format!("{site}/missing"), format!("{site}/page")];
    assert_eq!(play(urls, &["allow_always"]), ("Text".into(), 1));
}

#[test]
fn a_redirect_to_another_host_is_asked_about_anew() {
    let (first, second) = (site(String::new()), site("Text".into()));
    let url = format!("{first}/to/{second}/page");
    let (result, questions) = play([url], &["allow_always", "reject_once"]);
    assert_contains(&result, "rejected");
    assert_eq!(questions, 2);
}

#[test]
fn only_the_web_is_fetched() {
    let site = site(String::new());
    let (result, _) = play([format!("{site}/to/file:///no/such/file")], &[]);
    assert_contains(&result, "only an http://");
}

#[test]
fn a_missing_page_is_an_error() {
    let (result, _) = play([site(String::new()) + "/missing"], &[]);
    assert_contains(&result, "404 Not Found");
}

#[test]
fn a_long_page_goes_on_in_a_file() {
    let html: String = (1..=3000)
        .map(|number| format!("<p>Part {number}</p>"))
        .collect();
    let (model, scratch) = scripted([fetch(site(html) + "/page")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    let result = model.tool_results().remove(0);
    assert!(result.len() < 9000);
    let (_, path) = result.trim_end_matches(']').rsplit_once("path=").unwrap();

    model.add_replies([read_line(path, 5999)]);
    editor.turn("More");

    assert_contains(&model.tool_results()[1], "Part 3000");
    assert_eq!(editor.questions().len(), 1);
}

#[test]
fn a_page_is_read_in_the_encoding_that_it_declares() {
    let site = http::serve(0, |mut request| {
        request.write_head(200, "Content-Type: text/plain; charset=\"ISO-8859-1\"\r\n");
        request.write(b"Caf\xe9");
    });
    assert_eq!(play([site], &[]).0, "Café");
}
