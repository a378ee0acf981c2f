//! When to save, and who is waiting for it.

use std::io;
use std::time::Duration;

/// From the start of one routine save to the next, which keeps the disk under a second behind.
const INTERVAL: Duration = Duration::from_millis(500);
/// A save that takes longer counts as failed, so that a hung disk keeps nobody out.
const PATIENCE: Duration = Duration::from_secs(5);

/// Where a host keeps its seats. It is called on the tick thread, so saving must not block.
pub trait Storage: Send + Sync {
    /// The last bytes that were saved, if any. Called once, when the host starts.
    fn load(&mut self) -> io::Result<Option<Vec<u8>>>;

    /// Starts replacing them, all or nothing. Not called again until [`Self::poll_save`] has answered.
    fn begin_save(&mut self, bytes: Vec<u8>);

    /// How that save ended, once it is durable or has failed.
    fn poll_save(&mut self) -> Option<io::Result<()>>;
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
    is_failing: bool,
}

impl Saver {
    pub fn new(storage: Box<dyn Storage>) -> Self {
        let zero = Duration::ZERO;
        Self {
            storage,
            now: zero,
            requested: 0,
            begun: 0,
            ended: 0,
            worked: 0,
            begun_at: zero,
            next_routine: zero,
            revision: None,

            is_failing: false,
        }
    }

    pub fn advance(&mut self, dt: Duration) {
        self.now += dt;
    }

    pub fn request(&mut self) -> SaveMark {
        self.requested = self.begun + 1;
        SaveMark(self.requested)
    }

    pub fn outcome(&self, mark: SaveMark) -> Option<bool> {
        (mark.0 <= self.ended || self.is_hung()).then_some(mark.0 <= self.worked)
    }

    fn is_hung(&self) -> bool {
        self.ended < self.begun && self.now >= self.begun_at + PATIENCE
    }

    /// Gives the error with which saves start failing, and not the ones after it.
    pub fn poll(&mut self) -> Option<io::Error> {
        let error = match (self.ended < self.begun).then(|| self.storage.poll_save())? {
            Some(Ok(())) => {
                (self.ended, self.worked) = (self.begun, self.begun);
                if std::mem::take(&mut self.is_failing) {
                    tracing::info!("the seats are being saved again");
                }
                return None;
            }
            Some(Err(error)) => {
                (self.ended, self.revision) = (self.begun, None);
                error
            }
            None if self.is_hung() => io::Error::new(
                io::ErrorKind::TimedOut,
                "the save has not finished after 5 s",
            ),
            None => return None,
        };
        (!std::mem::replace(&mut self.is_failing, true)).then_some(error)
    }

    pub fn is_due(&mut self, revision: u64) -> bool {
        if self.ended < self.begun || (self.requested <= self.begun && self.now < self.next_routine)
        {
            return false;
        }
        self.next_routine = self.now + INTERVAL;
        self.requested > self.begun || self.revision != Some(revision)
    }

    pub fn begin(&mut self, revision: u64, bytes: Vec<u8>) {
        (self.begun, self.begun_at, self.revision) = (self.begun + 1, self.now, Some(revision));
        self.storage.begin_save(bytes);
    }
}
