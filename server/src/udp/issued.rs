//! The tickets that this host has given to guests and to returning players.
//!
//! One is good only while it is on this list, and leaves it when it is shown. So it works once, dies
//! with the process, waits for no save, and owes nothing to the wall clock.

use std::collections::VecDeque;
use std::time::Duration;

use muster_shared::HashMap;
use muster_shared::udp::datagram::Tag;

use super::seating::Applicant;

const LIFETIME: Duration = Duration::from_secs(30);
/// Past this the oldest gives way, and its client asks for another.
const TICKETS: usize = 8192;

#[derive(Default)]
pub(super) struct IssuedTickets {
    /// With each ticket's netcode client id.
    unused: HashMap<Tag, (u64, Applicant)>,
    /// With when each was issued, oldest first.
    in_order: VecDeque<(Duration, Tag)>,
}

impl IssuedTickets {
    pub fn insert(&mut self, tag: Tag, client_id: u64, applicant: Applicant, now: Duration) {
        self.unused.insert(tag, (client_id, applicant));
        self.in_order.push_back((now, tag));
        self.forget_old(now);
    }

    /// `None` if the ticket is not on the list.
    pub fn client_id(&self, tag: &Tag) -> Option<u64> {
        self.unused.get(tag).map(|(client_id, _)| *client_id)
    }

    pub fn take(&mut self, tag: &Tag) -> Option<Applicant> {
        self.unused.remove(tag).map(|(_, applicant)| applicant)
    }

    pub fn forget_old(&mut self, now: Duration) {
        while let Some(&(issued_at, tag)) = self.in_order.front()
            && (now >= issued_at + LIFETIME || self.in_order.len() > TICKETS)
        {
            self.in_order.pop_front();
            self.unused.remove(&tag);
        }
    }
}
