use muster_server::{
    ForceCamera, Join, Policy, Pose, Quat, Refusal, Request, Round, Vec3, WatchRefusal,
};
use muster_tests::{Faults, Harness};

use crate::*;

fn living(players: &str, alive: &str) -> Authority {
    let mut game = seated(players, defaults);
    alive
        .split(' ')
        .for_each(|key| game.set_alive(key, true).unwrap());
    game
}

fn target<'a>(game: &'a Authority, viewer: &str) -> Option<&'a str> {
    game.target_of(viewer).map(Key::as_str)
}

fn at(x: f32) -> Pose {
    Pose::new(Vec3::X * x, Quat::IDENTITY)
}

#[test]
fn spectating_takes_one_call_and_works_while_locked() {
    let mut game = living("ada bob", "ada bob");
    game.configure(|settings| {
        settings.policy = Policy {
            allow_switch: false,
            ..Policy::competitive()
        }
    })
    .unwrap();
    game.set_round(Round::Live);
    game.join_spectators("ada").unwrap();
    assert_eq!(
        (
            record(&game, "ada").alive,
            record(&game, "ada").deaths,
            target(&game, "ada")
        ),
        (false, 0, Some("bob"))
    );
    assert_eq!(game.watchers_of("bob").collect::<Vec<_>>(), [&key("ada")]);
}

#[test]
fn next_and_previous_go_round_in_join_order() {
    let mut game = living("fan:spectator a b c dead", "a b c");
    game.watch("fan", "a").unwrap();
    let mut step = |request| {
        game.request("fan", request)
            .map(|_| target(&game, "fan").unwrap().to_owned())
            .unwrap()
    };
    let steps = [
        Request::Next,
        Request::Next,
        Request::Next,
        Request::Previous,
        Request::Previous,
    ];
    assert_eq!(steps.map(&mut step), ["b", "c", "a", "c", "b"]);
    assert_eq!(
        game.watch("fan", "dead"),
        Err(Refusal::Forbidden(WatchRefusal::NotATarget))
    );
    game.stop_watching("fan").unwrap();
    game.set_alive("dead", true).unwrap();
    assert_eq!(target(&game, "fan"), None);
    game.request_switch("fan", "spectator").unwrap();
    assert!(target(&game, "fan").is_some());
}

#[test]
fn viewers_move_on_whenever_their_target_becomes_forbidden() {
    let losses: [Action; 5] = [
        |game| game.set_alive("first", false),
        |game| game.note_disconnected("first"),
        |game| game.remove("first"),
        |game| game.force_team("first", "red"),
        |game| game.join_spectators("first"),
    ];
    for lose in losses {
        let mut game = living(
            "ada:blue first:blue enemy:red second:blue",
            "first enemy second",
        );
        game.watch("ada", "first").unwrap();
        lose(&mut game).unwrap();
        assert_eq!(target(&game, "ada"), Some("second"));
    }
}

#[test]
fn the_fall_back_lasts_only_while_the_team_is_gone() {
    let mut game = living("ada:blue mate:blue enemy:red", "enemy");
    assert_eq!(target(&game, "ada"), Some("enemy"));
    game.set_alive("mate", true).unwrap();
    assert_eq!(target(&game, "ada"), Some("mate"));
    game.configure(|settings| settings.spectate.force_camera = ForceCamera::Nobody)
        .unwrap();
    assert_eq!(
        (game.watch_next("ada"), target(&game, "ada")),
        (Err(WatchRefusal::CameraOff.into()), None)
    );
    game.configure(|settings| settings.spectate.force_camera = ForceCamera::Any)
        .unwrap();
    assert_eq!(target(&game, "ada"), Some("mate"));
    game.set_alive("ada", true).unwrap();
    assert_eq!(target(&game, "ada"), None);
}

#[test]
fn half_time_moves_no_camera_and_bots_watch_nobody() {
    let mut game = living(
        "ada:blue mate:blue other:blue enemy:red",
        "mate other enemy",
    );
    game.join(Join::new("bot").bot()).unwrap();
    game.watch("ada", "mate").unwrap();
    drain(&mut game);
    game.swap_sides("blue", "red").unwrap();
    assert!(
        drain(&mut game)
            .iter()
            .all(|event| matches!(event, Event::TeamChanged { .. }))
    );
    assert_eq!(
        (target(&game, "ada"), target(&game, "bot")),
        (Some("mate"), None)
    );
}

#[test]
fn a_pose_that_is_not_finite_is_refused() {
    let mut game = seated("ada", defaults);
    for pose in [
        at(f32::NAN),
        at(f32::INFINITY),
        Pose::new(Vec3::ZERO, Quat::from_xyzw(0.0, 0.0, 0.0, 0.0)),
    ] {
        assert_eq!(game.set_pose("ada", pose).unwrap_err().code(), "invalid");
    }
}

/// `near` walks along x at one unit a tick, and `far` stands at -1000.
fn walk(game: &mut Harness) {
    let server = game.authority();
    server.set_pose("near", at(server.tick().0 as f32)).unwrap();
    server.set_pose("far", at(-1000.0)).unwrap();
    game.step();
}

#[test]
fn the_camera_is_smooth_and_cuts_on_a_change_of_target() {
    let mut game = harness(defaults);
    let (near, fan) = (
        game.join("near"),
        game.join(Join::new("fan").team("spectator")),
    );
    game.authority().join(Join::new("far").bot()).unwrap();
    ["near", "far"]
        .into_iter()
        .for_each(|key| game.authority().set_alive(key, true).unwrap());
    game.net().set_faults(Faults {
        delay: seconds(1) / 20,
        jitter: seconds(1) / 50,
        ..Faults::default()
    });
    (0..600).for_each(|_| walk(&mut game));
    assert_eq!(
        (game[fan].mirror().target(), game[near].mirror().watchers()),
        (Some(&key("near")), &[key("fan")][..])
    );

    let x = |game: &Harness| game[fan].mirror().camera().map(|camera| camera.position.x);
    for _ in 0..120 {
        let before = x(&game).unwrap();
        walk(&mut game);
        assert!((0.8..1.2).contains(&(x(&game).unwrap() - before)));
    }
    game[fan].mirror_mut().request(Request::Next).unwrap();
    for _ in 0..60 {
        walk(&mut game);
        let is_far = game[fan].mirror().target() == Some(&key("far"));
        assert!(x(&game).is_none_or(|x| if is_far {
            x.round() == -1000.0
        } else {
            x > 0.0
        }));
    }
    assert_eq!(
        (x(&game).map(f32::round), game[near].mirror().watchers()),
        (Some(-1000.0), &[][..])
    );

    game.authority().spawn("far").unwrap();
    game.run_for(seconds(1));
    assert_eq!(
        x(&game),
        None,
        "a spawn is a cut, and the old pose is forgotten"
    );
}

#[test]
fn poses_go_at_the_set_rate_and_cost_nothing_while_nobody_watches() {
    let sent = |gives_poses: bool, watched: bool| {
        let mut game = harness(defaults);
        game.join("near");
        game.authority().join(Join::new("far").bot()).unwrap();
        game.authority().set_alive("far", true).unwrap();
        game.authority().set_alive("near", !watched).unwrap();
        game.run_for(seconds(2));
        let before = game.host_node().sent();
        (0..600).for_each(|_| {
            if gives_poses {
                walk(&mut game)
            } else {
                game.step()
            }
        });
        (
            game.host_node().sent().datagrams - before.datagrams,
            game.host_node().sent().bytes - before.bytes,
        )
    };
    assert_eq!(sent(true, false), sent(false, false));
    assert_eq!(sent(true, true).0, 200, "twenty a second");
}

#[test]
fn a_side_that_dies_one_by_one_does_not_herd_its_viewers() {
    let players: Vec<String> = (0..1000).map(|key| key.to_string()).collect();
    let mut game = seated(&players.join(" "), |settings| {
        settings.roster.max_players = 1000
    });
    players
        .iter()
        .for_each(|key| game.set_alive(key, true).unwrap());
    drain(&mut game);
    players
        .iter()
        .for_each(|key| game.set_alive(key, false).unwrap());
    assert!(drain(&mut game).len() < 12_000);
}
