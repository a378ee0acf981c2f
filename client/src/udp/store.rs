//! Where a client keeps its way back, and writing there without holding up the game.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use crossbeam_channel::Receiver;
use muster_shared::udp::files;

use super::contents::{CLAIMS, Claim, Contents};

const RETRY_INTERVAL: Duration = Duration::from_secs(30);
/// How long dropping a connection waits for a write.
const LAST_WRITE_TIME: Duration = Duration::from_secs(2);

/// Where a client keeps what it needs to take its seat back after a restart. The bytes are secret.
///
/// `connect` calls it on the caller's thread. After that it is called only on another.
pub trait ResumeStore: Send + Sync {
    /// The last bytes that were saved, if any.
    ///
    /// # Errors
    /// An error fails `connect`, unless that has another way in.
    fn load(&mut self) -> io::Result<Option<Vec<u8>>>;

    /// Replaces them, durably.
    ///
    /// # Errors
    /// An error becomes an `Event::SaveFailed`, and the connection goes on.
    fn save(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// The bytes are damaged, and are about to be replaced. A store may keep a copy.
    ///
    /// # Errors
    /// An error becomes an `Event::SaveFailed`, and the connection goes on.
    fn set_aside(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Whether a call may wait for a disk. One that never does, as in a test, needs no other thread.
    fn may_block(&self) -> bool {
        true
    }
}

pub(super) struct ResumeFile(pub PathBuf);

impl ResumeStore for ResumeFile {
    fn load(&mut self) -> io::Result<Option<Vec<u8>>> {
        // A newer one may be that of another client, which is writing now.
        files::remove_unfinished(&self.0, Duration::from_secs(10));
        files::read(&self.0)
    }

    fn save(&mut self, bytes: &[u8]) -> io::Result<()> {
        files::write(&self.0, bytes)
    }

    fn set_aside(&mut self) -> io::Result<()> {
        files::set_aside(&self.0)
    }
}

/// Keeps a store up to date with a connection's claims, on a thread for each write.
pub(super) struct StoreWriter {
    store: Arc<Mutex<Box<dyn ResumeStore>>>,
    may_block: bool,
    /// What the store should have, oldest first, until a write of it begins.
    unwritten: Vec<Claim>,
    writing: Option<Write>,
    retry_at: Duration,
    is_failing: bool,
}

struct Write {
    claims: Vec<Claim>,
    outcome: Receiver<io::Result<()>>,
}

impl StoreWriter {
    /// `is_failing` says that the game has been told already that the store does not work.
    pub fn new(store: Box<dyn ResumeStore>, is_failing: bool) -> Self {
        Self {
            may_block: store.may_block(),
            store: Arc::new(Mutex::new(store)),
            unwritten: Vec::new(),
            writing: None,
            retry_at: Duration::ZERO,
            is_failing,
        }
    }

    pub fn update(&mut self, claim: Claim) {
        self.unwritten.retain(|other| other.secret != claim.secret);
        if self.unwritten.len() == CLAIMS {
            self.unwritten.remove(0);
        }
        self.unwritten.push(claim);
    }

    /// Whether waiting would get something more into the store.
    pub fn is_behind(&self) -> bool {
        !self.is_failing && (self.writing.is_some() || !self.unwritten.is_empty())
    }

    /// Gives the error with which writes start failing, and not the ones after it.
    pub fn poll(&mut self, now: Duration) -> Option<io::Error> {
        let Some(write) = self.writing.take() else {
            if now >= self.retry_at {
                self.begin_write();
            }
            return None;
        };
        match write.outcome.try_recv() {
            Err(_) => self.writing = Some(write),
            Ok(Ok(())) => self.is_failing = false,
            Ok(Err(error)) => {
                for newer in std::mem::replace(&mut self.unwritten, write.claims) {
                    self.update(newer);
                }
                self.retry_at = now + RETRY_INTERVAL;
                if !std::mem::replace(&mut self.is_failing, true) {
                    return Some(error);
                }
            }
        }
        None
    }

    fn begin_write(&mut self) {
        if self.unwritten.is_empty() {
            return;
        }
        let claims = std::mem::take(&mut self.unwritten);
        let (report, outcome) = crossbeam_channel::bounded(1);
        let write = {
            let store = self.store.clone();
            let claims = claims.clone();
            let report = report.clone();
            move || {
                let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
                let _ = report.send(add_to(store.as_mut(), claims));
            }
        };
        if !self.may_block {
            write();
        } else if let Err(error) = thread::Builder::new()
            .name("muster-resume".into())
            .spawn(write)
        {
            let _ = report.send(Err(error));
        }
        self.writing = Some(Write { claims, outcome });
    }
}

/// Reads the store afresh, since another client may share it.
fn add_to(store: &mut dyn ResumeStore, claims: Vec<Claim>) -> io::Result<()> {
    let mut contents = Contents::open(&store.load()?.unwrap_or_default())?;
    for claim in claims {
        contents.update(claim);
    }
    store.save(&contents.seal())
}

/// The program may be about to end, which would cut a write short.
impl Drop for StoreWriter {
    fn drop(&mut self) {
        let deadline = Instant::now() + LAST_WRITE_TIME;
        if self.writing.is_none() && !self.is_failing {
            self.begin_write();
        }
        while let Some(write) = self.writing.take()
            && matches!(write.outcome.recv_deadline(deadline), Ok(Ok(())))
        {
            self.begin_write();
        }
    }
}
