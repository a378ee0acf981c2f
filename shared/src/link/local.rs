//! Packets between two ends in one process.

use crossbeam_channel::{Receiver, Sender, TryRecvError};

/// Packets that may wait in each direction. More are dropped, and repaired like any lost packet.
const PACKETS: usize = 256;

/// One end of a connection without a socket, as between a listen server and its own player. The
/// ends may be on different threads.
#[derive(Debug)]
pub struct LocalLink {
    outgoing: Sender<Vec<u8>>,
    incoming: Receiver<Vec<u8>>,
    /// Both ends are one program, so the client need not be told it twice.
    game_version: String,
}

#[doc(hidden)]
impl LocalLink {
    pub fn pair(game_version: &str) -> (Self, Self) {
        let (there, back) = (
            crossbeam_channel::bounded(PACKETS),
            crossbeam_channel::bounded(PACKETS),
        );
        let end = |outgoing, incoming| Self {
            outgoing,
            incoming,
            game_version: game_version.into(),
        };
        (end(there.0, back.1), end(back.0, there.1))
    }

    pub fn game_version(&self) -> &str {
        &self.game_version
    }

    pub fn send(&self, packet: &[u8]) {
        let _ = self.outgoing.try_send(packet.to_vec());
    }

    pub fn try_recv(&self) -> Result<Vec<u8>, TryRecvError> {
        self.incoming.try_recv()
    }
}
