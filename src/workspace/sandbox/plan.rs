//! Works out the layout for a project on this machine.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use do_something_launcher::{units, unix};

use super::layout::{Access, Layout};
use super::survey::Survey;
use super::{samples, toolchains};
use crate::config::SandboxSettings;
use crate::host::Host;
use crate::workspace::files::{sensitive, walk};
use crate::workspace::git::hooks;

/// Where people's files, other programs' sockets and the machine's keys are.
const PRIVATE_PLACES: &[&str] = &[
    "/home",
    "/Users",
    "/root",
    "/mnt",
    "/media",
    "/Volumes",
    "/run",
    "/var/run",
    "/tmp",
    "/var/tmp",
    "/etc/shadow",
    "/etc/ssh",
    "/etc/ssl/private",
];
/// The folders at the top that belong to Linux or macOS. Any other may hold people's files.
const SYSTEM_FOLDERS: &[&str] = &[
    "bin",
    "sbin",
    "lib",
    "lib32",
    "lib64",
    "libx32",
    "usr",
    "etc",
    "opt",
    "var",
    "dev",
    "proc",
    "sys",
    "nix",
    "gnu",
    "snap",
    "private",
    "Applications",
    "Library",
    "System",
];
/// The system's folders in which people also keep projects, as in `/var/www`.
const SHARED_FOLDERS: &[&str] = &["/opt", "/var"];
/// Variables that may name more private places.
const PRIVATE_PLACE_VARIABLES: &[&str] = &[
    "TMPDIR",
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
];

/// Refuses a project in which any write could change what the user's other programs do.
pub fn check_project(project: &Path, home: &Path) -> Result<(), String> {
    let home = home.canonicalize().unwrap_or_else(|_| home.to_owned());
    let is_too_wide = home.starts_with(project)
        || PRIVATE_PLACES
            .iter()
            .filter_map(|place| fs::canonicalize(place).ok())
            .any(|place| place.starts_with(project));
    if is_too_wide {
        return Err("the project is your home folder or one of the system's".into());
    }
    let settings = [".config", ".ssh", ".local/bin", ".cargo"];
    if settings
        .iter()
        .any(|name| project.starts_with(home.join(name)))
    {
        return Err(
            "the project is among your settings, which other programs execute automatically".into(),
        );
    }
    Ok(())
}

/// The folders that a layout is built around. All are real paths.
pub struct Site<'a> {
    host: &'a Host,
    project: &'a Path,
    /// The top of the project's repository, or else the project.
    pub top: &'a Path,
    temporary: PathBuf,
    cache: PathBuf,
}

impl<'a> Site<'a> {
    /// Creates the private folders if they are missing. `own_folder` belongs to the thread.
    pub fn prepare(host: &'a Host, project: &'a Path, own_folder: &Path) -> Result<Self> {
        let name = units::digest(project.as_os_str().as_encoded_bytes());
        let cache = host.paths.data.join("sandbox-caches").join(name);
        let temporary = own_folder.join("tmp");
        unix::private_dir(&cache)?;
        unix::private_dir(&temporary)?;
        let top = walk::repository_top(project)
            .filter(|top| check_project(top, &host.paths.home).is_ok());
        Ok(Self {
            host,
            project,
            top: top.unwrap_or(project),
            temporary: temporary.canonicalize()?,
            cache: cache.canonicalize()?,
        })
    }

    /// The layout for a command that gets this access to the project.
    pub fn layout(&self, access: Access, settings: &SandboxSettings, survey: &Survey) -> Layout {
        let mut layout = Layout {
            project: self.project.to_owned(),
            home: self.host.paths.home.clone(),
            temporary: self.temporary.clone(),
            cache: self.cache.clone(),
            is_part_of_repository: self.top != self.project,
            network: settings.network,
            ..Layout::default()
        };
        self.hide_private_places(&mut layout);
        let hidden: Vec<PathBuf> = layout.rules.keys().cloned().collect();
        // One of these may well be a toolchain, which is then shown again.
        for folder in foreign_folders(self.top) {
            layout.narrow(folder, Access::Hidden);
        }
        expose(&mut layout, self.top, Access::Read);
        expose(&mut layout, self.project, access);
        for path in &settings.writable {
            expose(&mut layout, path, access);
        }
        for path in [
            toolchains::paths(self.host, self.project),
            hooks::git_folders(self.top),
        ]
        .concat()
        {
            // A PATH may hold the home folder itself.
            let shows_too_much = |real: PathBuf| hidden.iter().any(|one| one.starts_with(&real));
            if !path.canonicalize().is_ok_and(shows_too_much) {
                expose(&mut layout, &path, Access::Read);
            }
        }
        self.protect(&mut layout, survey);
        for path in &settings.readable {
            expose(&mut layout, path, Access::Read);
        }
        layout.widen(self.temporary.clone(), Access::Write);
        layout.widen(self.cache.clone(), Access::Write);
        layout
    }

    /// A setting that names a folder above the project says nothing of these paths.
    pub fn keep_from_writes(
        &self,
        paths: Vec<PathBuf>,
        settings: &SandboxSettings,
        layout: &mut Layout,
    ) {
        let named = settings
            .writable
            .iter()
            .filter_map(|it| it.canonicalize().ok());
        let mut named: Vec<PathBuf> = named.filter(|it| it.starts_with(self.project)).collect();
        named.retain(|it| layout.access_to(it) == Access::Write);
        for path in paths {
            if !named.iter().any(|writable| path.starts_with(writable)) {
                layout.narrow(path, Access::Read);
            }
        }
        for path in named {
            layout.widen(path, Access::Write);
        }
    }

    fn hide_private_places(&self, layout: &mut Layout) {
        let named = PRIVATE_PLACE_VARIABLES
            .iter()
            .filter_map(|name| self.host.env.get_os(name));
        let mut places: Vec<PathBuf> = PRIVATE_PLACES.iter().map(PathBuf::from).collect();
        places.extend(named.map(PathBuf::from));
        places.push(self.host.paths.home.clone());
        for real in places.iter().filter_map(|path| path.canonicalize().ok()) {
            // A service's home can be the root folder.
            if real.parent().is_some() {
                layout.rules.insert(real, Access::Hidden);
            }
        }
    }

    /// Takes back access to what runs by itself, to secrets and to sockets.
    fn protect(&self, layout: &mut Layout, survey: &Survey) {
        let paths = &self.host.paths;
        let mut read_only = survey.auto_run_paths();
        let pointers = read_only.iter().filter(|path| path.ends_with(".git"));
        let pointed_to = pointers
            .filter_map(|path| path.parent())
            .flat_map(hooks::git_folders);
        read_only.extend(pointed_to.collect::<Vec<_>>());
        read_only.extend(hooks::outside_git_folder(self.project, paths));
        read_only.extend(paths.program.clone());

        let mut hidden = survey.secrets.clone();
        let samples = samples::among(&survey.secrets, self.top, self.host);
        hidden.retain(|path| !samples.contains(path));
        hidden.extend([
            paths.data.clone(),
            paths.sessions.clone(),
            paths.user_config(),
        ]);
        hidden.extend(paths.named_config.clone());
        hidden.extend(toolchains::credentials(self.host));
        hidden.extend(listening_sockets());
        // `[sandbox] writable` may name the home folder.
        let in_home = fs::read_dir(&paths.home).into_iter().flatten().flatten();
        for path in in_home.map(|entry| entry.path()) {
            if layout.access_to(&path) != Access::Write {
                continue;
            }
            if sensitive::is_secret(&path) || sensitive::is_secret_folder(&path) {
                hidden.push(path);
            } else if path
                .file_name()
                .is_some_and(|name| sensitive::is_auto_run(name.as_ref()))
            {
                read_only.push(path);
            }
        }

        for (paths, access) in [(read_only, Access::Read), (hidden, Access::Hidden)] {
            for real in paths.iter().filter_map(|path| path.canonicalize().ok()) {
                if !self.project.starts_with(&real) {
                    layout.narrow(real, access);
                }
            }
        }
    }
}

/// The folders that may hold other projects, beyond the private places.
fn foreign_folders(top: &Path) -> Vec<PathBuf> {
    let at_root = fs::read_dir("/").into_iter().flatten().flatten();
    let foreign = at_root.filter(|entry| {
        entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !SYSTEM_FOLDERS.iter().any(|name| entry.file_name() == *name)
    });
    let is_within_shared = |folder: &&Path| {
        let mut above = folder.ancestors().skip(1);
        above.any(|above| SHARED_FOLDERS.iter().any(|shared| above == *shared))
    };
    let around_project = top.parent().filter(is_within_shared).map(Path::to_owned);
    foreign.map(|it| it.path()).chain(around_project).collect()
}

/// Gives a path at least this access, if it exists, and notes the symlinks that lead to it.
fn expose(layout: &mut Layout, path: &Path, access: Access) {
    let Ok(real) = path.canonicalize() else {
        return;
    };
    for above in path.ancestors().filter(|above| above.is_symlink()) {
        if let (Some(folder), Some(name)) = (above.parent(), above.file_name())
            && let (Ok(folder), Ok(target)) = (folder.canonicalize(), above.canonicalize())
        {
            layout.links.insert(folder.join(name), target);
        }
    }
    layout.widen(real, access);
}

/// The Unix sockets that have a path. A folder that cannot be written does not stop a connection.
fn listening_sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let paths = table
        .lines()
        .filter_map(|line| Some(&line[line.find(" /")? + 1..]));
    let mut paths: Vec<PathBuf> = paths.map(PathBuf::from).collect();
    paths.sort();
    paths.dedup();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_projects_are_hidden_and_the_system_is_not() {
        let hides = |project: &str, path: &str| {
            let folders = foreign_folders(Path::new(project));
            folders.iter().any(|it| Path::new(path).starts_with(it))
        };
        assert!(hides("/var/www/app", "/var/www/shop/.env"));
        assert!(!hides("/opt/app", "/opt/homebrew"));
        assert!(!hides("/usr/lib/app", "/usr/lib/libc.so"));
    }
}
