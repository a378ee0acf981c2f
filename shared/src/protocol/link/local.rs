//! Packets between two ends in one process.

use crossbeam_channel::{Receiver, Sender, TryRecvError};

/// Packets that may wait in each direction. More are dropped, and repaired like any lost packet.
const PACKETS: usize = 256;

/// A connection without a socket, from a listen server to its own player. Give it to a
/// `LocalClient`, on any thread.
#[derive(Debug)]
pub struct LocalLink {
    pipe: Pipe,
    /// Both ends are one program, so the client need not be told it twice.
    game_version: String,
}

/// One end of a [`LocalLink`].
#[derive(Debug)]
pub struct Pipe {
    outgoing: Sender<Vec<u8>>,
    incoming: Receiver<Vec<u8>>,
}

impl Pipe {
    /// The server's end, and the link that holds the client's.
    pub fn open(game_version: &str) -> (Self, LocalLink) {
        let (to_client, from_server) = crossbeam_channel::bounded(PACKETS);
        let (to_server, from_client) = crossbeam_channel::bounded(PACKETS);
        let server = Self {
            outgoing: to_client,
            incoming: from_client,
        };
        let link = LocalLink {
            pipe: Self {
                outgoing: to_server,
                incoming: from_server,
            },
            game_version: game_version.into(),
        };
        (server, link)
    }

    /// The client's end, and the game's version.
    pub fn accept(link: LocalLink) -> (Self, String) {
        (link.pipe, link.game_version)
    }

    /// Sends a packet, unless too many are waiting.
    pub fn send(&self, packet: &[u8]) {
        let _ = self.outgoing.try_send(packet.to_vec());
    }

    /// The next packet, or why there is none.
    pub fn try_recv(&self) -> Result<Vec<u8>, TryRecvError> {
        self.incoming.try_recv()
    }
}
