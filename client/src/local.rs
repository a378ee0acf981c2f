//! The mirror of a listen server's own player.

use std::time::Duration;

use muster_shared::protocol::link::Pipe;
use muster_shared::{LocalLink, Refusal, Roster};

use crate::follower::Outlook;
use crate::{Follower, Mirror};

/// A client in the server's own process. It has no socket, and is otherwise like any other: the same
/// mirror with the same fields hidden, and the same requests. Dropping it drops the player.
#[derive(Debug)]
pub struct LocalClient {
    follower: Follower,
    pipe: Pipe,
}

impl LocalClient {
    /// A client on the link that the server's `admit_local` gave.
    pub fn new(link: LocalLink) -> Self {
        let (pipe, game_version) = Pipe::accept(link);
        let mut follower = Follower::new(&game_version);
        follower.open();
        Self { follower, pipe }
    }

    /// The roster.
    pub fn roster(&self) -> &Roster {
        self.mirror().roster()
    }

    /// The mirror.
    pub fn mirror(&self) -> &Mirror {
        self.follower.mirror()
    }

    /// The mirror, to poll its events and make requests.
    pub fn mirror_mut(&mut self) -> &mut Mirror {
        self.follower.mirror_mut()
    }

    /// [`Self::receive`], then [`Self::send`].
    pub fn update(&mut self, dt: Duration) {
        self.receive(dt);
        self.send();
    }

    /// Moves time on, and applies what the server has sent.
    pub fn receive(&mut self, dt: Duration) {
        self.follower.advance(dt);
        loop {
            match self.pipe.try_recv() {
                Ok(packet) => self.follower.receive(&packet),
                Err(error) => {
                    if error.is_disconnected() {
                        self.follower.note_farewell(Refusal::Disconnected);
                    }
                    break;
                }
            }
        }
        // There is no pipe to come back on.
        if let Some(reason) = self.follower.farewell() {
            self.follower.end_session(reason, Outlook::Final);
        }
    }

    /// Sends requests.
    pub fn send(&mut self) {
        // Silence ends nothing here: the server may only be paused.
        self.follower
            .transmit(true, |packet| self.pipe.send(packet));
    }
}
