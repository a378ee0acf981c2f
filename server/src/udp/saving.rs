//! What waits for the disk, and the clean stop.

use std::io;
use std::time::{Duration, Instant};

use muster_shared::udp::datagram::ConnectionId;
use muster_shared::{Event, PeerId};

use super::saver::Saver;
use super::{Host, SaveMark};
use crate::saved::Contents;

/// How long one join waits for the disk in all. After that its save counts as failed, and it goes on.
pub(super) const JOIN_SAVE_TIME: Duration = Duration::from_secs(2);
/// Saves that a stop makes before it gives up on a game that goes on changing the match.
const LAST_SAVES: u32 = 4;

/// A step of a join that is held back until a save has finished.
#[derive(Clone, Copy, Debug)]
pub(super) enum Waiting {
    Challenge(ConnectionId),
    Welcome(PeerId),
}

#[derive(Debug)]
pub(super) struct Waiter {
    mark: SaveMark,
    deadline: Duration,
    waiting: Waiting,
}

/// Keeps a new seat off the disk until the game has had its turn to answer the `Joined`. That turn
/// is over at the first `receive` after a `send`.
#[derive(Debug, Default)]
pub(super) struct Setup {
    joins_at_last_send: u64,
    joins_answered: u64,
    /// A game that seats somebody in every tick must still be saved.
    times_put_off: u32,
}

impl Setup {
    const MOST_TIMES_PUT_OFF: u32 = 120;

    fn may_save(&mut self, joins: u64) -> bool {
        let may = joins == self.joins_answered || self.times_put_off >= Self::MOST_TIMES_PUT_OFF;
        self.times_put_off = if may { 0 } else { self.times_put_off + 1 };
        may
    }

    pub fn note_receive(&mut self) {
        self.joins_answered = self.joins_at_last_send;
    }

    fn note_send(&mut self, joins: u64) {
        self.joins_at_last_send = joins;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Running,
    /// Nothing more is taken in, so that the last save has everything.
    LastSave {
        mark: SaveMark,
        revision: u64,
        saves_so_far: u32,
    },
    /// The clients are being told.
    Parting {
        is_saved: bool,
    },
}

impl Host {
    /// The match, the seats' secrets and the spent tickets as bytes, which
    /// [`Storage::load`](super::Storage::load) can give to a later host. Keep them secret.
    pub fn save(&self) -> Vec<u8> {
        Contents {
            game: self.authority().to_saved(),
            host_part: self.saved.encode().into(),
        }
        .seal()
    }

    /// Whether the next [`Self::receive`] or [`Self::update`] may begin a save. A game whose world is
    /// costly to encode asks just before that call, and only then calls
    /// [`Authority::set_world`](crate::Authority::set_world). It also calls that before an export and a stop.
    pub fn wants_world(&self) -> bool {
        !self.authority().is_frozen() && self.saver.as_ref().is_some_and(Saver::has_turn)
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

    /// Blocks, so it is only for a host that has not begun to tick.
    pub(super) fn save_and_wait(&mut self) -> io::Result<()> {
        const POLL_INTERVAL: Duration = Duration::from_millis(1);
        let revision = self.revision();
        let Some(mut saver) = self.saver.take() else {
            return Ok(());
        };
        let mark = saver.request();
        saver.begin(revision, self.save());
        saver.poll();
        while saver.outcome(mark).is_none() {
            std::thread::sleep(POLL_INTERVAL);
            saver.advance(POLL_INTERVAL);
            saver.poll();
        }
        let failure = saver.take_failure();
        self.saver = Some(saver);
        failure.map_or(Ok(()), Err)
    }

    pub(super) fn wait_for_save(&mut self, mark: SaveMark, time_left: Duration, waiting: Waiting) {
        let deadline = self.replicator.now() + time_left;
        self.waiters.push(Waiter {
            mark,
            deadline,
            waiting,
        });
    }

    pub(super) fn drive_saves(&mut self) {
        if let Some(saver) = &mut self.saver {
            saver.poll();
        }
        self.release_waiters();
        self.drive_redirect();
        self.drive_stop();
        // The game's world may not have caught up with this tick. At the next `receive` it has.
        if self.authority().world().is_none() {
            self.begin_save_if_due();
        }
        self.setup.note_send(self.authority().joins_so_far());
        if let Some(error) = self.saver.as_mut().and_then(Saver::take_failure) {
            tracing::error!(%error, "the seats could not be saved");
            self.authority_mut().announce(Event::SaveFailed {
                message: error.to_string(),
            });
        }
    }

    pub(super) fn begin_save_if_due(&mut self) {
        let joins = self.authority().joins_so_far();
        let revision = self.revision();
        let is_due = self
            .saver
            .as_ref()
            .is_some_and(|saver| saver.is_due(revision));
        if is_due && self.setup.may_save(joins) && !matches!(self.phase, Phase::Parting { .. }) {
            let bytes = self.save();
            if let Some(saver) = &mut self.saver {
                saver.begin(revision, bytes);
            }
        }
    }

    fn release_waiters(&mut self) {
        let now = self.replicator.now();
        for waiter in std::mem::take(&mut self.waiters) {
            let time_left = waiter.deadline.saturating_sub(now);
            if let Some(saver) = &mut self.saver
                && saver.outcome(waiter.mark).is_none()
            {
                if !time_left.is_zero() {
                    self.waiters.push(waiter);
                    continue;
                }
                saver.time_out(JOIN_SAVE_TIME);
            }
            match waiter.waiting {
                Waiting::Challenge(id) => self.release_challenge(id, time_left),
                Waiting::Welcome(peer) => self.replicator.welcome(peer),
            }
        }
    }

    fn revision(&self) -> u64 {
        self.authority().revision() + self.saved.revision()
    }

    /// Begins a clean stop: the seats are saved, the game's reliable messages are delivered, and every
    /// client is told. Stop changing the match, and keep calling [`Self::update`] until
    /// [`Self::is_stopped`].
    pub fn shut_down(&mut self) {
        if self.phase == Phase::Running {
            self.request_last_save(1);
        }
    }

    fn request_last_save(&mut self, saves_so_far: u32) {
        self.note_ended_seats();
        self.phase = Phase::LastSave {
            mark: self.request_save(),
            revision: self.revision(),
            saves_so_far,
        };
    }

    fn drive_stop(&mut self) {
        let Phase::LastSave {
            mark,
            revision,
            saves_so_far,
        } = self.phase
        else {
            return;
        };
        let Some(is_saved) = self.save_outcome(mark) else {
            return;
        };
        if is_saved && revision != self.revision() && saves_so_far < LAST_SAVES {
            return self.request_last_save(saves_so_far + 1);
        }
        let holds_seats = self.authority().settings().roster.reconnect_window_sec > 0.0;
        // An export may be about to start on this address.
        let is_exported = self.saved.moving.export().is_some();
        self.replicator
            .shut_down(is_exported || (is_saved && holds_seats && self.saver.is_some()));
        self.phase = Phase::Parting { is_saved };
    }

    /// Whether a clean stop has finished.
    pub fn is_stopped(&self) -> bool {
        matches!(self.phase, Phase::Parting { .. }) && self.replicator.is_idle()
    }

    /// Stops cleanly, blocking for the last save and for up to four seconds of telling the clients.
    ///
    /// # Errors
    /// If the last save failed.
    pub fn stop(mut self) -> io::Result<()> {
        self.shut_down();
        let mut last = Instant::now();
        while !self.is_stopped() {
            std::thread::sleep(Duration::from_millis(5));
            let now = Instant::now();
            self.update(now - last);
            last = now;
        }
        if self.phase != (Phase::Parting { is_saved: true }) {
            return Err(io::Error::other(
                "the seats could not be saved before stopping",
            ));
        }
        Ok(())
    }
}
