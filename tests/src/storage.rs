//! A disk that survives a simulated crash.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use muster_client::ResumeStore;
use muster_server::Storage;

#[derive(Default)]
struct Disk {
    durable: Option<Vec<u8>>,
    /// A save on its way, and how many more ticks it takes.
    writing: Option<(Vec<u8>, u32)>,
    latency: u32,
    is_full: bool,
    saves: u64,
}

/// Storage for a host's seats or a client's way back. Clones are the same disk.
#[derive(Clone, Default)]
pub struct MemoryStorage(Arc<Mutex<Disk>>);

impl MemoryStorage {
    fn disk(&self) -> MutexGuard<'_, Disk> {
        self.0
            .lock()
            .expect("nothing panics while it holds the disk")
    }

    /// Makes a host's saves take this many ticks. One that a crash interrupts is lost.
    pub fn set_latency(&self, ticks: u32) {
        self.disk().latency = ticks;
    }

    /// Makes saves fail, or work again.
    pub fn set_full(&self, is_full: bool) {
        self.disk().is_full = is_full;
    }

    /// How many saves a host has begun.
    pub fn saves(&self) -> u64 {
        self.disk().saves
    }

    /// What is durable.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        self.disk().durable.clone()
    }

    /// Replaces what is durable.
    pub fn set_bytes(&self, bytes: Option<Vec<u8>>) {
        self.disk().durable = bytes;
    }
}

impl Storage for MemoryStorage {
    fn load(&mut self) -> io::Result<Option<Vec<u8>>> {
        self.disk().writing = None;
        Ok(self.bytes())
    }

    fn begin_save(&mut self, bytes: Vec<u8>) {
        let mut disk = self.disk();
        disk.saves += 1;
        disk.writing = Some((bytes, disk.latency));
    }

    fn poll_save(&mut self) -> Option<io::Result<()>> {
        let mut disk = self.disk();
        match disk.writing.take()? {
            (bytes, ticks @ 1..) => disk.writing = Some((bytes, ticks - 1)),
            _ if disk.is_full => return Some(Err(io::ErrorKind::StorageFull.into())),
            (bytes, 0) => disk.durable = Some(bytes),
        }
        disk.writing.is_none().then_some(Ok(()))
    }
}

impl ResumeStore for MemoryStorage {
    fn load(&mut self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.bytes())
    }

    fn save(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.disk().is_full {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.set_bytes(Some(bytes.to_vec()));
        Ok(())
    }

    fn may_block(&self) -> bool {
        false
    }
}
