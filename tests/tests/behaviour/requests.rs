use std::collections::BTreeMap;

use muster_server::{Event, Refusal, Request, RequestId};
use muster_tests::{ClientId, Faults, Harness};
use serde::{Deserialize, Serialize};

use crate::*;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Wish {
    Class { class: String },
    Marks(BTreeMap<(i8, i8), u8>),
}

fn answers(game: &mut Harness, client: ClientId) -> Vec<(RequestId, Option<Refusal>)> {
    let answer = |event| {
        if let Event::Answered { id, refusal } = event {
            Some((id, refusal))
        } else {
            None
        }
    };
    game.events(client).into_iter().filter_map(answer).collect()
}

#[test]
fn the_game_answers_its_own_requests_and_the_mirror_already_shows_the_effect() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.net().set_faults(Faults {
        duplication: 0.3,
        jitter: seconds(1) / 5,
        ..Faults::loss(0.3)
    });
    let marks = game[ada]
        .mirror_mut()
        .ask(&Wish::Marks([((1, -1), 3)].into()))
        .unwrap();
    let class = game[ada]
        .mirror_mut()
        .ask(&Wish::Class {
            class: "medic".into(),
        })
        .unwrap();

    let mut answered = Vec::new();
    game.run_until(|game| {
        for event in game.host_events() {
            let Event::Asked { id, key, value } = event else {
                continue;
            };
            let server = game.authority();
            let outcome = match value.decode().unwrap() {
                Wish::Class { class } => server.set_class(&key, class.as_str()),
                Wish::Marks(marks) => Err(Refusal::because(format!("No {marks:?}."))),
            };
            assert_eq!(
                [server.answer(id, outcome), server.answer(id, Ok(()))],
                [Ok(()), Err(Refusal::UnknownRequest)]
            );
        }
        answered.extend(answers(game, ada));
        answered.len() == 2
    });
    assert_eq!(
        game[ada].mirror().me().unwrap().class.as_deref(),
        Some("medic")
    );
    game.run_for(seconds(40));
    answered.extend(answers(&mut game, ada));
    assert_eq!(
        answered,
        [
            (
                marks,
                Some(Refusal::Refused {
                    reason: "No {(1, -1): 3}.".into()
                })
            ),
            (class, None)
        ]
    );
}

#[test]
fn a_request_that_the_game_ignores_is_refused_for_it() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    assert_eq!(
        game.request(ada, Request::ask(&"hello").unwrap()),
        Err(Refusal::Unanswered)
    );
}

#[test]
fn a_request_fails_if_the_connection_goes_first() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.node(ada).partition();
    let id = game[ada].mirror_mut().request(Request::Spectate).unwrap();
    game.run_for(seconds(11));
    game.node(ada).heal();
    game.settle();
    assert!(game.events(ada).contains(&Event::Answered {
        id,
        refusal: Some(Refusal::Disconnected)
    }));
    assert_eq!(game.roster().get("ada").unwrap().team, "blue");
}

#[test]
fn a_request_made_while_joining_waits_for_the_seat() {
    let mut game = harness(defaults);
    let ada = game.connect("ada");
    assert_eq!(game.request(ada, Request::switch("red").unwrap()), Ok(()));
    assert_eq!(game[ada].mirror().me().unwrap().team, "red");
}

#[test]
fn too_many_or_too_large_requests_are_each_refused_by_name() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    assert_eq!(
        Request::ask(&"x".repeat(9000)).unwrap_err().to_string(),
        "That is over the limit of 8192 bytes in a request."
    );
    assert!((0..256).all(|_| game[ada].mirror_mut().request(Request::Stop).is_ok()));
    assert_eq!(
        game[ada]
            .mirror_mut()
            .request(Request::Stop)
            .unwrap_err()
            .code(),
        "over_limit"
    );
    game.run_for(seconds(1));
    let refusals: Vec<_> = answers(&mut game, ada)
        .into_iter()
        .map(|(_, refusal)| refusal.map(|refusal| refusal.to_string()))
        .collect();
    assert_eq!(refusals[..200], [const { None }; 200]);
    assert_eq!(
        refusals[200..],
        vec![Some("That is over the limit of 100 requests a second.".to_owned()); 56]
    );
}

#[test]
fn a_games_request_is_at_most_32_levels_deep() {
    let nested = |levels: usize| {
        let text = format!("{}{}", "[".repeat(levels), "]".repeat(levels));
        Request::ask(&serde_json::from_str::<serde_json::Value>(&text).unwrap())
    };
    assert!(nested(32).is_ok());
    assert_eq!(
        nested(33),
        Err(Refusal::OverLimit {
            what: "levels in a request".into(),
            limit: 32
        })
    );
}

#[test]
fn a_games_request_that_is_too_deep_or_not_cbor_never_reaches_the_game() {
    let mut game = seated("ada", defaults);
    let too_deep = [vec![0x81u8; 33], vec![0]].concat();
    for (cbor, code) in [
        (too_deep, "over_limit"),
        (vec![], "invalid"),
        (vec![0x82, 1], "invalid"),
        (vec![1, 1], "invalid"),
    ] {
        let bytes = muster_shared::protocol::wire::encode(&(1u8, cbor));
        let request = muster_shared::protocol::wire::decode(&bytes).unwrap();
        assert_eq!(game.request("ada", request).unwrap_err().code(), code);
    }
    assert_eq!(drain(&mut game), []);
}
