//! Where a path really leads, and whether that calls for care.

use std::path::{Component, Path, PathBuf};

use do_something_launcher::paths;

use super::Workspace;

#[derive(Clone, Debug)]
pub struct Place {
    /// With every symlink and `..` resolved.
    pub real: PathBuf,
    /// The same file as the editor knows it.
    pub path: PathBuf,
    /// Relative inside the project, absolute outside it.
    pub name: String,
    pub inside: bool,
    /// The path before its symlinks were followed.
    given: PathBuf,
}

/// Like `canonicalize`, for a file that need not exist yet, and through dangling links too.
fn resolve(path: &Path, links_left: &mut u32) -> PathBuf {
    let mut real = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(real.pop()),
            component => real.push(component),
        }
        if let Some(target) = real.read_link().ok().filter(|_| *links_left > 0) {
            *links_left -= 1;
            real.pop();
            real = resolve(&real.join(target), links_left);
        }
    }
    real
}

impl Workspace {
    pub fn place(&self, path: impl AsRef<Path>) -> Place {
        let given = self.root.join(paths::expand(path));
        let mut links_left = 40;
        let real = resolve(&given, &mut links_left);
        match real
            .strip_prefix(&self.real_root)
            .ok()
            .filter(|_| links_left > 0)
        {
            Some(relative) if relative.as_os_str().is_empty() => Place {
                path: self.root.clone(),
                name: ".".into(),
                inside: true,
                real,
                given,
            },
            Some(relative) => Place {
                path: self.root.join(relative),
                name: relative.display().to_string(),
                inside: true,
                real,
                given,
            },
            None => Place {
                path: real.clone(),
                name: real.display().to_string(),
                inside: false,
                real,
                given,
            },
        }
    }
}

/// Whether a file likely holds credentials.
pub fn is_secret(path: &Path) -> bool {
    const NAMES: &[&str] = &[
        ".envrc",
        ".netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".git-credentials",
        ".htpasswd",
        "credentials",
        "credentials.json",
        "credentials.toml",
        "secrets.json",
        "secrets.toml",
        "secrets.yaml",
        "secrets.yml",
        "id_rsa",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
    ];
    const ENDINGS: &[&str] = &[
        ".env",
        ".pem",
        ".key",
        ".p12",
        ".pfx",
        ".keystore",
        ".tfstate",
        ".tfvars",
    ];
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let sample = [".example", ".sample", ".template", ".dist"]
        .iter()
        .any(|ending| name.ends_with(ending));
    let vault = path.parent().is_some_and(|folder| {
        [".ssh", ".aws", ".gnupg"]
            .iter()
            .any(|vault| folder.ends_with(vault))
    });
    vault
        || NAMES.contains(&name.as_str())
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || (name.starts_with(".env.") && !sample)
}

impl Place {
    pub fn is_secret(&self) -> bool {
        is_secret(&self.real) || is_secret(&self.given)
    }

    /// Whether what is written here may be run without anyone asking for it.
    pub fn runs_by_itself(&self, root: &Path) -> bool {
        const NAMES: &[&str] = &[
            ".git",
            ".hg",
            ".githooks",
            ".husky",
            ".zed",
            ".vscode",
            ".idea",
            ".devcontainer",
            ".cargo",
            ".github",
            ".envrc",
            ".gitlab-ci.yml",
            ".pre-commit-config.yaml",
            "lefthook.yml",
            ".nvim.lua",
            ".nvimrc",
            ".exrc",
            ".dir-locals.el",
            ".mcp.json",
            "mise.toml",
            ".mise.toml",
            ".gitconfig",
            ".bashrc",
            ".bash_profile",
            ".profile",
            ".zshrc",
            ".zshenv",
            ".config",
            ".ssh",
            "do-something",
        ];
        let listed = |path: &Path| {
            path.iter()
                .any(|part| NAMES.contains(&part.to_string_lossy().to_lowercase().as_str()))
        };
        let own = [
            paths::from_env("DO_SOMETHING_CONFIG"),
            Some(paths::config_home().join("do-something")),
            Some(paths::data()),
        ];
        listed(Path::new(&self.name))
            || self.given.strip_prefix(root).is_ok_and(listed)
            || own
                .iter()
                .flatten()
                .filter_map(|path| path.canonicalize().ok())
                .any(|path| self.real.starts_with(path))
    }
}
