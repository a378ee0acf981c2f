//! Seats that the game plays, or makes, for somebody who is not there.

use muster_server::{Refusal, Tick};

use crate::*;

#[test]
fn a_stand_in_lives_on_without_a_spawn_and_the_owner_takes_over_in_place() {
    let mut game = harness(defaults);
    let [ada, bob] = ["ada", "bob"].map(|key| game.join(key));
    game.authority().set_alive("ada", true).unwrap();
    assert!(game.authority().stand_in("ada").is_err());
    game.crash(ada);
    game.authority().note_disconnected("ada").unwrap();
    game.authority().stand_in("ada").unwrap();
    let seen = |game: &mut Harness| {
        game.settle();
        let ada = game[bob].roster().get("ada").unwrap();
        (ada.stand_in, ada.is_connected(), ada.alive, ada.spawns)
    };
    assert_eq!(seen(&mut game), (true, false, true, 1));
    game.restart(ada);
    assert_eq!(game.outcome(ada), Ok(()));
    assert_eq!(seen(&mut game), (false, true, true, 1));
}

#[test]
fn a_stand_in_can_die_and_spawn_never_yields_and_goes_with_the_window() {
    let mut game = seated("ada", |settings| settings.roster.max_players = 1);
    game.note_disconnected("ada").unwrap();
    assert_eq!(game.set_alive("ada", true), Err(Refusal::SeatHeld));
    game.stand_in("ada").unwrap();
    assert!(!record(&game, "ada").alive);
    game.spawn("ada").unwrap();
    assert_eq!(game.join("bob"), Err(Refusal::Full { seats: 1 }));
    game.advance(Tick(3600));
    assert!(game.roster().is_empty());
}

#[test]
fn a_restore_reports_each_seat_and_a_stand_in_takes_up_its_life() {
    let mut game = seated("ada bob", defaults);
    game.set_alive("ada", true).unwrap();
    let mut game = Authority::restore(settings(defaults), &game.save()).unwrap();
    let restored = |who, was_alive| Event::Restored {
        key: key(who),
        was_alive,
    };
    assert_eq!(
        drain(&mut game),
        [restored("ada", true), restored("bob", false)]
    );
    game.stand_in("ada").unwrap();
    assert_eq!(
        (record(&game, "ada").alive, record(&game, "ada").spawns),
        (true, 1)
    );
}

#[test]
fn a_ticket_takes_a_seat_that_was_made_for_it_but_no_bots_and_not_the_hosts_own() {
    let mut game = harness(defaults);
    let server = game.authority();
    server.join(Join::new("ada").team("red")).unwrap();
    server.join(Join::new("bot").bot()).unwrap();
    server.join("host").unwrap();
    server.set_local("host").unwrap();
    let ada = game.join(Join::new("ada").name("Ada").party("duo").team("blue"));
    let me = game[ada].mirror().me().unwrap();
    assert_eq!(
        (&*me.name, me.party.as_deref(), &*me.team),
        ("Ada", Some("duo"), "red")
    );
    for key in ["bot", "host"] {
        let client = game.connect(key);
        assert_eq!(game.outcome(client), Err(Refusal::AlreadyJoined));
    }

    game.crash(ada);
    game.restart(ada);
    game.settle();
    assert_eq!(record(game.authority(), "ada").name, "Ada");
}

#[test]
fn a_stand_in_counts_where_a_held_seat_does_not() {
    let mut game = seated("ada bob", |settings| {
        settings.roster.max_players = 2;
        settings.roster.held_seats_count = false;
    });
    let full = Err(Refusal::Full { seats: 2 });
    game.note_disconnected("ada").unwrap();
    game.stand_in("ada").unwrap();
    assert_eq!(game.join("substitute"), full);
    assert_eq!(game.join("ada"), Ok(()));

    game.note_disconnected("ada").unwrap();
    game.join("substitute").unwrap();
    assert_eq!(game.stand_in("ada"), full);
}

#[test]
fn a_life_outlasts_two_restarts() {
    let mut game = seated("ada", defaults);
    game.set_alive("ada", true).unwrap();
    for _ in 0..2 {
        game = Authority::restore(settings(defaults), &game.save()).unwrap();
        assert_eq!(
            drain(&mut game),
            [Event::Restored {
                key: key("ada"),
                was_alive: true
            }]
        );
    }
    game.stand_in("ada").unwrap();
    assert!(record(&game, "ada").alive);
}

#[test]
fn a_stand_in_finds_room_wherever_its_owner_would() {
    let mut game = seated("ada", |settings| {
        settings.roster.max_players = 1;
        settings.roster.priority_seats = 1;
        settings.roster.held_seats_count = false;
    });
    game.join(Join::new("staff").priority()).unwrap();
    for key in ["ada", "staff"] {
        game.note_disconnected(key).unwrap();
    }
    game.join(Join::new("bot").bot()).unwrap();
    assert_eq!(
        [game.stand_in("ada"), game.stand_in("staff")],
        [Ok(()), Ok(())]
    );
    assert_eq!(keys(game.roster()), ["ada", "staff"]);
}
