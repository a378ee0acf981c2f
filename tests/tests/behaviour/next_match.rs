//! Putting another authority in place of a host's.

use muster_server::{Audience, Refusal, Request, Side, TeamSet};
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
