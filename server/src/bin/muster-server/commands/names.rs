//! In words, a seated player's name does for their key.

use std::collections::HashSet;

use muster_console::Failure;
use muster_server::{Authority, Record};
use serde_json::{Value as Json, json};

use super::{Combatant, Command, Fields};

/// Replaces each name with its player's key, and gives what the reply should say of that.
pub fn resolve(command: &mut Command, game: &Authority) -> Result<Json, Failure> {
    if let Command::Unban { key, .. } = command {
        return resolve_banned(key, game);
    }
    let roster = game.roster();
    let is_ban = matches!(command, Command::Ban { .. });
    let mut note = json!({});
    for (word, label) in players_in(command) {
        if let Some(record) = roster.get(word) {
            // Players pick their names, and must not be able to shield a key by that.
            if roster
                .iter()
                .any(|other| other.name == *word && other.key != record.key)
            {
                note["message"] = json!(format!(
                    "{word:?} is taken as the key of {:?}, and not as another player's name.",
                    record.name
                ));
            }
        } else if let Some(record) = named(word, roster.iter())? {
            *word = record.key.to_string();
            note[label] = json!(record.key);
        } else if is_ban {
            note["message"] = json!(format!(
                "Nobody here has that key or name, so only the key {word:?} is banned."
            ));
        }
    }
    Ok(note)
}

/// Somebody who was banned from this match can be named as they were then.
fn resolve_banned(word: &mut String, game: &Authority) -> Result<Json, Failure> {
    let banned: HashSet<&str> = game.bans().map(|(key, _)| key.as_str()).collect();
    if banned.contains(word.as_str()) {
        return Ok(json!({}));
    }
    let leavers = game.departed().map(|departed| &departed.record);
    let Some(record) = named(
        word,
        leavers.filter(|record| banned.contains(record.key.as_str())),
    )?
    else {
        return Ok(
            json!({ "message": "Nobody with that key or name is banned. `bans` lists the keys." }),
        );
    };
    *word = record.key.to_string();
    Ok(json!({ "key": record.key }))
}

/// Case counts only where it tells two players apart.
fn named<'a>(
    name: &str,
    records: impl Iterator<Item = &'a Record>,
) -> Result<Option<&'a Record>, Failure> {
    let lowercase = name.to_lowercase();
    let mut found: Vec<&Record> = records
        .filter(|record| record.name.to_lowercase() == lowercase)
        .collect();
    if found.iter().any(|record| record.name == name) {
        found.retain(|record| record.name == name);
    }
    match found[..] {
        [] => Ok(None),
        [record] => Ok(Some(record)),
        _ => Err(Failure::bad_command(format_args!(
            "{} players are named {name:?}. Give a key, which `status` shows.",
            found.len()
        ))),
    }
}

/// The words that stand for somebody who is seated, each with its field's name.
fn players_in(command: &mut Command) -> Vec<(&mut String, &'static str)> {
    match command {
        Command::Disconnect { key }
        | Command::Remove { key }
        | Command::Kick { key, .. }
        | Command::Ban { key, .. }
        | Command::StandIn { key }
        | Command::Capture { key }
        | Command::Set(Fields { key, .. })
        | Command::Despawn { key: Some(key) }
        | Command::ResetCounters { key: Some(key) }
        | Command::Meta { key: Some(key), .. }
        | Command::ForceTeam { key, .. }
        | Command::Spawn { key }
        | Command::Pose { key, .. }
        | Command::Watching { key }
        | Command::Request { key, .. }
        | Command::Transfer { key, .. } => vec![(key, "key")],
        Command::CanDamage {
            attacker, victim, ..
        } => {
            let subjects = [(attacker, "attacker"), (victim, "victim")].into_iter();
            let players = subjects.filter_map(|(subject, label)| match subject {
                Combatant::Player(key) => Some((key, label)),
                _ => None,
            });
            players.collect()
        }
        _ => Vec::new(),
    }
}
