//! What waits for the disk, and the clean stop.

use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use muster_shared::{Event, PeerId};

use super::ledger::Stub;
use super::saver::Saver;
use super::{Host, SaveMark};

/// Saves that a stop makes before it gives up on a game that goes on changing the match.
const LAST_SAVES: u32 = 4;

/// What is held back until a save has finished.
#[derive(Debug)]
pub(super) enum Waiting {
    Challenge(SocketAddr, Stub),
    Welcome(PeerId),
    /// The revision that it is to follow, and how many saves have been made for it.
    Farewell(u64, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Running,
    /// Nothing more is taken in, so that the last save has everything.
    LastSave,
    /// With whether the last save worked.
    Parting(bool),
}

impl Host {
    /// The match and the spent tickets as bytes, which [`Storage::load`](super::Storage::load)
    /// can give to a later host.
    pub fn save(&self) -> Vec<u8> {
        self.authority().save_with(&self.ledger.to_bytes())
    }

    /// Asks for everything so far to be saved at once, as before confirming a ban to an operator.
    pub fn request_save(&mut self) -> SaveMark {
        self.saver
            .as_mut()
            .map_or(SaveMark::default(), Saver::request)
    }

    /// `None` until that save has ended, and then whether it worked. Without storage it is `Some(true)`.
    pub fn save_outcome(&self, mark: SaveMark) -> Option<bool> {
        self.saver
            .as_ref()
            .map_or(Some(true), |saver| saver.outcome(mark))
    }

    pub(super) fn after_save(&mut self, waiting: Waiting) {
        let mark = self.request_save();
        self.waiting.push_back((mark, waiting));
    }

    pub(super) fn drive_saves(&mut self) {
        for peer in self.replicator.take_unsaved() {
            self.after_save(Waiting::Welcome(peer));
        }
        if let Some(mut saver) = self.saver.take() {
            if let Some(error) = saver.poll() {
                tracing::error!(%error, "the seats could not be saved");
                self.authority_mut().announce(Event::SaveFailed {
                    message: error.to_string(),
                });
            }
            let revision = self.revision();
            if !matches!(self.phase, Phase::Parting(_)) && saver.is_due(revision) {
                saver.begin(revision, self.save());
            }
            self.saver = Some(saver);
        }
        while let Some(worked) = self
            .waiting
            .front()
            .and_then(|(mark, _)| self.save_outcome(*mark))
            && let Some((_, waiting)) = self.waiting.pop_front()
        {
            match waiting {
                Waiting::Challenge(addr, stub) => self.release_challenge(addr, stub),
                Waiting::Welcome(peer) => self.replicator.welcome(peer),
                Waiting::Farewell(revision, saves)
                    if worked && revision != self.revision() && saves < LAST_SAVES =>
                {
                    self.after_save(Waiting::Farewell(self.revision(), saves + 1));
                }
                Waiting::Farewell(..) => {
                    let holds_seats = self.authority().settings().roster.reconnect_window_sec > 0.0;
                    self.replicator
                        .shut_down(worked && holds_seats && self.saver.is_some());
                    self.phase = Phase::Parting(worked);
                }
            }
        }
    }

    fn revision(&self) -> u64 {
        self.authority().revision() + self.ledger.revision
    }

    /// Begins a clean stop: the seats are saved, and every client is told. Stop changing the match, and
    /// keep calling [`Self::update`] until [`Self::is_stopped`].
    pub fn shut_down(&mut self) {
        if self.phase == Phase::Running {
            self.phase = Phase::LastSave;
            self.after_save(Waiting::Farewell(self.revision(), 1));
        }
    }

    /// Whether a clean stop has finished.
    pub fn is_stopped(&self) -> bool {
        matches!(self.phase, Phase::Parting(_)) && self.replicator.is_idle()
    }

    /// Stops cleanly, blocking for the last save and for up to two seconds of telling the clients. It
    /// fails if that save did.
    pub fn stop(mut self) -> io::Result<()> {
        self.shut_down();
        let mut last = Instant::now();
        while !self.is_stopped() {
            std::thread::sleep(Duration::from_millis(5));
            let now = Instant::now();
            self.update(now - std::mem::replace(&mut last, now));
        }
        if self.phase == Phase::Parting(true) {
            Ok(())
        } else {
            Err(io::Error::other(
                "the seats could not be saved before stopping",
            ))
        }
    }
}
