//! A replicator and its followers, joined in memory, so that either end can be timed without a socket.

use muster_client::Follower;
use muster_server::{Authority, Join, PeerId, Replicator};

use crate::fixture::{drain, populate, settings};
use crate::workload::Row;

/// Ticks after which waiting for the followers fails the run.
const PATIENCE: usize = 6000;

/// A packet, and the follower that it is for.
pub type Packet = (PeerId, Vec<u8>);

pub struct Wired {
    server: Replicator,
    /// Each one's peer id is its position.
    followers: Vec<Follower>,
}

impl Wired {
    /// These players, and this many spectators who have yet to greet the server.
    pub fn new(rows: &[Row], spectators: usize) -> Self {
        // Seated afterwards, since a new replicator holds the seats of peers that it does not know.
        let mut server = Replicator::new(Authority::new(settings(rows.len())).unwrap());
        populate(server.authority_mut(), rows);
        let open = |number| {
            server.open(
                PeerId(number as u64),
                Join::new(spectator(number)).team("spectator"),
            );
            follower()
        };
        let followers = (0..spectators).map(open).collect();
        Self { server, followers }
    }

    /// The same, once every mirror is whole.
    pub fn synced(rows: &[Row], spectators: usize) -> Self {
        let mut wired = Self::new(rows, spectators);
        wired.sync();
        wired
    }

    pub fn game(&mut self) -> &mut Authority {
        self.server.authority_mut()
    }

    /// The server's half of a tick.
    pub fn serve(&mut self) -> Vec<Packet> {
        let (dt, mut packets) = (self.game().settings().tick_length(), Vec::new());
        drain(self.game());
        self.server.advance(dt);
        self.followers
            .iter_mut()
            .for_each(|follower| follower.advance(dt));
        self.server
            .flush(|peer, packet| packets.push((peer, packet.into())));
        packets
    }

    /// The followers' half of a tick.
    pub fn deliver(&mut self, packets: &[Packet]) {
        packets
            .iter()
            .for_each(|(peer, packet)| self.followers[peer.0 as usize].receive(packet));
        for (peer, follower) in (0..).map(PeerId).zip(&mut self.followers) {
            while follower.mirror_mut().poll_event().is_some() {}
            follower.flush(|packet| self.server.receive(peer, packet));
        }
    }

    /// Runs ticks until every mirror shows the roster's latest changes, and gives the packets that took.
    pub fn sync(&mut self) -> Vec<Packet> {
        let (changed_after, mut sent) = (self.game().tick(), Vec::new());
        for _ in 0..PATIENCE {
            let packets = self.serve();
            self.deliver(&packets);
            sent.extend(packets);
            let mut mirrors = self.followers.iter().map(Follower::mirror);
            if mirrors.all(|mirror| mirror.is_synced() && mirror.roster_tick() > changed_after) {
                return sent;
            }
        }
        panic!("a mirror is still behind after {PATIENCE} ticks");
    }

    /// Panics unless every mirror equals the server.
    pub fn verify(&self) {
        for (number, follower) in self.followers.iter().enumerate() {
            let visible = self
                .server
                .authority()
                .roster()
                .as_seen_by(&spectator(number));
            assert!(
                *follower.mirror().roster() == visible,
                "a mirror differs from the server"
            );
        }
    }
}

/// The key of the spectator with this number.
pub fn spectator(number: usize) -> String {
    format!("spectator-{number}")
}

/// A follower whose connection has just opened.
pub fn follower() -> Follower {
    let mut follower = Follower::new("");
    follower.open();
    follower
}
