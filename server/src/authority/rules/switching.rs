//! A player's own wish to be on another side, judged by the policy.

use muster_shared::{Refusal, Round, Slot, TeamId, TeamReason, balance};

use super::admission::{Seeker, Vacancies, Vacancy};
use super::room::{Entrant, Room};
use super::{SeatKind, State, Step, assignment, counts, round};
use crate::Settings;

/// Who picked the side. `allow_switch` and `allow_choice` forbid only the player's own pick, since
/// they must not strand a spectator.
#[derive(Clone, Copy, PartialEq)]
enum Picked {
    ByPlayer,
    /// It is the side that they stood aside from, or the server's pick.
    ForPlayer,
}

pub fn switch(
    state: &State,
    settings: &Settings,
    slot: Slot,
    side: &str,
) -> Result<Vec<Step>, Refusal> {
    let record = state.record(slot);
    match state.find_side(side) {
        Ok(side) if !record.is_player() && side != record.team => return Err(Refusal::NotAPlayer),
        // It would dodge a death, and give a camera on the enemy.
        Ok(side) if !side.is_playing() && record.alive && is_locked(state, settings) => {
            return Err(Refusal::RoundLive);
        }
        Ok(side) if !side.is_playing() => return Ok(stand_aside(state, slot, side)),
        Ok(side) if side == record.team => return Ok(Vec::new()),
        // An unknown side is refused further down, in its place in the order of refusals.
        _ => {}
    }
    let seat = &state.seat(slot).saved;
    let goes_back = !seat.is_benched && seat.last_side.as_deref() == Some(side);
    let picked = if goes_back {
        Picked::ForPlayer
    } else {
        Picked::ByPlayer
    };
    take_side(state, settings, slot, side, picked)
}

/// Back to the last side, or to the party's or the emptiest if there was none or it cannot take them.
pub fn play(state: &State, settings: &Settings, slot: Slot) -> Result<Vec<Step>, Refusal> {
    if !state.record(slot).is_player() {
        return Err(Refusal::NotAPlayer);
    }
    if state.record(slot).team.is_playing() {
        return Ok(Vec::new());
    }
    let seat = &state.seat(slot).saved;
    let auto_assign = settings.policy.auto_assign;
    let is_owed_a_side = !seat.is_benched && (seat.last_side.is_some() || auto_assign);
    let picked = if is_owed_a_side {
        Picked::ForPlayer
    } else {
        Picked::ByPlayer
    };

    if let Some(last) = &seat.last_side {
        match take_side(state, settings, slot, last, picked) {
            Err(
                Refusal::TeamFull { .. } | Refusal::TeamClosed { .. } | Refusal::Unbalanced { .. },
            ) if auto_assign => {}
            outcome => return outcome,
        }
    }
    // With no seat or every side full, taking the first side gives the refusal in its turn.
    let best = room_for(state, settings, slot, picked)
        .ok()
        .and_then(|(room, _)| room.best_side());
    take_side(
        state,
        settings,
        slot,
        &state.side_at(best.unwrap_or(0)),
        picked,
    )
}

pub fn stand_aside(state: &State, slot: Slot, side: TeamId) -> Vec<Step> {
    let starts_watching = side.is_spectator();
    let mut steps = Vec::from_iter(cooldown_for_leaving_world(state, slot));
    steps.push(Step::Despawn(slot));
    steps.push(Step::Move {
        slot,
        side,
        reason: TeamReason::Switched,
    });
    if starts_watching {
        steps.push(Step::SetWish {
            viewer: slot,
            wants_to_watch: true,
        });
    }
    steps
}

fn take_side(
    state: &State,
    settings: &Settings,
    slot: Slot,
    side: &str,
    picked: Picked,
) -> Result<Vec<Step>, Refusal> {
    let last_side = state.seat(slot).saved.last_side.as_ref();
    if picked == Picked::ByPlayer {
        if last_side.is_some() && !settings.policy.allow_switch {
            return Err(Refusal::SwitchingOff);
        }
        if !settings.policy.allow_choice {
            return Err(Refusal::ChoiceOff);
        }
    }
    let to = state
        .position_of(side)
        .ok_or_else(|| Refusal::UnknownTeam { team: side.into() })?;
    check_may_move_now(state, settings, slot)?;
    let mut steps = find_room(state, settings, slot, to, picked)?;
    let side = state.side_at(to);
    if last_side.is_some_and(|last| *last != side) {
        steps.push(Step::StartCooldown(slot));
    }
    let reason = if last_side.is_some() {
        TeamReason::Switched
    } else {
        TeamReason::Chosen
    };
    steps.push(Step::Move { slot, side, reason });
    Ok(steps)
}

fn is_locked(state: &State, settings: &Settings) -> bool {
    settings.policy.lock_when_live && state.roster().round() == Round::Live
}

fn check_may_move_now(state: &State, settings: &Settings, slot: Slot) -> Result<(), Refusal> {
    let record = state.record(slot);
    if is_locked(state, settings) || round::is_locked_out(state, settings, &record.key) {
        return Err(Refusal::RoundLive);
    }
    if record.alive && !settings.policy.switch_while_alive {
        return Err(Refusal::Alive);
    }
    if let Some(from) = state.seat(slot).saved.cooldown_from {
        // By the policy as it is now, so that lowering the cooldown frees those who wait.
        let ticks_left = (from + settings.cooldown_ticks()).since(state.tick());
        if ticks_left > 0 {
            let seconds_left = ticks_left.div_ceil(settings.tick_rate.into());
            return Err(Refusal::Cooldown { seconds_left });
        }
    }
    Ok(())
}

/// Somebody in a spectator's seat needs a player's too.
fn room_for<'a>(
    state: &'a State,
    settings: &'a Settings,
    slot: Slot,
    picked: Picked,
) -> Result<(Room<'a>, Vacancy), Refusal> {
    let record = state.record(slot);
    let seat = &state.seat(slot).saved;
    let vacancy = match seat.kind {
        SeatKind::Spectator => {
            Vacancies::new(state, settings).take(Seeker::seated(state, slot, false))?
        }
        kind => Vacancy::Free(kind),
    };
    let mut others = counts::of_sides(state, settings);
    if let Some(side) = state.position_of(&record.team) {
        others[side].members -= 1;
    }
    // A bot makes room for a person who needs a side, and not for one who prefers another.
    let prefers_another = picked == Picked::ByPlayer && seat.last_side.is_some();
    let entrant = Entrant {
        party: record.party.as_ref(),
        outranks_bots: !record.bot && !prefers_another,
        vacancy,
    };
    Ok((Room::new(state, settings, others, entrant), vacancy))
}

/// Gives the steps by which a bot makes room, and somebody in a spectator's seat gets a player's.
fn find_room(
    state: &State,
    settings: &Settings,
    slot: Slot,
    to: usize,
    picked: Picked,
) -> Result<Vec<Step>, Refusal> {
    let seat = &state.seat(slot).saved;
    let (room, vacancy) = room_for(state, settings, slot, picked)?;
    if !room.takes(to) {
        return Err(assignment::no_room(state, to));
    }

    let others = room.counts_with_room_on(to);
    // From the last playing side, so that a detour through the spectators dodges nothing.
    let from = seat
        .last_side
        .as_deref()
        .and_then(|side| state.position_of(side));
    if !balance::may_join(&others, from, to, settings.policy.max_difference) {
        return Err(Refusal::Unbalanced {
            team: state.side_at(to),
            members: others[to].members + 1,
        });
    }
    let mut steps = room.make_room(Some(to));
    if vacancy.kind() != seat.kind {
        steps.push(Step::SetSeatKind(slot, vacancy.kind()));
    }
    Ok(steps)
}

/// Leaving the world alive dodges a death, so it costs a cooldown. Somebody who has never had a
/// playing side has nothing to cool down from.
pub fn cooldown_for_leaving_world(state: &State, slot: Slot) -> Option<Step> {
    let has_played = state.seat(slot).saved.last_side.is_some();
    (state.record(slot).alive && has_played).then_some(Step::StartCooldown(slot))
}

#[cfg(test)]
mod tests {
    use super::super::fixture::*;
    use super::*;

    const ADA: Slot = Slot(0);

    #[test]
    fn a_switch_starts_a_cooldown_and_a_first_pick_does_not() {
        let to_red = |reason| Step::Move {
            slot: ADA,
            side: side("red"),
            reason,
        };
        let game = seated("ada:blue", defaults);
        let steps = vec![Step::StartCooldown(ADA), to_red(TeamReason::Switched)];
        assert_eq!(switch(game.state(), game.settings(), ADA, "red"), Ok(steps));

        let game = seated("ada:unassigned", defaults);
        let steps = vec![to_red(TeamReason::Chosen)];
        assert_eq!(switch(game.state(), game.settings(), ADA, "red"), Ok(steps));
    }

    #[test]
    fn a_spectator_may_go_back_to_their_own_side_with_switching_off() {
        let mut game = seated("ada:blue", |settings| settings.policy.allow_switch = false);
        game.join_spectators("ada").unwrap();
        let back = Step::Move {
            slot: ADA,
            side: side("blue"),
            reason: TeamReason::Switched,
        };
        assert_eq!(play(game.state(), game.settings(), ADA), Ok(vec![back]));
        assert_eq!(
            switch(game.state(), game.settings(), ADA, "red"),
            Err(Refusal::SwitchingOff)
        );
    }
}
