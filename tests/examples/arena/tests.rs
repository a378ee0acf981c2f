//! The same game on the harness, over a bad network.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_server::{Host, Refusal};
use muster_tests::{ClientId, Faults, Harness, HostId};

use crate::client::Client;
use crate::common::*;
use crate::{backend, is_live_in, lobby, referee};

#[test]
fn a_whole_match_is_played_under_loss() {
    for seed in 0..20 {
        play(seed);
    }
}

type Clients = BTreeMap<String, ClientId>;

fn referee(host: &mut Host, _: Duration) {
    referee::tick(host.authority_mut()).unwrap();
}

/// Everybody is in the lobby, and is about to ready up.
fn set_up(seed: u64) -> (Harness, HostId, Clients) {
    let mut game = Harness::simulated(seed, backend::settings());
    game.net().set_faults(Faults {
        delay: Duration::from_millis(30),
        jitter: Duration::from_millis(30),
        ..Faults::loss(0.1)
    });

    let arena = game.add_host(backend::settings());
    game.machine(arena).serve_with(referee);
    let issuer = game.host_at(arena).issuer().clone();
    game.serve_with(move |host, _| lobby::tick(host, &issuer).unwrap());

    let mut clients = BTreeMap::new();
    for account in backend::accounts() {
        let id = game.join(account.clone());
        clients.insert(account.key, id);
    }
    for &id in clients.values() {
        let mut client = Client::default();
        game.play_with(id, move |connection, dt| {
            client.tick(connection.mirror_mut(), dt).unwrap()
        });
    }

    (game, arena, clients)
}

fn play(seed: u64) {
    let (mut game, arena, clients) = set_up(seed);
    game.run_until(|game| is_live_in(game.host_at(arena).roster(), 1));
    game.settle();
    let roster = game[clients["ada"]].roster();
    assert_eq!(
        ["blue", "red"].map(|side| roster.member_count(side)),
        [5, 5]
    );
    assert!(
        roster.same_team("ada", "bob")
            && roster.same_team("ada", "cy")
            && roster.same_team("dee", "eve")
    );
    for record in roster.iter() {
        let is_shown = record.get(MONEY).unwrap().is_some();
        assert_eq!(
            is_shown,
            roster.same_team("ada", record),
            "{}'s money",
            record.key
        );
    }
    let first_side = roster.find("ada").unwrap().team.clone();

    // The host is told at once, since the match may be shorter than a timeout.
    game.crash(clients["dee"]);
    game.host_at_mut(arena)
        .authority_mut()
        .note_disconnected("dee")
        .unwrap();
    game.run_until(|game| game.host_at(arena).roster().find("dee").unwrap().stand_in);
    game.restart(clients["dee"]);

    game.run_until(|game| is_live_in(game.host_at(arena).roster(), 4));
    let export = game.host_at_mut(arena).export();
    let new_arena = game
        .add_host_with(backend::settings(), |host| host.import(export))
        .unwrap();
    game.machine(new_arena).serve_with(referee);
    let addr = game.host_at(new_arena).local_addr();
    game.host_at_mut(arena).redirect(addr).unwrap();

    let caster = clients["caster"];
    game.run_until(|game| game[caster].roster().get_match(RESULTS) != Ok(None));
    let roster = game[caster].roster();
    let results = roster.get_match(RESULTS).unwrap().unwrap();
    let leavers: Vec<_> = results
        .iter()
        .filter(|standing| standing.has_left)
        .map(|standing| &standing.name)
        .collect();
    assert_eq!(results.len(), PLAYERS);
    assert_eq!(leavers, ["Mal"]);
    let won = |side| roster.get_side(side, ROUNDS_WON).unwrap().unwrap_or(0);
    assert_eq!(won("blue") + won("red"), 4);
    assert_ne!(roster.find("ada").unwrap().team, first_side);
    assert!(!roster.find("dee").unwrap().stand_in);
    assert_eq!(
        game.closed(clients["mal"]),
        Refusal::Kicked {
            reason: "voted out".into()
        }
    );
    assert!(game.roster().is_empty(), "the lobby has let everybody go");
}

#[test]
fn a_match_survives_a_bad_start_a_spectator_and_a_crash_of_its_server() {
    let (mut game, arena, clients) = set_up(0);
    game.machine(arena).crash();
    game[clients["caster"]].disconnect();
    game.run_for(Duration::from_secs(25));
    game.machine(arena).restart();
    game.restart(clients["caster"]);

    game.run_until(|game| game.host_at(arena).roster().get_match(ROUND) == Ok(Some(1)));
    game.host_at_mut(arena)
        .authority_mut()
        .join_spectators("hal")
        .unwrap();
    game.run_until(|game| is_live_in(game.host_at(arena).roster(), 2));
    game.run_for(Duration::from_millis(600));
    game.machine(arena).restart();
    game.step();
    assert!(is_live_in(game.host_at(arena).roster(), 2));

    game.run_until(|game| game[clients["caster"]].roster().get_match(RESULTS) != Ok(None));
    let results = game[clients["caster"]]
        .roster()
        .get_match(RESULTS)
        .unwrap()
        .unwrap();
    assert_eq!(results.len(), PLAYERS);
}

#[test]
fn the_manuals_recipes_are_this_games_code() {
    let source = [
        include_str!("common.rs"),
        include_str!("lobby.rs"),
        include_str!("referee.rs"),
        include_str!("actions.rs"),
    ]
    .concat();
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let page = include_str!("../../../docs/recipes.md");
    let recipes: Vec<&str> = page
        .split("```rust,ignore")
        .skip(1)
        .filter_map(|rest| rest.split("```").next())
        .collect();
    assert!(!recipes.is_empty());
    for recipe in recipes {
        assert!(
            unindented(&source).contains(unindented(recipe).trim()),
            "{recipe}"
        );
    }
}
