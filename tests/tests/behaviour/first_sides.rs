//! Parties, backfill, group reservations and sides that change.

use muster_server::{Refusal, Removal, Side, TeamSet};

use crate::*;

fn capped(capacity: u32) -> impl FnOnce(&mut Settings) {
    move |settings| {
        settings.teams =
            TeamSet::new(["blue", "red"].map(|id| Side::new(id).capacity(capacity))).unwrap()
    }
}

fn sizes(game: &Authority) -> [usize; 2] {
    ["blue", "red"].map(|side| game.roster().member_count(side))
}

#[test]
fn two_parties_of_five_stay_whole_in_any_order_of_arrival() {
    let orders = (0..1024_u32).filter(|order| order.count_ones() == 5);
    for (order, has_capacity) in orders.flat_map(|order| [(order, true), (order, false)]) {
        let mut game = if has_capacity {
            authority(capped(5))
        } else {
            authority(|settings| settings.roster.max_players = 10)
        };
        for player in 0..10 {
            game.join(Join::new(player.to_string()).party((order >> player & 1).to_string()))
                .unwrap();
        }
        let first = record(&game, "0");
        assert!(
            game.roster()
                .iter()
                .all(|other| (other.party == first.party) == (other.team == first.team)),
            "{order:b}"
        );
    }
}

#[test]
fn a_party_is_kept_up_to_max_party_and_the_rest_even_things_out() {
    let mut game = authority(|settings| settings.policy.max_party = 3);
    for key in ["a", "b", "c", "d"] {
        game.join(Join::new(key).party("friends")).unwrap();
    }
    assert_eq!(members(&game, "blue"), ["a", "b", "c"]);
    for key in ["e", "f"] {
        game.join(key).unwrap();
    }
    assert_eq!(sizes(&game), [3, 3]);
}

#[test]
fn substitutes_go_where_players_have_dropped() {
    for (held_seats_count, substitutes) in [(true, 1), (false, 3)] {
        let mut game = seated("a b c d e f g h", |settings| {
            settings.roster.held_seats_count = held_seats_count
        });
        for key in ["b", "d", "f"] {
            game.note_disconnected(key).unwrap();
        }
        for substitute in 0..substitutes {
            game.join(substitute.to_string()).unwrap();
        }
        assert_eq!(sizes(&game), [4, 4 + substitutes]);
    }
}

#[test]
fn whoever_waits_for_a_side_gets_the_first_that_has_room() {
    let mut game = seated("ada bob cy dee", capped(1));
    game.remove("bob").unwrap();
    game.join("late").unwrap();
    assert_eq!(members(&game, "red"), ["cy"]);
    game.configure_side("blue", |rules| rules.capacity = Some(2))
        .unwrap();
    assert_eq!(members(&game, "unassigned"), ["late"]);
}

#[test]
fn a_bot_makes_room_where_the_person_is_needed_and_the_dead_go_first() {
    let mut game = seated("ada:blue", |settings| settings.roster.max_players = 4);
    for (bot, side) in [("b1", "blue"), ("r1", "red"), ("r2", "red")] {
        game.join(Join::new(bot).bot().team(side)).unwrap();
    }
    game.set_alive("r2", true).unwrap();
    game.set_join_gate(|join, _| {
        if join.key == "troll" {
            Err("No.".into())
        } else {
            Ok(())
        }
    });
    assert!(game.join("troll").is_err() && game.join(Join::new("b2").bot()).is_err());
    assert_eq!(game.roster().len(), 4);

    game.join("bob").unwrap();
    assert_eq!(members(&game, "red"), ["r2", "bob"]);
    assert_eq!(
        game.departed().map(|bot| bot.reason).collect::<Vec<_>>(),
        [Removal::Yielded]
    );
    game.configure(|settings| settings.roster.bots_yield = false)
        .unwrap();
    assert_eq!(game.join("cy"), Err(Refusal::Full { seats: 4 }));
}

#[test]
fn a_group_is_reserved_whole_on_one_side_and_follows_a_swap_and_a_restart() {
    let mut game = seated("ada:blue", capped(3));
    let minute = seconds(60);
    assert_eq!(
        game.reserve_group(&["a", "b", "c"], None, Some("blue"), minute)
            .unwrap_err()
            .code(),
        "team_full"
    );
    assert_eq!(
        game.reserve_group(&["a", "ada"], None, None, minute),
        Err(Refusal::AlreadyJoined)
    );
    assert_eq!(game.reserve("ada", minute), Err(Refusal::AlreadyJoined));
    assert_eq!(
        &*game
            .reserve_group(&["a", "b", "c"], Some("trio"), None, minute)
            .unwrap(),
        "red"
    );

    game.swap_sides("blue", "red").unwrap();
    let mut game = Authority::restore(game.settings().clone(), &game.save()).unwrap();
    game.join(Join::new("stranger").team("blue")).unwrap();
    for key in ["a", "b", "c"] {
        game.join(Join::new(key).team("red")).unwrap();
    }
    assert_eq!(members(&game, "blue"), ["a", "b", "c"]);
    assert_eq!(record(&game, "a").party.as_deref(), Some("trio"));
}

#[test]
fn nobody_joins_or_is_moved_to_a_closed_side() {
    let mut game = harness(defaults);
    let ada = game.join(Join::new("ada").team("blue"));
    let server = game.authority();
    server
        .configure_side("red", |rules| rules.open = false)
        .unwrap();
    server
        .configure_side("blue", |rules| rules.friendly_fire = true)
        .unwrap();
    for key in ["a", "b", "c"] {
        server.join(Join::new(key).team("red")).unwrap();
    }
    assert_eq!(
        server.request_switch("a", "red").unwrap_err().code(),
        "team_closed"
    );
    assert!(server.rebalance().moves.is_empty() && server.scramble().is_empty());
    assert!(server.can_damage("a", "b"));
    let late = game.join("late");
    game.settle();
    assert!(game.is_current(ada) && !game[late].roster().teams().get("red").unwrap().open);

    let restored = Authority::restore(settings(defaults), &game.authority().save()).unwrap();
    assert_eq!(restored.roster().teams(), game.roster().teams());
}

#[test]
fn a_scramble_can_even_a_skill_field() {
    let mut game = seated("a:blue b:blue c:red d:red", |settings| {
        settings.policy.skill_field = Some("skill".into())
    });
    for (key, skill, score) in [("a", 0.9, 9), ("b", 0.8, 0), ("c", 0.2, 0), ("d", 0.1, 9)] {
        game.set_meta(key, "skill", skill).unwrap();
        game.set_score(key, score).unwrap();
    }
    game.scramble();
    assert!(game.roster().same_team("a", "d") && game.roster().same_team("b", "c"));
}

#[test]
fn bots_do_not_split_a_party() {
    for bots in 0..=10 {
        let mut game = authority(|settings| settings.roster.max_players = 10);
        fill_with_bots(&mut game, bots);
        for key in ["a", "b", "c"] {
            game.join(Join::new(key).party("trio")).unwrap();
        }
        assert!(
            game.roster().same_team("a", "b") && game.roster().same_team("a", "c"),
            "{bots}"
        );
    }
}

fn fill_with_bots(game: &mut Authority, bots: u32) {
    for bot in 0..bots {
        game.join(Join::new(format!("bot-{bot}")).bot()).unwrap();
    }
}

#[test]
fn a_bot_makes_room_for_a_spectator_who_wants_to_play() {
    for max_players in [2, 8] {
        let mut game = authority(|settings| {
            capped(1)(settings);
            settings.roster.max_players = max_players;
            settings.roster.spectator_seats = 1;
        });
        fill_with_bots(&mut game, 2);
        game.join(Join::new("fan").team("spectator")).unwrap();
        game.leave_spectators("fan").unwrap();
        assert_eq!(keys(game.roster()), ["bot-1", "fan"]);
        assert_eq!(members(&game, "blue"), ["fan"]);
    }
}

#[test]
fn a_bot_makes_room_for_somebody_who_waits_for_a_side() {
    let mut game = authority(|settings| {
        capped(1)(settings);
        settings.roster.bots_yield = false;
    });
    fill_with_bots(&mut game, 2);
    game.join("ada").unwrap();
    assert_eq!(members(&game, "unassigned"), ["ada"]);
    game.configure(|settings| settings.roster.bots_yield = true)
        .unwrap();
    assert_eq!(members(&game, "blue"), ["ada"]);
}

#[test]
fn a_player_whose_side_filled_while_they_were_away_is_first_in_line_for_one() {
    let mut game = seated("ada bob", |settings| {
        capped(1)(settings);
        settings.roster.held_seats_count = false;
    });
    game.note_disconnected("ada").unwrap();
    for key in ["substitute", "late", "ada"] {
        game.join(key).unwrap();
    }
    game.remove("substitute").unwrap();
    assert_eq!(members(&game, "blue"), ["ada"]);
}

#[test]
fn forcing_a_side_needs_a_players_seat() {
    let mut game = seated("ada", |settings| {
        settings.roster.max_players = 2;
        settings.roster.spectator_seats = 2;
    });
    for key in ["bob", "cy"] {
        game.join(Join::new(key).team("spectator").party("duo"))
            .unwrap();
    }
    assert_eq!(
        game.force_party("duo", "red"),
        Err(Refusal::Full { seats: 2 })
    );
    assert_eq!(game.force_team("bob", "red"), Ok(()));
    assert_eq!(
        game.force_team("cy", "red"),
        Err(Refusal::Full { seats: 2 })
    );
}

#[test]
fn a_mate_without_a_reservation_follows_a_party_that_has_one() {
    let mut game = authority(defaults);
    let side = game
        .reserve_group(&["a", "b"], Some("trio"), None, seconds(9))
        .unwrap();
    game.join(Join::new("c").party("trio")).unwrap();
    assert_eq!(record(&game, "c").team, side);
}

#[test]
fn a_group_keeps_to_a_sides_share_unless_it_names_the_side() {
    let mut game = seated("a:blue b:blue c:red d:red", |settings| {
        settings.roster.max_players = 8
    });
    let group = ["x", "y", "z"];
    assert_eq!(
        game.reserve_group(&group, None, None, seconds(9)),
        Err(Refusal::TeamFull {
            team: team("blue"),
            capacity: 4
        })
    );
    assert_eq!(
        game.reserve_group(&group, None, Some("red"), seconds(9)),
        Ok(team("red"))
    );
}

#[test]
fn a_spectator_who_takes_a_bots_seat_goes_where_a_person_is_needed() {
    let mut game = seated("ada:blue bob:blue", |settings| {
        settings.roster.max_players = 4;
        settings.roster.spectator_seats = 2;
    });
    fill_with_bots(&mut game, 2);
    for key in ["fan", "forced"] {
        game.join(Join::new(key).team("spectator")).unwrap();
    }
    assert_eq!(
        game.request_switch("fan", "blue").unwrap_err().code(),
        "unbalanced"
    );
    game.leave_spectators("fan").unwrap();
    game.force_team("forced", "red").unwrap();
    assert_eq!(members(&game, "red"), ["fan", "forced"]);
}

#[test]
fn a_spectator_who_wants_to_play_follows_their_party() {
    let mut game = seated("bob:blue", defaults);
    game.join(Join::new("ada").party("duo")).unwrap();
    game.join(Join::new("eve").party("duo").team("spectator"))
        .unwrap();
    game.leave_spectators("eve").unwrap();
    assert_eq!(members(&game, "red"), ["ada", "eve"]);
}

#[test]
fn no_detour_lets_a_switch_displace_a_bot() {
    let mut game = seated("ada:blue bob:blue", capped(2));
    fill_with_bots(&mut game, 2);
    game.request_switch("ada", "unassigned").unwrap();
    assert_eq!(
        game.request_switch("ada", "red").unwrap_err().code(),
        "team_full"
    );
}

#[test]
fn bots_yield_to_keep_a_partys_side_within_its_share() {
    let mut game = authority(|settings| settings.roster.max_players = 10);
    fill_with_bots(&mut game, 6);
    for mate in 0..5 {
        game.join(Join::new(mate.to_string()).party("five"))
            .unwrap();
    }
    assert_eq!(members(&game, "blue"), ["0", "1", "2", "3", "4"]);
}

#[test]
fn nobody_spawns_from_a_spectators_seat() {
    let mut game = seated("fan:spectator", |settings| {
        settings.roster.spectator_seats = 1
    });
    game.request_switch("fan", "unassigned").unwrap();
    assert_eq!(game.spawn("fan"), Err(Refusal::Spectating));
}
