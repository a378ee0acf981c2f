//! The resume tickets of format 1, which stay good for a restored seat until it has a secret.

use std::collections::BTreeMap;

use muster_shared::{Key, Refusal};
use serde::{Deserialize, Serialize};

/// What a batch of resume tickets proves. Every number is random.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pass {
    seat: u64,
    batch: u64,
    /// The batch that was current when this one was handed out.
    follows: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Passes {
    pub by_key: BTreeMap<Key, Pass>,
    /// The seats of recent kicks, each with its reason.
    pub kicks: Vec<(u64, String)>,
}

impl Passes {
    pub fn check(&self, key: &str, shown: Pass) -> Result<(), Refusal> {
        if let Some(pass) = self.by_key.get(key)
            && pass.seat == shown.seat
        {
            let is_current = pass.batch == shown.batch || pass.batch == shown.follows;
            return if is_current {
                Ok(())
            } else {
                Err(Refusal::Replaced)
            };
        }
        match self.kicks.iter().find(|(seat, _)| *seat == shown.seat) {
            Some((_, reason)) => Err(Refusal::Kicked {
                reason: reason.clone(),
            }),
            None => Err(Refusal::SeatExpired),
        }
    }

    pub fn note_seat_ended(&mut self, key: &str, reason: &Refusal) {
        if let (Some(pass), Refusal::Kicked { reason }) = (self.by_key.remove(key), reason) {
            self.kicks.push((pass.seat, reason.clone()));
        }
    }
}
