//! Keeping seats for keys that are expected.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_shared::balance::Count;
use muster_shared::{Key, Label, Refusal, TeamId};

use super::admission::Vacancies;
use super::{Reservation, State, Step, assignment, bans, counts};
use crate::Settings;

pub fn reserve(
    state: &State,
    settings: &Settings,
    key: &str,
    time: Duration,
) -> Result<Vec<Step>, Refusal> {
    let key = Key::new(key)?;
    if time.is_zero() {
        let is_reserved = state.reservations().by_key().contains_key(&key);
        return Ok(Vec::from_iter(
            is_reserved.then_some(Step::CancelReservation(key)),
        ));
    }
    reserve_apart(state, settings, &[key], None, time)
}

/// Keeps seats, and no room on a side. A key keeps any party and side that it is expected with.
pub fn reserve_apart(
    state: &State,
    settings: &Settings,
    keys: &[Key],
    party: Option<&str>,
    time: Duration,
) -> Result<Vec<Step>, Refusal> {
    let party = party.map(Label::new).transpose()?;
    check_seats(state, settings, &keys.iter().cloned().collect())?;
    let mut steps = Vec::new();
    for key in keys {
        let known = state.reservations().by_key().get(key);
        let reservation = Reservation {
            until: state.tick() + settings.ticks(time.as_secs_f64()),
            party: party.clone().or_else(|| known?.party.clone()),
            side: known.and_then(|known| known.side.clone()),
        };
        steps.push(Step::Reserve(key.clone(), reservation));
    }
    Ok(steps)
}

/// Gives the side that the group is expected on.
pub fn reserve_group(
    state: &State,
    settings: &Settings,
    keys: &[impl AsRef<str>],
    party: Option<&str>,
    side: Option<&str>,
    time: Duration,
) -> Result<(TeamId, Vec<Step>), Refusal> {
    let keys = keys
        .iter()
        .map(|key| Key::new(key.as_ref()))
        .collect::<Result<BTreeSet<_>, _>>()?;
    if keys.is_empty() || time.is_zero() {
        return Err(Refusal::invalid(
            "a group needs at least one key, and some time",
        ));
    }
    let party = party.map(Label::new).transpose()?;
    check_seats(state, settings, &keys)?;
    let side = state.side_at(find_side(state, settings, &keys, party.as_ref(), side)?);
    let reservation = Reservation {
        until: state.tick() + settings.ticks(time.as_secs_f64()),
        party,
        side: Some(side.clone()),
    };
    Ok((
        side,
        keys.into_iter()
            .map(|key| Step::Reserve(key, reservation.clone()))
            .collect(),
    ))
}

fn check_seats(state: &State, settings: &Settings, keys: &BTreeSet<Key>) -> Result<(), Refusal> {
    for key in keys {
        bans::check(state, key)?;
        if state.roster().get(key).is_some() {
            return Err(Refusal::AlreadyJoined);
        }
    }
    let new = keys
        .iter()
        .filter(|key| !state.reservations().by_key().contains_key(*key))
        .count();
    if new > Vacancies::new(state, settings).for_people() {
        return Err(Refusal::Full {
            seats: settings.roster.max_players,
        });
    }
    Ok(())
}

fn find_side(
    state: &State,
    settings: &Settings,
    keys: &BTreeSet<Key>,
    party: Option<&Label>,
    named: Option<&str>,
) -> Result<usize, Refusal> {
    let mut sides = counts::without_reserved(state, settings, keys.iter().map(Key::as_str));
    counts::leave_out_bots(state, settings, &mut sides);
    // As for one joiner, a side's share binds only where the server picks.
    let share = match named {
        Some(_) => u32::MAX,
        None => counts::fair_share(settings, &sides),
    };
    let limit = |side: usize| sides[side].capacity.unwrap_or(share);
    let takes_all =
        |side: usize| sides[side].open && sides[side].members + keys.len() as u32 <= limit(side);

    if let Some(named) = named {
        let side = state.find_playing_position(named)?;
        return if takes_all(side) {
            Ok(side)
        } else {
            Err(assignment::no_room(state, side))
        };
    }
    let of_party = party
        .and_then(|party| assignment::side_of_party(state, settings, party, &sides))
        .filter(|side| takes_all(*side));
    let fitting: Vec<Count> = (0..sides.len())
        .map(|side| Count {
            open: takes_all(side),
            ..sides[side]
        })
        .collect();
    if let Some(side) = of_party.or_else(|| assignment::least_loaded(state, settings, &fitting)) {
        return Ok(side);
    }
    match sides.iter().position(|side| side.open) {
        Some(side) => Err(Refusal::TeamFull {
            team: state.side_at(side),
            capacity: limit(side),
        }),
        None => Err(assignment::no_room(state, 0)),
    }
}

/// The reservations on two sides change places.
pub fn exchange(state: &State, a: &TeamId, b: &TeamId) -> Vec<Step> {
    let mut steps = Vec::new();
    for (key, reservation) in state.reservations().by_key() {
        let side = match &reservation.side {
            Some(side) if side == a => b,
            Some(side) if side == b => a,
            _ => continue,
        };
        steps.push(Step::Reserve(
            key.clone(),
            Reservation {
                side: Some(side.clone()),
                ..reservation.clone()
            },
        ));
    }
    steps
}
