//! The parts of a home folder that builds and tests need to read.

use std::path::{Path, PathBuf};

use crate::host::Host;

/// Compilers, interpreters and downloaded packages.
const IN_HOME: &[&str] = &[
    ".rustup",
    "go/pkg",
    "sdk",
    ".gem",
    ".local/share/gem",
    ".rvm",
    ".deno",
    ".dotnet",
    ".nuget/packages",
    ".ghcup",
    ".opam",
    "perl5",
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
    ".config/git/attributes",
    ".gitignore_global",
];
/// Where Linux and macOS have the user's cache.
const CACHE_HOMES: [&str; 2] = [".cache", "Library/Caches"];
/// Programs that are installed there, each with the variable that finds it.
const IN_CACHE: &[(&str, &str)] = &[
    ("COREPACK_HOME", "node/corepack"),
    ("PLAYWRIGHT_BROWSERS_PATH", "ms-playwright"),
    ("POETRY_VIRTUALENVS_PATH", "pypoetry/virtualenvs"),
];
/// Variables that list where code or trusted certificates are. Any other variable may as well lead
/// to keys, so its folder stays hidden, and is named when a command fails.
const VARIABLES: &[&str] = &[
    "RUSTUP_HOME",
    "GOROOT",
    "GOMODCACHE",
    "JAVA_HOME",
    "CLASSPATH",
    "ANDROID_HOME",
    "DOTNET_ROOT",
    "NVM_DIR",
    "NODE_PATH",
    "COREPACK_HOME",
    "PLAYWRIGHT_BROWSERS_PATH",
    "PYENV_ROOT",
    "PYTHONPATH",
    "PYTHONUSERBASE",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "UV_PYTHON_INSTALL_DIR",
    "GEM_HOME",
    "GEM_PATH",
    "RUBYLIB",
    "PERL5LIB",
    "R_LIBS_USER",
    "HOMEBREW_PREFIX",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "CPATH",
    "PKG_CONFIG_PATH",
    "CMAKE_PREFIX_PATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "GIT_SSL_CAINFO",
];
/// What the programs in a `bin` folder may need from beside it.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include"];
/// A folder with one of these is a whole installation: of Python, conda, Go or Homebrew.
const INSTALLATION_MARKS: &[&str] = &["pyvenv.cfg", "conda-meta", "go.env", "Cellar"];

/// The paths to make readable. Some may not exist.
pub fn paths(host: &Host, project: &Path) -> Vec<PathBuf> {
    let home = &host.paths.home;
    let mut paths: Vec<PathBuf> = IN_HOME.iter().map(|name| home.join(name)).collect();
    paths.extend(installed_in_cache(home).map(|(_, folder)| folder));
    paths.extend(["bin", "registry", "git"].map(|name| cargo_home(host).join(name)));
    paths.extend(VARIABLES.iter().flat_map(|name| host.env.folders(name)));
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
    // The name servers are often listed in a file under /run.
    paths.push("/etc/resolv.conf".into());
    paths
}

/// The folders of [`IN_CACHE`] that exist, each with its variable.
pub fn installed_in_cache(home: &Path) -> impl Iterator<Item = (&'static str, PathBuf)> {
    IN_CACHE.iter().filter_map(|(variable, name)| {
        let mut places = CACHE_HOMES.iter().map(|cache| home.join(cache).join(name));
        Some((*variable, places.find(|place| place.is_dir())?))
    })
}

/// Credentials that may lie outside the home folder.
pub fn credentials(host: &Host) -> [PathBuf; 2] {
    ["credentials", "credentials.toml"].map(|name| cargo_home(host).join(name))
}

pub fn cargo_home(host: &Host) -> PathBuf {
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
