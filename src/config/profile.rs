//! A profile with its defaults filled in and the environment applied.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use do_something_launcher::models::hub::Reference;
use do_something_launcher::plan::Spec;
use do_something_launcher::{engine, paths};
use serde_json::{Map, Value};

use super::catalogue;
use super::file::{BaseUrl, Mode, ProfileFile, WorkspaceKind};
use crate::secrets;

#[derive(Clone)]
pub enum Source {
    /// A GGUF file, or a folder of them.
    Path(PathBuf),
    Hub(Reference),
}

#[derive(Clone)]
pub struct Profile {
    pub name: String,
    pub summary: String,
    pub base_url: Option<BaseUrl>,
    pub model: Option<String>,
    pub key: Option<String>,
    pub key_variable: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
    pub extra_body: Map<String, Value>,
    pub system_prompt: Option<String>,
    pub mode: Mode,
    pub vision: Option<bool>,
    pub max_turn_requests: u32,
    pub context_window: Option<u64>,
    /// Listing and search use the editor's terminal.
    pub editor_search: bool,
    pub skip_narration: bool,
    pub source: Option<Source>,
    /// The managed server, but for its model and address.
    pub spec: Spec,
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

fn looks_like_path(model: &str) -> bool {
    model.to_lowercase().ends_with(".gguf") || model.starts_with(['/', '~', '.'])
}

/// Applies `DO_SOMETHING_*` and `--model` to the profile that a session starts with.
pub fn apply_environment(file: &mut ProfileFile, model: Option<String>) -> Result<()> {
    if let Some(url) = variable("DO_SOMETHING_BASE_URL") {
        file.base_url = Some(
            url.try_into()
                .map_err(|error| anyhow!("DO_SOMETHING_BASE_URL: {error}."))?,
        );
    }
    if let Some(model) = model.or_else(|| variable("DO_SOMETHING_MODEL")) {
        let built_in = catalogue::ENTRIES.iter().find(|entry| entry.name == model);
        let launches = file.base_url.is_none() || file.server.model.is_some();
        let here =
            || std::path::absolute(paths::expand(&model)).map(|path| path.display().to_string());
        match built_in {
            Some(entry) if file.base_url.is_none() => {
                file.server.model = entry.profile.server.model.clone()
            }
            _ if launches && (looks_like_path(&model) || Path::new(&model).is_dir()) => {
                file.server.model = Some(here()?)
            }
            _ if file.base_url.is_none() && Reference::parse(&model).is_some() => {
                file.server.model = Some(model)
            }
            _ => file.model = Some(model),
        }
    }
    file.system_prompt = variable("DO_SOMETHING_SYSTEM_PROMPT").or(file.system_prompt.take());
    file.server.binary = variable("DO_SOMETHING_LLAMA_SERVER").or(file.server.binary.take());
    if let Some(args) = variable("DO_SOMETHING_SERVER_ARGS") {
        let args = shlex::split(&args)
            .context("DO_SOMETHING_SERVER_ARGS has an unclosed quote. Close it.")?;
        file.server.args.get_or_insert_default().extend(args);
    }
    Ok(())
}

impl Profile {
    /// Relative paths start at `folder`, where the config file lies.
    pub fn resolve(name: &str, file: ProfileFile, folder: &Path) -> Result<Self> {
        let path = |text: &String| folder.join(paths::expand(text));
        let server = file.server;
        let source = server
            .model
            .as_ref()
            .map(|model| match Reference::parse(model) {
                Some(reference) if !path(model).exists() => Source::Hub(reference),
                _ => Source::Path(path(model)),
            });
        let mut spec = Spec {
            binary: server.binary.map(|binary| {
                if binary.contains('/') {
                    path(&binary)
                } else {
                    binary.into()
                }
            }),
            mmproj: server.mmproj.as_ref().map(path),
            context: server.context.map(NonZero::get),
            slots: server.slots.map(NonZero::get),
            args: server.args.unwrap_or_default(),
            idle_timeout: server.idle_timeout.unwrap_or(900),
            stall_timeout: server.stall_timeout.map_or(60, NonZero::get),
            ..Spec::default()
        };
        spec.lift_address()
            .with_context(|| format!("Profile `{name}`"))?;
        spec.key.iter().for_each(|key| secrets::register(key));
        let built_in = catalogue::ENTRIES.iter().find(|entry| entry.name == name);
        let summary = match (
            built_in,
            &file.base_url,
            server.model.or(file.model.clone()),
        ) {
            (Some(entry), None, model) if model == entry.profile.server.model => {
                entry.about.summary.clone()
            }
            (_, Some(url), Some(model)) => format!("{model} at {}", url.0),
            (_, Some(url), None) => url.0.clone(),
            (_, None, Some(model)) => model,
            (_, None, None) => "A running llama-server, or the best model on this machine".into(),
        };
        Ok(Self {
            name: name.to_owned(),
            summary,
            base_url: file.base_url,
            model: file.model,
            key: file
                .api_key_env
                .as_deref()
                .and_then(secrets::from_variable)
                .or(spec.key.clone()),
            key_variable: file.api_key_env,
            temperature: file.temperature,
            max_tokens: file.max_tokens,
            extra_body: file.extra_body,
            system_prompt: file.system_prompt,
            mode: file.permission_mode.unwrap_or_default(),
            vision: file.supports_vision,
            max_turn_requests: file.max_turn_requests.map_or(16, NonZero::get),
            context_window: file.context_window.map(NonZero::get),
            editor_search: file.workspace == Some(WorkspaceKind::Editor),
            skip_narration: file.skip_narration.unwrap_or(false),
            source,
            spec,
        })
    }

    /// The managed server for a model file.
    pub fn spec_for(&self, model: PathBuf) -> Spec {
        // However the folder is spelled, it is the same server. The file's own name counts: hub files are links.
        let folder = model.parent().and_then(|folder| folder.canonicalize().ok());
        let model = folder
            .zip(model.file_name())
            .map(|(folder, name)| folder.join(name))
            .unwrap_or(model.clone());
        let mut env = engine::current_env();
        secrets::variables()
            .iter()
            .for_each(|name| drop(env.remove(name)));
        let url = self.base_url.as_ref().map(BaseUrl::url);
        let host = url
            .as_ref()
            .and_then(|url| url.host_str())
            .map(|host| host.trim_matches(['[', ']']).to_owned());
        Spec {
            model,
            env,
            key: self.key.clone(),
            host: self.spec.host.clone().or(host),
            port: self
                .spec
                .port
                .or(url.and_then(|url| url.port_or_known_default())),
            ..self.spec.clone()
        }
    }
}
