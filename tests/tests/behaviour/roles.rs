//! Observers and coaches.

use muster_server::{Audience, Refusal, Request, Role, Round, WatchRefusal};

use crate::*;

fn match_of_two() -> Harness {
    let mut game = harness(|settings| {
        settings.roster.max_players = 2;
        settings.roster.spectator_seats = 2;
    });
    game.authority()
        .join(Join::new("enemy").team("red"))
        .unwrap();
    game
}

#[test]
fn an_observer_never_plays_and_is_not_shown_to_whom_they_watch() {
    let mut game = match_of_two();
    let ada = game.join("ada");
    let observer = game.join(Join::new("observer").role(Role::Observer).team("blue"));
    game.authority().set_alive("ada", true).unwrap();
    game.settle();
    assert_eq!(game[observer].mirror().target(), Some(&key("ada")));
    assert_eq!(game[ada].mirror().watchers(), [key("enemy")]);
    for request in [Request::Play, Request::switch("blue").unwrap()] {
        assert_eq!(game.request(observer, request), Err(Refusal::NotAPlayer));
    }
    assert_eq!(
        game.authority().force_team("observer", "blue"),
        Err(Refusal::NotAPlayer)
    );
}

#[test]
fn a_coach_sees_and_watches_one_side_and_never_counts() {
    let mut game = match_of_two();
    game.authority()
        .join(Join::new("ada").team("blue"))
        .unwrap();
    let coach = game.join(Join::new("coach").role(Role::Coach).team("blue"));
    let server = game.authority();
    for key in ["ada", "enemy"] {
        server
            .set_meta_for(key, "plan", key, Audience::Side)
            .unwrap();
        server.set_alive(key, true).unwrap();
    }
    server.set_round(Round::Over);
    assert_eq!(server.roster().member_count("blue"), 1);
    assert_eq!(server.set_alive("coach", true), Err(Refusal::NotAPlayer));
    assert_eq!(
        server.may_watch("coach", "enemy"),
        Err(WatchRefusal::OwnSideOnly)
    );
    assert!(!server.can_damage("coach", "enemy") && server.scramble().is_empty());
    assert_eq!(
        game.request(coach, Request::Spectate),
        Err(Refusal::NotAPlayer)
    );

    game.authority().swap_sides("blue", "red").unwrap();
    game.settle();
    let plans = game[coach]
        .roster()
        .iter()
        .filter_map(|record| record.meta.text("plan"));
    assert_eq!(plans.collect::<Vec<_>>(), ["ada"]);
    assert_eq!(game[coach].mirror().target(), Some(&key("ada")));
    assert!(
        game.host()
            .ticket(Join::new("lost").role(Role::Coach))
            .is_err()
    );
}

#[test]
fn the_request_gate_refuses_built_in_requests_with_the_games_sentence() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.authority()
        .set_request_gate(|player, _, _| Err(format!("Not now, {}.", player.name)));
    for request in [
        Request::Spectate,
        Request::Next,
        Request::Leave,
        Request::Pause(seconds(1)),
    ] {
        assert_eq!(
            game.request(ada, request),
            Err(Refusal::because("Not now, ada."))
        );
    }
    assert!(
        game.authority()
            .request("ada", Request::ask(&1).unwrap())
            .is_ok()
    );
    assert_eq!(game.authority().join_spectators("ada"), Ok(()));
}

#[test]
fn a_coach_is_nobodys_enemy_and_has_no_camera_when_benched() {
    let mut game = seated("ada:blue enemy:red", defaults);
    game.join(Join::new("coach").role(Role::Coach).team("blue"))
        .unwrap();
    game.set_alive("enemy", true).unwrap();
    assert!(game.roster().same_team("coach", "ada"));
    assert!(!game.roster().are_enemies("coach", "enemy"));
    assert_eq!(game.roster().team_index("coach"), 0);

    game.join_spectators("coach").unwrap();
    assert_eq!(
        game.may_watch("coach", "enemy"),
        Err(WatchRefusal::NotAViewer)
    );
}

#[test]
fn an_observers_ticket_does_not_take_a_players_seat() {
    let mut game = match_of_two();
    let observer = game.connect(Join::new("enemy").role(Role::Observer));
    assert_eq!(game.closed(observer).code(), "invalid");
    assert_eq!(game.roster().get("enemy").unwrap().peer, None);
}
