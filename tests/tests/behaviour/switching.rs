use muster_server::{Event, Policy, Refusal, Request, Round, Side, TeamSet, Tick};

use crate::*;

#[test]
fn the_reasons_come_in_order() {
    let sides = TeamSet::new([Side::new("blue"), Side::new("red").capacity(2)]).unwrap();
    let mut game = seated("ada:red b:red c:blue", |settings| settings.teams = sides);
    game.request_switch("ada", "blue").unwrap();
    game.join(Join::new("d").team("red")).unwrap();
    game.set_alive("ada", true).unwrap();
    game.set_round(Round::Live);
    let policy = |game: &mut Authority, policy: Policy| {
        game.configure(|settings| settings.policy = policy).unwrap()
    };

    policy(
        &mut game,
        Policy {
            allow_switch: false,
            allow_choice: false,
            ..Policy::competitive()
        },
    );
    assert_eq!(
        game.request_switch("ada", "green"),
        Err(Refusal::SwitchingOff)
    );
    policy(
        &mut game,
        Policy {
            allow_choice: false,
            ..Policy::competitive()
        },
    );
    assert_eq!(game.request_switch("ada", "green"), Err(Refusal::ChoiceOff));
    policy(&mut game, Policy::competitive());
    assert_eq!(
        game.request_switch("ada", "green"),
        Err(Refusal::UnknownTeam {
            team: "green".into()
        })
    );
    assert_eq!(game.request_switch("ada", "red"), Err(Refusal::RoundLive));
    game.set_round(Round::None);
    assert_eq!(game.request_switch("ada", "red"), Err(Refusal::Alive));
    game.despawn("ada").unwrap();
    game.advance(Tick(3539));
    assert_eq!(
        game.request_switch("ada", "red"),
        Err(Refusal::Cooldown { seconds_left: 2 })
    );
    game.advance(Tick(3600));
    assert_eq!(
        game.request_switch("ada", "red"),
        Err(Refusal::TeamFull {
            team: team("red"),
            capacity: 2
        })
    );
    game.remove("d").unwrap();
    game.remove("c").unwrap();
    assert_eq!(
        game.request_switch("ada", "red"),
        Err(Refusal::Unbalanced {
            team: team("red"),
            members: 2
        })
    );
    policy(&mut game, Policy::casual());
    assert_eq!(game.request_switch("ada", "red"), Ok(()));
}

#[test]
fn a_refusal_reaches_the_client_and_is_an_event_on_the_server() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    assert_eq!(game.request(ada, Request::switch("red").unwrap()), Ok(()));
    game.host_events();
    let refusal = game
        .request(ada, Request::switch("blue").unwrap())
        .unwrap_err();
    assert_eq!(refusal.to_string(), "You can switch sides in 30 s.");
    assert_eq!(
        game.host_events(),
        [Event::SwitchRefused {
            key: key("ada"),
            refusal
        }]
    );
}

#[test]
fn leaving_the_world_alive_starts_the_cooldown() {
    let detours: [Action; 3] = [
        |game| game.join_spectators("ada"),
        |game| game.request_switch("ada", "unassigned"),
        |game| game.note_disconnected("ada").and(game.join("ada")),
    ];
    for detour in detours {
        let mut game = seated("ada", defaults);
        game.set_alive("ada", true).unwrap();
        detour(&mut game).unwrap();
        assert_eq!(
            (record(&game, "ada").alive, record(&game, "ada").deaths),
            (false, 0)
        );
        assert_eq!(
            game.request_switch("ada", "red"),
            Err(Refusal::Cooldown { seconds_left: 30 })
        );
    }
}

#[test]
fn a_detour_dodges_no_rule_and_strands_nobody() {
    let mut game = seated("ada:blue bob:red", defaults);
    game.join_spectators("ada").unwrap();
    assert_eq!(
        game.request_switch("ada", "red").unwrap_err().code(),
        "unbalanced"
    );
    game.configure(|settings| settings.policy.allow_switch = false)
        .unwrap();
    assert_eq!(
        game.request_switch("ada", "red"),
        Err(Refusal::SwitchingOff)
    );
    game.swap_sides("blue", "red").unwrap();
    assert_eq!(game.leave_spectators("ada"), Ok(()));
    assert_eq!(record(&game, "ada").team, "red");
}

#[test]
fn a_first_pick_starts_no_cooldown() {
    let mut game = seated("ada", |settings| settings.policy.auto_assign = false);
    assert_eq!(
        (
            game.request_switch("ada", "red"),
            game.request_switch("ada", "blue")
        ),
        (Ok(()), Ok(()))
    );
    assert_eq!(
        game.request_switch("ada", "red").unwrap_err().code(),
        "cooldown"
    );
}

#[test]
fn a_switch_that_makes_uneven_sides_less_uneven_is_allowed() {
    let three = TeamSet::new(["a", "b", "c"].map(Side::new)).unwrap();
    let mut game = seated("1:a 2:a 3:a 4:a 5:a 6:a 7:b 8:b", |settings| {
        settings.teams = three
    });
    assert_eq!(game.request_switch("1", "b"), Ok(()));
    assert_eq!(
        game.request_switch("7", "a").unwrap_err().code(),
        "unbalanced"
    );
}

#[test]
fn whoever_spectated_a_live_round_sits_it_out_even_after_leaving() {
    let mut game = seated("ada early:spectator", defaults);
    game.set_round(Round::Live);
    game.join_spectators("ada").unwrap();
    game.request_switch("ada", "unassigned").unwrap();
    assert_eq!(
        [
            game.request_switch("ada", "blue"),
            game.leave_spectators("early")
        ],
        [const { Err(Refusal::RoundLive) }; 2]
    );
    game.request("ada", Request::Leave).unwrap();
    game.join(Join::new("ada").team("red")).unwrap();
    assert_eq!(game.spawn("ada"), Err(Refusal::RoundLive));
    game.set_round(Round::Over);
    assert_eq!(record(&game, "ada").team, "red");
    assert_eq!(game.leave_spectators("early"), Ok(()));
}

#[test]
fn where_the_game_decides_nobody_seats_themselves() {
    let mut game = seated("new benched:blue", |settings| {
        (settings.policy.auto_assign, settings.policy.allow_choice) = (false, false)
    });
    game.join_spectators("benched").unwrap();
    game.force_team("benched", "spectator").unwrap();
    let attempts = [
        game.leave_spectators("new"),
        game.leave_spectators("benched"),
        game.request_switch("benched", "blue"),
    ];
    assert_eq!(attempts, [const { Err(Refusal::ChoiceOff) }; 3]);
}

#[test]
fn a_spectator_whose_side_has_filled_up_goes_to_the_emptiest() {
    let mut game = seated("ada:blue bob:red", |settings| {
        settings.policy.allow_switch = false
    });
    game.join_spectators("ada").unwrap();
    ["cy", "dee"]
        .into_iter()
        .for_each(|key| game.join(key).unwrap());
    game.configure(|settings| settings.policy.auto_assign = false)
        .unwrap();
    assert_eq!(
        game.leave_spectators("ada").unwrap_err().code(),
        "unbalanced"
    );
    game.configure(|settings| settings.policy.auto_assign = true)
        .unwrap();
    game.leave_spectators("ada").unwrap();
    assert_eq!(members(&game, "red"), ["ada", "bob"]);
}
