//! A seat's life: taken, held, taken again, and gone.

use muster_shared::{Edit, Event, Record, Refusal, Removal, Role, Slot};

use super::admission::{Seeker, Vacancies, Vacancy};
use super::room::{Entrant, Room};
use super::{
    SeatKind, State, Step, assignment, bans, counts, fields, newcomers, switching, transfers,
    waiting,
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
    check_role(record, join)?;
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
    /// A player who counts as connected, and whose connection was to another host.
    Awaited,
}

/// As [`join`], for a connection whose key has been proved: it takes the place of any connection that
/// the key has. That counts as a drop and a rejoin, whatever the window and the capacity are.
pub fn admit(
    state: &State,
    settings: &Settings,
    join: &Join,
    origin: Origin,
) -> Result<Seating, Refusal> {
    let Some(slot) = state.roster().slot_of(&join.key) else {
        return self::join(state, settings, join);
    };
    let record = state.record(slot);
    if origin != Origin::Awaited || record.peer != join.peer {
        check_peer_is_free(state, join)?;
    }
    let is_hosts_own = state.roster().me().is_some_and(|me| me.key == record.key);
    if (record.bot && !join.bot) || (is_hosts_own && origin == Origin::Remote) {
        return Err(Refusal::AlreadyJoined);
    }
    if record.peer.is_none() {
        return self::join(state, settings, join);
    }
    check_role(record, join)?;
    let steps = match origin {
        Origin::Awaited => Vec::new(),
        Origin::Remote | Origin::Local => hold(state, settings, slot, Refusal::Replaced),
    };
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
    let record = state.record(slot);
    if record.peer.is_some() && record.peer == join.peer {
        // The record stays as it is, so only the game hears of it.
        let key = record.key.clone();
        steps.push(Step::Announce(Box::new(Event::Rejoined { key })));
    } else {
        steps.push(Step::Return {
            slot,
            peer: join.peer,
        });
    }
    steps.extend(transfers::fail(state, slot, Refusal::Disconnected));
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

/// Where a held seat that does not count would fit again.
struct Comeback<'a> {
    vacancy: Vacancy,
    own_side: Option<usize>,
    room: Room<'a>,
}

impl<'a> Comeback<'a> {
    fn find(state: &'a State, settings: &'a Settings, slot: Slot) -> Result<Self, Refusal> {
        let record = state.record(slot);
        let seat = state.seat(slot);
        let only_watches = seat.saved.kind == SeatKind::Spectator || seat.only_watches(record);
        let vacancy =
            Vacancies::new(state, settings).take(Seeker::seated(state, slot, only_watches))?;

        let own_side = state
            .position_of(&record.team)
            .filter(|_| record.is_player());
        let mut sides = counts::of_sides(state, settings);
        if let Some(side) = own_side {
            // Closing a side keeps nobody off it who is on it already.
            sides[side].open = true;
        }
        let entrant = Entrant {
            party: record.party.as_ref(),
            outranks_bots: !record.bot,
            vacancy,
        };
        Ok(Self {
            vacancy,
            own_side,
            room: Room::new(state, settings, sides, entrant),
        })
    }

    /// Its own side, if that has filled up meanwhile.
    fn lost_side(&self) -> Option<usize> {
        self.own_side.filter(|side| !self.room.takes(*side))
    }

    fn take_room(&self, slot: Slot, side: Option<usize>) -> Vec<Step> {
        let mut steps = self.room.make_room(side);
        steps.push(Step::SetSeatKind(slot, self.vacancy.kind()));
        steps
    }
}

fn find_room_again(state: &State, settings: &Settings, slot: Slot) -> Result<Vec<Step>, Refusal> {
    if counts::is_counted(settings, state.record(slot)) {
        return Ok(Vec::new());
    }
    let comeback = Comeback::find(state, settings, slot)?;
    if comeback.lost_side().is_none() {
        return Ok(comeback.take_room(slot, comeback.own_side));
    }
    let side = comeback.room.side_for(assignment::seated(state, slot));
    let mut steps = comeback.take_room(slot, side);
    steps.push(Step::Despawn(slot));
    steps.extend(waiting::assign(state, slot, side));
    Ok(steps)
}

pub fn stand_in(state: &State, settings: &Settings, key: &str) -> Result<Vec<Step>, Refusal> {
    let slot = state.find(key)?;
    let record = state.record(slot);
    if record.is_connected() {
        return Err(Refusal::invalid("only a held seat can have a stand-in"));
    }
    if !record.is_player() {
        return Err(Refusal::NotAPlayer);
    }
    if record.team.is_spectator() {
        return Err(Refusal::Spectating);
    }
    if record.stand_in {
        return Ok(Vec::new());
    }
    if counts::is_counted(settings, record) {
        return Ok(vec![Step::StandIn(slot)]);
    }
    // It counts from now on, and a substitute may have taken its room.
    let comeback = Comeback::find(state, settings, slot)?;
    if let Some(side) = comeback.lost_side() {
        return Err(assignment::no_room(state, side));
    }
    let mut steps = comeback.take_room(slot, comeback.own_side);
    steps.push(Step::StandIn(slot));
    Ok(steps)
}

/// A return gives no role, and so has the default one.
fn check_role(record: &Record, join: &Join) -> Result<(), Refusal> {
    if join.role != Role::Player && join.role != record.role {
        return Err(Refusal::invalid("that key has a seat in another role"));
    }
    Ok(())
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

pub fn leave(state: &State, slot: Slot) -> Vec<Step> {
    let mut steps = Vec::from_iter(switching::cooldown_for_leaving_world(state, slot));
    steps.push(Step::Unseat {
        slot,
        reason: Removal::Left,
        farewell: Refusal::Left,
    });
    steps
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
