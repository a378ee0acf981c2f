//! The match server. All of its state is in fields, so a move to another host needs no code here.

use std::cmp::Reverse;

use muster_server::{Audience, Authority, Event, Key, MatchField, Record, Refusal, Round, Tick};

use crate::actions;
use crate::common::*;

const ROUNDS: u8 = 4;
const LONGEST_WAIT_TICKS: u64 = 60 * 60;
const BUYING_TICKS: u64 = 90;
const STAND_IN_RELOAD_TICKS: u64 = 30;
const PAY: u32 = 600;

const ROUND_STARTS_AT: MatchField<Tick> = MatchField::new("round_starts_at", Audience::Server);

pub fn tick(game: &mut Authority) -> Result<(), Refusal> {
    if game.is_frozen() {
        return Ok(());
    }
    while let Some(event) = game.poll_event() {
        match event {
            Event::Asked { id, key, value } => {
                let outcome = value
                    .decode()
                    .and_then(|wish| actions::grant(game, &key, wish));
                game.answer(id, outcome)?;
            }
            Event::Disconnected { key, .. } | Event::Restored { key, .. } => {
                // It is refused for an observer, and for somebody who is connected by now.
                let _ = game.stand_in(&key);
            }
            _ => {}
        }
    }

    let is_due = |at| game.tick() >= at;
    match game.roster().round() {
        Round::None if has_waited_enough(game) => begin_buying(game),
        Round::Over
            if game
                .roster()
                .get_match(ROUND_STARTS_AT)?
                .is_some_and(is_due) =>
        {
            begin_round(game)
        }
        Round::Live => play_round(game),
        _ => Ok(()),
    }
}

/// For everybody, or for long enough since the first came.
fn has_waited_enough(game: &Authority) -> bool {
    let is_overdue = |first: &Record| game.tick() >= first.joined_tick + LONGEST_WAIT_TICKS;
    game.roster().playing().count() == PLAYERS
        || game.roster().playing().next().is_some_and(is_overdue)
}

fn keys_of<'a>(records: impl Iterator<Item = &'a Record>) -> Vec<Key> {
    records.map(|record| record.key.clone()).collect()
}

fn begin_buying(game: &mut Authority) -> Result<(), Refusal> {
    game.set_round(Round::Over);
    game.update_match(ROUND, |round| *round += 1)?;
    game.set_match(ROUND_STARTS_AT, game.tick() + BUYING_TICKS)?;
    for key in keys_of(game.roster().playing()) {
        game.update(&key, MONEY, |money| *money += PAY)?;
    }
    Ok(())
}

fn begin_round(game: &mut Authority) -> Result<(), Refusal> {
    game.unset_match(ROUND_STARTS_AT)?;
    game.set_round(Round::Live);
    let present = game
        .roster()
        .playing()
        .filter(|player| player.is_connected() || player.stand_in);
    for key in keys_of(present) {
        game.spawn(&key)?;
        game.set(&key, HEALTH, 100)?;
    }
    Ok(())
}

fn play_round(game: &mut Authority) -> Result<(), Refusal> {
    if game.tick().0.is_multiple_of(STAND_IN_RELOAD_TICKS) {
        for key in keys_of(game.roster().iter().filter(|record| record.stand_in)) {
            if let Some(enemy) = living_enemy(game.roster(), &key) {
                // A dead stand-in is refused like anybody else.
                let _ = actions::grant(game, &key, Wish::Shoot(enemy));
            }
        }
    }
    for (loser, winner) in [("blue", "red"), ("red", "blue")] {
        if !game.roster().members(loser).any(|member| member.alive) {
            return end_round(game, winner);
        }
    }
    Ok(())
}

fn end_round(game: &mut Authority, winner: &str) -> Result<(), Refusal> {
    game.update_side(winner, ROUNDS_WON, |won| *won += 1)?;
    game.despawn_all();
    let round = game.roster().get_match(ROUND)?;
    if round == Some(ROUNDS / 2) {
        // Each side's fields, and so its score, change places along with its players.
        game.swap_sides("blue", "red")?;
    }
    if round == Some(ROUNDS) {
        game.set_round(Round::Over);
        return game.set_match(RESULTS, results(game));
    }
    begin_buying(game)
}

fn results(game: &Authority) -> Vec<Standing> {
    let has_left = |record: &Record| game.roster().get(&record.key).is_none();
    let leavers = game.departed().map(|departed| &departed.record);
    let mut standings: Vec<Standing> = game
        .roster()
        .iter()
        .chain(leavers.filter(|record| has_left(record)))
        .filter(|record| record.is_player())
        .map(|record| Standing {
            name: record.name.clone(),
            kills: record.score,
            has_left: has_left(record),
        })
        .collect();
    standings.sort_by_key(|standing| Reverse(standing.kills));
    standings
}
