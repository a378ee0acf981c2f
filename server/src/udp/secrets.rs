//! What takes each seat back, and why those that no longer do have ended.

use muster_shared::protocol::wire;
use muster_shared::udp::noise::{Fingerprint, Secret};
use muster_shared::{HashMap, IndexMap, Key, Refusal};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::SaveMark;

/// Past this the oldest is forgotten, and its client hears only that its seat is gone.
const ENDED_SECRETS: usize = 1024;

#[derive(Debug)]
pub(super) struct SeatSecret {
    secret: Secret,
    /// After a restore there is none, and the first run to come is believed.
    pub holder: Option<Holder>,
    /// The save that has the seat and this secret in it.
    pub saved_by: SaveMark,
}

/// The connection that took the seat last.
#[derive(Clone, Copy, Debug)]
pub(super) struct Holder {
    /// The run of the client that it came from.
    pub run: u64,
    /// How many connections the host had opened before it.
    pub opened_after: u64,
}

#[derive(Debug)]
struct Ended {
    secret: Secret,
    /// Encoded once, since every save has it.
    reason: Vec<u8>,
}

#[derive(Debug, Default)]
pub(super) struct Secrets {
    seats: IndexMap<Key, SeatSecret>,
    keys: HashMap<Fingerprint, Key>,
    /// Oldest first.
    ended: IndexMap<Fingerprint, Ended>,
    revision: u64,
}

impl Secrets {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.seats.keys()
    }

    pub fn seat(&self, key: &str) -> Option<&SeatSecret> {
        self.seats.get(key)
    }

    pub fn seat_mut(&mut self, key: &str) -> Option<&mut SeatSecret> {
        self.seats.get_mut(key)
    }

    /// The secret with this name, whether or not it has ended.
    pub fn find(&self, name: &Fingerprint) -> Option<&Secret> {
        match self.keys.get(name) {
            Some(key) => Some(&self.seats[key].secret),
            None => Some(&self.ended.get(name)?.secret),
        }
    }

    /// Whose seat the secret with this name takes back, or why it takes none.
    pub fn key_of(&self, name: &Fingerprint) -> Result<&Key, Refusal> {
        self.keys.get(name).ok_or_else(|| {
            let reason = self
                .ended
                .get(name)
                .and_then(|ended| wire::decode_refusal(&ended.reason));
            reason.unwrap_or(Refusal::SeatExpired)
        })
    }

    /// Gives a seat a secret that no other seat has, in place of any that it had.
    pub fn install(&mut self, key: Key, secret: Secret, saved_by: SaveMark) {
        self.end(&key, &Refusal::Replaced);
        let name = secret.name();
        self.ended.shift_remove(&name);
        self.keys.insert(name, key.clone());
        self.seats.insert(
            key,
            SeatSecret {
                secret,
                holder: None,
                saved_by,
            },
        );
        self.revision += 1;
    }

    pub fn end(&mut self, key: &str, reason: &Refusal) {
        if let Some(seat) = self.seats.swap_remove(key) {
            self.remember_ended(seat.secret, wire::encode_refusal(reason));
        }
    }

    fn remember_ended(&mut self, secret: Secret, reason: Vec<u8>) {
        let name = secret.name();
        self.keys.remove(&name);
        if self.ended.len() >= ENDED_SECRETS {
            self.ended.shift_remove_index(0);
        }
        self.ended.insert(name, Ended { secret, reason });
        self.revision += 1;
    }
}

/// Saved as two lists: each seat's key and secret, and each ended secret with its reason.
impl Serialize for Secrets {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let seats: Vec<_> = self
            .seats
            .iter()
            .map(|(key, seat)| (key, &seat.secret))
            .collect();
        let ended: Vec<_> = self
            .ended
            .values()
            .map(|ended| (&ended.secret, &ended.reason))
            .collect();
        (seats, ended).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Secrets {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let seats: Vec<(Key, Secret)>;
        let ended: Vec<(Secret, &[u8])>;
        (seats, ended) = Deserialize::deserialize(deserializer)?;
        let mut secrets = Self::default();
        for (secret, reason) in ended {
            secrets.remember_ended(secret, reason.into());
        }
        for (key, secret) in seats {
            secrets.install(key, secret, SaveMark::default());
        }
        Ok(secrets)
    }
}
