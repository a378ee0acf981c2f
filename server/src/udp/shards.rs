//! netcode's servers, added as they are needed.
//!
//! One `NetcodeServer` cannot grow, costs 2.5 KiB a slot whether used or not, and walks its slots for
//! every packet. Several small ones suit a lobby and a thousand players alike. The host finds
//! duplicate addresses, ids and tickets itself, so nothing relies on one server seeing them all.

use std::net::SocketAddr;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use muster_shared::udp::ticket::PROTOCOL_ID;
use renetcode::{NetcodeServer, ServerAuthentication, ServerConfig};

use crate::PrivateKey;

const SLOTS: usize = 64;

pub(super) struct Shard {
    pub netcode: NetcodeServer,
    /// Connections and handshakes. A handshake has its slot already, so netcode never denies one.
    pub load: usize,
}

impl Shard {
    /// Forgets a handshake. netcode keeps one until its ticket expires, unless it has to deny it.
    pub fn abandon(&mut self, addr: SocketAddr, request: &mut [u8]) {
        self.netcode.set_max_clients(0);
        self.netcode.process_packet(addr, request);
        self.netcode.set_max_clients(SLOTS);
        self.load -= 1;
    }
}

pub(super) struct Shards {
    shards: Vec<Shard>,
    key: PrivateKey,
    public_addr: SocketAddr,
    /// Unix time, which never goes back here: that would make expired tickets good again.
    clock: Duration,
}

impl Shards {
    pub fn new(key: PrivateKey, public_addr: SocketAddr, clock: Duration) -> Self {
        Self {
            shards: Vec::new(),
            key,
            public_addr,
            clock,
        }
    }

    /// Gives the time in seconds.
    pub fn set_clock(&mut self, unix_time: Duration) -> u64 {
        if unix_time.as_secs() > self.clock.as_secs() {
            self.shards
                .iter_mut()
                .for_each(|shard| shard.netcode.update(unix_time - self.clock));
            self.clock = unix_time;
        }
        self.clock.as_secs()
    }

    /// A shard with a free slot. `except` are those that already know the address.
    pub fn with_room(&mut self, except: [Option<usize>; 2]) -> usize {
        let fits =
            |index: &usize| self.shards[*index].load < SLOTS && !except.contains(&Some(*index));
        (0..self.shards.len()).find(fits).unwrap_or_else(|| {
            let netcode = NetcodeServer::new(ServerConfig {
                current_time: self.clock,
                max_clients: SLOTS,
                protocol_id: PROTOCOL_ID,
                public_addresses: vec![self.public_addr],
                authentication: ServerAuthentication::Secure {
                    private_key: self.key.0,
                },
            });
            self.shards.push(Shard { netcode, load: 0 });
            self.shards.len() - 1
        })
    }

    pub fn drop_unused(&mut self) {
        while self.shards.len() > 1 && self.shards.pop_if(|shard| shard.load == 0).is_some() {}
    }
}

impl Index<usize> for Shards {
    type Output = Shard;
    fn index(&self, index: usize) -> &Shard {
        &self.shards[index]
    }
}

impl IndexMut<usize> for Shards {
    fn index_mut(&mut self, index: usize) -> &mut Shard {
        &mut self.shards[index]
    }
}
