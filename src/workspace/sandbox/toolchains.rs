//! The parts of a home folder that builds and tests need to read.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::host::Host;

/// Compilers, interpreters and downloaded packages.
const IN_HOME: &[&str] = &[
    ".rustup",
    "go/pkg",
    "sdk",
    ".npm/_cacache",
    ".nvm",
    ".volta",
    ".bun",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/pnpm",
    ".local/share/pypoetry",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/virtualenvs",
    ".virtualenvs",
    ".pyenv",
    ".rbenv",
    ".asdf",
    ".tool-versions",
    ".sdkman/candidates",
    ".m2/repository",
    ".config/git/ignore",
    ".gitignore_global",
];
/// Programs that are installed in the user's cache, each with the variable that finds it there.
pub const IN_CACHE: &[(&str, &str)] = &[
    ("COREPACK_HOME", ".cache/node/corepack"),
    ("PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright"),
    ("POETRY_VIRTUALENVS_PATH", ".cache/pypoetry/virtualenvs"),
];
/// Settings that builds need. One is left hidden if it holds a credential.
const SETTINGS_IN_HOME: &[&str] = &[
    ".gitconfig",
    ".config/git/config",
    ".config/go/env",
    ".npmrc",
    ".config/pip/pip.conf",
];
/// Variables that name a toolchain's folder.
const VARIABLES: &[&str] = &[
    "RUSTUP_HOME",
    "GOROOT",
    "GOMODCACHE",
    "JAVA_HOME",
    "NVM_DIR",
    "PYENV_ROOT",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
];
/// What the programs in a `bin` folder may need from beside it.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include"];
/// A folder with one of these is a whole installation: of Python, conda or Go.
const INSTALLATION_MARKS: &[&str] = &["pyvenv.cfg", "conda-meta", "go.env"];

static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)(token|password|pass|secret|_auth|extraheader)\s*=|https?://[^/\s]+@";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The paths to make readable. Some may not exist.
pub fn paths(host: &Host, project: &Path) -> Vec<PathBuf> {
    let home = &host.paths.home;
    let cargo = cargo_home(host);
    let mut paths: Vec<PathBuf> = IN_HOME.iter().map(|name| home.join(name)).collect();
    paths.extend(IN_CACHE.iter().map(|(_, name)| home.join(name)));
    paths.extend(["bin", "registry", "git"].map(|name| cargo.join(name)));
    let named = VARIABLES.iter().filter_map(|name| host.env.get_os(name));
    paths.extend(named.map(PathBuf::from));
    paths.extend(host.env.folders("GOPATH").map(|folder| folder.join("pkg")));
    paths.extend(host.env.folders("PATH").flat_map(with_libraries));
    // These may be links to anywhere, so only their interpreters are added.
    let in_project = [".venv", "venv"].map(|name| project.join(name));
    let interpreters: Vec<PathBuf> = paths
        .iter()
        .chain(&in_project)
        .filter_map(|path| base_python(path))
        .collect();
    paths.extend(interpreters.into_iter().flat_map(with_libraries));

    let mut settings = vec![cargo.join("config.toml"), cargo.join("config")];
    settings.extend(SETTINGS_IN_HOME.iter().map(|name| home.join(name)));
    paths.extend(settings.into_iter().filter(|path| !holds_credential(path)));
    // The name servers are often listed in a file under /run.
    paths.push("/etc/resolv.conf".into());
    paths
}

/// Credentials that may lie outside the home folder.
pub fn credentials(host: &Host) -> [PathBuf; 2] {
    ["credentials", "credentials.toml"].map(|name| cargo_home(host).join(name))
}

fn cargo_home(host: &Host) -> PathBuf {
    match host.env.get_os("CARGO_HOME") {
        Some(folder) => folder.into(),
        None => host.paths.home.join(".cargo"),
    }
}

fn with_libraries(programs: PathBuf) -> Vec<PathBuf> {
    let Some(prefix) = programs.parent().filter(|_| programs.ends_with("bin")) else {
        return vec![programs];
    };
    if INSTALLATION_MARKS
        .iter()
        .any(|mark| prefix.join(mark).exists())
    {
        return vec![prefix.to_owned()];
    }
    let mut paths: Vec<PathBuf> = BESIDE_BIN.iter().map(|name| prefix.join(name)).collect();
    paths.push(programs);
    paths
}

/// The `bin` folder of the Python that a virtual environment was made from.
fn base_python(environment: &Path) -> Option<PathBuf> {
    let settings = std::fs::read_to_string(environment.join("pyvenv.cfg")).ok()?;
    let folder = Path::new(
        settings
            .lines()
            .find_map(|line| line.strip_prefix("home = "))?,
    );
    // A command can write that file, so it must not be able to name just any folder.
    let is_python = folder.ends_with("bin") && folder.join("python3").is_file();
    is_python.then(|| folder.to_owned())
}

fn holds_credential(file: &Path) -> bool {
    std::fs::read(file).is_ok_and(|bytes| CREDENTIAL.is_match(&String::from_utf8_lossy(&bytes)))
}
