//! `Replicator` and `Follower` on a transport of the game's own, with the game doing the saving.
//!
//! `cargo run --example own_transport`

use std::collections::VecDeque;
use std::error::Error;
use std::time::Duration;

use muster_client::{Follower, Request};
use muster_server::{Authority, PeerId, Replicator, Settings};

const TICK: Duration = Duration::from_millis(16);

/// Stands for a platform's relay or a WebSocket: it carries packets privately, and knows who sent them.
#[derive(Default)]
struct Transport {
    up: VecDeque<(PeerId, Vec<u8>)>,
    down: VecDeque<Vec<u8>>,
}

struct Server {
    replicator: Replicator,
    saved: Vec<u8>,
    saved_revision: u64,
}

impl Server {
    fn new(authority: Authority) -> Self {
        Self {
            replicator: Replicator::new(authority),
            saved: Vec::new(),
            saved_revision: 0,
        }
    }

    fn tick(&mut self, transport: &mut Transport) {
        self.replicator.advance(TICK);
        for (peer, packet) in transport.up.drain(..) {
            self.replicator.receive(peer, &packet);
        }
        self.replicator
            .flush(|_, packet| transport.down.push_back(packet.into()));
        while let Some(peer) = self.replicator.poll_closed() {
            println!("the transport closes connection {peer}");
        }

        // A real game would do this a few times a second at most, and write on another thread.
        let game = self.replicator.authority();
        if game.revision() != self.saved_revision {
            self.saved_revision = game.revision();
            self.saved = game.save();
        }
    }
}

fn play(server: &mut Server, client: &mut Follower, peer: PeerId) {
    let mut transport = Transport::default();
    server.replicator.open(peer, "ada");
    client.open();
    for _ in 0..10 {
        server.tick(&mut transport);
        client.advance(TICK);
        for packet in transport.down.drain(..) {
            client.receive(&packet);
        }
        client.flush(|packet| transport.up.push_back((peer, packet.into())));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut server = Server::new(Authority::new(Settings::default())?);
    let mut client = Follower::new("");
    client.mirror_mut().request(Request::switch("red")?)?;
    play(&mut server, &mut client, PeerId(1));

    // The server restarts from its save, and the client connects again.
    let mut server = Server::new(Authority::restore(Settings::default(), &server.saved)?);
    play(&mut server, &mut client, PeerId(2));

    let me = client.mirror().me().ok_or("the client has no seat")?;
    println!("{} is back on {}", me.key, me.team);
    assert!(client.mirror().is_synced() && me.team == "red");
    Ok(())
}
