//! Setting fields, within the roster's byte budget.

use muster_shared::{Audience, Edit, Entry, Label, Meta, Refusal, Slot, Value, limits};

use super::{Numbering, State, Step};
use crate::Settings;
use crate::names::{self, Names};

/// More than a record with the longest name and party counts for.
const NEWCOMER_BYTES: usize = 800;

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
        steps.extend(set_alive(state, key, alive)?);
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
    within_budget(state, settings, steps)
}

pub fn edit(
    state: &State,
    settings: &Settings,
    slot: Slot,
    edit: Edit,
) -> Result<[Step; 1], Refusal> {
    within_budget(state, settings, [Step::Edit(slot, edit)])
}

/// An empty label is none.
pub fn label(text: Option<&str>) -> Result<Option<Label>, Refusal> {
    text.filter(|text| !text.is_empty())
        .map(Label::new)
        .transpose()
}

fn rename(state: &State, settings: &Settings, slot: Slot, name: &str) -> Option<Step> {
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

pub fn set_alive(state: &State, key: &str, alive: bool) -> Result<Option<Step>, Refusal> {
    if !alive {
        let slot = state.find(key)?;
        return Ok(state.record(slot).alive.then_some(Step::Die(slot)));
    }
    let slot = state.find_connected(key)?;
    let record = state.record(slot);
    if record.alive {
        return Ok(None);
    }
    if record.team.is_spectator() {
        return Err(Refusal::Spectating);
    }
    if !record.team.is_playing() && state.is_locked_out(key) {
        return Err(Refusal::RoundLive);
    }
    Ok(Some(Step::Spawn(slot)))
}

pub fn set_meta(
    state: &State,
    settings: &Settings,
    key: &str,
    field: &str,
    value: Value,
    audience: Option<Audience>,
) -> Result<[Step; 1], Refusal> {
    let slot = state.find(key)?;
    let (name, entry) = entry_for(&state.record(slot).meta, field, value, audience)?;
    edit(state, settings, slot, Edit::Meta(name, Some(entry)))
}

pub fn set_match_meta(
    state: &State,
    settings: &Settings,
    field: &str,
    value: Value,
    audience: Option<Audience>,
) -> Result<Option<Step>, Refusal> {
    if matches!(audience, Some(Audience::Side | Audience::Owner)) {
        return Err(Refusal::invalid(
            "the match has no owner or side, so its fields are for everybody or the server",
        ));
    }
    let meta = state.roster().meta();
    let (name, entry) = entry_for(meta, field, value, audience)?;
    if meta.entry(&name).is_some_and(|(_, old)| *old == entry) {
        return Ok(None);
    }
    let [step] = within_budget(state, settings, [Step::MatchField(name, Some(entry))])?;
    Ok(Some(step))
}

pub fn remove_match_meta(state: &State, field: &str) -> Result<Option<Step>, Refusal> {
    let name = Label::new(field)?;
    let is_there = state.roster().meta().entry(&name).is_some();
    Ok(is_there.then_some(Step::MatchField(name, None)))
}

fn entry_for(
    meta: &Meta,
    field: &str,
    value: Value,
    audience: Option<Audience>,
) -> Result<(Label, Entry), Refusal> {
    limits::check("bytes in a value", value.content_len(), limits::VALUE_BYTES)?;
    let (name, old_audience) = match meta.entry(field) {
        Some((name, old)) => (name.clone(), old.audience),
        None => {
            limits::check(
                "metadata fields",
                meta.iter().len() + 1,
                limits::META_FIELDS,
            )?;
            (Label::new(field)?, Audience::Everybody)
        }
    };
    let audience = audience.unwrap_or(old_audience);
    Ok((name, Entry { value, audience }))
}

/// Refuses steps that would together pass the budget. It leaves room for the seats that are free, so
/// that the roster can always be joined.
fn within_budget<Steps: AsRef<[Step]>>(
    state: &State,
    settings: &Settings,
    steps: Steps,
) -> Result<Steps, Refusal> {
    let growth: isize = steps.as_ref().iter().map(|step| growth(state, step)).sum();
    if growth > 0 {
        let roster = state.roster();
        let seats = settings.roster.max_players + settings.roster.spectator_seats;
        let free_seats = (seats as usize).saturating_sub(roster.len());
        let set_aside = (free_seats * NEWCOMER_BYTES).min(limits::ROSTER_BYTES / 2);
        check_weight(roster.weight() + growth.unsigned_abs() + set_aside)?;
    }
    Ok(steps)
}

/// The most that a step adds to the roster's weight.
fn growth(state: &State, step: &Step) -> isize {
    let (after, before) = match step {
        Step::Edit(slot, edit) => (edit.weight(), state.record(*slot).weight_of(&edit.field())),
        Step::Rename { slot, name, .. } => (
            name.len() + Names::SUFFIX_BYTES,
            state.record(*slot).name.len(),
        ),
        Step::MatchField(name, Some(entry)) => {
            (entry.weight(name), state.roster().meta().weight_of(name))
        }
        _ => return 0,
    };
    after as isize - before as isize
}

pub fn check_weight(weight: usize) -> Result<(), Refusal> {
    limits::check("bytes in the roster", weight, limits::ROSTER_BYTES)
}

#[cfg(test)]
mod tests {
    use super::super::fixture::*;
    use super::*;

    #[test]
    fn only_a_change_of_life_is_a_step_and_a_spectator_has_none() {
        let game = seated("ada fan:spectator", defaults);
        assert_eq!(
            set_alive(game.state(), "ada", true),
            Ok(Some(Step::Spawn(Slot(0))))
        );
        assert_eq!(set_alive(game.state(), "ada", false), Ok(None));
        assert_eq!(
            set_alive(game.state(), "fan", true),
            Err(Refusal::Spectating)
        );
    }

    #[test]
    fn a_step_grows_the_roster_by_what_it_adds_less_what_it_replaces() {
        let mut game = seated("ada", defaults);
        game.set_class("ada", "medic").unwrap();
        let class = |text| Step::Edit(Slot(0), Edit::Class(label(text).unwrap()));
        assert_eq!(growth(game.state(), &class(Some("engineer"))), 3);
        assert_eq!(growth(game.state(), &class(None)), -5);
    }
}
