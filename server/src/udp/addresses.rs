//! The addresses that a host's tickets name.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use muster_shared::limits;

use crate::{Settings, SettingsError};

impl Settings {
    /// The addresses that tickets name for a host that is bound to `bound`. Host names are resolved
    /// here, which blocks.
    ///
    /// # Errors
    /// If a name cannot be resolved, or the addresses are too many or of no use to a client.
    pub fn public_addrs(&self, bound: SocketAddr) -> Result<Vec<SocketAddr>, SettingsError> {
        let refuse = |problem: String| SettingsError {
            name: "net.public_addr",
            problem,
        };
        let mut addrs = Vec::from_iter(self.net.public_addr);
        for alias in &self.net.public_aliases {
            let resolved = resolve(alias.trim(), bound.port()).map_err(|error| {
                refuse(format!(
                    "names {alias:?}, which cannot be resolved: {error}"
                ))
            })?;
            for addr in resolved {
                if addr.ip().is_unspecified() {
                    return Err(refuse(format!(
                        "names {alias:?}, which no client can reach"
                    )));
                }
                if !addrs.contains(&addr) {
                    addrs.push(addr);
                }
            }
        }
        if addrs.len() > limits::HOST_ADDRS {
            return Err(refuse(format!(
                "must come to at most {} addresses",
                limits::HOST_ADDRS
            )));
        }
        if addrs.is_empty() {
            if bound.ip().is_unspecified() {
                return Err(refuse(format!(
                    "is required with the wildcard bind {bound}"
                )));
            }
            addrs.push(bound);
        }
        Ok(addrs)
    }
}

fn resolve(alias: &str, bound_port: u16) -> io::Result<impl Iterator<Item = SocketAddr>> {
    let has_port = alias.contains(':') && alias.parse::<IpAddr>().is_err();
    if has_port {
        alias.to_socket_addrs()
    } else {
        (alias, bound_port).to_socket_addrs()
    }
}
