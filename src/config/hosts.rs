//! The rules that say which hosts may be reached.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use serde::Deserialize;

/// The rule that stands for the usual package registries.
pub const PACKAGES: &str = "packages";
/// Those of npm, Yarn, JSR, PyPI, conda, cargo, Go, Maven, Gradle, RubyGems, Composer, NuGet, Hex and
/// Dart. GitHub is not among them, since it hosts far more than packages.
const REGISTRIES: &[&str] = &[
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "jsr.io",
    "npm.jsr.io",
    "pypi.org",
    "files.pythonhosted.org",
    "conda.anaconda.org",
    "repo.anaconda.com",
    "crates.io",
    "index.crates.io",
    "static.crates.io",
    "proxy.golang.org",
    "sum.golang.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "plugins-artifacts.gradle.org",
    "rubygems.org",
    "index.rubygems.org",
    "repo.packagist.org",
    "api.nuget.org",
    "repo.hex.pm",
    "pub.dev",
];
const WEB_PORTS: [u16; 2] = [80, 443];

/// Where a connection is to go.
#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    /// A name in lower case, or an address without brackets.
    pub host: String,
    pub port: u16,
}

impl Destination {
    pub fn of_url(url: &url::Url) -> Option<Self> {
        Some(Self {
            host: plain_host(&url.host()?),
            port: url.port_or_known_default()?,
        })
    }

    pub fn is_registry(&self) -> bool {
        REGISTRIES.contains(&self.host.as_str()) && WEB_PORTS.contains(&self.port)
    }

    /// The rule for exactly this host and port.
    pub fn as_rule(&self) -> HostPattern {
        HostPattern {
            name: self.host.clone(),
            port: Some(self.port),
        }
    }

    /// The rule that a question offers. It leaves out a usual port.
    pub fn rule_to_offer(&self) -> HostPattern {
        HostPattern {
            port: Some(self.port).filter(|port| !WEB_PORTS.contains(port)),
            ..self.as_rule()
        }
    }
}

fn plain_host(host: &url::Host<impl AsRef<str>>) -> String {
    let text = host.to_string();
    text.trim_matches(['[', ']']).trim_end_matches('.').into()
}

/// `example.org`, `*.example.org`, `host:port` or `packages`. With no port it means 80 and 443.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    name: String,
    port: Option<u16>,
}

impl HostPattern {
    pub fn packages() -> Self {
        Self {
            name: PACKAGES.into(),
            port: None,
        }
    }

    pub fn covers(&self, destination: &Destination) -> bool {
        let fits = match self.name.strip_prefix('*') {
            _ if *self == Self::packages() => destination.is_registry(),
            Some(ending) => destination.host.ends_with(ending),
            None => destination.host == self.name,
        };
        fits && self.has_port(destination.port)
    }

    /// Whether it names this very address, and not only a host that may have it.
    pub fn spells(&self, address: IpAddr, port: u16) -> bool {
        let is_named = self.name.parse() == Ok(address);
        (is_named || (self.is_this_machine() && address.is_loopback())) && self.has_port(port)
    }

    /// The port of this machine that it names, if any.
    pub fn local_port(&self) -> Option<u16> {
        self.port.filter(|_| self.is_this_machine())
    }

    fn is_this_machine(&self) -> bool {
        self.name == "localhost" || self.name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
    }

    fn has_port(&self, port: u16) -> bool {
        self.port.map_or(WEB_PORTS.contains(&port), |it| it == port)
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || {
            format!(
                "`{text}` is no host; write `example.org`, `*.example.org`, `host:port` or `{PACKAGES}`"
            )
        };
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| wrong())?)),
            None => (text, None),
        };
        let (start, rest) = name.strip_prefix("*.").map_or(("", name), |it| ("*.", it));
        let host = url::Host::parse(rest).ok().filter(|_| !rest.contains('*'));
        let name = format!("{start}{}", plain_host(&host.ok_or_else(wrong)?));
        Ok(Self { name, port })
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.contains(':') {
            true => write!(f, "[{}]", self.name)?,
            false => write!(f, "{}", self.name)?,
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_covers_its_host_and_ports() {
        for (rule, url, expected) in [
            ("Example.org", "https://example.org.", true),
            ("example.org", "https://example.org:22", false),
            ("example.org", "https://a.example.org", false),
            ("*.example.org", "http://a.b.example.org", true),
            ("*.example.org", "https://badexample.org", false),
            ("[::1]:81", "http://[::1]:81", true),
            ("packages", "https://pypi.org", true),
            ("packages", "https://packages", false),
        ] {
            let destination = Destination::of_url(&url.parse().unwrap()).unwrap();
            let pattern: HostPattern = rule.parse().unwrap();
            assert_eq!(pattern.covers(&destination), expected, "{rule} {url}");
            assert_eq!(pattern.to_string().parse(), Ok(pattern));
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for text in [
            "",
            "*",
            "https://example.org",
            "a.org/path",
            "a:port",
            "a*.org",
        ] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }
}
