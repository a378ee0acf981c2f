//! A new seat: its kind, its side, and the bot that makes room for it.

use muster_shared::{Record, Refusal, Role, TeamId, TeamReason};

use super::admission::{self, Seeker, Vacancies};
use super::assignment::Unplaced;
use super::room::{Entrant, Room};
use super::seats::Seating;
use super::{Newcomer, State, Step, budget, counts, fields};
use crate::authority::SavedSeat;
use crate::join::JoinIds;
use crate::names::{self, Names};
use crate::{Join, Settings};

pub fn seat(
    state: &State,
    settings: &Settings,
    join: &Join,
    ids: JoinIds,
) -> Result<Seating, Refusal> {
    let fixed_side = fixed_side(state, join.role, &ids)?;
    admission::check_newcomer(state, settings, join)?;
    let only_watches =
        join.role != Role::Player || fixed_side.as_ref().is_some_and(TeamId::is_spectator);
    let seeker = Seeker {
        only_watches,
        has_priority: join.priority,
        is_bot: join.bot,
    };
    let vacancy = Vacancies::for_key(state, settings, &ids.key).take(seeker)?;

    let mut seat = SavedSeat {
        kind: vacancy.kind(),
        has_priority: join.priority,
        ..remembered_seat(state, settings, &ids.key)
    };
    let reservation = state.reservations().by_key().get(&ids.key);
    seat.wanted_side = ids
        .side
        .clone()
        .filter(TeamId::is_playing)
        .or_else(|| reservation?.side.clone());
    let record = new_record(state, settings, join, ids)?;

    let sides = counts::without_reserved(state, settings, [record.key.as_str()]);
    let entrant = Entrant {
        party: record.party.as_ref(),
        outranks_bots: !join.bot,
        vacancy,
    };
    let room = Room::new(state, settings, sides, entrant);
    let who = Unplaced {
        key: &record.key,
        party: record.party.as_ref(),
        named_side: seat.wanted_side.as_ref(),
        last_side: seat.last_side.as_ref(),
    };
    let (side, counted_side) = match fixed_side {
        Some(side) => (side, None),
        None => match room.side_for(who) {
            Some(side) => (state.side_at(side), Some(side)),
            None => {
                seat.is_waiting = who.is_owed_a_side(settings);
                (TeamId::unassigned(), None)
            }
        },
    };

    let mut steps = room.make_room(counted_side);
    let slot = state.free_slot();
    steps.push(Step::Seat(
        slot,
        Box::new(Newcomer {
            record,
            numbering: fields::numbering(settings),
            seat,
        }),
    ));
    steps.push(Step::Move {
        slot,
        side,
        reason: TeamReason::Assigned,
    });
    Ok(Seating {
        slot,
        is_new: true,
        steps,
    })
}

/// The side of somebody who needs no room on one.
fn fixed_side(state: &State, role: Role, ids: &JoinIds) -> Result<Option<TeamId>, Refusal> {
    let named = ids
        .side
        .as_deref()
        .map(|side| state.find_side(side))
        .transpose()?;
    let reserved = counts::reserved_side(state, &ids.key).map(|side| state.side_at(side));
    let side = reserved.or(named);
    match role {
        Role::Player => Ok(side.filter(|side| !side.is_playing())),
        Role::Coach => side
            .filter(TeamId::is_playing)
            .map(Some)
            .ok_or_else(|| Refusal::invalid("a coach needs a playing side")),
        _ => state.find_side(TeamId::SPECTATOR).map(Some),
    }
}

/// Leaving and joining again dodges neither a side nor a cooldown.
fn remembered_seat(state: &State, settings: &Settings, key: &str) -> SavedSeat {
    let departed = state
        .departed()
        .get(key)
        .filter(|departed| state.tick() < departed.tick + settings.remember_ticks());
    SavedSeat {
        last_side: departed.and_then(|departed| departed.last_side.clone()),
        cooldown_from: departed.and_then(|departed| departed.cooldown_from),
        ..SavedSeat::default()
    }
}

fn new_record(
    state: &State,
    settings: &Settings,
    join: &Join,
    ids: JoinIds,
) -> Result<Record, Refusal> {
    let reservation = state.reservations().by_key().get(&ids.key);
    let mut record = Record::new(ids.key);
    record.name = names::clean(&join.name, settings.roster.max_name_length);
    record.peer = join.peer;
    record.party = ids.party.or_else(|| reservation?.party.clone());
    record.bot = join.bot;
    record.role = join.role;
    record.joined_tick = state.tick();
    budget::check_weight(state.roster().weight() + record.weight() + Names::SUFFIX_BYTES)?;
    Ok(record)
}
