use muster_server::{Event, Pose, Quat, Refusal, SpawnPoint, Tick, Vec3};

use crate::*;

/// Blue has points at x = 1 to 4, and red has one at 9.
fn arena(seed: u64) -> Authority {
    seated(
        "a:blue b:blue c:blue d:blue e:blue fan:spectator",
        |settings| {
            let point = |side, x| SpawnPoint::new(side, Vec3::X * x, Quat::IDENTITY);
            settings.spawn.points = [1.0, 2.0, 3.0, 4.0]
                .map(|x| point("blue", x))
                .into_iter()
                .chain([point("red", 9.0)])
                .collect();
            (settings.spawn.offset, settings.seed) = (Vec3::Y, Some(seed));
        },
    )
}

fn x(game: &mut Authority, key: &str) -> Option<f32> {
    game.spawn(key).unwrap().map(|pose| pose.position.x)
}

#[test]
fn a_seed_decides_the_points_and_none_is_shared_while_another_is_free() {
    let picks = |seed| {
        let mut game = arena(seed);
        ["a", "b", "c", "d", "e"].map(|key| x(&mut game, key).unwrap())
    };
    assert_eq!(
        [picks(1), picks(2)],
        [[4.0, 1.0, 2.0, 3.0, 4.0], [3.0, 1.0, 2.0, 4.0, 3.0]]
    );
    for seed in 0..50 {
        assert_eq!(picks(seed)[..4].iter().product::<f32>(), 24.0);
    }
}

#[test]
fn a_spawn_is_on_the_current_side_lifted_and_an_event() {
    let mut game = arena(0);
    game.force_team("a", "red").unwrap();
    let pose = Some(Pose::new(Vec3::new(9.0, 1.0, 0.0), Quat::IDENTITY));
    assert_eq!(game.spawn("a"), Ok(pose));
    assert_eq!(
        (record(&game, "a").alive, record(&game, "a").spawns),
        (true, 1)
    );
    assert_eq!(
        drain(&mut game).last(),
        Some(&Event::Spawned {
            key: key("a"),
            pose
        })
    );
    assert_eq!(game.spawn("fan"), Err(Refusal::Spectating));
}

#[test]
fn points_can_be_switched_off() {
    let mut game = arena(0);
    game.configure(|settings| {
        settings
            .spawn
            .points
            .iter_mut()
            .for_each(|point| point.active = point.position.x == 3.0)
    })
    .unwrap();
    assert_eq!([x(&mut game, "a"), x(&mut game, "b")], [Some(3.0); 2]);
    game.advance(Tick(1));
    game.force_team("c", "red").unwrap();
    assert_eq!(x(&mut game, "c"), None);
    assert!(record(&game, "c").alive);
}

#[test]
fn a_group_of_points_is_switched_by_name() {
    let mut game = arena(0);
    game.configure(|settings| {
        settings.spawn.points[1..]
            .iter_mut()
            .for_each(|point| point.group = Some("docks".into()))
    })
    .unwrap();
    assert_eq!(game.set_spawns_active("docks", false), 4);
    assert_eq!([x(&mut game, "a"), x(&mut game, "b")], [Some(1.0); 2]);
}
