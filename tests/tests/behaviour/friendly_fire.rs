use std::sync::mpsc;

use muster_server::{Gate, HandlerId, ObjectId, Side, Subject, TeamSet, Verdict};

use crate::*;

const PLAYERS: &str = "ada:blue bob:blue cy:red dee:red fan:spectator new:unassigned";

#[test]
fn the_team_rule_is_on_both_gates() {
    let sides = TeamSet::new([Side::new("blue"), Side::new("red").friendly_fire(true)]).unwrap();
    let game = seated(PLAYERS, |settings| settings.teams = sides);
    for (attacker, victim, lands) in [
        ("ada", "bob", false),
        ("ada", "ada", true),
        ("ada", "cy", true),
        ("cy", "dee", true),
        ("fan", "ada", false),
        ("ada", "fan", false),
        ("fan", "fan", false),
        ("new", "ada", true),
        ("nobody", "ada", true),
    ] {
        assert_eq!(
            [Gate::Weapon, Gate::Melee].map(|gate| game.allows(gate, attacker, victim, &())),
            [lands; 2],
            "{attacker} at {victim}"
        );
    }
    assert!(
        seated("ada bob", |settings| settings.teams =
            TeamSet::free_for_all())
        .can_damage("ada", "bob")
    );
}

#[test]
fn factions_and_objects_are_on_sides_on_a_mirror_too() {
    let (mut game, turret) = (harness(defaults), ObjectId(7));
    let ada = game.join("ada");
    game.authority().set_object_team(turret, "blue").unwrap();
    game.settle();
    assert!(
        game[ada]
            .roster()
            .same_team(turret, Subject::Faction("blue"))
    );

    let server = game.authority();
    let attackers = [
        turret.into(),
        Subject::Faction("blue"),
        Subject::Faction("red"),
        Subject::Faction("spectator"),
        Subject::World,
    ];
    assert_eq!(
        attackers.map(|attacker| server.can_damage(attacker, "ada")),
        [false, false, true, true, true]
    );
    assert!(server.can_damage(Subject::Faction("wolves"), Subject::Faction("bears")));
    server.set_object_team(turret, None).unwrap();
    assert!(server.can_damage(turret, "ada"));
}

#[test]
fn a_grenade_keeps_the_side_that_it_was_thrown_from() {
    let mut game = seated(PLAYERS, defaults);
    let grenade = game.roster().capture("ada");
    game.force_team("ada", "red").unwrap();
    assert_eq!(
        ["bob", "cy", "ada"].map(|victim| game.can_damage(&grenade, victim)),
        [false, true, true]
    );
    game.remove("ada").unwrap();
    assert_eq!(
        ["bob", "cy"].map(|victim| game.can_damage(&grenade, victim)),
        [false, true]
    );
}

#[test]
fn handlers_run_by_priority_until_one_blocks() {
    struct Weapon(&'static str);
    let (mut game, (sender, asked)) = (seated(PLAYERS, defaults), mpsc::channel());
    let early = sender.clone();
    let no_rockets = game.add_handler(Gate::Weapon, move |hit| {
        sender.send(100).unwrap();
        Verdict::block_if(
            hit.context
                .downcast_ref()
                .is_some_and(|Weapon(name)| *name == "rocket"),
        )
    });
    game.add_handler_at(Gate::Weapon, 39, move |_| {
        early
            .send(39)
            .map_or(Verdict::Block, |()| Verdict::NoOpinion)
    });

    let hit = |game: &Authority, victim, weapon| {
        (
            game.allows(Gate::Weapon, "ada", victim, &Weapon(weapon)),
            asked.try_iter().collect(),
        )
    };
    assert_eq!(hit(&game, "bob", "pistol"), (false, vec![39]));
    assert_eq!(hit(&game, "cy", "pistol"), (true, vec![39, 100]));
    assert_eq!(hit(&game, "cy", "rocket"), (false, vec![39, 100]));
    assert!(game.allows(Gate::Melee, "ada", "cy", &Weapon("rocket")));
    assert!(
        game.remove_handler(Gate::Weapon, no_rockets)
            && game.remove_handler(Gate::Weapon, HandlerId::TEAM_RULE)
    );
    assert_eq!(hit(&game, "bob", "rocket"), (true, vec![39]));
    assert!(
        !game.can_damage("fan", "bob"),
        "a spectator deals no damage, whatever the handlers are"
    );
}
