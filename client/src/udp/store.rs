//! Where a client keeps its way back, and writing there without holding up the game.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use crossbeam_channel::Receiver;
use muster_shared::udp::files;

use super::contents::{Claim, Contents};

const RETRY_INTERVAL: Duration = Duration::from_secs(30);
/// How long dropping a connection waits for a write.
const LAST_WRITE_TIME: Duration = Duration::from_secs(2);

/// Where a client keeps what it needs to take its seat back after a restart. The bytes are secret.
///
/// `connect` calls it on the caller's thread. After that it is called only on another.
pub trait ResumeStore: Send + Sync {
    /// The last bytes that were saved, if any.
    fn load(&mut self) -> io::Result<Option<Vec<u8>>>;

    /// Replaces them, durably.
    fn save(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// The bytes are damaged, and are about to be replaced. A store may keep a copy.
    fn set_aside(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct ResumeFile(pub PathBuf);

impl ResumeStore for ResumeFile {
    fn load(&mut self) -> io::Result<Option<Vec<u8>>> {
        files::read(&self.0)
    }

    fn save(&mut self, bytes: &[u8]) -> io::Result<()> {
        files::write(&self.0, bytes)
    }

    fn set_aside(&mut self) -> io::Result<()> {
        let aside = self.0.with_added_extension("damaged");
        fs::rename(&self.0, aside).map_err(|error| files::at(&self.0, error))
    }
}

/// Keeps a store up to date with a connection's claim, on a thread for each write.
pub(super) struct StoreWriter {
    store: Arc<Mutex<Box<dyn ResumeStore>>>,
    /// What the store should have, until a write of it begins.
    unwritten: Option<Claim>,
    writing: Option<Write>,
    retry_at: Duration,
    is_failing: bool,
}

struct Write {
    claim: Claim,
    outcome: Receiver<io::Result<()>>,
}

impl StoreWriter {
    /// `is_failing` says that the game has been told already that the store does not work.
    pub fn new(store: Box<dyn ResumeStore>, is_failing: bool) -> Self {
        Self {
            store: Arc::new(Mutex::new(store)),
            unwritten: None,
            writing: None,
            retry_at: Duration::ZERO,
            is_failing,
        }
    }

    pub fn confirm(&mut self, claim: Claim) {
        self.unwritten = Some(claim);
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
                self.unwritten.get_or_insert(write.claim);
                self.retry_at = now + RETRY_INTERVAL;
                if !std::mem::replace(&mut self.is_failing, true) {
                    return Some(error);
                }
            }
        }
        None
    }

    fn begin_write(&mut self) {
        let Some(claim) = self.unwritten.take() else {
            return;
        };
        let (report, outcome) = crossbeam_channel::bounded(1);
        let write = {
            let store = self.store.clone();
            let claim = claim.clone();
            let report = report.clone();
            move || {
                let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
                let _ = report.send(add_to(store.as_mut(), claim));
            }
        };
        if let Err(error) = thread::Builder::new()
            .name("muster-resume".into())
            .spawn(write)
        {
            let _ = report.send(Err(error));
        }
        self.writing = Some(Write { claim, outcome });
    }
}

/// Reads the store afresh, since another client may share it.
fn add_to(store: &mut dyn ResumeStore, claim: Claim) -> io::Result<()> {
    let mut contents = Contents::open(&store.load()?.unwrap_or_default())?;
    contents.confirm(claim);
    store.save(&contents.seal())
}

/// The program may be about to end, which would cut a write short.
impl Drop for StoreWriter {
    fn drop(&mut self) {
        if let Some(write) = &self.writing {
            let _ = write
                .outcome
                .recv_deadline(Instant::now() + LAST_WRITE_TIME);
        }
    }
}
