//! What the user's environment leads to works in the sandbox, or is named.

use super::machine::{LEVELS, Machine, in_auto_mode};
use crate::prelude::*;
use crate::support::model::replies::{read, shell, write};

#[test]
fn the_model_is_told_of_the_sandbox_with_the_prompt() {
    let machine = Machine::new(LEVELS[0]);
    machine.results_of([]);
    assert_contains_all(
        &machine.last_told(),
        &["Go", "Commands run in a sandbox", "outside"],
    );
}

#[test]
fn gems_homebrew_and_skills_work() {
    for level in LEVELS {
        let mut machine = Machine::new(level);
        let scratch = &mut machine.scratch;
        scratch.write_in_home("gems/lib.rb", "gem\n");
        scratch.write_in_home("brew/Cellar/tool/bin/tool", "#!/bin/sh\necho brewed");
        scratch.write_in_home(".claude/skills/count/SKILL.md", "Counts.");
        scratch.write_in_home(".claude/skills/count/count.sh", "echo counted");
        scratch.shell(
            "cd ~/brew; chmod +x Cellar/*/bin/*; mkdir bin; ln -s ../Cellar/tool/bin/tool bin",
        );
        let path = format!(
            "{}:{}",
            scratch.home.join("brew/bin").display(),
            scratch.shell("printf %s \"$PATH\"")
        );
        scratch.env.insert("PATH".into(), path);
        scratch.env.insert(
            "GEM_HOME".into(),
            scratch.home.join("gems").display().to_string(),
        );
        let result =
            machine.command("cat $GEM_HOME/lib.rb; tool; sh ~/.claude/skills/count/count.sh");
        assert_eq!(result, "gem\nbrewed\ncounted", "{level:?}");
    }
}

#[test]
fn a_path_through_a_link_to_the_project_works() {
    for level in LEVELS {
        let machine = Machine::new(level);
        machine.scratch.shell("ln -s \"$PWD\" ../code");
        assert_eq!(
            machine.command("echo two >> ~/code/src/a; cat ~/code/src/a"),
            "one\ntwo"
        );
    }
}

#[test]
fn what_is_withheld_is_named() {
    for level in LEVELS {
        let mut machine = Machine::new(level);
        let scratch = &mut machine.scratch;
        scratch.write_in_home("datasets/a.csv", "");
        scratch.write_in_home("sdk2/a", "");
        scratch.shell("ln -s ~/datasets data");
        scratch.env.insert("TRACKER_TOKEN".into(), "abc".into());
        scratch.env.insert(
            "MY_SDK".into(),
            scratch.home.join("sdk2").display().to_string(),
        );
        let results = machine.commands(&[
            "python3 -c 'import glob; print(glob.glob(\"da\" + \"ta/*\"))'",
            "python3 -c 'import os; os.environ[\"tracker_token\".upper()]'",
        ]);
        assert_contains(&results[0], "hides `~/datasets`");
        assert_contains_all(&results[1], &["withholds `$TRACKER_TOKEN`", "`$MY_SDK`"]);
        machine.configure("sandbox.env = ['TRACKER_TOKEN']");
        assert_eq!(machine.command("echo $TRACKER_TOKEN"), "abc");
    }
}

#[test]
fn the_file_tools_and_the_shell_see_one_temporary_folder() {
    for level in LEVELS {
        let machine = Machine::new(level);
        let name = format!("/tmp/test-{}", fastrand::u64(..));
        let results = machine.results_of([
            write(&format!("{name}.in"), "from the tool\n"),
            shell(&format!(
                "cat {name}.in; echo from the shell > {name}.out; ln -s ~/.gitconfig {name}.link"
            )),
            read(&format!("{name}.out")),
            read(&format!("{name}.link")),
            shell(&format!("rm {name}.in {name}.out {name}.link")),
        ]);
        assert_eq!(results[1], "from the tool", "{level:?}");
        assert_contains(&results[2], "from the shell");
        assert_contains(&results[3], "nobody is there");
        assert_eq!(results[4], "Exit 0, no output.");
    }
}

#[test]
fn pools_terminals_and_unix_sockets_work_with_or_without_the_network() {
    let script = "import multiprocessing, os, pty
if __name__ == '__main__':
    ours, theirs = pty.openpty(); os.write(theirs, b'x'); assert os.read(ours, 1) == b'x'
    print(multiprocessing.get_context('forkserver').Pool(1).map(abs, [-42]))";
    for level in LEVELS {
        for network in [false, true] {
            let machine = Machine::new(level);
            machine.configure(&format!("sandbox.network = {network}"));
            machine.scratch.write("pool.py", script);
            assert_eq!(
                machine.command("python3 pool.py"),
                "[42]",
                "{level:?} {network}"
            );
        }
    }
}

#[test]
fn a_program_that_is_built_beside_a_secret_or_in_tmp_runs() {
    for level in LEVELS {
        let machine = Machine::new(level);
        machine.scratch.write(".env", "hush");
        let line =
            "mkdir -p out/bin; cp /bin/echo out/bin; cp /bin/echo .; out/bin/echo 4; ./echo 2";
        assert_eq!(machine.command(line), "4\n2", "{level:?}");
        let in_tmp = format!("cd $(mktemp -dp /tmp); {line}; rm -r $PWD");
        assert_eq!(machine.command(&in_tmp), "4\n2", "{level:?}");
    }
}

#[test]
fn a_command_can_read_the_whole_output_of_an_earlier_one() {
    for level in LEVELS {
        let (model, scratch) = in_auto_mode(level, [shell("seq 50000")]);
        let mut editor = Editor::bare(&scratch);
        editor.turn("Go");
        let result = model.tool_results().remove(0);
        let path = result
            .rsplit_once("Whole output: ")
            .unwrap()
            .1
            .split(']')
            .next()
            .unwrap();
        model.add_replies([shell(&format!("grep -c . '{path}'"))]);
        editor.turn("Count");
        assert_contains(&model.tool_results()[1], "50000");
    }
}

#[test]
fn a_skill_in_a_folder_for_its_subject_can_run_its_script() {
    for level in LEVELS {
        let machine = Machine::new(level);
        let skill = ".claude/skills/data/count";
        machine
            .scratch
            .write_in_home(format!("{skill}/SKILL.md"), "Count.");
        machine
            .scratch
            .write_in_home(format!("{skill}/run.sh"), "echo COUNTED");
        assert_contains(&machine.command(&format!("sh ~/{skill}/run.sh")), "COUNTED");
    }
}
