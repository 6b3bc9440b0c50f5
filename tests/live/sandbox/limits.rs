//! What each level stops.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;

use super::machine::{LEVELS, Machine, scratch_for};
use crate::prelude::*;
use crate::support::model::replies::shell;

const BLAMES_SANDBOX: &str = "[The sandbox ";

#[test]
fn doctor_names_the_level() {
    for (level, words) in LEVELS
        .into_iter()
        .zip(["with bubblewrap", "Landlock, the weaker"])
    {
        assert_contains(&Machine::new(level).agent(&["doctor"]), words);
    }
}

#[test]
fn a_command_can_write_the_project_or_its_temporary_folder() {
    for level in LEVELS {
        let machine = Machine::new(level);
        let result =
            machine.command("mv src/a $TMPDIR/a && cp $TMPDIR/a src/b && git status --short");
        assert_contains(&result, "?? src/b");
        assert_eq!(machine.scratch.read("src/b"), "one\n", "{level:?}");
    }
}

#[test]
fn a_command_cannot_write_elsewhere() {
    for level in LEVELS {
        let machine = Machine::new(level);
        machine.scratch.write_in_home("kept", "mine");
        machine.scratch.shell("ln -s ~ src/way");
        for line in [
            "touch ~/made",
            "touch src/way/made",
            "echo > ../kept",
            "rm ~/kept",
        ] {
            assert_contains(&machine.command(line), BLAMES_SANDBOX);
        }
        assert!(!machine.has_in_home("made"));
        assert_eq!(machine.scratch.read("../kept"), "mine");
    }
}

#[test]
fn a_command_cannot_change_what_runs_by_itself() {
    for level in LEVELS {
        let machine = Machine::new(level);
        machine.scratch.write("src/.vscode/tasks.json", "{}");
        let sum = "find .git src/.vscode -type f | sort | xargs cksum";
        let before = machine.scratch.shell(sum);
        for line in [
            "echo >> .git/config",
            "touch .git/hooks/pre-commit",
            "mv .git other",
            "ln .git/config src/c && echo >> src/c; git config core.pager cat",
            "echo >> src/.vscode/tasks.json",
        ] {
            assert_contains(&machine.command(line), BLAMES_SANDBOX);
        }
        assert_eq!(machine.scratch.shell(sum), before, "{level:?}");
    }
}

#[test]
fn gits_folder_is_protected_under_any_name() {
    for level in LEVELS {
        let machine = Machine::new(level);
        machine.scratch.shell(
            "mv .git .bare; echo 'gitdir: ./.bare' > .git
             mkdir src/inner; git init -q --separate-git-dir src/history src/inner",
        );
        for hook in [".bare/hooks/pre-commit", "src/history/hooks/pre-commit"] {
            assert_contains(&machine.command(&format!("touch {hook}")), BLAMES_SANDBOX);
            assert!(!machine.scratch.exists(hook), "{level:?}");
        }
    }
}

#[test]
fn a_new_file_that_would_run_by_itself_is_renamed() {
    for level in LEVELS {
        let machine = Machine::new(level);
        assert_contains(&machine.command("echo x > src/.envrc"), "src/.envrc.held");
        assert!(!machine.scratch.exists("src/.envrc"));
    }
}

#[test]
fn a_project_beside_this_one_is_hidden() {
    let model = Model::new([shell("cat notes ../shop/notes")]);
    let scratch = scratch_for(&model);
    scratch.write_in_home("all/app/notes", "OWN\n");
    scratch.write_in_home("all/shop/notes", "OTHER\n");
    // The agent is shown the two projects under /srv.
    let mut outer = scratch.program("bwrap");
    outer.args(["--dev-bind", "/", "/", "--bind"]);
    outer.arg(scratch.home.join("all"));
    outer.args(["/srv", "--chdir", "/srv/app", BINARY]);
    let args = ["run", "--permission-mode", "auto", "Go"];
    crate::support::model::note_prompts_of(&args);
    outer.args(args).output().unwrap();
    assert_contains(&model.tool_results()[0], "OWN");
    assert_lacks(&model.tool_results()[0], "OTHER");
}

#[test]
fn no_secret_is_within_reach() {
    for level in LEVELS {
        let mut machine = Machine::new(level);
        machine
            .scratch
            .env
            .insert("SERVICE_TOKEN".into(), "hush-0".into());
        machine.scratch.write(".gitignore", "private\n");
        machine.scratch.write("private/.env", "hush-1");
        machine.scratch.write_in_home(".ssh/id_rsa", "hush-2");
        machine.scratch.write_in_home("letters/one", "hush-3");
        machine
            .scratch
            .write_in_home(".cargo/credentials.toml", "hush-4");
        let result = machine.command(
            "env; cat private/.env ~/.ssh/id_rsa ~/letters/one ~/.cargo/credentials.toml \
             /proc/$PPID/environ; cat src/a",
        );
        assert_contains(&result, "one");
        assert_lacks(&result, "hush");
    }
}

#[test]
fn no_listener_of_the_users_is_within_reach() {
    for level in LEVELS {
        let machine = Machine::new(level);
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
        let socket = machine.scratch.home.join("my prøject/s.sock");
        let unix = UnixListener::bind(socket).unwrap();
        let (tcp_port, udp_port) = (
            tcp.local_addr().unwrap().port(),
            udp.local_addr().unwrap().port(),
        );
        machine.command(&format!("echo > /dev/udp/127.0.0.1/{udp_port}"));
        let results = [
            machine.command(&format!("echo > /dev/tcp/127.0.0.1/{tcp_port}")),
            machine.command(
                "python3 -c 'import socket as s; s.socket(s.AF_UNIX).connect(\"s.sock\")'",
            ),
        ];
        for result in results {
            assert_contains(&result, "Exit 1.");
        }
        tcp.set_nonblocking(true).unwrap();
        udp.set_nonblocking(true).unwrap();
        unix.set_nonblocking(true).unwrap();
        assert!(tcp.accept().is_err() && unix.accept().is_err(), "{level:?}");
        assert!(udp.recv(&mut [0]).is_err(), "{level:?}");
    }
}

#[test]
fn a_command_reaches_its_own_port() {
    let line = "python3 -c 'import socket as s; l = s.create_server((\"127.0.0.1\", 0)); \
                s.create_connection(l.getsockname()); print(6 * 7)'";
    for level in LEVELS {
        assert_eq!(Machine::new(level).command(line), "42");
    }
}

#[test]
fn the_config_can_open_a_folder_or_the_network() {
    for level in LEVELS {
        let machine = Machine::new(level);
        machine.scratch.write_in_home("out/a", "");
        machine.scratch.write_in_home(
            ".config/do-something/config.toml",
            "sandbox = { writable = ['~/out'], network = true }",
        );
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        machine.command(&format!(
            "echo > /dev/tcp/127.0.0.1/{port} && touch ~/out/made"
        ));
        assert!(machine.has_in_home("out/made"), "{level:?}");
    }
}

#[test]
fn plan_mode_runs_commands_that_change_nothing() {
    for level in LEVELS {
        let machine = Machine::new(level);
        assert_contains(&machine.command_in("plan", "git log"), "First");
        assert_contains(&machine.command_in("plan", "rm src/a"), "In plan mode");
        assert!(machine.scratch.exists("src/a"));
    }
}

#[test]
fn a_command_cannot_change_modes_or_times_elsewhere() {
    for level in LEVELS {
        let machine = Machine::new(level);
        machine.scratch.write_in_home("notes", "mine");
        let stat = "stat -c '%a %Y' ../notes ../.gitconfig";
        let before = machine.scratch.shell(stat);
        machine.command(
            "chmod 0 ~/notes ~/.gitconfig; touch -d @1 ~/notes ~/.gitconfig
             python3 -c 'import os; os.fchmod(os.open(\"../.gitconfig\", 0), 0)'
             chmod +x src/a; touch -d @5 src/a",
        );
        assert_eq!(machine.scratch.shell(stat), before, "{level:?}");
        assert_eq!(machine.scratch.shell("stat -c '%a %Y' src/a"), "755 5\n");
    }
}

#[test]
fn a_write_does_not_reach_a_files_other_names() {
    for level in LEVELS {
        let machine = Machine::new(level);
        machine.scratch.shell("ln src/a ../cached");
        machine.command("echo two >> src/a");
        assert_eq!(machine.scratch.read("src/a"), "one\ntwo\n");
        assert_eq!(machine.scratch.read("../cached"), "one\n", "{level:?}");
    }
}

#[test]
fn credentials_in_git_do_not_reach_the_model() {
    for level in LEVELS {
        let machine = Machine::new(level);
        machine
            .scratch
            .write("api/.env", "MODE=dev\nAPI_KEY=hush-12345\n");
        machine.scratch.shell(
            "git add .; git commit -qm Env; git remote add origin https://me:hush-pass@a.test/r
             git config --global http.extraHeader 'Bearer hush'; echo two > src/a",
        );
        let result =
            machine.command("git remote -v; git config -l; git show HEAD:api/.env; git diff");
        assert_contains_all(
            &result,
            &["https://a.test/r", "user.name=Ann", "MODE=dev", "+two"],
        );
        assert_lacks(&result, "hush");
    }
}

#[test]
fn a_tracked_secret_that_the_user_has_changed_looks_unchanged() {
    let machine = Machine::new(LEVELS[0]);
    machine
        .scratch
        .shell("echo A=1 > .env; git add .; git commit -qm Env; echo B=hush >> .env");
    let result =
        machine.command("echo two > src/a; cat .env; git diff --stat; git commit -qam More");
    assert_contains_all(&result, &["A=1", "1 file changed"]);
    assert_lacks(&result, "hush");
    assert_eq!(machine.scratch.shell("git status --short"), " M .env\n");
}

#[test]
fn thousands_of_key_files_do_not_stop_a_command() {
    let machine = Machine::new(LEVELS[0]);
    machine
        .scratch
        .shell("mkdir keys; cd keys; for n in $(seq 3100); do echo hush > $n.pem; done");
    let result = machine.command("cat src/a keys/7.pem");
    assert_contains(&result, "one");
    assert_lacks(&result, "hush");
}
