//! The settings of the user's tools, which commands get without the credentials in them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::toolchains::cargo_home;
use crate::config::Destination;
use crate::host::Host;
use crate::workspace::git::hooks;

const IN_HOME: &[&str] = &[
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".pip/pip.conf",
    ".gemrc",
    ".condarc",
];
const IN_CONFIG_HOME: &[&str] = &["go/env", "pip/pip.conf", "pnpm/rc", "uv/uv.toml"];
const OF_SYSTEM: &[&str] = &["/etc/pip.conf", "/etc/uv/uv.toml"];
const FILE_VARIABLES: &[&str] = &[
    "NPM_CONFIG_USERCONFIG",
    "npm_config_userconfig",
    "PIP_CONFIG_FILE",
    "UV_CONFIG_FILE",
];

/// The end of the name of a setting or a variable that says where packages come from.
static REGISTRY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)(registry|registryserver|index|url|goproxy|find.links)$";
    Regex::new(pattern).expect("the pattern is valid")
});
static TOOLS_VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)^(npm_config_|pip_|uv_|yarn_|cargo_|corepack_|goproxy)";
    Regex::new(pattern).expect("the pattern is valid")
});
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"https?://[^\s"',|]+"#).expect("the pattern is valid"));
/// A line of a setting that is a credential.
static CREDENTIAL_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?im)^[^=\n]*(?:token|password|pass|secret|_auth|authident|extraheader)"?\s*(?:=|: )(?<value>.*)$"#;
    Regex::new(pattern).expect("the pattern is valid")
});
/// The user and the password in an address. A token may stand there alone.
static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?<scheme>https?://)(?:[^/\s:@]*:)?(?<value>[^/\s]+)@";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Where the user's tools get their packages, beyond the usual.
#[derive(Default)]
pub struct Registries {
    pub mirrors: Vec<Destination>,
    pub proxy: Option<String>,
}

/// Those of the package managers and of git. Some may not exist.
pub fn files(host: &Host, project: &Path) -> Vec<PathBuf> {
    let mut files = of_package_managers(host);
    files.extend(hooks::config_files(project, &host.paths));
    files
}

fn of_package_managers(host: &Host) -> Vec<PathBuf> {
    let paths = &host.paths;
    let mut files: Vec<PathBuf> = IN_HOME.iter().map(|name| paths.home.join(name)).collect();
    files.extend(IN_CONFIG_HOME.iter().map(|it| paths.config_home.join(it)));
    files.extend(OF_SYSTEM.iter().map(PathBuf::from));
    files.extend(["config.toml", "config"].map(|name| cargo_home(host).join(name)));
    files.extend(FILE_VARIABLES.iter().flat_map(|it| host.env.folders(it)));
    files
}

/// A project's own settings do not count, since a command can write them.
pub fn registries(host: &Host) -> Registries {
    let mut settings = Vec::new();
    for file in of_package_managers(host) {
        let text = fs::read_to_string(file).unwrap_or_default();
        let lines = text
            .lines()
            .filter(|it| !it.trim_start().starts_with(['#', ';']));
        settings.extend(lines.map(str::to_owned));
    }
    for (name, value) in host.env.iter() {
        let setting = format!("{}={}", name.display(), value.display());
        settings.extend(TOOLS_VARIABLE.is_match(&setting).then_some(setting));
    }
    let mut found = Registries::default();
    for setting in &settings {
        let Some(first) = ADDRESS.find(setting) else {
            continue;
        };
        let name = setting[..first.start()]
            .split(['=', '"'])
            .next()
            .unwrap_or_default();
        let name = name.trim_end_matches([' ', ':']).to_lowercase();
        if REGISTRY.is_match(&name) {
            let addresses = ADDRESS
                .find_iter(setting)
                .filter_map(|it| it.as_str().parse().ok());
            found
                .mirrors
                .extend(addresses.filter_map(|url| Destination::of_url(&url)));
        } else if name.ends_with("proxy") {
            found.proxy = Some(first.as_str().to_owned());
        }
    }
    found
}

/// A settings file without its credentials, and those credentials.
pub fn part(text: &str) -> (String, Vec<String>) {
    let found = CREDENTIAL_LINE
        .captures_iter(text)
        .chain(LOGIN.captures_iter(text));
    let credentials = found.map(|it| it["value"].trim().trim_matches('"').to_owned());
    let harmless = CREDENTIAL_LINE.replace_all(text, "");
    (
        LOGIN.replace_all(&harmless, "$scheme").into(),
        credentials.collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_keep_all_but_their_credentials() {
        let (harmless, credentials) =
            part("name = Ann\n//a.test/:_authToken=one\nurl = https://me:two@a.test/x\n");
        assert_eq!(harmless, "name = Ann\n\nurl = https://a.test/x\n");
        assert_eq!(credentials, ["one", "two"]);
    }

    #[test]
    fn mirrors_and_a_proxy_are_found_in_files_and_variables() {
        let home = tempfile::tempdir().unwrap();
        let npmrc = "@me:registry=https://npm.test/\n; registry=https://old.test\nhttps-proxy=http://p.test:3128";
        fs::write(home.path().join(".npmrc"), npmrc).unwrap();
        let env = [
            ("PIP_INDEX_URL", "http://pip.test:81/s"),
            ("API_URL", "http://api.test"),
        ];
        let found = registries(&Host::under(home.path(), env.into_iter().collect()));
        let mirrors: Vec<_> = found
            .mirrors
            .iter()
            .map(|it| it.as_rule().to_string())
            .collect();
        assert!(
            mirrors.contains(&"npm.test:443".into()) && mirrors.contains(&"pip.test:81".into())
        );
        assert!(
            !mirrors
                .iter()
                .any(|it| it.contains("old") || it.contains("api"))
        );
        assert_eq!(found.proxy.as_deref(), Some("http://p.test:3128"));
    }
}
