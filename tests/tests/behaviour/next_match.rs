//! Putting another authority in place of a host's.

use muster_client::{LocalClient, State};
use muster_server::{Audience, Refusal, Replicator, Request, Side, TeamSet};
use muster_tests::MemoryStorage;

use crate::*;

#[test]
fn everybody_connected_joins_the_next_match_and_can_come_back_to_it() {
    let mut game = Harness::new(
        Net::simulated(1),
        settings(defaults),
        Some(MemoryStorage::default()),
        None,
    );
    let ada = game.join(Join::new("ada").name("Ada").team("red"));
    let [bob, cy] = ["bob", "cy"].map(|key| game.join(key));
    game.authority()
        .set_meta_for("ada", "hand", 3, Audience::Owner)
        .unwrap();
    let asked = game[ada].mirror_mut().ask(&"open").unwrap();
    game.run_for(seconds(10));

    *game.authority() = authority(|settings| {
        settings.tick_rate = 20;
        settings.roster.max_players = 2;
        settings.teams = TeamSet::new([Side::new("cats"), Side::new("dogs")]).unwrap();
    });
    game.settle();
    let me = game[ada].mirror().me().unwrap();
    assert_eq!(
        (&*me.name, &*me.team, me.meta.int("hand")),
        ("Ada", "cats", None)
    );
    assert_eq!(game.closed(cy), Refusal::Full { seats: 2 });
    assert!(game.events(ada).contains(&Event::Answered {
        id: asked,
        refusal: Some(Refusal::Unanswered)
    }));
    assert!(game[ada].mirror().server_tick().0 < 20);
    assert_eq!(game.request(bob, Request::Spectate), Ok(()));

    game.run_for(seconds(1));
    game.start_host(false);
    game.settle();
    assert_eq!(members(game.authority(), "spectator"), ["bob"]);
    assert!(game.is_current(ada));
}

#[test]
fn two_hosts_can_swap_matches_at_any_step_of_a_join() {
    for steps in 0..8 {
        let [mut first, mut second] =
            [1, 2].map(|seed| Harness::simulated(seed, settings(defaults)));
        let bob = second.join("bob");
        let ada = first.connect("ada");
        for _ in 0..steps {
            first.step();
        }
        std::mem::swap(first.authority(), second.authority());
        first.settle();
        second.settle();
        assert!(first.is_current(ada) && second.is_current(bob));
        assert!(!first.roster().get("bob").unwrap().is_connected());
    }
}

#[test]
fn whoever_lost_their_seat_as_the_match_ended_stays_out_of_the_next() {
    let mut game = Harness::simulated(1, settings(defaults));
    let [ada, bob] = ["ada", "bob"].map(|key| game.join(key));
    game.authority().kick("ada", "spam").unwrap();
    *game.authority() = authority(defaults);
    assert_eq!(game.closed(ada).code(), "kicked");
    game.settle();
    assert!(game.roster().get("ada").is_none() && game.is_current(bob));
}

#[test]
fn the_next_match_uses_no_revision_or_request_id_again() {
    let mut game = Harness::simulated(1, settings(defaults));
    let ada = game.join("ada");
    let ask = |game: &mut Harness| {
        game[ada].mirror_mut().ask(&"buy").unwrap();
        game.run_for(seconds(1));
        let asked = game
            .host_events()
            .into_iter()
            .find_map(|event| match event {
                Event::Asked { id, .. } => Some(id),
                _ => None,
            });
        asked.unwrap()
    };
    let old_id = ask(&mut game);
    for score in 1..20 {
        game.authority().set_score("ada", score).unwrap();
    }
    let old_revision = game.authority().revision();

    *game.authority() = authority(defaults);
    game.settle();
    assert!(game.authority().revision() > old_revision);
    assert_ne!(ask(&mut game), old_id);
}

#[test]
fn the_next_match_checks_the_game_version_again() {
    let mut game = Harness::simulated(1, settings(defaults));
    let ada = game.join("ada");
    *game.authority() = authority(|settings| settings.game_version = "2".into());
    assert_eq!(game.closed(ada).code(), "wrong_version");
}

#[test]
fn a_new_replicator_holds_the_seats_of_connections_that_it_does_not_have() {
    let mut game = Harness::simulated(1, settings(defaults));
    game.join("ada");
    let taken = std::mem::replace(game.authority(), authority(defaults));
    let replicator = Replicator::new(taken);
    assert!(
        !replicator
            .authority()
            .roster()
            .get("ada")
            .unwrap()
            .is_connected()
    );
}

#[test]
fn a_connection_that_opens_after_a_shutdown_is_told_of_it() {
    let mut replicator = Replicator::new(authority(defaults));
    replicator.shut_down(false);
    let mut client = LocalClient::new(replicator.open_local("ada"));
    for _ in 0..4 {
        client.update(Duration::ZERO);
        replicator.advance(Duration::ZERO);
        replicator.flush(|_, _| {});
    }
    assert_eq!(
        *client.mirror().state(),
        State::Closed(Refusal::Shutdown { seats_saved: false })
    );
    assert!(replicator.is_idle());
}

#[test]
fn setting_what_is_already_set_needs_no_save() {
    let mut game = authority(defaults);
    game.join("ada").unwrap();
    game.force_team("ada", "spectator").unwrap();
    let revision = game.revision();
    game.configure(|_| {}).unwrap();
    game.set_spawns_active("nowhere", true);
    game.reserve("bob", Duration::ZERO).unwrap();
    game.force_team("ada", "spectator").unwrap();
    assert_eq!(game.revision(), revision);
}
