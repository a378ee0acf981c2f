//! The ways to a seat, in the order in which they are tried, and what each failure leads to.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::udp::noise::{Secret, fingerprint};
use muster_shared::udp::ticket;
use muster_shared::{Refusal, Ticket, limits};

use super::contents::{Claim, Contents, Origin};

/// Past this many in a row, hosts are taken to be pointing at each other.
const REDIRECTS: u32 = 16;

pub(super) struct Way {
    pub entry: Entry,
    pub claim: Claim,
}

impl Way {
    pub fn is_guests(&self) -> bool {
        matches!(self.entry, Entry::Guest { .. })
    }

    fn is_resume_ticket(&self) -> bool {
        matches!(self.entry, Entry::ResumeTicket { .. })
    }
}

pub(super) enum Entry {
    /// The return handshake, with the claim's secret.
    Return,
    Ticket(Ticket),
    /// One from format 1.
    ResumeTicket {
        ticket: Ticket,
        /// The ticket that it stands in for, which the host checks to be the same player's.
        asked_with: Option<Ticket>,
    },
    Guest {
        identity: Secret,
        name: String,
    },
}

/// Why an attempt is over.
#[derive(Debug, PartialEq)]
pub(super) enum Failure {
    /// The connection was open, so the host may have given it the seat.
    Lost(Refusal),
    /// The host said no, and nobody else could have.
    Refused(Refusal),
    /// A notice said that the ticket is no good.
    BadTicket(Refusal),
    /// A notice said that the host does not know the secret.
    UnknownSecret,
}

/// What follows a failure, unless the connection is to close.
#[derive(Debug, PartialEq)]
pub(super) enum Next {
    /// Another try at the same seat, after a pause.
    Attempt,
    /// Another way in, at once.
    Way,
    /// The same seat at the host that it has moved to, at once.
    Address,
}

#[derive(Debug)]
pub(super) struct Guest {
    pub addrs: Vec<SocketAddr>,
    pub name: String,
}

/// Once a seat has been had, only the way back to it is left. So a player who has lost theirs is told,
/// and is not quietly given another.
pub(super) struct Ways {
    current: Way,
    later: VecDeque<Way>,
    /// To a seat whose host was silent. It is tried again if the later ones are silent too.
    passed_over: Option<Way>,
    was_seated: bool,
    /// Redirects that have been followed since the mirror was last whole.
    redirects: u32,
}

impl Ways {
    /// What was asked for decides: a stored claim is used only if it came from the same ticket or is for
    /// the guest's server, or if nothing was asked for. New claims are added to `stored`.
    pub fn plan(
        ticket: Option<Ticket>,
        guest: Option<Guest>,
        stored: &mut Contents,
    ) -> Option<Self> {
        let mut ways = VecDeque::new();
        if ticket.is_none() && guest.is_none() {
            ways.extend(ways_back(stored));
        }
        if let Some(ticket) = ticket {
            ways.extend(ways_with_ticket(ticket, stored));
        }
        if let Some(guest) = guest {
            ways.extend(ways_as_guest(guest, stored));
        }
        Some(Self {
            current: ways.pop_front()?,
            later: ways,
            passed_over: None,
            was_seated: false,
            redirects: 0,
        })
    }

    /// The one way to the seat that this one's player is sent to.
    pub fn transferred(&self, ticket: Ticket) -> Self {
        let claim = self.current.claim.transferred_to(addrs_of(&ticket));
        Self {
            current: Way {
                entry: Entry::Ticket(ticket),
                claim,
            },
            later: VecDeque::new(),
            passed_over: None,
            was_seated: false,
            redirects: 0,
        }
    }

    pub fn current(&self) -> &Way {
        &self.current
    }

    pub fn was_seated(&self) -> bool {
        self.was_seated
    }

    /// Whether the next way leads to another host, which may be up when this one is not.
    pub fn has_other_host(&self) -> bool {
        self.later
            .front()
            .is_some_and(|next| !next.claim.is_at_any(&self.current.claim.addrs))
    }

    /// The mirror is whole. Says whether that changes the claim.
    pub fn note_seated(&mut self, calling_time: Duration) -> bool {
        self.redirects = 0;
        if self.was_seated && self.current.claim.calling_time == Some(calling_time) {
            return false;
        }
        self.was_seated = true;
        self.later.clear();
        self.passed_over = None;
        self.current.entry = Entry::Return;
        self.current.claim.calling_time = Some(calling_time);
        true
    }

    /// Picks what to try next, or gives the reason to close for.
    pub fn after(&mut self, failure: Failure) -> Result<Next, Refusal> {
        let has_own_ticket = matches!(
            self.current.entry,
            Entry::Ticket(_) | Entry::ResumeTicket { .. }
        );
        let is_going_back = matches!(
            self.current.entry,
            Entry::Return | Entry::ResumeTicket { .. }
        );
        match failure {
            Failure::Lost(Refusal::Moved { addrs }) => {
                self.current.entry = Entry::Return;
                self.follow_move(addrs)
            }
            Failure::Refused(Refusal::Moved { addrs }) => self.follow_move(addrs),
            // The seat keeps its time, and the host will thaw or say where it has gone.
            Failure::Refused(Refusal::Frozen) if matches!(self.current.entry, Entry::Return) => {
                Ok(Next::Attempt)
            }
            Failure::BadTicket(Refusal::Frozen) if has_own_ticket => Err(Refusal::Frozen),
            // A ticket is never shown again once it has been answered, which would repeat its nonces.
            Failure::Lost(_) if has_own_ticket => {
                self.current.entry = Entry::Return;
                Ok(Next::Attempt)
            }
            Failure::Lost(_) => Ok(Next::Attempt),
            Failure::BadTicket(reason @ Refusal::OverLimit { .. }) if !is_going_back => Err(reason),
            Failure::BadTicket(Refusal::OverLimit { .. }) => Ok(Next::Attempt),
            Failure::BadTicket(_) if has_own_ticket && is_going_back => {
                self.skip(Refusal::SeatExpired)
            }
            Failure::BadTicket(reason) if has_own_ticket => {
                // A ticket that is not this host's never had a seat there.
                if reason == Refusal::TicketInvalid {
                    self.later.retain(|way| !way.is_resume_ticket());
                }
                self.skip(reason)
            }
            // The host has forgotten a ticket of its own, and will give another.
            Failure::BadTicket(_) => Ok(Next::Attempt),
            Failure::UnknownSecret => self.skip(self.explain(Refusal::SeatExpired)),
            Failure::Refused(reason) if is_going_back && says_seat_is_gone(&reason) => {
                let secret = &self.current.claim.secret;
                self.later.retain(|way| way.claim.secret != *secret);
                self.skip(self.explain(reason))
            }
            Failure::Refused(reason) => Err(reason),
        }
    }

    fn follow_move(&mut self, mut addrs: Vec<SocketAddr>) -> Result<Next, Refusal> {
        self.redirects += 1;
        if addrs.is_empty() || self.redirects > REDIRECTS {
            return Err(Refusal::Unreachable);
        }
        addrs.truncate(limits::HOST_ADDRS);
        self.current.claim.move_to(addrs);
        Ok(Next::Address)
    }

    /// This way's host has not answered. Says whether there is another to call.
    pub fn after_silence(&mut self) -> bool {
        if self.has_other_host()
            && let Some(next) = self.later.pop_front()
        {
            let silent = std::mem::replace(&mut self.current, next);
            if silent.claim.is_confirmed() {
                self.passed_over = Some(silent);
            }
            return true;
        }
        let Some(way) = self.passed_over.take() else {
            return false;
        };
        self.later.clear();
        self.current = way;
        true
    }

    /// Goes on to the next way, or gives `otherwise` if there is none.
    fn skip(&mut self, otherwise: Refusal) -> Result<Next, Refusal> {
        self.current = self.later.pop_front().ok_or(otherwise)?;
        Ok(Next::Way)
    }

    /// Puts the end of a seat as this run of the client should hear it.
    fn explain(&self, reason: Refusal) -> Refusal {
        let had_seat = self.current.claim.is_confirmed() || self.current.is_resume_ticket();
        match reason {
            Refusal::SeatExpired if !had_seat => Refusal::Disconnected,
            Refusal::Left | Refusal::Removed if !self.was_seated => Refusal::SeatExpired,
            reason => reason,
        }
    }
}

fn says_seat_is_gone(reason: &Refusal) -> bool {
    matches!(
        reason,
        Refusal::SeatExpired
            | Refusal::Replaced
            | Refusal::Kicked { .. }
            | Refusal::Banned { .. }
            | Refusal::Removed
            | Refusal::Left
            | Refusal::Transferred
    )
}

fn addrs_of(ticket: &Ticket) -> Vec<SocketAddr> {
    ticket.server_addrs().take(limits::HOST_ADDRS).collect()
}

/// To the last seat among these, after any later attempts that may have got one without hearing of it.
fn ways_to_last_seat<'a>(claims: impl Iterator<Item = &'a Claim>) -> Vec<Way> {
    let mut ways = Vec::new();
    for claim in claims {
        ways.push(Way {
            entry: Entry::Return,
            claim: claim.clone(),
        });
        if claim.is_confirmed() {
            break;
        }
    }
    ways
}

fn ways_back(stored: &mut Contents) -> Vec<Way> {
    let mut ways = ways_to_last_seat(stored.claims.iter());
    if ways.last().is_some_and(|way| way.claim.is_confirmed()) {
        return ways;
    }
    if let Some(addr) = stored.resume_tickets.first().map(Ticket::server_addr) {
        let claim = stored.add_claim(Origin::ResumeTicket, vec![addr]);
        ways.extend(ways_with_resume_tickets(&claim, None, stored));
    }
    ways
}

fn ways_with_ticket(ticket: Ticket, stored: &mut Contents) -> Vec<Way> {
    let origin = Origin::Ticket(fingerprint(
        &ticket::into_token(ticket.clone()).private_data,
    ));
    let addrs = addrs_of(&ticket);
    let mut ways = ways_to_last_seat(stored.claims.iter().filter(|claim| claim.origin == origin));
    for way in ways.iter_mut().filter(|way| way.claim.led_from.is_none()) {
        way.claim.addrs.clone_from(&addrs);
    }
    let claim = match ways.last() {
        Some(known) => known.claim.clone(),
        None => stored.add_claim(origin, addrs),
    };
    if !claim.is_confirmed() {
        // Format 1 does not say which ticket it came from. Only the host can tell.
        let fallbacks = ways_with_resume_tickets(&claim, Some(&ticket), stored);
        ways.push(Way {
            entry: Entry::Ticket(ticket),
            claim,
        });
        ways.extend(fallbacks);
    }
    ways
}

fn ways_with_resume_tickets(
    claim: &Claim,
    asked_with: Option<&Ticket>,
    stored: &Contents,
) -> Vec<Way> {
    let tickets = stored
        .resume_tickets
        .iter()
        .filter(|ticket| claim.addrs.contains(&ticket.server_addr()));
    tickets
        .map(|ticket| Way {
            entry: Entry::ResumeTicket {
                ticket: ticket.clone(),
                asked_with: asked_with.cloned(),
            },
            claim: Claim {
                replaces_resume_tickets: true,
                ..claim.clone()
            },
        })
        .collect()
}

/// A return comes first, since it needs no password and works with guests turned off.
fn ways_as_guest(Guest { addrs, name }: Guest, stored: &mut Contents) -> Vec<Way> {
    let may_be_seat = |claim: &&Claim| {
        let is_from_here =
            claim.is_at_any(&addrs) || claim.asked_at().iter().any(|addr| addrs.contains(addr));
        claim.origin == Origin::Guest
            && is_from_here
            && (claim.is_confirmed() || claim.led_from.is_some())
    };
    let mut ways = ways_to_last_seat(stored.claims.iter().filter(may_be_seat));
    let identity = stored.identity.get_or_insert_with(Secret::generate).clone();
    ways.push(Way {
        entry: Entry::Guest { identity, name },
        claim: stored.add_claim(Origin::Guest, addrs),
    });
    ways
}
