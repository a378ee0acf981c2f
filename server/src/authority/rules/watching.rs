//! Who may watch whom.

use muster_shared::{Role, Round, Slot, WatchRefusal};

use super::State;
use crate::{ForceCamera, Settings};

/// Somebody who may have a camera.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Viewer {
    Spectator,
    /// A player who is not alive, on the playing side at this position.
    Dead(usize),
    /// The coach of the playing side at this position.
    Coach(usize),
}

pub fn viewer(state: &State, slot: Slot) -> Result<Viewer, WatchRefusal> {
    let record = state.roster().at(slot).ok_or(WatchRefusal::NotAViewer)?;
    if !record.is_connected() || record.alive {
        return Err(WatchRefusal::NotAViewer);
    }
    match state.position_of(&record.team) {
        Some(side) if !record.is_player() => Ok(Viewer::Coach(side)),
        Some(side) => Ok(Viewer::Dead(side)),
        None if record.role == Role::Coach => Err(WatchRefusal::NotAViewer),
        None if record.team.is_spectator() => Ok(Viewer::Spectator),
        None => Err(WatchRefusal::NotAViewer),
    }
}

/// A viewer is never alive, so never its own target.
pub fn check_target(
    state: &State,
    settings: &Settings,
    viewer: Viewer,
    target: Slot,
) -> Result<(), WatchRefusal> {
    let living = state.roster().at(target).filter(|target| target.alive);
    let side = living.and_then(|target| state.position_of(&target.team));
    check_side(
        state,
        settings,
        viewer,
        side.ok_or(WatchRefusal::NotATarget)?,
    )
}

/// The rule itself, which looks at nothing of a target but its side.
pub fn check_side(
    state: &State,
    settings: &Settings,
    viewer: Viewer,
    side: usize,
) -> Result<(), WatchRefusal> {
    let policy = &settings.spectate;
    let is_open = policy.open_after_round && state.roster().round() == Round::Over;
    let falls_back =
        |own: usize| policy.fall_back_when_team_gone && state.index().living[own].is_empty();
    match (policy.force_camera, viewer) {
        (ForceCamera::Nobody, _) => Err(WatchRefusal::CameraOff),
        (_, Viewer::Dead(own) | Viewer::Coach(own)) if own == side => Ok(()),
        (ForceCamera::OwnSide, Viewer::Dead(_)) | (_, Viewer::Coach(_)) => {
            Err(WatchRefusal::OwnSideOnly)
        }
        _ if is_open => Ok(()),
        (_, Viewer::Spectator) if policy.spectators_see_everybody => Ok(()),
        (_, Viewer::Spectator) => Err(WatchRefusal::HiddenFromSpectators),
        (_, Viewer::Dead(own)) if policy.dead_see_enemies || falls_back(own) => Ok(()),
        (_, Viewer::Dead(_)) => Err(WatchRefusal::Enemy),
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::*;
    use super::*;

    #[test]
    fn the_dead_see_enemies_only_once_their_side_is_gone() {
        let mut game = seated("ada:blue bob:blue", defaults);
        let dead = viewer(game.state(), Slot(0)).unwrap();
        assert_eq!(dead, Viewer::Dead(0));
        assert_eq!(check_side(game.state(), game.settings(), dead, 1), Ok(()));

        game.set_alive("bob", true).unwrap();
        assert_eq!(
            check_side(game.state(), game.settings(), dead, 1),
            Err(WatchRefusal::Enemy)
        );
        assert_eq!(viewer(game.state(), Slot(1)), Err(WatchRefusal::NotAViewer));
    }
}
