//! Typed fields on players, sides and the match.

use muster_server::{
    Audience, FieldSettings, MatchField, PlayerField, Refusal, SideField, Tick, limits,
};
use muster_tests::{ClientId, MemoryStorage};
use serde::{Deserialize, Serialize};

use crate::*;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Loadout {
    primary: String,
    secondary: String,
    grenades: u8,
    perks: Vec<String>,
    money: u32,
}

const LOADOUT: PlayerField<Loadout> = PlayerField::new("loadout", Audience::Side);
const PING: PlayerField<u16> = PlayerField::new("ping", Audience::Everybody).within_ms(250);
const ROUNDS_WON: SideField<u8> = SideField::new("rounds_won", Audience::Everybody);
const PLAN: SideField<String> = SideField::new("plan", Audience::Side);
const ENDS_AT: MatchField<Tick> = MatchField::new("ends_at", Audience::Everybody);

fn loadout() -> Loadout {
    Loadout {
        primary: "rifle".into(),
        secondary: "pistol".into(),
        grenades: 2,
        perks: vec!["sprint".into(), "quiet boots".into()],
        money: 800,
    }
}

fn ada_and_an_enemy() -> (Harness, ClientId, ClientId) {
    let mut game = harness(defaults);
    let ada = game.join(Join::new("ada").team("blue"));
    let enemy = game.join(Join::new("enemy").team("red"));
    game.settle();
    (game, ada, enemy)
}

fn audience(game: &Authority, who: &str, field: &str) -> Audience {
    record(game, who).meta.audience(field).unwrap()
}

#[test]
fn a_struct_reaches_its_audience_and_nobody_else() {
    let (mut game, ada, enemy) = ada_and_an_enemy();
    game.authority().set("ada", LOADOUT, loadout()).unwrap();
    game.step();
    game.authority()
        .update("ada", LOADOUT, |loadout| loadout.money = 5)
        .unwrap();
    game.settle();
    let seen_by = |client| game[client].roster().get("ada").unwrap().get(LOADOUT);
    assert_eq!(
        seen_by(ada),
        Ok(Some(Loadout {
            money: 5,
            ..loadout()
        }))
    );
    assert_eq!(seen_by(enemy), Ok(None));
    assert_eq!(
        game.events(ada)
            .iter()
            .filter(|event| event.changed(LOADOUT))
            .count(),
        2
    );
    assert!(
        !game
            .events(enemy)
            .iter()
            .any(|event| event.changed(LOADOUT))
    );

    game.authority().clear(LOADOUT).unwrap();
    game.settle();
    assert_eq!(game[ada].mirror().me().unwrap().get(LOADOUT), Ok(None));
}

#[test]
fn numbers_and_text_are_plain_metadata_and_64_bits_fit() {
    const SEED: PlayerField<u64> = PlayerField::new("seed", Audience::Everybody);
    let (mut game, ada, _) = ada_and_an_enemy();
    game.authority().set("ada", SEED, u64::MAX).unwrap();
    game.authority().set("ada", PING, 30).unwrap();
    game.authority().set_match(ENDS_AT, Tick(900)).unwrap();
    game.settle();
    let me = game[ada].mirror().me().unwrap();
    assert_eq!(
        (me.get(SEED), me.meta.int("ping")),
        (Ok(Some(u64::MAX)), Some(30))
    );
    assert_eq!(game[ada].roster().get_match(ENDS_AT), Ok(Some(Tick(900))));
}

#[test]
fn builds_with_other_members_read_each_other_and_another_type_is_an_error() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Newer {
        primary: String,
        skin: u16,
        #[serde(default = "full")]
        health: u8,
    }
    fn full() -> u8 {
        100
    }
    const NEWER: PlayerField<Newer> = PlayerField::new("loadout", Audience::Side);
    const NUMBER: PlayerField<u8> = PlayerField::new("loadout", Audience::Side);

    let mut game = seated("ada", defaults);
    game.set("ada", LOADOUT, loadout()).unwrap();
    let newer = record(&game, "ada").get(NEWER).unwrap().unwrap();
    assert_eq!(
        newer,
        Newer {
            primary: "rifle".into(),
            skin: 0,
            health: 100
        }
    );
    game.set("ada", NEWER, newer).unwrap();
    assert_eq!(
        record(&game, "ada").get(LOADOUT),
        Ok(Some(Loadout {
            primary: "rifle".into(),
            ..Loadout::default()
        }))
    );

    let error = game.update("ada", NUMBER, |_| {}).unwrap_err();
    assert!(error.to_string().contains("`loadout`"), "{error}");
    game.set_meta("ada", "loadout", 256).unwrap();
    assert!(record(&game, "ada").get(NUMBER).is_err());
    assert!(record(&game, "ada").get(LOADOUT).is_err());
}

/// What the host sends two clients in ten seconds of a change at every tick.
fn traffic_of(change: impl Fn(&mut Authority, u16) -> Result<(), Refusal>) -> (u64, u64) {
    let (mut game, ..) = ada_and_an_enemy();
    let before = game.host_node().sent();
    for tick in 0..600 {
        change(game.authority(), tick).unwrap();
        game.step();
    }
    let after = game.host_node().sent();
    (
        after.datagrams - before.datagrams,
        after.bytes - before.bytes,
    )
}

#[test]
fn a_change_to_one_member_costs_a_few_bytes_more_than_a_number() {
    let (_, as_number) =
        traffic_of(|game, tick| game.set_meta_for("ada", "loadout", tick, Audience::Side));
    let (_, as_member) = traffic_of(|game, tick| {
        game.set(
            "ada",
            LOADOUT,
            Loadout {
                money: tick.into(),
                ..loadout()
            },
        )
    });
    assert!(
        as_member <= as_number + 4 * 600,
        "{as_member} against {as_number}"
    );
}

#[test]
fn a_field_that_can_wait_sends_few_datagrams() {
    let (at_once, _) = traffic_of(|game, tick| game.set_meta("ada", "ping", tick));
    let (delayed, _) = traffic_of(|game, tick| game.set("ada", PING, tick));
    assert!(
        at_once >= 1200 && delayed <= 130,
        "{delayed} against {at_once}"
    );
}

#[test]
fn a_change_waits_for_its_time_or_for_an_urgent_one() {
    let (mut game, ada, _) = ada_and_an_enemy();
    let ping = |game: &Harness| game[ada].mirror().me().unwrap().get(PING).unwrap();
    let mut longest = Duration::ZERO;
    for value in 0..10 {
        game.authority().set("ada", PING, value).unwrap();
        longest = longest.max(game.run_until(|game| ping(game) == Some(value)));
    }
    assert!((250..=300).contains(&longest.as_millis()), "{longest:?}");

    game.authority().set("ada", PING, 99).unwrap();
    game.step();
    game.authority().set_score("enemy", 1).unwrap();
    game.step();
    assert_eq!(ping(&game), Some(99));
}

#[test]
fn a_sides_fields_reach_its_players_and_change_places_with_them() {
    let (mut game, ada, enemy) = ada_and_an_enemy();
    game.authority()
        .set_side("blue", PLAN, "rush".to_owned())
        .unwrap();
    game.authority()
        .update_side("blue", ROUNDS_WON, |won| *won += 1)
        .unwrap();
    for (own, other) in [("blue", "red"), ("red", "blue")] {
        game.settle();
        assert_eq!(
            game[ada].roster().get_side(own, PLAN),
            Ok(Some("rush".into()))
        );
        assert_eq!(game[enemy].roster().get_side(own, PLAN), Ok(None));
        assert_eq!(game[enemy].roster().get_side(own, ROUNDS_WON), Ok(Some(1)));
        assert_eq!(game[enemy].roster().get_side(other, ROUNDS_WON), Ok(None));
        assert!(
            game.events(enemy)
                .iter()
                .any(|event| event.changed(ROUNDS_WON))
        );
        game.authority().swap_sides("blue", "red").unwrap();
    }
    let restored = Authority::restore(settings(defaults), &game.authority().save()).unwrap();
    assert_eq!(
        restored.roster().get_side("blue", PLAN),
        Ok(Some("rush".into()))
    );
    assert!(
        game.authority()
            .set_side("spectator", ROUNDS_WON, 1)
            .is_err()
    );
}

#[test]
fn a_name_stays_private_after_a_removal_on_another_player_and_across_a_restart() {
    let mut game = seated("ada bob", defaults);
    game.set_meta_for("ada", "role", "spy", Audience::Owner)
        .unwrap();
    game.remove("ada").unwrap();
    let mut game = Authority::restore(settings(defaults), &game.save()).unwrap();
    game.set_meta("bob", "role", "spy").unwrap();
    game.set_meta("bob", "hat", "tall").unwrap();
    assert_eq!(audience(&game, "bob", "role"), Audience::Owner);
    assert_eq!(audience(&game, "bob", "hat"), Audience::Everybody);
}

#[test]
fn the_settings_can_declare_a_field() {
    let mut game = seated("ada", |settings| {
        settings.fields.insert(
            "money".into(),
            FieldSettings {
                audience: Audience::Side,
                within_ms: 0,
            },
        );
    });
    game.configure(|settings| settings.fields.clear()).unwrap();
    game.set_meta("ada", "money", 800).unwrap();
    assert_eq!(audience(&game, "ada", "money"), Audience::Side);
}

#[test]
fn at_the_limit_a_new_private_name_is_refused_and_none_is_forgotten() {
    let mut game = seated("ada", defaults);
    for name in (0..limits::DECLARED_FIELDS).map(|number| number.to_string()) {
        game.set_meta_for("ada", &name, 1, Audience::Owner).unwrap();
        game.remove_meta("ada", &name).unwrap();
    }
    let refusal = game
        .set_meta_for("ada", "another", 1, Audience::Owner)
        .unwrap_err();
    assert!(matches!(refusal, Refusal::OverLimit { limit: 4096, .. }));
    game.set_meta("ada", "0", 1).unwrap();
    assert_eq!(audience(&game, "ada", "0"), Audience::Owner);
}

#[test]
fn a_removal_carries_the_last_record_as_each_reader_could_see_it() {
    let (mut game, _, enemy) = ada_and_an_enemy();
    game.authority().set("ada", LOADOUT, loadout()).unwrap();
    game.authority().set_score("ada", 7).unwrap();
    game.authority().remove("ada").unwrap();
    game.step();
    let last = |events: Vec<Event>| {
        events.into_iter().find_map(|event| match event {
            Event::Removed { record, .. } => Some((record.score, record.get(LOADOUT).unwrap())),
            _ => None,
        })
    };
    assert_eq!(last(game.host_events()), Some((7, Some(loadout()))));
    assert_eq!(last(game.events(enemy)), Some((7, None)));
}

#[test]
fn no_crash_restores_a_seat_without_what_was_set_in_answer_to_its_join() {
    let mut restored = 0;
    for steps in 0..64 {
        let mut game = Harness::new(
            Net::simulated(1),
            settings(defaults),
            Some(MemoryStorage::default()),
            None,
        );
        game.connect("ada");
        for step in 0..steps {
            if step == 16 {
                *game.authority() = authority(defaults);
            }
            game.step();
            game.host().send();
            for event in game.host_events() {
                if let Event::Joined { key } = event {
                    game.authority().set(&key, LOADOUT, loadout()).unwrap();
                }
            }
        }
        game.crash_host();
        game.start_host(false);
        if let Some(ada) = game.roster().get("ada") {
            assert_eq!(ada.get(LOADOUT), Ok(Some(loadout())), "after {steps} steps");
            restored += 1;
        }
    }
    assert!((1..64).contains(&restored));
}

#[test]
fn a_read_never_loses_or_invents_a_value() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Outer {
        hp: u8,
        big: (u128, i128),
        inner: Inner,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Inner {
        #[serde(default = "full")]
        hp: u8,
    }
    fn full() -> u8 {
        100
    }
    #[derive(Serialize)]
    struct Older {
        big: (u128, i128),
    }
    fn field<T>() -> PlayerField<T> {
        PlayerField::new("value", Audience::Everybody)
    }

    let mut game = seated("ada", defaults);
    let big = (u128::MAX, i128::MIN);
    game.set("ada", field::<Older>(), Older { big }).unwrap();
    assert_eq!(
        record(&game, "ada").get(field()),
        Ok(Some(Outer {
            hp: 0,
            big,
            inner: Inner { hp: 100 }
        }))
    );
    game.set("ada", field::<[u8; 3]>(), [1, 2, 3]).unwrap();
    assert!(record(&game, "ada").get(field::<[u8; 2]>()).is_err());
}

#[test]
fn declaring_a_field_hides_the_entries_that_it_has_and_those_to_come() {
    let hide = |settings: &mut Settings| {
        settings.fields.insert(
            "role".into(),
            FieldSettings {
                audience: Audience::Owner,
                within_ms: 0,
            },
        );
    };
    let mut game = seated("ada", defaults);
    game.set_meta("ada", "role", "spy").unwrap();
    let restored = Authority::restore(settings(hide), &game.save()).unwrap();
    game.configure(hide).unwrap();
    assert_eq!(
        [&game, &restored].map(|game| audience(game, "ada", "role")),
        [Audience::Owner; 2]
    );

    game.declare(PLAN).unwrap();
    game.set_side_meta("blue", "plan", "rush").unwrap();
    assert_eq!(
        game.roster().side_meta("blue").unwrap().audience("plan"),
        Some(Audience::Side)
    );
}
