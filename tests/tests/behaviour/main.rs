//! What Muster does, one file for each behaviour. They are one program, because linking takes longer
//! than running.

mod admission;
mod bad_input;
mod balance;
mod balance_properties;
mod cameras;
mod clocks;
mod components;
mod events;
mod fields;
mod first_sides;
mod format_2;
mod friendly_fire;
mod game_channels;
mod getting_in;
mod guests;
mod hosting_a_game;
mod leavers;
mod library_facts;
mod logs;
mod may_watch;
mod mirroring;
mod moves;
mod names;
mod next_match;
mod own_renet;
mod own_transport;
mod paths;
mod privacy;
mod reconnecting;
mod refusals;
mod requests;
mod restarts;
mod roles;
mod seats;
mod secrets;
mod sides;
mod spawns;
mod stalls;
mod stand_ins;
mod stored_files;
mod switching;
mod tickets;
mod transfers;
mod typed_fields;
mod wire_format;
mod worlds;

use std::time::Duration;

use muster_server::{Authority, Event, Join, Key, Record, Roster, Settings, TeamId};
use muster_tests::{ClientId, Harness, Net};

/// Two of renet's default channels.
const UNRELIABLE: u8 = 0;
const RELIABLE: u8 = 2;

type Action = fn(&mut Authority) -> Result<(), muster_server::Refusal>;

fn settings(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

fn authority(change: impl FnOnce(&mut Settings)) -> Authority {
    Authority::new(settings(change)).unwrap()
}

/// An authority with players written as `key` or `key:side`, and no events waiting.
fn seated(players: &str, change: impl FnOnce(&mut Settings)) -> Authority {
    let mut game = authority(change);
    for player in players.split_whitespace() {
        game.join(
            player
                .split_once(':')
                .map_or(Join::new(player), |(key, team)| Join::new(key).team(team)),
        )
        .unwrap();
    }
    drain(&mut game);
    game
}

fn harness(change: impl FnOnce(&mut Settings)) -> Harness {
    Harness::simulated(1, settings(change))
}

fn with_channels() -> Harness {
    Harness::new(
        Net::simulated(1),
        settings(defaults),
        None,
        Some(Default::default()),
    )
}

fn guest(game: &mut Harness, name: &str) -> ClientId {
    let host = game.host().local_addr();
    game.connect_with(|client| client.guest(host, name))
}

fn defaults(_: &mut Settings) {}

fn drain(game: &mut Authority) -> Vec<Event> {
    std::iter::from_fn(|| game.poll_event()).collect()
}

fn record<'a>(game: &'a Authority, key: &str) -> &'a Record {
    game.roster().get(key).unwrap()
}

fn keys(roster: &Roster) -> Vec<&str> {
    roster.keys().map(Key::as_str).collect()
}

fn members<'a>(game: &'a Authority, team: &'a str) -> Vec<&'a str> {
    game.roster()
        .members(team)
        .map(|record| record.key.as_str())
        .collect()
}

fn key(text: &str) -> Key {
    Key::new(text).unwrap()
}

fn team(text: &str) -> TeamId {
    TeamId::new(text).unwrap()
}

fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}
