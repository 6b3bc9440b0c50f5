//! Decides which connections the proxy makes.

use std::net::{IpAddr, UdpSocket};
use std::sync::Mutex;

use tokio::sync::{mpsc, oneshot};

use crate::config::{Destination, HostPattern};

/// What the user's config and stored approvals say.
#[derive(Clone, Default)]
pub struct HostRules {
    pub allowed: Vec<HostPattern>,
    pub denied: Vec<HostPattern>,
}

/// A command waits for leave to reach a host.
pub struct HostQuestion {
    pub destination: Destination,
    /// Dropping this refuses it.
    pub agree: oneshot::Sender<()>,
}

pub struct Doorkeeper {
    /// The registries that the user's own settings name. They count as packages.
    mirrors: Vec<Destination>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    rules: HostRules,
    /// What the user has allowed for this thread.
    agreed: Vec<HostPattern>,
    /// It is open while a command is waited for. A job's new host is refused at other times.
    questions: Option<mpsc::UnboundedSender<HostQuestion>>,
    refused: Vec<String>,
}

impl Doorkeeper {
    pub fn new(mirrors: Vec<Destination>) -> Self {
        let state = Mutex::default();
        Self { mirrors, state }
    }

    pub fn set_rules(&self, rules: HostRules) {
        self.state.lock().unwrap().rules = rules;
    }

    pub fn allow_for_thread(&self, rule: HostPattern) {
        self.state.lock().unwrap().agreed.push(rule);
    }

    /// New hosts are asked about for as long as this is kept.
    pub fn take_questions(&self) -> mpsc::UnboundedReceiver<HostQuestion> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.state.lock().unwrap().questions = Some(sender);
        receiver
    }

    /// The hosts that were refused since the last call.
    pub fn take_refused(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().refused)
    }

    pub fn has_packages(&self, destination: &Destination) -> bool {
        destination.is_registry() || self.mirrors.contains(destination)
    }

    pub fn allows(&self, destination: &Destination) -> bool {
        let is_mirror = self.mirrors.contains(destination);
        let covers = |rule: &HostPattern| {
            rule.covers(destination) || (is_mirror && *rule == HostPattern::packages())
        };
        let state = self.state.lock().unwrap();
        !state.rules.denied.iter().any(covers)
            && state.rules.allowed.iter().chain(&state.agreed).any(covers)
    }

    /// The ports of this machine that a rule or an allowed mirror names.
    pub fn open_ports(&self) -> Vec<u16> {
        let mirrors = self.mirrors.iter().filter(|mirror| self.allows(mirror));
        let mut rules: Vec<HostPattern> = mirrors.map(Destination::as_rule).collect();
        rules.extend(self.state.lock().unwrap().rules.allowed.clone());
        rules.iter().filter_map(HostPattern::local_port).collect()
    }

    /// The name is not looked up before this, since a lookup can carry data away.
    pub async fn admits_name(&self, destination: &Destination) -> bool {
        if self.allows(destination) {
            return true;
        }
        let is_users_own =
            destination.host == "localhost" || destination.host.parse().is_ok_and(is_private);
        let questions = self.state.lock().unwrap().questions.clone();
        let (agree, answer) = oneshot::channel();
        let destination = destination.clone();
        let question = HostQuestion { destination, agree };
        !is_users_own
            && questions.is_some_and(|it| it.send(question).is_ok())
            && answer.await.is_ok()
    }

    /// Anyone can point a name at the user's router or database, so a name opens only the internet.
    pub fn admits_address(&self, destination: &Destination, address: IpAddr) -> bool {
        let address = address.to_canonical();
        let state = self.state.lock().unwrap();
        let mut rules = state.rules.allowed.iter();
        !is_private(address)
            || self.mirrors.contains(destination)
            || rules.any(|rule| rule.spells(address, destination.port))
    }

    pub fn note_refusal(&self, destination: &Destination) {
        let name = destination.rule_to_offer().to_string();
        let refused = &mut self.state.lock().unwrap().refused;
        if !refused.contains(&name) {
            refused.push(name);
        }
    }
}

/// Whether an address belongs to this machine, or to a network that the internet cannot reach.
fn is_private(address: IpAddr) -> bool {
    let is_reserved = match address.to_canonical() {
        IpAddr::V4(address) => {
            // 100.64.0.0/10 serves carriers, and VPNs such as Tailscale.
            let is_shared = matches!(address.octets(), [0, ..] | [100, 64..128, ..]);
            is_shared || address.is_private() || address.is_link_local()
        }
        IpAddr::V6(address) => address.is_unique_local() || address.is_unicast_link_local(),
    };
    is_reserved || address.is_loopback() || UdpSocket::bind((address, 0)).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(rule: &str, address: &str) -> bool {
        let doorkeeper = Doorkeeper::new(Vec::new());
        doorkeeper.set_rules(HostRules {
            allowed: vec![rule.parse().unwrap()],
            denied: Vec::new(),
        });
        let (host, port) = ("a.test".into(), 443);
        doorkeeper.admits_address(&Destination { host, port }, address.parse().unwrap())
    }

    #[test]
    fn a_name_opens_no_private_address() {
        for address in [
            "127.0.0.1",
            "10.1.2.3",
            "169.254.1.1",
            "100.64.0.1",
            "::",
            "::ffff:10.0.0.1",
            "fd00::1",
        ] {
            assert!(!admits("a.test", address), "{address}");
        }
        assert!(admits("a.test", "198.51.100.7"));
    }

    #[test]
    fn a_rule_that_spells_a_private_address_opens_it() {
        assert!(admits("10.1.2.3", "10.1.2.3") && admits("localhost:443", "::1"));
        assert!(!admits("10.1.2.3:80", "10.1.2.3"));
    }
}
