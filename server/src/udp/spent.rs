//! Which of a backend's tickets have been shown.
//!
//! netcode would take a ticket again, from the same address or after a restart, and repeat its nonces.
//! So a request is looked up here, by its tag, before netcode sees it.

use std::time::Duration;

use muster_shared::udp::datagram::Tag;
use muster_shared::{IndexMap, limits};
use serde::{Deserialize, Serialize};

/// A ticket is remembered this much longer than it seemed to have left. That covers a wall clock that
/// was ahead when it was shown, and is put right later.
const MARGIN_SEC: u64 = 6 * 3600;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Spent {
    /// By the wall clock, in seconds.
    expires_at: u64,
    /// The same by `SpentTickets::uptime`, which no setting of the wall clock moves.
    expires_at_uptime: u64,
}

/// A ticket is forgotten only when both clocks say that it has expired.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct SpentTickets {
    /// How long the host has run, over all its restarts.
    uptime: Duration,
    #[serde(with = "indexmap::map::serde_seq")]
    tickets: IndexMap<Tag, Spent>,
    #[serde(skip)]
    revision: u64,
}

impl SpentTickets {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn advance(&mut self, dt: Duration) {
        self.uptime = self.uptime.saturating_add(dt);
    }

    pub fn contains(&self, tag: &Tag) -> bool {
        self.tickets.contains_key(tag)
    }

    /// A full list refuses new tickets, since forgetting one would let it work again.
    pub fn is_full(&self) -> bool {
        self.tickets.len() >= limits::SPENT_TICKETS
    }

    pub fn insert(&mut self, tag: Tag, expires_at: u64, unix_sec: u64) {
        let expires_at_uptime = self
            .uptime
            .as_secs()
            .saturating_add(expires_at.saturating_sub(unix_sec));
        self.tickets.insert(
            tag,
            Spent {
                expires_at,
                expires_at_uptime,
            },
        );
        self.revision += 1;
    }

    /// Takes in another host's list, of which each ticket keeps the time that it had left.
    pub fn absorb(&mut self, other: Self) {
        for (tag, mut spent) in other.tickets {
            let left = spent
                .expires_at_uptime
                .saturating_sub(other.uptime.as_secs());
            spent.expires_at_uptime = self.uptime.as_secs().saturating_add(left);
            self.tickets.entry(tag).or_insert(spent);
        }
    }

    /// A list that is nearly full gives up the margin.
    pub fn forget_expired(&mut self, unix_sec: u64) {
        let is_crowded = self.tickets.len() > limits::SPENT_TICKETS / 2;
        let margin = if is_crowded { 0 } else { MARGIN_SEC };
        let uptime = self.uptime.as_secs();
        self.tickets.retain(|_, spent| {
            spent.expires_at > unix_sec || spent.expires_at_uptime.saturating_add(margin) > uptime
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_is_forgotten_only_when_both_clocks_have_passed_it() {
        let tag = [1; 16];
        let mut spent = SpentTickets::default();
        spent.insert(tag, 1600, 1000);
        spent.forget_expired(u64::MAX);
        assert!(spent.contains(&tag), "the wall clock has jumped ahead");

        spent.advance(Duration::from_secs(600 + MARGIN_SEC));
        spent.forget_expired(1599);
        assert!(spent.contains(&tag), "the wall clock has been set back");
        spent.forget_expired(1600);
        assert!(!spent.contains(&tag));
    }
}
