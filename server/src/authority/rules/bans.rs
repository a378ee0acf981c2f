//! Removing a player with a reason, and keeping a key out.

use std::time::Duration;

use muster_shared::{Key, Refusal, Removal, limits};

use super::{Ban, State, Step};
use crate::Settings;

pub fn check(state: &State, key: &str) -> Result<(), Refusal> {
    match state.bans().by_key().get(key) {
        Some(ban) => Err(Refusal::Banned {
            reason: ban.reason.clone(),
        }),
        None => Ok(()),
    }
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

/// Without a time it lasts until it is lifted.
pub fn ban(
    state: &State,
    settings: &Settings,
    key: &str,
    reason: &str,
    time: Option<Duration>,
) -> Result<Vec<Step>, Refusal> {
    check_reason(reason)?;
    let key = Key::new(key)?;
    let bans = state.bans().by_key();
    if !bans.contains_key(&key) {
        limits::check("bans", bans.len() + 1, limits::BANS)?;
    }
    let seated = state.roster().slot_of(&key);
    let until = time.map(|time| state.tick() + settings.ticks(time.as_secs_f64()));
    let mut steps = vec![Step::Ban(
        key,
        Ban {
            reason: reason.into(),
            until,
        },
    )];
    if let Some(slot) = seated {
        steps.push(Step::Unseat {
            slot,
            reason: Removal::Banned,
            farewell: Refusal::Banned {
                reason: reason.into(),
            },
        });
    }
    Ok(steps)
}

fn check_reason(reason: &str) -> Result<(), Refusal> {
    limits::check("bytes in a reason", reason.len(), limits::REASON_BYTES)
}
