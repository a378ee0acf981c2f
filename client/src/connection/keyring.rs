//! A client's resume tickets and guest identity, and where it keeps them.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use muster_shared::Ticket;
use muster_shared::protocol::stored::{Format, StoredError};
use muster_shared::protocol::wire::{self, Terms};
use muster_shared::udp::files;
use muster_shared::udp::guest::Identity;
use serde::{Deserialize, Serialize};

const FORMAT: Format = Format {
    magic: b"MUSTERRS",
    version: 1,
};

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
        let bytes = files::read(&self.0)?;
        // Checked here too, where the error can name the file.
        bytes
            .iter()
            .try_for_each(|bytes| Contents::open(bytes).map(drop))
            .map_err(|error| files::at(&self.0, error))?;
        Ok(bytes)
    }

    fn save(&mut self, bytes: &[u8]) -> io::Result<()> {
        files::write(&self.0, bytes)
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
    fn load(store: &mut (dyn ResumeStore + 'static)) -> io::Result<Self> {
        Ok(Self::open(&store.load()?.unwrap_or_default())?)
    }

    fn save(&self, store: &mut dyn ResumeStore) -> io::Result<()> {
        store.save(&FORMAT.seal(&wire::encode(self)))
    }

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
    /// The ticket that is being tried, while the store still has it.
    taken: Option<Ticket>,
    store: Option<Box<dyn ResumeStore>>,
}

impl Keyring {
    pub fn load(mut store: Option<Box<dyn ResumeStore>>) -> io::Result<Self> {
        let contents = store
            .as_deref_mut()
            .map(Contents::load)
            .transpose()?
            .unwrap_or_default();
        Ok(Self {
            contents,
            taken: None,
            store,
        })
    }

    pub fn save(&mut self) -> io::Result<()> {
        self.store
            .as_deref_mut()
            .map_or(Ok(()), |store| self.contents.save(store))
    }

    pub fn identity(&mut self) -> Identity {
        self.contents
            .identity
            .get_or_insert_with(Identity::generate)
            .clone()
    }

    pub fn server_addr(&self) -> Option<SocketAddr> {
        self.contents.tickets.front().map(Ticket::server_addr)
    }

    pub fn patience(&self) -> Duration {
        Duration::from_millis(self.contents.patience_ms)
    }

    /// The next ticket. The store keeps it until [`Self::store_as_used`], so that starting a client while
    /// the server is down costs nothing: a request that is sent again is the same bytes.
    pub fn take(&mut self) -> Option<Ticket> {
        self.taken = self.contents.tickets.pop_front();
        self.taken.clone()
    }

    /// Must come before anything is sent under the ticket's keys, whose nonces can be used only once.
    /// It strikes out that ticket alone, since a process that took over the seat may share the store.
    pub fn store_as_used(&mut self) {
        let Some((used, store)) = self.taken.take().zip(self.store.as_deref_mut()) else {
            return;
        };
        warn_of(Contents::load(store).and_then(|mut stored| {
            match stored.tickets.iter().position(|ticket| *ticket == used) {
                Some(position) => {
                    stored.tickets.remove(position);
                    stored.save(store)
                }
                None => Ok(()),
            }
        }));
    }

    /// New tickets, pointed at the address that is known to reach the server.
    pub fn replace(&mut self, tickets: Vec<Ticket>, terms: Terms, server: SocketAddr) {
        self.contents.tickets = tickets
            .into_iter()
            .map(|ticket| ticket.via(server))
            .collect();
        self.contents.patience_ms = patience_ms(terms);
        warn_of(self.save());
    }

    pub fn note_terms(&mut self, terms: Terms) {
        if std::mem::replace(&mut self.contents.patience_ms, patience_ms(terms))
            != patience_ms(terms)
        {
            warn_of(self.save());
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

/// The connection can go on without the store; only a restart would lose the seat.
fn warn_of(stored: io::Result<()>) {
    if let Err(error) = stored {
        tracing::warn!(%error, "the resume tickets could not be stored");
    }
}
