use muster_server::{Event, Join, PeerId, Refusal, Removal, Tick};

use crate::*;

const FULL: Result<(), Refusal> = Err(Refusal::Full { seats: 2 });

fn two_seats(settings: &mut Settings) {
    settings.roster.max_players = 2;
}

#[test]
fn a_held_seat_keeps_newcomers_out() {
    let mut game = seated("ada bob", two_seats);
    game.note_disconnected("ada").unwrap();
    assert_eq!(game.join("cy"), FULL);
    assert_eq!(game.join("ada"), Ok(()));
}

#[test]
fn when_held_seats_do_not_count_a_rejoin_can_find_the_server_full() {
    let mut game = seated("ada bob", two_seats);
    game.configure(|settings| settings.roster.held_seats_count = false)
        .unwrap();
    game.note_disconnected("ada").unwrap();
    assert_eq!(game.join("cy"), Ok(()));
    assert_eq!(game.join("ada"), FULL);
    game.remove("bob").unwrap();
    assert_eq!(game.join("ada"), Ok(()));
}

#[test]
fn a_reserved_seat_waits_for_its_key_until_it_lapses() {
    let mut game = seated("ada", two_seats);
    game.reserve("bob", seconds(2)).unwrap();
    assert_eq!(game.reserve("cy", seconds(2)), FULL);
    game.advance(Tick(119));
    assert_eq!(game.join("cy"), FULL);
    assert_eq!(game.join("bob"), Ok(()));

    game.remove("bob").unwrap();
    game.reserve("bob", seconds(2)).unwrap();
    game.advance(Tick(239));
    assert_eq!(game.join("cy"), Ok(()));
}

#[test]
fn bots_take_seats_and_have_a_cap_of_their_own() {
    let mut game = authority(|settings| {
        (settings.roster.max_players, settings.roster.max_bots) = (2, Some(1))
    });
    game.join(Join::new("bot-1").bot()).unwrap();
    assert_eq!(
        game.join(Join::new("bot-2").bot()),
        Err(Refusal::TooManyBots { max_bots: 1 })
    );
    game.join("ada").unwrap();
    game.configure(|settings| settings.roster.bots_yield = false)
        .unwrap();
    assert_eq!(game.join("bob"), FULL);
}

#[test]
fn a_key_or_a_peer_that_is_connected_cannot_join_again() {
    let mut game = authority(defaults);
    game.join(Join::new("ada").peer(PeerId(1))).unwrap();
    assert_eq!(game.join("ada"), Err(Refusal::AlreadyJoined));
    assert_eq!(
        game.join(Join::new("bob").peer(PeerId(1))),
        Err(Refusal::AlreadyJoined)
    );
}

#[test]
fn spectator_seats_lock_no_player_out_and_let_none_in() {
    let mut game = seated("caster:spectator ada bob", |settings| {
        (settings.roster.max_players, settings.roster.spectator_seats) = (2, 2)
    });
    assert_eq!(game.join("cy"), FULL);
    assert_eq!(game.join(Join::new("fan").team("spectator")), Ok(()));
    assert_eq!(game.join(Join::new("late").team("spectator")), FULL);
    assert_eq!(game.leave_spectators("caster"), FULL);
    game.remove("ada").unwrap();
    assert_eq!(game.leave_spectators("caster"), Ok(()));
    assert_eq!(game.join("cy"), FULL);
}

#[test]
fn a_held_seat_can_be_kicked_and_any_key_banned() {
    let mut game = seated("ada bob", defaults);
    game.note_disconnected("ada").unwrap();
    drain(&mut game);
    let before = game.roster().clone();
    game.kick("ada", "").unwrap();
    game.ban("bob", "cheating").unwrap();
    game.ban("cy", "").unwrap();
    let removed = |who, reason| Event::Removed {
        key: key(who),
        reason,
        record: Box::new(before.get(who).unwrap().clone()),
    };
    assert_eq!(
        drain(&mut game),
        [
            removed("ada", Removal::Kicked),
            removed("bob", Removal::Banned)
        ]
    );

    assert_eq!(game.join("ada"), Ok(()));
    assert_eq!(
        game.join("bob").unwrap_err().to_string(),
        "You are banned: cheating"
    );
    assert_eq!(game.join("cy").unwrap_err().to_string(), "You are banned.");
    assert_eq!(
        (game.unban("cy"), game.unban("cy"), game.join("cy")),
        (true, false, Ok(()))
    );
}

#[test]
fn the_gate_refuses_newcomers_and_never_a_return() {
    let mut game = seated("ada", defaults);
    game.note_disconnected("ada").unwrap();
    game.set_join_gate(|join, roster| {
        Err(format!("{} is too late for {}.", join.name, roster.len()))
    });
    assert_eq!(
        game.join("bob"),
        Err(Refusal::Refused {
            reason: "bob is too late for 1.".into()
        })
    );
    assert_eq!(game.join("ada"), Ok(()));
}

#[test]
fn a_spectator_in_a_players_seat_moves_to_a_spectator_seat_that_comes_free() {
    let mut game = seated("a:spectator b:spectator c:spectator", |settings| {
        (settings.roster.max_players, settings.roster.spectator_seats) = (2, 1)
    });
    game.remove("a").unwrap();
    assert_eq!([game.join("ada"), game.join("bob")], [Ok(()), FULL]);
}

#[test]
fn the_server_hears_of_a_joiner_who_was_refused() {
    let mut game = harness(|settings| settings.roster.max_players = 1);
    game.join("ada");
    game.host_events();
    let bob = game.connect("bob");
    let refusal = game.closed(bob);
    assert_eq!(
        game.host_events(),
        [Event::JoinRefused {
            key: key("bob"),
            refusal
        }]
    );
}

#[test]
fn a_new_spectator_seat_frees_a_players_seat_at_once() {
    let two_seats = |settings: &mut Settings| settings.roster.max_players = 2;
    let one_more = |settings: &mut Settings| settings.roster.spectator_seats = 1;
    let mut game = seated("ada fan:spectator", two_seats);
    assert_eq!(game.join("bob"), Err(Refusal::Full { seats: 2 }));

    let mut roomier = settings(two_seats);
    one_more(&mut roomier);
    let mut restored = Authority::restore(roomier, &game.save()).unwrap();
    assert_eq!(restored.join("bob"), Ok(()));

    game.configure(one_more).unwrap();
    assert_eq!(game.join("bob"), Ok(()));
}

#[test]
fn a_spectator_whose_seat_went_to_another_comes_back_to_any_that_is_free() {
    let mut game = seated("fan:spectator", |settings| {
        settings.roster.spectator_seats = 1;
        settings.roster.held_seats_count = false;
    });
    game.note_disconnected("fan").unwrap();
    game.join(Join::new("other").team("spectator")).unwrap();
    assert_eq!(game.join("fan"), Ok(()));
}
