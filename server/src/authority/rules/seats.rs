//! A seat's life: taken, held, taken again, and gone.

use muster_shared::{Key, Record, Refusal, Removal, Slot, TeamId, TeamReason, limits};

use super::{Newcomer, State, Step, admission, assignment, budget, fields, switching};
use crate::authority::SavedSeat;
use crate::names::{self, Names};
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
    admission::check_not_banned(state, &ids.key)?;
    check_peer_is_free(state, join)?;
    if let Some(slot) = state.roster().slot_of(&ids.key) {
        let mut steps = Vec::from_iter(admission::check_return(state, settings, slot)?);
        steps.push(Step::Return {
            slot,
            peer: join.peer,
        });
        return Ok(Seating {
            slot,
            is_new: false,
            steps,
        });
    }

    let side = assignment::first_side(state, settings, &ids)?;
    let is_spectator_seat = admission::check_newcomer(state, settings, join, side.is_spectator())?;
    let mut record = Record::new(ids.key);
    record.name = names::clean(&join.name, settings.roster.max_name_length);
    record.peer = join.peer;
    record.party = ids.party;
    record.bot = join.bot;
    record.joined_tick = state.tick();
    budget::check_weight(state.roster().weight() + record.weight() + Names::SUFFIX_BYTES)?;

    let slot = state.free_slot();
    let newcomer = Newcomer {
        record,
        numbering: fields::numbering(settings),
        seat: SavedSeat {
            is_spectator_seat,
            ..SavedSeat::default()
        },
        wanted_side: ids.side.filter(TeamId::is_playing),
    };
    let steps = vec![
        Step::Seat(slot, Box::new(newcomer)),
        Step::Move {
            slot,
            side,
            reason: TeamReason::Assigned,
        },
    ];
    Ok(Seating {
        slot,
        is_new: true,
        steps,
    })
}

/// As [`join`], for a connection whose key has been proved: it takes the place of any connection that
/// the key has. That counts as a drop and a rejoin, whatever the window and the capacity are.
pub fn admit(state: &State, settings: &Settings, join: &Join) -> Result<Seating, Refusal> {
    check_peer_is_free(state, join)?;
    match state.roster().slot_of(&join.key) {
        Some(slot) if state.record(slot).peer.is_some() => {
            let mut steps = hold(state, settings, slot, Refusal::Replaced);
            steps.push(Step::Return {
                slot,
                peer: join.peer,
            });
            Ok(Seating {
                slot,
                is_new: false,
                steps,
            })
        }
        _ => self::join(state, settings, join),
    }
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

pub fn kick(state: &State, key: &str, reason: &str) -> Result<[Step; 1], Refusal> {
    check_reason(reason)?;
    let slot = state.find(key)?;
    let farewell = Refusal::Kicked {
        reason: reason.into(),
    };
    Ok([Step::Unseat {
        slot,
        reason: Removal::Kicked,
        farewell,
    }])
}

pub fn ban(state: &State, key: &str, reason: &str) -> Result<Vec<Step>, Refusal> {
    check_reason(reason)?;
    let key = Key::new(key)?;
    if !state.bans().contains_key(&key) {
        limits::check("bans", state.bans().len() + 1, limits::BANS)?;
    }
    let seated = state.roster().slot_of(&key);
    let mut steps = vec![Step::Ban {
        key,
        reason: reason.into(),
    }];
    if let Some(slot) = seated {
        let farewell = Refusal::Banned {
            reason: reason.into(),
        };
        steps.push(Step::Unseat {
            slot,
            reason: Removal::Banned,
            farewell,
        });
    }
    Ok(steps)
}

fn check_reason(reason: &str) -> Result<(), Refusal> {
    limits::check("bytes in a reason", reason.len(), limits::REASON_BYTES)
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
            admit(game.state(), game.settings(), &again).unwrap().steps,
            steps
        );
    }
}
