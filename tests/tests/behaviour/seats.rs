use muster_server::{Event, Join, PeerId, Refusal, Removal, Tick};

use crate::*;

#[test]
fn keys_keep_join_order_when_slots_are_used_again() {
    let mut game = seated("ada bob cy", defaults);
    game.remove("ada").unwrap();
    game.join(Join::new("dee").peer(PeerId(4))).unwrap();
    assert_eq!(keys(game.roster()), ["bob", "cy", "dee"]);
    assert_eq!(game.roster().by_peer(PeerId(4)).unwrap().key, "dee");
}

#[test]
fn a_drop_holds_the_seat_without_a_death() {
    let mut game = authority(defaults);
    game.join(Join::new("ada").peer(PeerId(1))).unwrap();
    game.set_alive("ada", true).unwrap();
    game.advance(Tick(100));
    drain(&mut game);

    game.note_disconnected("ada").unwrap();
    let ada = record(&game, "ada");
    assert_eq!(
        (ada.peer, ada.alive, ada.deaths, ada.held_until),
        (None, false, 0, Some(Tick(3700)))
    );
    assert_eq!(game.roster().by_peer(PeerId(1)), None);
    assert_eq!(
        drain(&mut game),
        [Event::Disconnected {
            key: key("ada"),
            was_alive: true
        }]
    );
    assert_eq!(game.set_alive("ada", true), Err(Refusal::SeatHeld));
}

#[test]
fn whoever_comes_back_in_time_has_only_a_new_peer_and_name() {
    let mut game = seated("ada bob", defaults);
    game.set_score("ada", 7).unwrap();
    game.set_meta("ada", "ping", 30).unwrap();
    let mut expected = record(&game, "ada").clone();
    game.note_disconnected("ada").unwrap();
    game.advance(Tick(3599));

    game.join(
        Join::new("ada")
            .name("Somebody Else")
            .team("red")
            .peer(PeerId(9)),
    )
    .unwrap();
    expected.peer = Some(PeerId(9));
    expected.name = "Somebody Else".into();
    assert_eq!(*record(&game, "ada"), expected);
    assert_eq!(keys(game.roster()), ["ada", "bob"]);
    game.advance(Tick(10_000));
    assert_eq!(game.roster().len(), 2);
}

#[test]
fn a_seat_is_gone_from_the_end_of_its_window_however_time_moves() {
    for stride in [1, 60, 3599] {
        let mut game = seated("ada", defaults);
        game.advance(Tick(7));
        game.note_disconnected("ada").unwrap();
        (7..3607)
            .step_by(stride)
            .chain([3606])
            .for_each(|tick| game.advance(Tick(tick)));
        assert_eq!(game.roster().len(), 1);
        let record = Box::new(record(&game, "ada").clone());
        game.advance(Tick(3606 + stride as u64));
        assert_eq!(
            drain(&mut game).last(),
            Some(&Event::Removed {
                key: key("ada"),
                reason: Removal::SeatExpired,
                record
            })
        );
    }
}

#[test]
fn a_second_drop_does_not_extend_the_hold() {
    let mut game = seated("ada", defaults);
    game.note_disconnected("ada").unwrap();
    game.advance(Tick(3000));
    drain(&mut game);
    game.note_disconnected("ada").unwrap();
    assert_eq!(record(&game, "ada").held_until, Some(Tick(3600)));
    assert_eq!(drain(&mut game), []);
}

#[test]
fn a_window_of_zero_removes_at_once() {
    let mut game = seated("ada", |settings| settings.roster.reconnect_window_sec = 0.0);
    let mut record = Box::new(record(&game, "ada").clone());
    record.held_until = Some(game.tick());
    game.note_disconnected("ada").unwrap();
    let removed = Event::Removed {
        key: key("ada"),
        reason: Removal::SeatExpired,
        record,
    };
    assert_eq!(
        drain(&mut game),
        [
            Event::Disconnected {
                key: key("ada"),
                was_alive: false
            },
            removed
        ]
    );
}

#[test]
fn shrinking_the_window_and_the_capacity_evicts_nobody() {
    let mut game = seated("ada bob cy", defaults);
    game.note_disconnected("ada").unwrap();
    game.configure(|settings| {
        (
            settings.roster.max_players,
            settings.roster.reconnect_window_sec,
        ) = (1, 1.0)
    })
    .unwrap();
    game.note_disconnected("bob").unwrap();
    game.advance(Tick(60));
    assert_eq!(keys(game.roster()), ["ada", "cy"]);
    assert_eq!(game.join("dee"), Err(Refusal::Full { seats: 1 }));
    assert_eq!(game.join("ada"), Ok(()));
}

#[test]
fn some_settings_cannot_change_and_a_refused_change_changes_nothing() {
    let mut game = authority(defaults);
    let error = game
        .configure(|settings| (settings.tick_rate, settings.roster.max_players) = (30, 5))
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "setting `tick_rate` cannot change while the match runs"
    );
    assert_eq!(*game.settings(), settings(defaults));
}
