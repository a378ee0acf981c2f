//! The roster's byte budget.

use muster_shared::{Edit, Refusal, limits};

use super::{State, Step};
use crate::Settings;
use crate::names::Names;

/// More than a record with the longest name and party counts for.
const NEWCOMER_BYTES: usize = 800;

/// Refuses steps that would together pass the budget. It leaves room for the seats that are free, so
/// that the roster can always be joined.
pub fn within<Steps: AsRef<[Step]>>(
    state: &State,
    settings: &Settings,
    steps: Steps,
) -> Result<Steps, Refusal> {
    let growth: isize = steps.as_ref().iter().map(|step| growth(state, step)).sum();
    if growth > 0 {
        let roster = state.roster();
        let seats = settings.roster.max_players
            + settings.roster.spectator_seats
            + settings.roster.priority_seats;
        let free_seats = (seats as usize).saturating_sub(roster.len());
        let set_aside = (free_seats * NEWCOMER_BYTES).min(limits::ROSTER_BYTES / 2);
        check_weight(roster.weight() + growth.unsigned_abs() + set_aside)?;
    }
    Ok(steps)
}

/// The most that a step adds to the roster's weight.
fn growth(state: &State, step: &Step) -> isize {
    let (after, before) = match step {
        Step::Edit(owner, edit @ Edit::Meta(name, _)) => {
            (edit.weight(), state.meta(*owner).weight_of(name))
        }
        Step::Edit(slot, edit) => (edit.weight(), state.record(*slot).weight_of(&edit.field())),
        Step::Rename { slot, name, .. } => (
            name.len() + Names::SUFFIX_BYTES,
            state.record(*slot).name.len(),
        ),
        _ => return 0,
    };
    after as isize - before as isize
}

pub fn check_weight(weight: usize) -> Result<(), Refusal> {
    limits::check("bytes in the roster", weight, limits::ROSTER_BYTES)
}

#[cfg(test)]
mod tests {
    use muster_shared::Slot;

    use super::super::fields::label;
    use super::super::fixture::*;
    use super::*;

    #[test]
    fn a_step_grows_the_roster_by_what_it_adds_less_what_it_replaces() {
        let mut game = seated("ada", defaults);
        game.set_class("ada", "medic").unwrap();
        let class = |text| Step::Edit(Slot(0), Edit::Class(label(text).unwrap()));
        assert_eq!(growth(game.state(), &class(Some("engineer"))), 3);
        assert_eq!(growth(game.state(), &class(None)), -5);
    }
}
