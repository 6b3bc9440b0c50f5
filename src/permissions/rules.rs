//! What "always allow" means, and which approvals a command line needs. Pure.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::command_line::{Part, parse};
use super::filters;
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "value", rename_all = "snake_case")]
pub enum Rule {
    /// Ordinary files in the project.
    Edits,
    Read(PathBuf),
    Write(PathBuf),
    /// A program with its subcommand, and any harmless arguments.
    Program(String),
    Line(String),
    Mcp(String),
}

impl Rule {
    /// For a button, beside the card that shows the rest.
    pub fn label(&self) -> String {
        match self {
            Self::Edits => "edits in this project".into(),
            Self::Read(_) | Self::Write(_) => "this path".into(),
            Self::Program(words) => text::one_line(words),
            Self::Line(_) => "this exact command".into(),
            Self::Mcp(_) => "this tool".into(),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Edits => self.label(),
            Self::Read(path) => format!("reading {}", text::code(&path.to_string_lossy())),
            Self::Write(path) => format!("writing {}", text::code(&path.to_string_lossy())),
            Self::Program(words) => format!("{} with any arguments", text::code(words)),
            Self::Line(line) => format!("exactly {}", text::code(line)),
            Self::Mcp(name) => format!("the tool {}", text::code(name)),
        }
    }
}

/// Programs that run or destroy whatever their arguments say.
const BY_LINE: &[&str] = &[
    "sh",
    "bash",
    "dash",
    "zsh",
    "ksh",
    "fish",
    "csh",
    "tcsh",
    "pwsh",
    "busybox",
    "python",
    "pypy",
    "node",
    "nodejs",
    "deno",
    "bun",
    "ruby",
    "perl",
    "php",
    "lua",
    "luajit",
    "java",
    "julia",
    "rscript",
    "tclsh",
    "osascript",
    "awk",
    "gawk",
    "mawk",
    "sed",
    "ed",
    "ex",
    "vi",
    "vim",
    "nvim",
    "emacs",
    "sqlite",
    "psql",
    "mysql",
    "gdb",
    "env",
    "sudo",
    "doas",
    "su",
    "xargs",
    "find",
    "fd",
    "eval",
    "exec",
    "command",
    "builtin",
    "source",
    "",
    "trap",
    "alias",
    "export",
    "set",
    "time",
    "timeout",
    "nice",
    "ionice",
    "nohup",
    "setsid",
    "stdbuf",
    "watch",
    "flock",
    "chroot",
    "unshare",
    "strace",
    "script",
    "parallel",
    "ssh",
    "scp",
    "rsync",
    "curl",
    "wget",
    "nc",
    "npx",
    "pnpx",
    "bunx",
    "uvx",
    "pipx",
    "tsx",
    "ts-node",
    "tar",
    "rm",
    "rmdir",
    "unlink",
    "shred",
    "dd",
    "mv",
    "cp",
    "ln",
    "tee",
    "truncate",
    "chmod",
    "chown",
    "kill",
    "pkill",
    "killall",
    "cd",
];
const WRAPPING_SUBCOMMANDS: &[&str] = &[
    "run", "exec", "x", "dlx", "shell", "eval", "config", "foreach",
];
/// Options by which otherwise tame programs run others or write files.
const RUNNING_OPTIONS: &[&str] = &[
    "-exec",
    "--exec",
    "-toolexec",
    "--pre",
    "--config",
    "--output",
    "--eval",
    "--upload-pack",
    "--receive-pack",
    "--ext-diff",
    "--open-files",
];
const WITHOUT_SUBCOMMANDS: &[&str] = &[
    "ls", "cat", "head", "tail", "wc", "grep", "rg", "diff", "echo", "pwd", "which", "mkdir",
    "touch", "pytest", "mypy", "tsc", "jest",
];

/// The approvals that together allow a line; never none. `harmless` judges an argument as a path.
pub fn for_command(line: &str, harmless: &dyn Fn(&str) -> bool) -> Vec<Rule> {
    let by_part = parse(line).and_then(|parts| {
        // A `cd` may have failed, so a path must be harmless from every folder that the shell can be in.
        let (mut rules, mut folders) = (Vec::new(), vec![PathBuf::new()]);
        for part in &parts {
            let harmless = |word: &str| {
                folders
                    .iter()
                    .all(|folder| harmless(&folder.join(word).to_string_lossy()))
            };
            if !is_free(part, &harmless) {
                rules.extend(
                    Some(program(&part.words, &harmless)?).filter(|rule| !rules.contains(rule)),
                );
            } else if part.words[0] == "cd" {
                folders.extend(
                    folders
                        .iter()
                        .map(|folder| folder.join(&part.words[1]))
                        .collect::<Vec<_>>(),
                );
                (folders.len() <= 8).then_some(())?;
            }
        }
        Some(rules)
    });
    by_part
        .filter(|rules| !rules.is_empty())
        .unwrap_or_else(|| vec![Rule::Line(line.to_owned())])
}

/// A step into a folder of the project, or a filter that reads only its pipe.
fn is_free(part: &Part, harmless: &dyn Fn(&str) -> bool) -> bool {
    match (part.words[0].as_str(), &part.words[1..]) {
        ("cd", [folder]) => !folder.starts_with('-') && harmless(folder),
        (program, args) => part.piped && filters::reads_only_stdin(program, args),
    }
}

fn program(words: &[String], harmless: &dyn Fn(&str) -> bool) -> Option<Rule> {
    let (program, args) = words.split_first()?;
    let name = program
        .rsplit('/')
        .next()?
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
        .to_lowercase();
    let runs = |arg: &String| {
        RUNNING_OPTIONS.iter().any(|option| {
            arg.split('=').next() == Some(option) || (option.len() > 6 && arg.starts_with(option))
        })
    };
    // A path may stand alone, after `=`, or glued to a short option.
    let glued = |arg: &String| {
        arg.strip_prefix('-')
            .and_then(|rest| rest.get(1..))
            .is_none_or(harmless)
    };
    if BY_LINE.contains(&name.as_str())
        || reaches_further(&name, args)
        || program.contains(' ')
        || args
            .iter()
            .any(|arg| runs(arg) || !glued(arg) || !arg.split(['=', ':']).all(harmless))
    {
        return None;
    }
    match args.first() {
        _ if WITHOUT_SUBCOMMANDS.contains(&program.as_str()) => {
            Some(Rule::Program(program.clone()))
        }
        _ if args
            .iter()
            .any(|arg| WRAPPING_SUBCOMMANDS.contains(&arg.as_str())) =>
        {
            None
        }
        Some(first) if !first.starts_with(['-', '+']) => {
            Some(Rule::Program(format!("{program} {first}")))
        }
        // After an option, there is no telling a subcommand from the option's value.
        _ => args
            .iter()
            .all(|arg| arg.starts_with('-') && !arg.contains('='))
            .then(|| Rule::Program(program.clone())),
    }
}

/// Whether the arguments make a program run another, or read files that they do not name.
fn reaches_further(program: &str, args: &[String]) -> bool {
    let short = |letters: &[char]| {
        args.iter()
            .any(|arg| arg.starts_with('-') && !arg.starts_with("--") && arg.contains(letters))
    };
    let long = |names: &[&str]| {
        args.iter()
            .any(|arg| names.iter().any(|name| arg.starts_with(name)))
    };
    match program {
        "git" => short(&['x', 'O']) || long(&["--no-index", "--ex"]),
        "grep" | "diff" => short(&['r', 'R', 'd']) || long(&["--rec", "--deref", "--dir"]),
        "rg" => {
            short(&['u', '.', 'L', 'g'])
                || long(&[
                    "--hidden",
                    "--no-ignore",
                    "--follow",
                    "--glob",
                    "--iglob",
                    "--hostname-bin",
                ])
        }
        // Further words are more targets, or variables that end up in commands.
        "make" | "gmake" | "just" | "rake" => args.iter().skip(1).any(|arg| !arg.starts_with("-j")),
        _ => false,
    }
}
