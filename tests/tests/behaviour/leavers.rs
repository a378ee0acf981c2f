//! What is remembered of those who leave, or watch.

use muster_server::{
    Audience, Quat, Refusal, Removal, Request, Round, SpawnPoint, Subject, Tick, Vec3, limits,
};

use crate::*;

#[test]
fn leaving_and_joining_again_dodges_neither_a_side_nor_a_cooldown() {
    let mut game = seated("ada:blue bob:blue", defaults);
    game.request_switch("ada", "red").unwrap();
    game.set_score("ada", 9).unwrap();
    game.remove("ada").unwrap();
    game.join(Join::new("cy").team("red")).unwrap();
    let saved = game.save();

    let mut game = Authority::restore(settings(defaults), &saved).unwrap();
    game.join("ada").unwrap();
    assert_eq!(
        (&*record(&game, "ada").team, record(&game, "ada").score),
        ("red", 0)
    );
    assert_eq!(
        game.request_switch("ada", "blue").unwrap_err().code(),
        "cooldown"
    );

    let mut game = Authority::restore(settings(defaults), &saved).unwrap();
    game.advance(Tick(600 * 60));
    game.join("ada").unwrap();
    assert_eq!(members(&game, "blue"), ["ada"]);
}

#[test]
fn departed_has_each_leavers_last_record_until_the_next_match() {
    let mut game = seated("ada bob", defaults);
    game.set_meta_for("ada", "muted", true, Audience::Server)
        .unwrap();
    game.kick("ada", "").unwrap();
    game.set_score("bob", 3).unwrap();
    game.set_round(Round::Live);
    let mut game = Authority::restore(settings(defaults), &game.save()).unwrap();
    game.join("ada").unwrap();
    let ada = game.departed().next().unwrap();
    assert_eq!(
        (ada.record.meta.bool("muted"), ada.reason),
        (Some(true), Removal::Kicked)
    );

    game.new_match();
    assert_eq!(
        (
            game.departed().count(),
            record(&game, "bob").score,
            game.roster().round()
        ),
        (0, 0, Round::None)
    );
}

#[test]
fn only_the_latest_leavers_are_remembered() {
    let mut game = authority(defaults);
    for key in (0..limits::DEPARTED + 2).map(|key| key.to_string()) {
        game.join(&key).unwrap();
        game.remove(&key).unwrap();
    }
    assert_eq!(
        (
            game.departed().count(),
            &*game.departed().next().unwrap().record.key
        ),
        (limits::DEPARTED, "2")
    );
}

#[test]
fn a_lockout_ends_a_minute_after_the_watching_does() {
    let mut game = seated("ada:blue fan:spectator", defaults);
    game.set_alive("ada", true).unwrap();
    game.set_round(Round::Live);
    game.advance(Tick(10_000));
    assert_eq!(game.leave_spectators("fan"), Err(Refusal::RoundLive));

    game.remove("fan").unwrap();
    game.join("fan").unwrap();
    game.advance(Tick(13_599));
    assert_eq!(members(&game, "unassigned"), ["fan"]);
    game.advance(Tick(13_600));
    assert_eq!(members(&game, "red"), ["fan"]);
}

#[test]
fn the_lock_keeps_the_living_in_the_round_unless_the_game_says_otherwise() {
    let mut game = seated("ada", |settings| settings.policy.lock_when_live = true);
    game.set_alive("ada", true).unwrap();
    game.set_round(Round::Live);
    assert_eq!(
        game.request("ada", Request::Spectate),
        Err(Refusal::RoundLive)
    );
    assert_eq!(
        game.request_switch("ada", "unassigned"),
        Err(Refusal::RoundLive)
    );
    assert_eq!(game.join_spectators("ada"), Ok(()));
}

fn eight_points(settings: &mut Settings) {
    let point = |x: u8| SpawnPoint {
        group: Some("dust".into()),
        ..SpawnPoint::new("blue", Vec3::X * f32::from(x), Quat::IDENTITY)
    };
    settings.spawn.points = (0..8).map(point).collect();
}

#[test]
fn players_spawned_a_tick_apart_get_different_points() {
    let mut game = seated("ada:blue", eight_points);
    let mut points = Vec::new();
    for tick in 1..=16 {
        game.advance(Tick(tick));
        points.push(game.spawn("ada").unwrap().unwrap().position.x as u8);
    }
    assert_eq!(points[..8], points[8..]);
    points[..8].sort_unstable();
    assert_eq!(points[..8], [0, 1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn a_spawn_group_that_was_switched_off_stays_off_after_a_restart() {
    let mut game = seated("ada:blue", eight_points);
    game.set_spawns_active("dust", false);
    let mut game = Authority::restore(settings(eight_points), &game.save()).unwrap();
    game.join("ada").unwrap();
    assert_eq!(game.spawn("ada"), Ok(None));
}

#[test]
fn a_faction_spares_its_own_and_a_sides_id_stands_for_its_faction() {
    let game = seated("bob:blue", defaults);
    let wolves = Subject::Faction("wolves");
    assert!(
        !game.can_damage(wolves, wolves)
            && !game.can_damage(&game.roster().capture(wolves), wolves)
    );
    assert!(game.can_damage(wolves, Subject::Faction("bears")));
    assert!(!game.can_damage("blue", "bob") && game.can_damage("red", "bob"));
}

#[test]
fn names_follow_uts_39() {
    let shown = |name: &str| {
        let mut game = authority(defaults);
        game.join(Join::new("admin").name("Admin")).unwrap();
        game.join(Join::new("ada").name(name)).unwrap();
        record(&game, "ada").name.clone()
    };
    for name in ["မျှော်", "ᠨᠡᠷ\u{180e}ᠡ"] {
        assert_eq!(shown(name), name);
    }
    let pile: String = ('\u{64b}'..='\u{652}')
        .flat_map(|mark| [mark, '\u{200d}'])
        .collect();
    assert_eq!(
        shown(&format!("ب{pile}"))
            .chars()
            .filter(|c| ('\u{64b}'..='\u{652}').contains(c))
            .count(),
        4
    );
    assert!(shown("\u{391}D\u{39c}\u{399}\u{39d}").ends_with(" (2)"));
}

#[test]
fn leaving_alive_costs_a_cooldown_as_dropping_does() {
    let mut game = seated("ada:blue", defaults);
    game.set_alive("ada", true).unwrap();
    game.request("ada", muster_server::Request::Leave).unwrap();
    game.join("ada").unwrap();
    assert_eq!(
        game.request_switch("ada", "red"),
        Err(Refusal::Cooldown { seconds_left: 30 })
    );
}
