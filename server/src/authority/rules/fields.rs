//! Setting a record's fixed fields.

use muster_shared::{Edit, Label, Refusal, Slot};

use super::{Numbering, State, Step, budget, round};
use crate::{Settings, names};

/// New values for several fields of one record, which [`Authority::patch`](crate::Authority::patch)
/// sets all or nothing. `None` leaves a field as it is, and an empty class, character or party clears it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Patch {
    /// As for `set_name`.
    pub name: Option<String>,
    /// As for `set_class`.
    pub class: Option<String>,
    /// As for `set_character`.
    pub character: Option<String>,
    /// As for `set_party`.
    pub party: Option<String>,
    /// As for `set_alive`.
    pub alive: Option<bool>,
    /// As for `set_score`.
    pub score: Option<i64>,
}

pub fn patch(
    state: &State,
    settings: &Settings,
    key: &str,
    patch: &Patch,
) -> Result<Vec<Step>, Refusal> {
    let slot = state.find(key)?;
    let mut steps = Vec::new();
    if let Some(alive) = patch.alive {
        steps.extend(set_alive(state, settings, key, alive)?);
    }
    if let Some(name) = &patch.name {
        steps.extend(rename(state, settings, slot, name));
    }
    if let Some(class) = &patch.class {
        steps.push(Step::Edit(slot, Edit::Class(label(Some(class))?)));
    }
    if let Some(character) = &patch.character {
        steps.push(Step::Edit(slot, Edit::Character(label(Some(character))?)));
    }
    if let Some(party) = &patch.party {
        steps.push(Step::Edit(slot, Edit::Party(label(Some(party))?)));
    }
    if let Some(score) = patch.score {
        steps.push(Step::Edit(slot, Edit::Score(score)));
    }
    budget::within(state, settings, steps)
}

pub fn edit(
    state: &State,
    settings: &Settings,
    slot: Slot,
    edit: Edit,
) -> Result<[Step; 1], Refusal> {
    budget::within(state, settings, [Step::Edit(slot, edit)])
}

/// An empty label is none.
pub fn label(text: Option<&str>) -> Result<Option<Label>, Refusal> {
    text.filter(|text| !text.is_empty())
        .map(Label::new)
        .transpose()
}

pub fn rename(state: &State, settings: &Settings, slot: Slot, name: &str) -> Option<Step> {
    let name = names::clean(name, settings.roster.max_name_length);
    let is_new = name != state.record(slot).name;
    is_new.then(|| Step::Rename {
        slot,
        name,
        numbering: numbering(settings),
    })
}

pub fn numbering(settings: &Settings) -> Numbering {
    if settings.roster.unique_names {
        Numbering::Within(settings.roster.max_name_length)
    } else {
        Numbering::Off
    }
}

pub fn set_alive(
    state: &State,
    settings: &Settings,
    key: &str,
    alive: bool,
) -> Result<Option<Step>, Refusal> {
    if !alive {
        let slot = state.find(key)?;
        return Ok(state.record(slot).alive.then_some(Step::Die(slot)));
    }
    let slot = state.find(key)?;
    let record = state.record(slot);
    if !record.is_connected() && !record.stand_in {
        return Err(Refusal::SeatHeld);
    }
    if !record.is_player() {
        return Err(Refusal::NotAPlayer);
    }
    if record.alive {
        return Ok(None);
    }
    if record.team.is_spectator() || state.seat(slot).saved.kind == super::SeatKind::Spectator {
        return Err(Refusal::Spectating);
    }
    if !record.team.is_playing() && round::is_locked_out(state, settings, key) {
        return Err(Refusal::RoundLive);
    }
    Ok(Some(Step::Spawn(slot)))
}

#[cfg(test)]
mod tests {
    use super::super::fixture::*;
    use super::*;

    #[test]
    fn only_a_change_of_life_is_a_step_and_a_spectator_has_none() {
        let game = seated("ada fan:spectator", defaults);
        assert_eq!(
            set_alive(game.state(), game.settings(), "ada", true),
            Ok(Some(Step::Spawn(Slot(0))))
        );
        assert_eq!(
            set_alive(game.state(), game.settings(), "ada", false),
            Ok(None)
        );
        assert_eq!(
            set_alive(game.state(), game.settings(), "fan", true),
            Err(Refusal::Spectating)
        );
    }
}
