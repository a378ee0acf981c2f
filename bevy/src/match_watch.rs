//! Notices that the game has put another authority in place of the one that was there.

use std::ptr;

use muster_server::{Authority, Event, Receiver, TryRecvError};

/// An authority has no id, and a game replaces one by plain assignment, which no event reports. The old
/// one is then either dropped, which ends its subscriptions, or kept, so that the new one cannot have
/// its sides at the same address.
#[derive(Debug)]
pub(crate) struct MatchWatch {
    subscription: Receiver<Event>,
    sides: Option<usize>,
}

impl MatchWatch {
    pub fn new(authority: &mut Authority) -> Self {
        Self {
            subscription: authority.subscribe(1),
            sides: address_of_sides(authority),
        }
    }

    pub fn is_of(&self, authority: &Authority) -> bool {
        loop {
            match self.subscription.try_recv() {
                Ok(_) => {}
                Err(TryRecvError::Empty) => return self.sides == address_of_sides(authority),
                Err(TryRecvError::Disconnected) => return false,
            }
        }
    }
}

/// The sides are on the heap, and never change during a match.
fn address_of_sides(authority: &Authority) -> Option<usize> {
    let first = authority.roster().teams().iter().next()?;
    Some(ptr::from_ref(first).addr())
}
