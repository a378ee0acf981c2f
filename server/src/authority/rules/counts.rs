//! How full each side is, as every rule counts it.

use muster_shared::Record;
use muster_shared::balance::Count;

use super::State;
use crate::Settings;

/// Each playing side's members that count, and the keys that are expected on it.
pub fn of_sides(state: &State, settings: &Settings) -> Vec<Count> {
    let mut counts = state.roster().counts();
    for (count, tally) in counts.iter_mut().zip(&state.index().sides) {
        count.members += tally.expected;
        if !settings.roster.held_seats_count {
            count.members -= tally.held - tally.stand_ins;
        }
    }
    counts
}

/// As [`of_sides`], without the room that is kept for these keys.
pub fn without_reserved<'a>(
    state: &State,
    settings: &Settings,
    keys: impl IntoIterator<Item = &'a str>,
) -> Vec<Count> {
    let mut counts = of_sides(state, settings);
    for side in keys.into_iter().filter_map(|key| reserved_side(state, key)) {
        counts[side].members -= 1;
    }
    counts
}

pub fn reserved_side(state: &State, key: &str) -> Option<usize> {
    state.position_of(state.reservations().by_key().get(key)?.side.as_ref()?)
}

/// Makes the counts those that a person competes with.
pub fn leave_out_bots(state: &State, settings: &Settings, sides: &mut [Count]) {
    if settings.roster.bots_yield {
        for (side, tally) in sides.iter_mut().zip(&state.index().sides) {
            side.members -= tally.yielding_bots;
        }
    }
}

/// Whether a record takes up room. A stand-in does, since it is in the world.
pub fn is_counted(settings: &Settings, record: &Record) -> bool {
    record.is_connected() || record.stand_in || settings.roster.held_seats_count
}

/// The playing side that a record counts for.
pub fn side_of(state: &State, settings: &Settings, record: &Record) -> Option<usize> {
    let counts = record.is_player() && is_counted(settings, record);
    state.position_of(&record.team).filter(|_| counts)
}

/// What a side without a capacity would hold on a full server.
pub fn fair_share(settings: &Settings, counts: &[Count]) -> u32 {
    let open_sides = counts.iter().filter(|count| count.open).count().max(1);
    settings.roster.max_players.div_ceil(open_sides as u32)
}
