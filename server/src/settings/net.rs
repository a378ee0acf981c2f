//! The `net` settings, and how a settings file spells them.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};

use serde::Deserialize;

/// The `net` settings.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "NetTable")]
pub struct NetSettings {
    /// Where a host listens. Default `127.0.0.1:5000`; port 0 picks a free one.
    pub bind: SocketAddr,
    /// The address that tickets name. By default the bound one, unless there are aliases. A wildcard
    /// bind needs this or an alias.
    pub public_addr: Option<SocketAddr>,
    /// More addresses, or host names, that tickets name too. Without a port they get the bound one.
    /// A settings file lists them in `net.public_addr`.
    pub public_aliases: Vec<String>,
    /// Silence after which a connection counts as dropped. Default 10. Under 5, heartbeats cost more.
    pub timeout_sec: f64,
    /// The longest silence that either end can announce. Default 60.
    pub max_pause_sec: f64,
    /// Whether anybody who can reach the host may join without a ticket. Default off.
    pub guests: bool,
    /// What guests must give. By default nothing.
    pub guest_password: Option<Password>,
}

impl NetSettings {
    /// Whether `public_addr` or an alias is set.
    pub fn has_public_addr(&self) -> bool {
        self.public_addr.is_some() || !self.public_aliases.is_empty()
    }
}

impl Default for NetSettings {
    fn default() -> Self {
        NetTable::default().into()
    }
}

/// Text that stays out of `Debug` output. Make one with `into`.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Password(pub(crate) String);

impl<T: Into<String>> From<T> for Password {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Password(..)")
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct NetTable {
    bind: SocketAddr,
    public_addr: Option<Addresses>,
    timeout_sec: f64,
    max_pause_sec: f64,
    guests: bool,
    guest_password: Option<Password>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "it takes an address or a host name, or a list of those"
)]
enum Addresses {
    One(String),
    Several(Vec<String>),
}

impl Default for NetTable {
    fn default() -> Self {
        Self {
            bind: (Ipv4Addr::LOCALHOST, 5000).into(),
            public_addr: None,
            timeout_sec: 10.0,
            max_pause_sec: 60.0,
            guests: false,
            guest_password: None,
        }
    }
}

impl From<NetTable> for NetSettings {
    fn from(table: NetTable) -> Self {
        let mut public_aliases = match table.public_addr {
            None => Vec::new(),
            Some(Addresses::One(addr)) => vec![addr],
            Some(Addresses::Several(addrs)) => addrs,
        };
        let public_addr = public_aliases
            .first()
            .and_then(|first| first.trim().parse().ok());
        if public_addr.is_some() {
            public_aliases.remove(0);
        }
        Self {
            bind: table.bind,
            public_addr,
            public_aliases,
            timeout_sec: table.timeout_sec,
            max_pause_sec: table.max_pause_sec,
            guests: table.guests,
            guest_password: table.guest_password,
        }
    }
}
