//! A seat's life: taken, held, taken again, and gone.

use muster_shared::{Edit, Refusal, Removal, Slot, TeamId, TeamReason};

use super::{
    SeatKind, State, Step, admission, assignment, bans, counts, fields, newcomers, switching,
};
use crate::join::JoinIds;
use crate::{Join, Settings};

/// How somebody gets a seat.
#[derive(Debug, PartialEq)]
pub struct Seating {
    pub slot: Slot,
    /// False for somebody who comes back to their own.
    pub is_new: bool,
    pub steps: Vec<Step>,
}

pub fn join(state: &State, settings: &Settings, join: &Join) -> Result<Seating, Refusal> {
    let ids = join.ids()?;
    bans::check(state, &ids.key)?;
    check_peer_is_free(state, join)?;
    let Some(slot) = state.roster().slot_of(&ids.key) else {
        return newcomers::seat(state, settings, join, ids);
    };

    let record = state.record(slot);
    // A seat that was made without a connection waits for one.
    let awaits_connection = record.peer.is_none() && join.peer.is_some() && !record.bot;
    let steps = if !record.is_connected() {
        find_room_again(state, settings, slot)?
    } else if awaits_connection {
        Vec::new()
    } else {
        return Err(Refusal::AlreadyJoined);
    };
    Ok(take_again(state, settings, slot, join, ids, steps))
}

/// Who is behind a connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Remote,
    Local,
}

/// As [`join`], for a connection whose key has been proved: it takes the place of any connection that
/// the key has. That counts as a drop and a rejoin, whatever the window and the capacity are.
pub fn admit(
    state: &State,
    settings: &Settings,
    join: &Join,
    origin: Origin,
) -> Result<Seating, Refusal> {
    check_peer_is_free(state, join)?;
    let Some(slot) = state.roster().slot_of(&join.key) else {
        return self::join(state, settings, join);
    };
    let record = state.record(slot);
    let is_hosts_own = state.roster().me().is_some_and(|me| me.key == record.key);
    if (record.bot && !join.bot) || (is_hosts_own && origin == Origin::Remote) {
        return Err(Refusal::AlreadyJoined);
    }
    if record.peer.is_none() {
        return self::join(state, settings, join);
    }
    let steps = hold(state, settings, slot, Refusal::Replaced);
    Ok(take_again(state, settings, slot, join, join.ids()?, steps))
}

fn take_again(
    state: &State,
    settings: &Settings,
    slot: Slot,
    join: &Join,
    ids: JoinIds,
    mut steps: Vec<Step>,
) -> Seating {
    steps.push(Step::Return {
        slot,
        peer: join.peer,
    });
    steps.extend(
        join.given_name()
            .and_then(|name| fields::rename(state, settings, slot, name)),
    );
    steps.extend(
        ids.party
            .map(|party| Step::Edit(slot, Edit::Party(Some(party)))),
    );
    Seating {
        slot,
        is_new: false,
        steps,
    }
}

/// A held seat that does not count must find room again, on the server and on its side.
fn find_room_again(state: &State, settings: &Settings, slot: Slot) -> Result<Vec<Step>, Refusal> {
    if settings.roster.held_seats_count {
        return Ok(Vec::new());
    }
    let record = state.record(slot);
    let seat = state.seat(slot);
    let side = state
        .position_of(&record.team)
        .filter(|_| record.is_player());
    let only_watches = seat.saved.kind == SeatKind::Spectator || seat.only_watches(record);
    let mut steps = admission::reseat(state, settings, slot, only_watches, side)?;

    let mut sides = counts::of_sides(state, settings);
    let has_yielded = match steps.first() {
        Some(Step::Unseat { slot: bot, .. }) => state.record(*bot).team == record.team,
        _ => false,
    };
    if let Some(side) = side
        && !has_yielded
    {
        // Closing a side keeps nobody off it who is on it already.
        sides[side].open = true;
        if !sides[side].has_room() {
            let other =
                assignment::first_side(state, settings, assignment::seated(state, slot), &sides);
            steps.push(Step::Despawn(slot));
            steps.push(Step::Move {
                slot,
                side: other.map_or_else(TeamId::unassigned, |side| state.side_at(side)),
                reason: TeamReason::Assigned,
            });
        }
    }
    Ok(steps)
}

pub fn stand_in(state: &State, key: &str) -> Result<Option<Step>, Refusal> {
    let slot = state.find(key)?;
    let record = state.record(slot);
    if record.is_connected() {
        return Err(Refusal::invalid("only a held seat can have a stand-in"));
    }
    if !record.is_player() {
        return Err(Refusal::NotAPlayer);
    }
    Ok((!record.stand_in).then_some(Step::StandIn(slot)))
}

fn check_peer_is_free(state: &State, join: &Join) -> Result<(), Refusal> {
    match join.peer.and_then(|peer| state.roster().by_peer(peer)) {
        Some(_) => Err(Refusal::AlreadyJoined),
        None => Ok(()),
    }
}

pub fn disconnect(state: &State, settings: &Settings, key: &str) -> Result<Vec<Step>, Refusal> {
    let slot = state.find(key)?;
    if !state.record(slot).is_connected() {
        return Ok(Vec::new());
    }
    Ok(hold(state, settings, slot, Refusal::Disconnected))
}

fn hold(state: &State, settings: &Settings, slot: Slot, farewell: Refusal) -> Vec<Step> {
    let mut steps = Vec::from_iter(switching::cooldown_for_leaving_world(state, slot));
    let until = state.tick() + settings.window_ticks();
    steps.push(Step::Hold {
        slot,
        until,
        farewell,
    });
    steps
}

pub fn leave(slot: Slot) -> Step {
    Step::Unseat {
        slot,
        reason: Removal::Left,
        farewell: Refusal::Left,
    }
}

pub fn remove(state: &State, key: &str) -> Result<[Step; 1], Refusal> {
    let slot = state.find(key)?;
    Ok([Step::Unseat {
        slot,
        reason: Removal::Removed,
        farewell: Refusal::Removed,
    }])
}

#[cfg(test)]
mod tests {
    use muster_shared::{PeerId, Tick};

    use super::super::fixture::*;
    use super::*;

    #[test]
    fn dropping_alive_starts_a_cooldown_and_holds_the_seat_for_the_window() {
        let mut game = seated("ada", defaults);
        game.set_alive("ada", true).unwrap();
        let slot = Slot(0);
        let held = Step::Hold {
            slot,
            until: Tick(3600),
            farewell: Refusal::Disconnected,
        };
        let steps = disconnect(game.state(), game.settings(), "ada");
        assert_eq!(steps, Ok(vec![Step::StartCooldown(slot), held]));
    }

    #[test]
    fn only_a_proved_key_takes_over_a_connected_seat() {
        let mut game = seated("", defaults);
        game.join(Join::new("ada").peer(PeerId(1))).unwrap();
        let again = Join::new("ada").peer(PeerId(2));
        assert_eq!(
            join(game.state(), game.settings(), &again),
            Err(Refusal::AlreadyJoined)
        );

        let slot = Slot(0);
        let steps = [
            Step::Hold {
                slot,
                until: Tick(3600),
                farewell: Refusal::Replaced,
            },
            Step::Return {
                slot,
                peer: Some(PeerId(2)),
            },
        ];
        assert_eq!(
            admit(game.state(), game.settings(), &again, Origin::Remote)
                .unwrap()
                .steps,
            steps
        );
    }
}
