//! A client's resume tickets and guest identity, and where it keeps them.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use muster_shared::Ticket;
use muster_shared::net::guest::Identity;
use muster_shared::stored::{self, Format, StoredError};
use muster_shared::wire::{self, Terms};
use serde::{Deserialize, Serialize};

const FORMAT: Format = Format { magic: b"MUSTERRS", version: 1 };

/// Where a client keeps what it needs to take its seat back after a restart. The bytes are secret.
pub trait ResumeStore: Send + Sync {
    /// The last bytes that were saved, if any.
    fn load(&mut self) -> io::Result<Option<Vec<u8>>>;

    /// Replaces them, durably. It is called on connecting and once an hour, on the caller's thread.
    fn save(&mut self, bytes: &[u8]) -> io::Result<()>;
}

pub(super) struct ResumeFile(pub PathBuf);

impl ResumeStore for ResumeFile {
    fn load(&mut self) -> io::Result<Option<Vec<u8>>> {
        let bytes = stored::read(&self.0)?;
        // Checked here too, where the error can name the file.
        bytes
            .iter()
            .try_for_each(|bytes| Contents::open(bytes).map(drop))
            .map_err(|error| stored::at(&self.0, error))?;
        Ok(bytes)
    }

    fn save(&mut self, bytes: &[u8]) -> io::Result<()> {
        stored::write(&self.0, bytes)
    }
}

/// The body of format 1. It is positional: any change to it is a new format.
#[derive(Default, Serialize, Deserialize)]
struct Contents {
    identity: Option<Identity>,
    /// How long after a connection is lost its seat may still be there.
    patience_ms: u64,
    tickets: VecDeque<Ticket>,
}

impl Contents {
    /// An empty file, as `mktemp` makes, is as good as none.
    fn open(bytes: &[u8]) -> Result<Self, StoredError> {
        if bytes.is_empty() {
            Ok(Self::default())
        } else {
            wire::decode(FORMAT.open(bytes)?).map_err(|_| StoredError::Damaged)
        }
    }
}

pub(super) struct Keyring {
    contents: Contents,
    store: Option<Box<dyn ResumeStore>>,
}

impl Keyring {
    pub fn load(mut store: Option<Box<dyn ResumeStore>>) -> io::Result<Self> {
        let bytes = store.as_mut().map(|store| store.load()).transpose()?.flatten();
        Ok(Self { contents: Contents::open(&bytes.unwrap_or_default())?, store })
    }

    pub fn save(&mut self) -> io::Result<()> {
        self.store.as_mut().map_or(Ok(()), |store| store.save(&FORMAT.seal(&wire::encode(&self.contents))))
    }

    /// The connection can go on without the store; only a restart would lose the seat.
    fn save_or_warn(&mut self) {
        if let Err(error) = self.save() {
            tracing::warn!(%error, "the resume tickets could not be stored");
        }
    }

    pub fn identity(&mut self) -> Identity {
        self.contents.identity.get_or_insert_with(Identity::generate).clone()
    }

    pub fn server_addr(&self) -> Option<SocketAddr> {
        self.contents.tickets.front().map(Ticket::server_addr)
    }

    pub fn patience(&self) -> Duration {
        Duration::from_millis(self.contents.patience_ms)
    }

    /// The next ticket, stored as used before it is sent: its nonces must never be used twice.
    pub fn take(&mut self) -> Option<Ticket> {
        self.contents.tickets.pop_front().inspect(|_| self.save_or_warn())
    }

    /// New tickets, pointed at the address that is known to reach the server.
    pub fn replace(&mut self, tickets: Vec<Ticket>, terms: Terms, server: SocketAddr) {
        self.contents.tickets = tickets.into_iter().map(|ticket| ticket.via(server)).collect();
        self.contents.patience_ms = patience_ms(terms);
        self.save_or_warn();
    }

    pub fn note_terms(&mut self, terms: Terms) {
        if std::mem::replace(&mut self.contents.patience_ms, patience_ms(terms)) != patience_ms(terms) {
            self.save_or_warn();
        }
    }

    /// Leaves the store alone: the process that took over the seat may be sharing it.
    pub fn forget(&mut self) {
        self.contents.tickets.clear();
    }
}

/// The window starts when the server notices the drop, which may take it a whole timeout after the
/// last late packet.
fn patience_ms(terms: Terms) -> u64 {
    const LATE_PACKET_MS: u64 = 2000;
    LATE_PACKET_MS + u64::from(terms.timeout_ms) + u64::from(terms.window_ms)
}
