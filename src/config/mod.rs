//! Configuration: found, read and resolved once into types that need no further checks.

pub mod catalogue;
mod file;
mod profile;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use do_something_launcher::paths;

pub use self::file::{BaseUrl, McpServer, Mode, merge};
use self::file::{ConfigFile, ProfileFile};
pub use self::profile::{Profile, Source, variable};
use crate::{secrets, text};

/// What the command line says.
#[derive(Clone, Default, clap::Args)]
pub struct Overrides {
    /// The profile to use
    #[arg(long, global = true)]
    pub profile: Option<String>,
    /// A GGUF file, a folder of them, owner/repo:QUANT, or an endpoint's model id
    #[arg(long, global = true)]
    pub model: Option<String>,
    /// What the agent asks before doing
    #[arg(long, global = true, value_name = "MODE")]
    pub permission_mode: Option<Mode>,
    /// Hide the text that precedes a tool call
    #[arg(long, global = true)]
    pub skip_narration: bool,
}

pub struct Config {
    pub path: Option<PathBuf>,
    pub profiles: Vec<Profile>,
    /// The profile that a new session starts with, unless the user has picked another since.
    pub active: String,
    /// A flag or a variable chose the profile or its model, so nothing remembered may replace it.
    pub pinned: bool,
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// What an untrusted file asked for in vain.
    pub warning: Option<String>,
}

/// Holds the user's `config.toml`, `AGENTS.md` and `commands/`.
pub fn user_folder() -> PathBuf {
    paths::config_home().join("do-something")
}

/// The file, and whether the user chose it.
fn find(project: &Path) -> Result<Option<(PathBuf, bool)>> {
    if let Some(path) = paths::from_env("DO_SOMETHING_CONFIG") {
        ensure!(
            path.is_file(),
            "DO_SOMETHING_CONFIG names `{}`, which is not a file. Correct or unset it.",
            path.display()
        );
        return Ok(Some((std::path::absolute(path)?, true)));
    }
    let folders = [
        (user_folder(), true),
        (paths::home().join(".config/do-something"), true),
        (project.join("do-something"), false),
    ];
    Ok(folders
        .into_iter()
        .map(|(folder, trusted)| (folder.join("config.toml"), trusted))
        .find(|(path, _)| path.is_file()))
}

fn read(path: &Path) -> Result<ConfigFile> {
    let cannot = || {
        format!(
            "Cannot read `{}` (it must be UTF-8 text under 1 MiB)",
            path.display()
        )
    };
    ensure!(
        path.metadata().with_context(cannot)?.len() < 1 << 20,
        cannot()
    );
    ConfigFile::parse(path, &std::fs::read_to_string(path).with_context(cannot)?)
}

impl Config {
    pub fn load(project: &Path, overrides: &Overrides) -> Result<Self> {
        let Some((path, trusted)) = find(project)? else {
            return Self::resolve(ConfigFile::default(), None, overrides, true);
        };
        let mut file = read(&path)?;
        let ignored = if trusted { Vec::new() } else { file.distrust() };
        let warning = (!ignored.is_empty()).then(|| {
            format!(
                "{} may come from a cloned repository, so this is ignored: {}. To trust the file, name it in DO_SOMETHING_CONFIG.",
                text::code(&path.display().to_string()),
                text::code(&ignored.join(", "))
            )
        });
        Ok(Self {
            warning,
            ..Self::resolve(file, Some(path), overrides, trusted)?
        })
    }

    /// Stands in for a config that cannot be loaded, so that a thread can open and say why.
    pub fn fallback() -> Self {
        let local = Profile::resolve("local", ProfileFile::default(), Path::new("/"))
            .expect("an empty profile is valid");
        Self {
            path: None,
            profiles: vec![local],
            active: "local".into(),
            pinned: true,
            mcp_servers: BTreeMap::new(),
            warning: None,
        }
    }

    fn resolve(
        mut file: ConfigFile,
        path: Option<PathBuf>,
        overrides: &Overrides,
        trusted: bool,
    ) -> Result<Self> {
        let named = overrides
            .profile
            .clone()
            .or_else(|| variable("DO_SOMETHING_PROFILE"));
        let pinned = named.is_some()
            || overrides.model.is_some()
            || ["DO_SOMETHING_BASE_URL", "DO_SOMETHING_MODEL"]
                .into_iter()
                .any(|name| variable(name).is_some());
        let only = file
            .profiles
            .keys()
            .next()
            .filter(|_| file.profiles.len() == 1)
            .cloned();
        let active = named
            .or(file.default_profile)
            .or(only)
            .unwrap_or_else(|| "local".into());

        let local = ProfileFile {
            max_turn_requests: 100.try_into().ok(),
            ..ProfileFile::default()
        };
        let built_in = [("local", &local)].into_iter().chain(
            catalogue::ENTRIES
                .iter()
                .map(|entry| (entry.name, &entry.profile)),
        );
        let mut overlay = |(name, built_in): (&str, &ProfileFile)| {
            (
                name.to_owned(),
                file.profiles
                    .remove(name)
                    .map_or_else(|| built_in.clone(), |own| own.over(built_in)),
            )
        };
        let built_in: Vec<_> = built_in.map(&mut overlay).collect();
        let folder = path
            .as_deref()
            .and_then(Path::parent)
            .unwrap_or(Path::new("/"));
        let key = secrets::from_variable(secrets::KEY_VARIABLE);
        variable("HF_TOKEN")
            .iter()
            .for_each(|token| secrets::register(token));
        let mut profiles = Vec::new();
        for (name, mut written) in file.profiles.into_iter().chain(built_in) {
            let foreign_address = !trusted
                && written.base_url.is_some()
                && variable("DO_SOMETHING_BASE_URL").is_none();
            // Only a trusted file gets to name a file for the engine to load.
            if trusted && written.base_url.is_none() && written.server.model.is_none() {
                written.server.model = written
                    .model
                    .take_if(|model| model.starts_with(['/', '~', '.']));
            }
            if name == active {
                profile::apply_environment(&mut written, overrides.model.clone())?;
            }
            // An engine outside the PATH serves every profile that names none.
            written.server.binary = written
                .server
                .binary
                .or_else(|| variable("DO_SOMETHING_LLAMA_SERVER"));
            let mut profile = Profile::resolve(&name, written, folder)?;
            profile.skip_narration |= overrides.skip_narration;
            if name == active && !foreign_address {
                profile.key = key.clone().or(profile.key);
            }
            profiles.push(profile);
        }
        for (name, server) in &file.mcp_servers {
            ensure!(
                server.command.is_some() != server.url.is_some(),
                "`mcp_servers.{name}` needs either `command` or `url`."
            );
        }
        let config = Self {
            path,
            profiles,
            active,
            pinned,
            mcp_servers: file.mcp_servers,
            warning: None,
        };
        config.profile(&config.active)?;
        Ok(config)
    }

    pub fn profile(&self, name: &str) -> Result<&Profile> {
        if let Some(profile) = self.profiles.iter().find(|profile| profile.name == name) {
            return Ok(profile);
        }
        let names: Vec<&str> = self
            .profiles
            .iter()
            .map(|profile| profile.name.as_str())
            .collect();
        let meant = text::closest(name, names.iter().copied())
            .map(|name| format!(" Did you mean `{name}`?"));
        bail!(
            "There is no profile `{name}`.{} The profiles are: {}.",
            meant.unwrap_or_default(),
            names.join(", ")
        )
    }

    pub fn active(&self) -> &Profile {
        self.profile(&self.active).expect("it was checked")
    }
}
