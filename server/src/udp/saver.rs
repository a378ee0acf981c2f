//! When to save, and who is waiting for it.

use std::io;
use std::time::Duration;

/// From the start of one routine save to the next, which keeps the disk under a second behind.
const INTERVAL: Duration = Duration::from_millis(500);
/// A save that takes longer counts as failed, so that nobody waits for a hung disk.
const HUNG_AFTER: Duration = Duration::from_secs(5);

/// Where a host keeps its seats. It is called on the tick thread, so saving must not block.
pub trait Storage: Send + Sync {
    /// The last bytes that were saved, if any. Called once, when the host starts.
    ///
    /// # Errors
    /// An error stops the host from starting.
    fn load(&mut self) -> io::Result<Option<Vec<u8>>>;

    /// Starts replacing them, all or nothing. Not called again until [`Self::poll_save`] has answered.
    fn begin_save(&mut self, bytes: Vec<u8>);

    /// How that save ended, once it is durable or has failed.
    fn poll_save(&mut self) -> Option<io::Result<()>>;

    /// The bytes are damaged, and a fresh match is about to replace them. A storage may keep a copy.
    ///
    /// # Errors
    /// An error stops the host from starting.
    fn set_aside(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Names a save that was asked for with [`Host::request_save`](super::Host::request_save).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SaveMark(u64);

pub(super) struct Saver {
    storage: Box<dyn Storage>,
    now: Duration,
    /// Saves are numbered from 1. These are the last to be asked for, begun, ended and to have worked.
    requested: u64,
    begun: u64,
    ended: u64,
    worked: u64,
    begun_at: Duration,
    next_routine: Duration,
    /// What the last save held, or `None` if the disk must be written whatever has changed.
    revision: Option<u64>,
    pub successes: u64,
    pub failures: u64,
    is_failing: bool,
    /// The error with which saves started failing, until it is taken. Those after it are not kept.
    failure: Option<io::Error>,
}

impl Saver {
    pub fn new(storage: Box<dyn Storage>) -> Self {
        Self {
            storage,
            now: Duration::ZERO,
            requested: 0,
            begun: 0,
            ended: 0,
            worked: 0,
            begun_at: Duration::ZERO,
            next_routine: Duration::ZERO,
            revision: None,
            successes: 0,
            failures: 0,
            is_failing: false,
            failure: None,
        }
    }

    pub fn advance(&mut self, dt: Duration) {
        self.now = self.now.saturating_add(dt);
    }

    /// Names the next save, and makes it begin as soon as it can.
    pub fn request(&mut self) -> SaveMark {
        self.requested = self.begun + 1;
        SaveMark(self.requested)
    }

    pub fn outcome(&self, mark: SaveMark) -> Option<bool> {
        (mark.0 <= self.ended || self.is_hung()).then_some(mark.0 <= self.worked)
    }

    fn is_saving(&self) -> bool {
        self.ended < self.begun
    }

    fn is_hung(&self) -> bool {
        self.is_saving() && self.now - self.begun_at >= HUNG_AFTER
    }

    pub fn poll(&mut self) {
        if !self.is_saving() {
            return;
        }
        match self.storage.poll_save() {
            Some(Ok(())) => {
                self.ended = self.begun;
                self.worked = self.begun;
                self.successes += 1;
                if std::mem::take(&mut self.is_failing) {
                    tracing::info!("the seats are being saved again");
                }
            }
            Some(Err(error)) => {
                self.ended = self.begun;
                self.revision = None;
                self.failures += 1;
                self.fail(error);
            }
            None if self.is_hung() => self.time_out(HUNG_AFTER),
            None => {}
        }
    }

    /// Somebody has stopped waiting for a save after this long.
    pub fn time_out(&mut self, waited: Duration) {
        let message = format!("the save has not finished after {} s", waited.as_secs());
        self.fail(io::Error::new(io::ErrorKind::TimedOut, message));
    }

    fn fail(&mut self, error: io::Error) {
        if !std::mem::replace(&mut self.is_failing, true) {
            self.failure = Some(error);
        }
    }

    pub fn take_failure(&mut self) -> Option<io::Error> {
        self.failure.take()
    }

    /// Whether a save would begin now if anything had changed.
    pub fn has_turn(&self) -> bool {
        !self.is_saving() && (self.requested > self.begun || self.now >= self.next_routine)
    }

    pub fn is_due(&self, revision: u64) -> bool {
        self.has_turn() && (self.requested > self.begun || self.revision != Some(revision))
    }

    pub fn begin(&mut self, revision: u64, bytes: Vec<u8>) {
        self.begun += 1;
        self.begun_at = self.now;
        self.next_routine = self.now.saturating_add(INTERVAL);
        self.revision = Some(revision);
        self.storage.begin_save(bytes);
    }
}
