//! Confines a command. `docs/permissions.md` says what each level stops.
//!
//! A [`Layout`] says what the command may read and write. It goes into a file, and the command line
//! becomes `do-something confine FILE COMMAND`. So the same line serves our own shell and an
//! editor's terminal, and a command can never run if its confinement fails.
//!
//! `plan` makes the layout. `bubblewrap`, `linux/` and `seatbelt` carry it out, `network/` is the way
//! to other hosts, and `confined` tells what the command met.

mod bubblewrap;
mod claims;
mod confined;
mod enter;
mod journal;
mod layout;
#[cfg(target_os = "linux")]
mod linux;
mod network;
mod packages;
mod plan;
mod probe;
mod seatbelt;
mod secrets;
mod survey;
mod toolchains;
mod user_settings;
mod variables;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Result, anyhow};
use tempfile::TempDir;
use tokio::sync::OnceCell;

use self::claims::Claims;
pub use self::confined::{Confined, Newcomers, Obstacle};
pub use self::enter::{CONFINE, IN_OUR_GROUP, enter};
pub use self::journal::{Author, Deeds, Refusal};
use self::layout::TEMPORARY;
pub use self::layout::{Access, Level};
use self::network::Network;
pub use self::network::loopback::{LEND_SOCKET, lend_socket};
pub use self::network::{Doorkeeper, HostQuestion, HostRules};
use self::packages::{PnpmRecord, Stores};
use self::plan::Site;
pub use self::probe::{LEVEL_VARIABLE, Working};
use self::survey::Survey;
pub use self::survey::hold;
use super::blocking;
use super::git::tracked;
use crate::config::SandboxSettings;
use crate::host::Host;

/// One thread's sandbox. Nothing is probed or created until it is first needed.
pub struct Sandbox {
    project: PathBuf,
    host: Arc<Host>,
    working: OnceCell<Result<Arc<Working>, String>>,
    network: OnceCell<Arc<Network>>,
    memory: Arc<Mutex<Memory>>,
}

/// What lasts from one command to the next.
#[derive(Default)]
struct Memory {
    /// The project as it was last seen while a confined job ran.
    watched: Option<Survey>,
    /// The folders that hold the jobs' journals.
    job_journals: Vec<Arc<TempDir>>,
    /// The commits that the refs named before the first command.
    first_tips: Option<Vec<u8>>,
    /// The protected files that git has replaced, each with the digest of what it held.
    replaced: HashSet<(PathBuf, String)>,
    cargo_locks: HashSet<(PathBuf, Option<SystemTime>)>,
    /// The obstacles that the model has been told of.
    told: HashSet<Obstacle>,
}

/// What one command may do.
pub struct Terms {
    /// Its access to the project.
    pub access: Access,
    pub settings: SandboxSettings,
    /// It may only read these, unless the settings name them as writable.
    pub read_only: Vec<PathBuf>,
    pub hosts: HostRules,
    /// Someone is there to be asked about a new host.
    pub can_ask: bool,
}

impl Sandbox {
    pub fn new(project: PathBuf, host: Arc<Host>) -> Self {
        Self {
            project,
            host,
            working: OnceCell::new(),
            network: OnceCell::new(),
            memory: Arc::default(),
        }
    }

    /// The best level that works for this project, or why none does.
    pub async fn working(&self) -> Result<Arc<Working>, String> {
        let probing = async || {
            plan::check_project(&self.project, &self.host.paths.home)?;
            let working = Working::find(self.host.clone(), Some(self.project.clone())).await;
            working.map(Arc::new)
        };
        self.working.get_or_init(probing).await.clone()
    }

    /// Where a file really is that confined commands know by this path, if it is in their temporary
    /// folder. A file that someone else has put in `/tmp` is not.
    pub async fn scratch_file(&self, path: &Path) -> Option<PathBuf> {
        let working = self.working().await.ok()?;
        if path.starts_with(working.temporary()) {
            return Some(path.to_owned());
        }
        let top = Claims::top_of(path).filter(|top| top.starts_with(TEMPORARY))?;
        let is_free = top.symlink_metadata().is_err();
        let claims = Claims::of_thread(working.folder());
        match working.level {
            Level::Bubblewrap(_) if !self.project.starts_with(&top) => {
                let private = |path: &Path| {
                    Some(working.temporary().join(path.strip_prefix(TEMPORARY).ok()?))
                };
                private(path).filter(|_| is_free || private(&top).is_some_and(|it| it.exists()))
            }
            Level::Landlock if is_free || claims.has(&top) => Some(path.to_owned()),
            _ => None,
        }
    }

    /// Spells the files of the commands' temporary folder as those know them.
    pub fn with_known_paths(&self, text: String) -> String {
        match self.working.get() {
            Some(Ok(working)) if matches!(working.level, Level::Bubblewrap(_)) => {
                text.replace(&*working.temporary().to_string_lossy(), TEMPORARY)
            }
            _ => text,
        }
    }

    /// Call this before a file tool creates something at a path from [`Self::scratch_file`].
    pub async fn claim(&self, path: &Path) {
        if let Ok(working) = self.working().await
            && let Some(top) = Claims::top_of(path).filter(|top| top.symlink_metadata().is_err())
        {
            Claims::of_thread(working.folder()).set(&top, true);
        }
    }

    /// What runs by itself and has appeared since the last call, if that one went on watching.
    pub async fn newcomers(&self, goes_on_watching: bool) -> Newcomers {
        let (memory, project) = (self.memory.clone(), self.project.clone());
        if !goes_on_watching && memory.lock().unwrap().watched.is_none() {
            return Newcomers::default();
        }
        blocking::run(move || {
            let now = Survey::of(&project, &project);
            let mut memory = memory.lock().unwrap();
            let new = memory.watched.take().map(|before| now.new_since(&before));
            let new = new.unwrap_or_default();
            let journals = memory.job_journals.iter().filter(|_| !new.is_empty());
            let deeds: Vec<Deeds> = journals.map(|it| Deeds::read(it.path())).collect();
            memory.watched = goes_on_watching.then_some(now);
            memory.job_journals.retain(|_| goes_on_watching);
            Newcomers::sort(new, &deeds)
        })
        .await
    }

    pub async fn confine(&self, command: &str, terms: Terms) -> Result<Confined> {
        let working = self.working().await.map_err(|why| anyhow!(why))?;
        let wants_proxy = terms.access == Access::Write && !terms.settings.network;
        let network = match wants_proxy && working.has_loopback() {
            true => Some(self.network_with(&terms.hosts, &working).await?),
            false => None,
        };
        let (project, host) = (self.project.clone(), self.host.clone());
        let (command, memory) = (command.to_owned(), self.memory.clone());
        blocking::run(move || {
            let site = Site::prepare(&host, &project, &working)?;
            let survey = Survey::of(site.top, &project);
            let (mut layout, keys) = site.layout(terms.access, &terms.settings, &survey)?;
            let may_download = terms.may_download(network.as_deref());
            site.keep_from_writes(terms.read_only, &terms.settings, &mut layout);
            if let Some(network) = &network {
                layout.proxy = Some(network.proxy_port);
                layout.open_ports = network.doorkeeper.open_ports();
            }
            let mut known = memory.lock().unwrap();
            if known.first_tips.is_none() && !layout.git_folders.is_empty() {
                known.first_tips = Some(tracked::tips(&project, &host));
            }
            let stores = Stores {
                host: &host,
                level: &working.level,
                new_locks: known.new_cargo_locks(&survey, may_download),
                command: &command,
                may_download,
            };
            drop(known);
            let variables = stores.add_to(&mut layout)?;
            let pnpm_record = PnpmRecord::point_at_store(&project, &variables, &host);
            let (mut orders, own_folder) = working.orders(layout)?;
            orders.variables = variables;
            orders.passed_variables = terms.settings.env;
            Ok(Confined {
                line: working.line(&orders, &command)?,
                secrets: host.secrets.with_more(keys),
                orders: Arc::new(orders),
                own_folder: Arc::new(own_folder),
                survey: Arc::new(survey),
                host,
                network,
                memory,
                _pnpm_record: pnpm_record.map(Arc::new),
            })
        })
        .await
    }

    async fn network_with(&self, rules: &HostRules, working: &Working) -> Result<Arc<Network>> {
        let starting = async || {
            let registries = user_settings::registries(&self.host);
            let network = Network::start(working.loopback.clone(), registries, &self.host.env);
            network.await.map(Arc::new)
        };
        let network = self.network.get_or_try_init(starting).await?;
        network.doorkeeper.set_rules(rules.clone());
        network.open(&network.doorkeeper.open_ports()).await;
        Ok(network.clone())
    }
}

impl Terms {
    fn may_download(&self, network: Option<&Network>) -> bool {
        let has_rules = !self.hosts.allowed.is_empty();
        self.settings.network || (network.is_some() && (self.can_ask || has_rules))
    }
}

impl Memory {
    fn new_cargo_locks(&mut self, survey: &Survey, are_needed: bool) -> Vec<PathBuf> {
        let mut locks = survey.cargo_locks.clone();
        locks.retain(|lock| {
            let modified = lock.metadata().and_then(|it| it.modified()).ok();
            are_needed && self.cargo_locks.insert((lock.clone(), modified))
        });
        locks
    }
}
