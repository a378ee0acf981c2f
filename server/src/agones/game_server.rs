//! What the sidecar says of the GameServer.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use muster_shared::limits;
use serde::{Deserialize, Deserializer, Serialize};

/// The counter that follows the roster.
pub(super) const SEATS: &str = "seats";
/// Of several ports, the one with this name is the host's.
const PORT_NAME: &str = "game";

#[derive(Debug, Deserialize)]
pub(super) struct GameServer {
    pub object_meta: ObjectMeta,
    #[serde(default, deserialize_with = "null_is_empty")]
    status: Status,
}

#[derive(Debug, Deserialize)]
pub(super) struct ObjectMeta {
    pub name: String,
    #[serde(default, deserialize_with = "null_is_empty")]
    pub annotations: BTreeMap<String, String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Status {
    state: String,
    address: String,
    #[serde(deserialize_with = "null_is_empty")]
    addresses: Vec<Address>,
    #[serde(deserialize_with = "null_is_empty")]
    ports: Vec<Port>,
    #[serde(deserialize_with = "null_is_empty")]
    counters: BTreeMap<String, Counter>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Address {
    #[serde(rename = "type")]
    kind: String,
    address: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Port {
    name: String,
    port: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Counter {
    #[serde(deserialize_with = "quoted_integer")]
    pub count: i64,
    #[serde(deserialize_with = "quoted_integer")]
    pub capacity: i64,
}

impl GameServer {
    pub fn is_allocated(&self) -> bool {
        self.status.state == "Allocated"
    }

    /// Whether it has yet to say Ready. Saying that later would put an allocated match back in the pool.
    pub fn is_starting(&self) -> bool {
        matches!(
            self.status.state.as_str(),
            "PortAllocation" | "Creating" | "Starting" | "Scheduled"
        )
    }

    pub fn seats(&self) -> Option<Counter> {
        self.status.counters.get(SEATS).copied()
    }

    /// Every address that a backend might pick: the main one, and the node's external ones. A name is
    /// resolved here, which blocks. There are none until Agones has filled them in.
    pub fn public_addrs(&self) -> io::Result<Vec<SocketAddr>> {
        let Status {
            address,
            addresses,
            ports,
            ..
        } = &self.status;
        let port = ports
            .iter()
            .find(|port| port.name == PORT_NAME)
            .or(ports.first());
        let Some(port) = port
            .map(|port| port.port)
            .filter(|port| *port != 0 && !address.is_empty())
        else {
            return Ok(Vec::new());
        };
        let mut main: Vec<SocketAddr> = match (address.as_str(), port).to_socket_addrs() {
            Ok(resolved) => resolved.collect(),
            Err(_) => Vec::new(),
        };
        // So that the same addresses in another order are no change.
        main.sort();
        let external = addresses
            .iter()
            .filter(|address| address.kind == "ExternalIP")
            .filter_map(|address| address.address.parse::<IpAddr>().ok())
            .map(|ip| SocketAddr::new(ip, port));
        let mut addrs = Vec::new();
        for addr in main.into_iter().chain(external) {
            if !addrs.contains(&addr) && addrs.len() < limits::HOST_ADDRS {
                addrs.push(addr);
            }
        }
        if addrs.is_empty() {
            return Err(io::Error::other(format!(
                "the GameServer's address {address:?} cannot be resolved"
            )));
        }
        Ok(addrs)
    }
}

fn null_is_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// The sidecar writes 64-bit integers as text.
fn quoted_integer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    String::deserialize(deserializer)?
        .parse()
        .map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_addresses_are_the_main_one_and_the_external_ones_with_the_games_port() {
        let server = GameServer::deserialize(json!({
            "object_meta": { "name": "m1", "annotations": null },
            "status": {
                "address": "203.0.113.7",
                "addresses": [
                    { "type": "InternalIP", "address": "10.0.0.2" },
                    { "type": "ExternalIP", "address": "203.0.113.7" },
                    { "type": "ExternalIP", "address": "2001:db8::7" },
                ],
                "ports": [{ "name": "metrics", "port": 7000 }, { "name": "game", "port": 7001 }],
                "counters": null,
            },
        }));
        let expected = ["203.0.113.7:7001", "[2001:db8::7]:7001"].map(|addr| addr.parse().unwrap());
        assert_eq!(server.unwrap().public_addrs().unwrap(), expected);
    }
}
