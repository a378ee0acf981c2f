//! Reading format 1, in which the host's resume tickets were part of the match.

use std::borrow::Cow;
use std::collections::BTreeMap;

use muster_shared::protocol::wire::{self, Malformed};
use muster_shared::{Key, TeamId, Tick};
use serde::Deserialize;

use super::Body;
use crate::authority::{Ban, BesideRoster, Reservation, SavedSeat, SeatKind};
use crate::udp::{HostPart, Pass, Passes};

#[derive(Deserialize)]
struct Body1<'a> {
    tick: Tick,
    tick_rate: u32,
    window: u64,
    roster: &'a [u8],
    seats: Vec<Seat1>,
    bans: BTreeMap<Key, String>,
    reservations: BTreeMap<Key, Tick>,
    kicks: Vec<(u64, String)>,
    locked_out: Vec<Key>,
    /// Two counts, and then each ticket's expiry and tag.
    spent_tickets: &'a [u8],
}

#[derive(Deserialize)]
struct Seat1 {
    pass: Option<Pass>,
    is_spectator_seat: bool,
    last_side: Option<TeamId>,
    cooldown_from: Option<Tick>,
    was_rebalanced: bool,
    is_benched: bool,
}

const COUNTS_BYTES: usize = 8;
const TICKET_BYTES: usize = 8 + 16;

pub(super) fn upgrade(body: &[u8]) -> Result<Body<'_>, Malformed> {
    let old: Body1 = wire::decode(body)?;
    let roster = wire::decode_roster(old.roster)?;
    if old.seats.len() != roster.len() {
        return Err(Malformed("the seats are not those of the roster"));
    }
    let mut passes = Passes {
        by_key: BTreeMap::new(),
        kicks: old.kicks,
    };
    for (key, seat) in roster.keys().zip(&old.seats) {
        if let Some(pass) = seat.pass {
            passes.by_key.insert(key.clone(), pass);
        }
    }

    let mut host = HostPart::with_passes(passes);
    let (tickets, _) = old
        .spent_tickets
        .get(COUNTS_BYTES..)
        .unwrap_or_default()
        .as_chunks::<TICKET_BYTES>();
    for ticket in tickets {
        if let (Some(expiry), Some(tag)) = (ticket.first_chunk(), ticket.last_chunk()) {
            host.note_spent(*tag, u64::from_le_bytes(*expiry));
        }
    }

    let seats = old
        .seats
        .into_iter()
        .zip(roster.iter())
        .map(|(seat, record)| SavedSeat {
            kind: if seat.is_spectator_seat {
                SeatKind::Spectator
            } else {
                SeatKind::Ordinary
            },
            is_waiting: record.team == TeamId::UNASSIGNED
                && seat.last_side.is_none()
                && !seat.is_benched
                && !seat.is_spectator_seat
                && old.locked_out.contains(&record.key),
            last_side: seat.last_side,
            cooldown_from: seat.cooldown_from,
            was_rebalanced: seat.was_rebalanced,
            is_benched: seat.is_benched,
            ..SavedSeat::default()
        });
    let bans = old.bans.into_iter().map(|(key, reason)| {
        (
            key,
            Ban {
                reason,
                until: None,
            },
        )
    });
    let reservations = old.reservations.into_iter().map(|(key, until)| {
        (
            key,
            Reservation {
                until,
                party: None,
                side: None,
            },
        )
    });
    let rest = BesideRoster {
        tick: old.tick,
        tick_rate: old.tick_rate,
        window: old.window,
        seats: seats.collect(),
        bans: Cow::Owned(bans.collect()),
        reservations: reservations.collect(),
        locked_out: old
            .locked_out
            .into_iter()
            .map(|key| (key, old.tick))
            .collect(),
        ..BesideRoster::default()
    };
    Ok(Body {
        roster: old.roster,
        departed: Vec::new(),
        rest,
        host_part: host.encode().into(),
        world: None,
    })
}
