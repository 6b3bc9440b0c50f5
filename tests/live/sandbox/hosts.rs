//! The proxy. Every server here is the test's own, and stands in for the user's proxy or service.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::machine::{LEVELS, Level, Machine, in_auto_mode};
use crate::prelude::*;
use crate::support::model::replies::shell;

/// Answers each request with `served`, and keeps its head.
struct Server {
    port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, requests) = (listener.local_addr().unwrap().port(), Arc::default());
        let kept: Arc<Mutex<Vec<String>>> = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                kept.lock().unwrap().push(head.join("\n"));
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nserved");
            }
        });
        Self { port, requests }
    }

    fn as_proxy(&self) -> String {
        format!("http://ann:word@127.0.0.1:{}", self.port)
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn get(url: &str) -> String {
    format!("python3 -c 'import urllib.request as u; print(u.urlopen(\"{url}\").read().decode())'")
}

fn behind(proxy: &Server, level: Level, lines: &[&str]) -> (Model, Scratch) {
    let (model, scratch) = in_auto_mode(level, lines.iter().map(|line| shell(line)));
    (model, scratch.with_env("ALL_PROXY", proxy.as_proxy()))
}

#[test]
fn a_new_host_is_one_question_while_the_command_waits() {
    for level in LEVELS {
        let (proxy, fetch) = (Server::new(), get("http://a.test/x"));
        let line = format!("echo line >> src/a; {fetch} && {fetch}");
        let (model, scratch) = behind(&proxy, level, &[&line, &fetch]);
        let mut editor = Editor::new(&scratch);
        editor.turn("Go");
        assert_eq!(model.tool_results(), ["served\nserved", "served"]);
        assert_eq!(editor.questions().len(), 1);
        assert_eq!(scratch.read("src/a"), "one\nline\n");
        assert_contains_all(
            &proxy.requests()[0],
            &["GET http://a.test/x", "Basic YW5uOndvcmQ="],
        );
    }
}

#[test]
fn always_keeps_a_host_or_all_the_registries() {
    for (answer, next_host) in [("allow_always", "pypi.org"), ("allow_auto", "crates.io")] {
        let proxy = Server::new();
        let (model, scratch) = behind(&proxy, Level::Bubblewrap, &[&get("http://pypi.org")]);
        let mut editor = Editor::new(&scratch);
        editor.answers.push_back(answer);
        editor.turn("Go");
        model.add_replies([shell(&get(&format!("http://{next_host}")))]);
        let mut next_thread = Editor::new(&scratch);
        next_thread.turn("Go");
        assert!(next_thread.questions().is_empty());
        assert_eq!(model.tool_results(), ["served"]);
    }
}

#[test]
fn a_refused_host_is_named_whatever_the_exit_code() {
    for level in LEVELS {
        let (proxy, mut machine) = (Server::new(), Machine::new(level));
        machine
            .scratch
            .env
            .insert("ALL_PROXY".into(), proxy.as_proxy());
        machine.configure("sandbox.hosts = ['*.a.test']");
        let line = format!(
            "({}; {}) 2>&1 | head -1",
            get("http://www.a.test"),
            get("https://b.test")
        );
        assert_contains_all(
            &machine.command(&line),
            &["served", "refused a connection to `b.test`"],
        );
        assert_eq!(proxy.requests().len(), 1);
    }
}

#[test]
fn only_a_rule_that_spells_a_service_of_the_users_opens_it() {
    for level in LEVELS {
        let (service, machine) = (Server::new(), Machine::new(level));
        let fetch = get(&format!("http://localhost:{}", service.port));
        let both_ways = format!("{fetch}; no_proxy= NO_PROXY= {fetch}");
        machine.configure("sandbox.hosts = ['packages', 'localhost']");
        assert_lacks(&machine.command(&both_ways), "served");
        assert!(service.requests().is_empty());
        machine.configure(&format!("sandbox.hosts = ['localhost:{}']", service.port));
        assert_eq!(machine.command(&both_ways), "served\nserved", "{level:?}");
    }
}

#[test]
fn the_users_mirror_counts_among_the_packages() {
    let (mirror, machine) = (Server::new(), Machine::new(Level::Bubblewrap));
    let url = format!("http://127.0.0.1:{}/simple", mirror.port);
    machine.scratch.write_in_home(
        ".config/pip/pip.conf",
        format!("[global]\nindex-url = {url}"),
    );
    machine.configure("sandbox.hosts = ['packages']");
    assert_eq!(machine.command(&get(&url)), "served");
}
