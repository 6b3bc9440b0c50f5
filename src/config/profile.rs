//! A profile with its defaults filled in.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use do_something_launcher::models::hub::Reference;
use do_something_launcher::plan::Spec;
use serde_json::{Map, Value};

use super::base_url::BaseUrl;
use super::catalogue;
use super::file::{ProfileFile, ServerFile, WorkspaceKind};
use super::options::{Assist, Mode, ToolProtocol, WireFormat};
use crate::host::Host;
use crate::host::system::{self, Spelling};

const DEFAULT_IDLE_SECONDS: u64 = 900;
const DEFAULT_STALL_SECONDS: u64 = 60;

#[derive(Clone)]
pub struct Profile {
    pub name: String,
    /// One line for the picker.
    pub summary: String,
    pub server: ServerChoice,
    /// The model's id at the endpoint.
    pub model: Option<String>,
    /// The wire format, if the user has chosen one.
    pub api: Option<WireFormat>,
    pub key: Option<String>,
    pub key_variable: Option<String>,
    /// Their variables are filled in when the profile is used.
    pub headers: BTreeMap<String, String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
    pub extra_body: Map<String, Value>,
    pub system_prompt: Option<String>,
    pub mode: Mode,
    pub vision: Option<bool>,
    pub max_turn_requests: Option<u32>,
    pub context_window: Option<u64>,
    /// Listing and search use the editor's terminal.
    pub editor_search: bool,
    pub skip_narration: bool,
    pub tool_protocol: ToolProtocol,
    pub assist: Assist,
    pub check: CheckSetting,
    /// How to run the managed server. [`Profile::spec_for`] adds the model and the address.
    pub spec: Spec,
}

/// The command that checks the work before a turn with edits ends.
#[derive(Clone)]
pub enum CheckSetting {
    /// The project's own test command, if it is evident.
    Evident,
    Command(String),
    Off,
}

impl CheckSetting {
    fn of(written: Option<String>) -> Self {
        match written {
            None => Self::Evident,
            Some(command) if command.trim().is_empty() => Self::Off,
            Some(command) => Self::Command(command),
        }
    }
}

/// Which server a profile means.
#[derive(Clone)]
pub enum ServerChoice {
    /// Whichever llama-server runs, or else the best model on this machine.
    Automatic,
    /// Someone else's server, which we never start or stop.
    Endpoint(BaseUrl),
    /// The managed server, on a free port.
    Managed(Source),
    /// A llama-server that is already at this address, or else the managed one there.
    ManagedAt(Source, BaseUrl),
}

/// Where the managed server's model comes from.
#[derive(Clone)]
pub enum Source {
    /// A GGUF file, or a folder of them.
    Path(PathBuf),
    Hub(Reference),
}

impl Source {
    /// The model's path, unless it would have to be downloaded.
    pub fn on_disk(&self) -> Option<PathBuf> {
        match self {
            Self::Path(path) => Some(path.clone()),
            Self::Hub(reference) => reference.cached(),
        }
    }
}

impl ServerChoice {
    fn of(source: Option<Source>, url: Option<BaseUrl>) -> Self {
        match (source, url) {
            (None, None) => Self::Automatic,
            (None, Some(url)) => Self::Endpoint(url),
            (Some(source), None) => Self::Managed(source),
            (Some(source), Some(url)) => Self::ManagedAt(source, url),
        }
    }

    pub fn source(&self) -> Option<&Source> {
        match self {
            Self::Managed(source) | Self::ManagedAt(source, _) => Some(source),
            Self::Automatic | Self::Endpoint(_) => None,
        }
    }

    pub fn base_url(&self) -> Option<&BaseUrl> {
        match self {
            Self::Endpoint(url) | Self::ManagedAt(_, url) => Some(url),
            Self::Automatic | Self::Managed(_) => None,
        }
    }
}

impl Profile {
    /// Relative paths start at `folder`, where the config file lies.
    pub(super) fn resolve(
        host: &Host,
        name: &str,
        file: ProfileFile,
        folder: &Path,
    ) -> Result<Self> {
        let summary = summary(name, &file);
        let source = file
            .server
            .model
            .as_deref()
            .map(|model| source(host, model, folder));
        let mut spec = spec(host, file.server, folder);
        spec.lift_address()
            .with_context(|| format!("Profile `{name}`"))?;
        if let Some(key) = &spec.key {
            host.secrets.add_key(key);
        }
        let key = file
            .api_key_env
            .as_deref()
            .and_then(|variable| host.key_from(variable))
            .or(spec.key.clone());
        Ok(Self {
            name: name.to_owned(),
            summary,
            server: ServerChoice::of(source, file.base_url),
            model: file.model,
            api: file.api,
            key,
            headers: file.headers,
            key_variable: file.api_key_env,
            temperature: file.temperature,
            max_tokens: file.max_tokens,
            extra_body: file.extra_body,
            system_prompt: file.system_prompt,
            mode: file.permission_mode.unwrap_or_default(),
            vision: file.supports_vision,
            max_turn_requests: file.max_turn_requests.map(NonZero::get),
            context_window: file.context_window.map(NonZero::get),
            editor_search: file.workspace == Some(WorkspaceKind::Editor),
            skip_narration: file.skip_narration.unwrap_or(false),
            tool_protocol: file.tool_protocol.unwrap_or_default(),
            assist: file.assist.unwrap_or_default(),
            check: CheckSetting::of(file.check),
            spec,
        })
    }

    /// The path by which the supervisor knows the profile's model, if it names one that is here.
    pub fn model_file(&self) -> Option<PathBuf> {
        Some(self.spec_for(self.server.source()?.on_disk()?).model)
    }

    /// How to run the managed server with this model file.
    pub fn spec_for(&self, model: PathBuf) -> Spec {
        let url = self.server.base_url().map(BaseUrl::url);
        let host = url
            .as_ref()
            .and_then(|url| url.host_str())
            .map(|host| host.trim_matches(['[', ']']).to_owned());
        let port = url.and_then(|url| url.port_or_known_default());
        Spec {
            model: in_real_folder(&model).unwrap_or(model),
            key: self.key.clone(),
            host: self.spec.host.clone().or(host),
            port: self.spec.port.or(port),
            ..self.spec.clone()
        }
    }
}

/// Resolves the links in a file's folder, so that every spelling of it means the same server.
/// A link's own name stays, because a hub's files are links to nameless blobs.
fn in_real_folder(path: &Path) -> Option<PathBuf> {
    let folder = path.parent()?.real_path().ok()?;
    let path = folder.join(path.file_name()?);
    Some(match path.is_symlink() {
        true => path,
        false => system::in_stored_spelling(path),
    })
}

fn source(host: &Host, model: &str, folder: &Path) -> Source {
    let path = folder.join(host.paths.expand(model));
    match Reference::parse(model) {
        Some(reference) if !path.exists() => Source::Hub(reference),
        _ => Source::Path(path),
    }
}

fn spec(host: &Host, server: ServerFile, folder: &Path) -> Spec {
    // A bare name is looked up in the PATH later.
    let binary = server.binary.map(|binary| {
        if binary.contains(std::path::is_separator) {
            folder.join(host.paths.expand(binary))
        } else {
            binary.into()
        }
    });
    Spec {
        binary,
        mmproj: server
            .mmproj
            .map(|path| folder.join(host.paths.expand(path))),
        context: server.context.map(NonZero::get),
        slots: server.slots.map(NonZero::get),
        args: server.args.unwrap_or_default(),
        idle_timeout: server.idle_timeout.unwrap_or(DEFAULT_IDLE_SECONDS),
        stall_timeout: server
            .stall_timeout
            .map_or(DEFAULT_STALL_SECONDS, NonZero::get),
        keep_loaded: server.keep_loaded.unwrap_or(false),
        ..Spec::default()
    }
}

fn summary(name: &str, file: &ProfileFile) -> String {
    let model = file.server.model.clone().or(file.model.clone());
    if let Some(built_in) = catalogue::named(name)
        && file.base_url.is_none()
        && model == built_in.profile.server.model
    {
        return built_in.about.summary.clone();
    }
    match (&file.base_url, model) {
        (Some(url), Some(model)) => format!("{model} at {url}"),
        (Some(url), None) => url.to_string(),
        (None, Some(model)) => model,
        (None, None) => "A running llama-server, or the best model on this machine".into(),
    }
}
