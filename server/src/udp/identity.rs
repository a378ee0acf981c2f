//! A host that learns its key and its public addresses only after it has started.

use std::net::SocketAddr;

use super::{Host, HostBuilder, HostError, Issuer, Phase, PrivateKey, Pulse};

impl HostBuilder {
    /// Until [`Host::identify`], the host neither mints nor answers a backend's ticket.
    pub(crate) fn bind_unidentified(mut self) -> Result<Host, HostError> {
        self.is_identified = false;
        self.bind()
    }
}

impl Host {
    pub(crate) fn identify(&mut self, key: PrivateKey, public_addrs: Vec<SocketAddr>) {
        self.issuer = Issuer::on(self.network.clone(), key, public_addrs);
        self.outlet.shards.replace_issuer(self.issuer.clone());
        self.is_identified = true;
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.phase != Phase::Running
    }

    pub(crate) fn pulse(&self) -> Pulse {
        self.pulse.clone()
    }

    /// The time that it has counted.
    pub(crate) fn now(&self) -> std::time::Duration {
        self.replicator.now()
    }
}
