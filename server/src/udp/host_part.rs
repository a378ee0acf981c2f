//! The host's own part of the saved state.

use muster_shared::Refusal;
use muster_shared::protocol::wire::{self, Malformed};
use muster_shared::udp::datagram::Tag;
use serde::{Deserialize, Serialize};

use super::moving::Move;
use super::passes::Passes;
use super::secrets::Secrets;
use super::spent::SpentTickets;

/// It is positional: any change to it, or to a type in it, is a new format of the state file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct HostPart {
    pub(super) spent: SpentTickets,
    pub(super) secrets: Secrets,
    pub(super) passes: Passes,
    pub(super) moving: Move,
}

impl HostPart {
    pub fn with_passes(passes: Passes) -> Self {
        Self {
            passes,
            ..Self::default()
        }
    }

    /// Notes a ticket that was shown at some unknown time.
    pub fn note_spent(&mut self, tag: Tag, expires_at: u64) {
        self.spent.insert(tag, expires_at, expires_at);
    }

    pub fn encode(&self) -> Vec<u8> {
        wire::encode(self)
    }

    /// No bytes are an empty part: a bare authority's save has none.
    pub(super) fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        if bytes.is_empty() {
            Ok(Self::default())
        } else {
            wire::decode(bytes)
        }
    }

    /// For a new match, at which a spent ticket must not work again.
    pub(super) fn only_spent_tickets(self) -> Self {
        Self {
            spent: self.spent,
            ..Self::default()
        }
    }

    /// The passes change only along with a seat or a secret, so they need no count of their own.
    pub(super) fn revision(&self) -> u64 {
        self.spent.revision() + self.secrets.revision() + self.moving.revision
    }

    pub(super) fn note_seat_ended(&mut self, key: &str, reason: &Refusal) {
        self.secrets.end(key, reason);
        self.passes.note_seat_ended(key, reason);
    }
}
