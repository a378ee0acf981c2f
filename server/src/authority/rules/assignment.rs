//! A newcomer's first side.

use std::cmp::Reverse;

use muster_shared::balance::{self, Count};
use muster_shared::{Label, Refusal, TeamId};

use super::State;
use crate::Settings;
use crate::join::JoinIds;

/// The side named for them, their party's, or the emptiest. It is `unassigned` if none takes them.
pub fn first_side(state: &State, settings: &Settings, joiner: &JoinIds) -> Result<TeamId, Refusal> {
    let mut named = None;
    if let Some(side) = &joiner.side {
        let side = state.find_side(side)?;
        if !side.is_playing() {
            return Ok(side);
        }
        named = state.position_of(&side);
    }
    if state.is_locked_out(&joiner.key) {
        return Ok(TeamId::unassigned());
    }

    let counts = state.roster().counts();
    let mut position = named.filter(|side| counts[*side].has_room());
    if position.is_none() && settings.policy.auto_assign {
        let party = joiner.party.as_ref();
        position = party
            .and_then(|party| side_of_party(state, settings, party, &counts))
            .or_else(|| balance::emptiest(&counts));
    }
    Ok(position.map_or_else(TeamId::unassigned, |position| state.side_at(position)))
}

/// The side with the most of a party, if one more there keeps the sides even.
fn side_of_party(
    state: &State,
    settings: &Settings,
    party: &Label,
    counts: &[Count],
) -> Option<usize> {
    let sides = state.index().parties.get(party)?;
    let (&side, _) = sides
        .iter()
        .max_by_key(|&(side, members)| (members, Reverse(side)))?;
    let keeps_even = balance::may_join(counts, None, side, settings.policy.max_difference);
    (counts[side].has_room() && keeps_even).then_some(side)
}

#[cfg(test)]
mod tests {
    use super::super::fixture::*;
    use super::*;
    use crate::{Authority, Join};

    fn side_for(game: &Authority, join: Join) -> Result<TeamId, Refusal> {
        first_side(game.state(), game.settings(), &join.ids().unwrap())
    }

    #[test]
    fn a_named_side_comes_before_the_emptiest() {
        let game = seated("ada:blue", defaults);
        assert_eq!(side_for(&game, Join::new("bob")), Ok(side("red")));
        assert_eq!(
            side_for(&game, Join::new("bob").team("blue")),
            Ok(side("blue"))
        );
        let unknown = Refusal::UnknownTeam {
            team: "green".into(),
        };
        assert_eq!(
            side_for(&game, Join::new("bob").team("green")),
            Err(unknown)
        );
    }

    #[test]
    fn a_party_breaks_a_tie() {
        let mut game = seated("ada:blue bob:red", defaults);
        game.set_party("bob", "duo").unwrap();
        assert_eq!(side_for(&game, Join::new("cy")), Ok(side("blue")));
        assert_eq!(
            side_for(&game, Join::new("cy").party("duo")),
            Ok(side("red"))
        );
    }
}
