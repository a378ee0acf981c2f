use muster_server::{Audience, Event, Field, Join, Refusal, Value, limits};

use crate::*;

fn counters(game: &Authority) -> (bool, u32, u32, i64) {
    let ada = record(game, "ada");
    (ada.alive, ada.spawns, ada.deaths, ada.score)
}

#[test]
fn living_and_dying_are_counted_and_despawning_is_not() {
    let mut game = seated("ada", defaults);
    for alive in [true, true, false, false, true] {
        game.set_alive("ada", alive).unwrap();
    }
    game.despawn("ada").unwrap();
    game.add_score("ada", -4).unwrap();
    assert_eq!(counters(&game), (false, 2, 1, -4));
    game.reset_all_counters();
    assert_eq!(counters(&game), (false, 0, 0, 0));
}

#[test]
fn an_event_names_the_fields_that_changed_and_setting_the_same_fires_none() {
    let mut game = seated("ada", defaults);
    let set_all = |game: &mut Authority| {
        game.set_alive("ada", true).unwrap();
        game.set_class("ada", "medic").unwrap();
        game.set_meta("ada", "ratio", f64::NAN).unwrap();
        game.set_name("ada", "ada").unwrap();
        drain(game)
    };
    let changed = |fields| Event::Changed {
        key: key("ada"),
        fields,
    };
    let ratio = Field::Meta(muster_server::Label::new("ratio").unwrap());
    assert_eq!(
        set_all(&mut game),
        [
            changed(vec![Field::Alive, Field::Spawns]),
            changed(vec![Field::Class]),
            changed(vec![ratio])
        ]
    );
    assert_eq!(set_all(&mut game), []);
}

#[test]
fn metadata_has_typed_getters() {
    let mut game = seated("ada", defaults);
    let values: [Value; 5] = [
        true.into(),
        (-3).into(),
        0.5.into(),
        "NZ".into(),
        vec![1, 2].into(),
    ];
    ["b", "i", "f", "t", "y"]
        .into_iter()
        .zip(values)
        .for_each(|(name, value)| game.set_meta("ada", name, value).unwrap());
    let meta = &record(&game, "ada").meta;
    assert_eq!(
        (meta.bool("b"), meta.int("i"), meta.float("f")),
        (Some(true), Some(-3), Some(0.5))
    );
    assert_eq!(
        (meta.text("t"), meta.bytes("y"), meta.int("t")),
        (Some("NZ"), Some(&[1, 2][..]), None)
    );
}

#[test]
fn updating_a_private_field_keeps_it_private() {
    let mut game = seated("ada", defaults);
    game.set_meta_for("ada", "hand", 1, Audience::Owner)
        .unwrap();
    game.set_meta("ada", "hand", 2).unwrap();
    assert_eq!(
        record(&game, "ada").meta.audience("hand"),
        Some(Audience::Owner)
    );
}

#[test]
fn each_limit_is_named_when_it_is_passed() {
    let mut game = seated("ada", defaults);
    let said = |result: Result<(), Refusal>| result.unwrap_err().to_string();
    assert_eq!(
        said(game.join("k".repeat(65))),
        "That is over the limit of 64 bytes in a key."
    );
    assert_eq!(
        said(game.join("")),
        "That is not valid: a key must not be empty or hold control characters."
    );
    assert_eq!(
        said(game.set_meta("ada", "big", vec![0; 16_385])),
        "That is over the limit of 16384 bytes in a value."
    );
    assert_eq!(
        said(game.kick("ada", &"x".repeat(1025))),
        "That is over the limit of 1024 bytes in a reason."
    );
    (0..128).for_each(|field| game.set_meta("ada", &field.to_string(), 0).unwrap());
    assert_eq!(
        said(game.set_meta("ada", "more", 0)),
        "That is over the limit of 128 metadata fields."
    );
    assert_eq!(game.set_meta("ada", "0", 1), Ok(()));
}

#[test]
fn a_roster_that_has_used_its_whole_budget_can_still_be_joined() {
    let mut game = harness(defaults);
    let (mut state, mut refusal) = (1u64, None);
    let mut noise = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 56) as u8
    };
    for bot in (0..5).map(|bot| format!("bot-{bot}")) {
        game.authority().join(Join::new(&bot).bot()).unwrap();
        for field in 0..limits::META_FIELDS {
            let value: Vec<u8> = (0..limits::VALUE_BYTES).map(|_| noise()).collect();
            refusal = game
                .authority()
                .set_meta(&bot, &field.to_string(), value)
                .err()
                .or(refusal);
        }
    }
    assert_eq!(
        refusal.unwrap().to_string(),
        "That is over the limit of 8388608 bytes in the roster."
    );
    (0..128).for_each(|field| {
        drop(
            game.authority()
                .set_match_meta(&field.to_string(), vec![0; 200]),
        )
    });
    let newcomer = game.connect(Join::new("k".repeat(64)).party("p".repeat(64)));
    assert_eq!(game.outcome(newcomer), Ok(()));
    assert!(game.is_current(newcomer));
}

#[test]
fn a_patch_that_is_refused_in_part_changes_nothing() {
    let mut game = seated("ada", |settings| settings.roster.max_players = 8);
    for owner in 0..7 {
        game.join(owner.to_string()).unwrap();
    }
    let mut fields = (0..).map(|number: usize| ((number % 7).to_string(), format!("f{number}")));
    for size in [16_000, 1000, 60, 0] {
        for (owner, field) in fields.by_ref() {
            if game.set_meta(&owner, &field, vec![0; size]).is_err() {
                break;
            }
        }
    }
    drain(&mut game);

    let mut patch = muster_server::Patch::default();
    patch.alive = Some(true);
    patch.class = Some("c".repeat(64));
    assert_eq!(game.patch("ada", &patch).unwrap_err().code(), "over_limit");
    assert!(!record(&game, "ada").alive);
    assert_eq!(drain(&mut game), []);
}
