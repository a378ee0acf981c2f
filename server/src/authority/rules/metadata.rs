//! Setting the game's own fields. Leaving out an audience never makes anything public.

use muster_shared::{Audience, Edit, Entry, Label, Refusal, Slot, Value, limits};

use super::{Declaration, Namespace, State, Step, budget};
use crate::Settings;

/// One write of a metadata field.
pub struct Write<'a> {
    pub name: &'a str,
    pub value: Value,
    pub audience: Option<Audience>,
    pub within_ms: Option<u32>,
}

/// `owner` is a record's slot, a side's or the match's.
pub fn write(
    state: &State,
    settings: &Settings,
    owner: Slot,
    write: Write,
) -> Result<Vec<Step>, Refusal> {
    let namespace = Namespace::of(owner);
    check_audience(namespace, write.audience)?;
    limits::check(
        "bytes in a value",
        write.value.content_len(),
        limits::VALUE_BYTES,
    )?;
    let meta = state.meta(owner);
    let known = state.declarations().get(namespace, write.name);
    let (name, audience_so_far) = match meta.entry(write.name) {
        Some((name, entry)) => (name.clone(), entry.audience),
        None => {
            limits::check(
                "metadata fields",
                meta.iter().len() + 1,
                limits::META_FIELDS,
            )?;
            (Label::new(write.name)?, known.unwrap_or_default().audience)
        }
    };
    let audience = write.audience.unwrap_or(audience_so_far);
    let within_ms = write
        .within_ms
        .unwrap_or(known.unwrap_or_default().within_ms);

    let mut steps = Vec::from_iter(declare(
        state,
        namespace,
        &name,
        Declaration {
            audience,
            within_ms,
        },
    )?);
    steps.push(Step::Edit(
        owner,
        Edit::Meta(
            name,
            Some(Entry {
                value: write.value,
                audience,
            }),
        ),
    ));
    budget::within(state, settings, steps)
}

fn check_audience(namespace: Namespace, audience: Option<Audience>) -> Result<(), Refusal> {
    match (namespace, audience) {
        (Namespace::Match, Some(Audience::Side | Audience::Owner)) => Err(Refusal::invalid(
            "the match has no owner or side, so its fields are for everybody or the server",
        )),
        (Namespace::Side, Some(Audience::Owner)) => Err(Refusal::invalid(
            "a side has no owner, so its fields are for everybody, that side or the server",
        )),
        _ => Ok(()),
    }
}

/// A step, if this says anything new of the name.
pub fn declare(
    state: &State,
    namespace: Namespace,
    name: &Label,
    declaration: Declaration,
) -> Result<Option<Step>, Refusal> {
    limits::check(
        "milliseconds that a change may wait",
        declaration.within_ms as usize,
        limits::WITHIN_MS as usize,
    )?;
    let declarations = state.declarations();
    let known = declarations.get(namespace, name);
    let so_far = known.unwrap_or_default();
    if declaration.audience <= so_far.audience && declaration.within_ms == so_far.within_ms {
        return Ok(None);
    }
    // Forgetting another name to make room would let that one leak.
    if known.is_none() {
        limits::check(
            "names of private or delayed fields",
            declarations.len() + 1,
            limits::DECLARED_FIELDS,
        )?;
    }
    Ok(Some(Step::Declare(namespace, name.clone(), declaration)))
}

/// The fields that the settings declare. They are checked, and few.
pub fn declared_in(settings: &Settings) -> Vec<Step> {
    let mut steps = Vec::new();
    for (name, field) in &settings.fields {
        if let Ok(name) = Label::new(name) {
            let declaration = Declaration {
                audience: field.audience,
                within_ms: field.within_ms,
            };
            steps.push(Step::Declare(Namespace::Player, name, declaration));
        }
    }
    steps
}

/// Hides the entries of each name that the settings make more private than it has `known` to be.
pub fn narrow_to_settings(
    state: &State,
    settings: &Settings,
    known: impl Fn(&str) -> Audience,
) -> Vec<Step> {
    let mut steps = Vec::new();
    for (name, field) in &settings.fields {
        if !field.audience.is_narrower_than(known(name)) {
            continue;
        }
        for (slot, record) in state.roster().slots() {
            if let Some((name, entry)) = record.meta.entry(name)
                && field.audience.is_narrower_than(entry.audience)
            {
                steps.push(Step::Edit(
                    slot,
                    Edit::Meta(
                        name.clone(),
                        Some(Entry {
                            audience: field.audience,
                            ..entry.clone()
                        }),
                    ),
                ));
            }
        }
    }
    steps
}

/// Whether the match can remember every name that these settings declare.
pub fn has_room_for(state: &State, settings: &Settings) -> bool {
    let declarations = state.declarations();
    let new = settings
        .fields
        .keys()
        .filter(|name| declarations.get(Namespace::Player, name).is_none())
        .count();
    new == 0 || declarations.len() + new <= limits::DECLARED_FIELDS
}

pub fn remove(owner: Slot, name: &str) -> Result<[Step; 1], Refusal> {
    Ok([Step::Edit(owner, Edit::Meta(Label::new(name)?, None))])
}

/// Removes a field from every player who has it.
pub fn clear(state: &State, name: &str) -> Result<Vec<Step>, Refusal> {
    let name = Label::new(name)?;
    let owners = state
        .roster()
        .slots()
        .filter(|(_, record)| record.meta.get(&name).is_some());
    Ok(owners
        .map(|(slot, _)| Step::Edit(slot, Edit::Meta(name.clone(), None)))
        .collect())
}

/// Gives each of two sides the other's fields.
pub fn exchange(state: &State, a: Slot, b: Slot) -> Vec<Step> {
    let mut steps = Vec::new();
    for (owner, other) in [(a, b), (b, a)] {
        let wanted = state.meta(other);
        for (name, _) in state.meta(owner).iter() {
            if wanted.get(name).is_none() {
                steps.push(Step::Edit(owner, Edit::Meta(name.clone(), None)));
            }
        }
        for (name, entry) in wanted.iter() {
            steps.push(Step::Edit(
                owner,
                Edit::Meta(name.clone(), Some(entry.clone())),
            ));
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::super::fixture::*;
    use super::*;

    fn audience_of_write(game: &crate::Authority, owner: Slot) -> Audience {
        let role = Write {
            name: "role",
            value: 1.into(),
            audience: None,
            within_ms: None,
        };
        match write(game.state(), game.settings(), owner, role)
            .unwrap()
            .as_slice()
        {
            [Step::Edit(_, Edit::Meta(_, Some(entry)))] => entry.audience,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_new_entry_takes_the_most_private_audience_that_its_name_has_had_on_any_player() {
        let mut game = seated("ada bob", defaults);
        assert_eq!(audience_of_write(&game, Slot(1)), Audience::Everybody);
        game.set_meta_for("ada", "role", 1, Audience::Owner)
            .unwrap();
        game.set_meta_for("ada", "role", 1, Audience::Side).unwrap();
        assert_eq!(
            audience_of_write(&game, Slot(0)),
            Audience::Side,
            "an entry keeps its own"
        );
        assert_eq!(audience_of_write(&game, Slot(1)), Audience::Owner);
        assert_eq!(audience_of_write(&game, Slot::MATCH), Audience::Everybody);
    }
}
