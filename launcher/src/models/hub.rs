//! Models on a Hugging Face hub, kept in the cache that llama.cpp and other tools share.

use std::fmt;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::scan;
use crate::api::{self, Api};
use crate::download::{Download, Meter};
use crate::{paths, unix};

/// The cache's root, by llama.cpp's rules.
pub fn cache() -> PathBuf {
    let direct = ["LLAMA_CACHE", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]
        .into_iter()
        .find_map(paths::from_env);
    direct.unwrap_or_else(|| home().join("hub"))
}

fn home() -> PathBuf {
    paths::from_env("HF_HOME").unwrap_or_else(|| paths::cache_home().join("huggingface"))
}

fn hub() -> Api {
    let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let url = set("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
    let token = set("HF_TOKEN").or_else(|| fs::read_to_string(home().join("token")).ok());
    Api {
        url: url.trim_end_matches('/').to_owned(),
        key: token.map(|token| token.trim().to_owned()),
    }
}

/// `owner/repo`, with a quant or a file name after a colon.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub repo: String,
    pub quant: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct File {
    path: String,
    #[serde(default)]
    size: u64,
    oid: String,
    lfs: Option<Lfs>,
}

#[derive(Clone, Debug, Deserialize)]
struct Lfs {
    oid: String,
}

/// The files of one model at one commit.
pub struct Listing {
    reference: Reference,
    commit: String,
    files: Vec<File>,
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.repo)?;
        self.quant
            .iter()
            .try_for_each(|quant| write!(f, ":{quant}"))
    }
}

impl Reference {
    pub fn parse(text: &str) -> Option<Self> {
        let (repo, quant) = text
            .split_once(':')
            .map_or((text, None), |(repo, quant)| (repo, Some(quant.to_owned())));
        let word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let (owner, name) = repo.split_once('/')?;
        (word(owner) && word(name) && !name.ends_with(".gguf")).then(|| Self {
            repo: repo.to_owned(),
            quant,
        })
    }

    fn folder(&self) -> PathBuf {
        cache().join(format!("models--{}", self.repo.replace('/', "--")))
    }

    /// The file that the quant names. With none given, Q4_K_M is preferred, as in llama.cpp.
    fn pick(&self, paths: Vec<PathBuf>) -> Option<PathBuf> {
        let quant = self.quant.as_deref().unwrap_or("Q4_K_M");
        if let Some(path) = paths.iter().find(|path| path.ends_with(quant)) {
            return Some(path.clone());
        }
        let named = |path: &&PathBuf| {
            let name = super::name(path).to_lowercase();
            name.strip_suffix(&quant.to_lowercase())
                .is_some_and(|rest| rest.is_empty() || rest.ends_with(['-', '.', '_']))
        };
        let mut models = paths.iter().filter(|path| scan::is_first_part(path));
        let exact = models
            .clone()
            .filter(named)
            .min_by_key(|path| path.as_os_str().len());
        exact
            .or_else(|| models.next().filter(|_| self.quant.is_none()))
            .cloned()
    }

    /// The model's first file, if all of it is in the cache.
    pub fn cached(&self) -> Option<PathBuf> {
        let whole = |path: &PathBuf| super::parts(path).iter().all(|part| part.is_file());
        let snapshots = self.folder().join("snapshots");
        let main = fs::read_to_string(self.folder().join("refs/main"))
            .map(|commit| snapshots.join(commit.trim()));
        let mut folders = main.into_iter().chain([snapshots.clone()]);
        folders.find_map(|folder| self.pick(scan::first_parts(&folder).filter(whole).collect()))
    }

    /// Asks the hub which files make up the model.
    pub async fn list(&self) -> Result<Listing> {
        let hub = hub();
        let get = async |route: String| {
            let answer = hub
                .get(&format!("api/models/{}/{route}", self.repo), 6 * api::QUICK)
                .await;
            let answer = answer.map_err(|error| {
                anyhow::anyhow!(
                    "Cannot reach {}: {}. Check the network or HF_ENDPOINT.",
                    hub.url,
                    api::cause(&error)
                )
            })?;
            match answer.status {
                200 => Ok(answer.json),
                status @ (401 | 403 | 404) => {
                    bail!(
                        "The hub refuses `{}` (HTTP {status}). Check the name; a gated model needs HF_TOKEN.",
                        self.repo
                    )
                }
                status => bail!(
                    "The hub answered HTTP {status} for `{}`. Try again later.",
                    self.repo
                ),
            }
        };
        let hex =
            |text: &str| !text.is_empty() && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        let revision = get("revision/main".into()).await?;
        let commit = revision["sha"]
            .as_str()
            .filter(|sha| hex(sha))
            .context("The hub named no commit")?
            .to_owned();
        let all: Vec<File> =
            serde_json::from_value(get(format!("tree/{commit}?recursive=true")).await?)?;
        let paths: Vec<PathBuf> = all.iter().map(|file| PathBuf::from(&file.path)).collect();
        let Some(first) = self.pick(paths.clone()) else {
            let there: Vec<&str> = paths
                .iter()
                .filter(|path| scan::is_first_part(path))
                .map(|path| super::name(path))
                .collect();
            bail!(
                "`{self}` matches no file. The repository's GGUF models are: [{}].",
                there.join(", ")
            );
        };
        let part = |path: PathBuf| {
            let file = all
                .iter()
                .find(|file| Path::new(&file.path) == path)
                .context("The hub lacks a part of the model")?;
            let plain = path
                .components()
                .all(|component| matches!(component, Component::Normal(_)));
            ensure!(
                plain && hex(file.blob()),
                "The hub lists an unsafe file name: {}",
                file.path
            );
            Ok(file.clone())
        };
        let files = super::parts(&first)
            .into_iter()
            .map(part)
            .collect::<Result<_>>()?;
        Ok(Listing {
            reference: self.clone(),
            commit,
            files,
        })
    }
}

impl File {
    fn blob(&self) -> &str {
        self.lfs.as_ref().map_or(&self.oid, |lfs| &lfs.oid)
    }
}

impl Listing {
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }

    /// Downloads what is missing and gives the first file. `show` gets a line of progress.
    pub async fn download(&self, show: &(dyn Fn(String) + Sync)) -> Result<PathBuf> {
        let (hub, folder) = (hub(), self.reference.folder());
        let snapshot = folder.join("snapshots").join(&self.commit);
        let mut meter = Meter::new(self.bytes(), show);
        for file in &self.files {
            let download = Download {
                url: format!(
                    "{}/{}/resolve/{}/{}",
                    hub.url, self.reference.repo, self.commit, file.path
                ),
                token: hub.key.clone(),
                bytes: file.size,
                sha256: file.lfs.as_ref().map(|lfs| lfs.oid.clone()),
            };
            download
                .save(&folder.join("blobs").join(file.blob()), &mut meter)
                .await?;
            let link = snapshot.join(&file.path);
            fs::create_dir_all(link.parent().unwrap_or(&snapshot))?;
            let up = "../".repeat(Path::new(&file.path).components().count() + 1);
            if !link.exists() {
                let _ = fs::remove_file(&link);
                unix::symlink(&Path::new(&up).join("blobs").join(file.blob()), &link)?;
            }
        }
        fs::create_dir_all(folder.join("refs"))?;
        fs::write(folder.join("refs/main"), &self.commit)?;
        Ok(snapshot.join(&self.files[0].path))
    }
}
