use muster_server::renet::{ConnectionConfig, DefaultChannel};
use muster_server::{ChannelError, Refusal, Request};
use muster_tests::Faults;

use crate::*;

#[test]
fn the_games_reliable_messages_arrive_through_faults() {
    for channel in [
        u8::from(DefaultChannel::ReliableOrdered),
        DefaultChannel::ReliableUnordered.into(),
    ] {
        let mut game = with_channels();
        let ada = game.join("ada");
        game.net().set_faults(Faults {
            duplication: 0.2,
            jitter: seconds(1) / 2,
            ..Faults::loss(0.2)
        });
        let sent: Vec<Vec<u8>> = (0..20)
            .map(|number| vec![number; 300 * usize::from(number)])
            .collect();
        sent.iter()
            .for_each(|message| game[ada].send_message(channel, message.clone()).unwrap());

        let mut echoed = Vec::new();
        game.run_until(|game| {
            for (key, message) in game.host().receive_messages(channel) {
                game.host().send_message(&key, channel, message).unwrap();
            }
            echoed.extend(std::iter::from_fn(|| game[ada].receive_message(channel)).map(Vec::from));
            echoed.len() == sent.len()
        });
        echoed.sort();
        assert_eq!(echoed, sent);
    }
}

#[test]
fn idle_channels_cost_no_datagrams() {
    let mut game = with_channels();
    let ada = game.join("ada");
    game.host()
        .broadcast_message(DefaultChannel::ReliableOrdered, "hello")
        .unwrap();
    game.run_for(seconds(2));
    assert_eq!(
        game[ada]
            .receive_message(DefaultChannel::ReliableOrdered)
            .as_deref(),
        Some(&b"hello"[..])
    );
    let before = game.host_node().sent().datagrams + game.node(ada).sent().datagrams;
    game.run_for(seconds(10));
    assert!(game.host_node().sent().datagrams + game.node(ada).sent().datagrams - before <= 20);
}

#[test]
fn what_renet_would_panic_on_is_an_error() {
    let mut game = with_channels();
    let ada = game.join("ada");
    assert_eq!(
        game[ada].send_message(9, "x"),
        Err(ChannelError::Unknown(9))
    );
    assert_eq!(
        game.host().send_message("nobody", 0, "x"),
        Err(ChannelError::NotConnected)
    );
    assert_eq!(
        game.host().send_message("ada", 2, vec![0; 6 << 20]),
        Err(ChannelError::Full(2))
    );
    assert_eq!(
        (
            game[ada].receive_message(9),
            game.host().receive_messages(9)
        ),
        (None, vec![])
    );

    let mut twice = ConnectionConfig::default();
    twice
        .client_channels_config
        .push(twice.client_channels_config[0].clone());
    let error = muster_server::Host::builder(settings(defaults))
        .channels(twice)
        .bind()
        .unwrap_err();
    assert_eq!(error.to_string(), "channel 0 is declared twice");
}

fn lossy(seed: u64) -> (Harness, ClientId) {
    let mut game = Harness::new(
        Net::simulated(seed),
        settings(defaults),
        None,
        Some(ConnectionConfig::default()),
    );
    let ada = game.join("ada");
    game.net().set_faults(Faults {
        delay: Duration::from_millis(30),
        ..Faults::loss(0.2)
    });
    (game, ada)
}

#[test]
fn a_reliable_message_is_delivered_before_any_goodbye() {
    let endings: [fn(&mut Harness, ClientId); 4] = [
        |game, _| game.authority().remove("ada").unwrap(),
        |game, _| game.authority().kick("ada", "").unwrap(),
        |game, _| game.host().shut_down(),
        |game, ada| {
            game[ada].mirror_mut().request(Request::Leave).unwrap();
        },
    ];
    for seed in 0..20 {
        for end in endings {
            let (mut game, ada) = lossy(seed);
            game.host()
                .send_message("ada", RELIABLE, vec![7; 3000])
                .unwrap();
            end(&mut game, ada);
            game.closed(ada);
            assert_eq!(
                game[ada].receive_message(RELIABLE),
                Some(vec![7; 3000].into()),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn a_players_last_words_reach_the_game_after_they_have_left() {
    for seed in 0..20 {
        let (mut game, ada) = lossy(seed);
        game[ada].send_message(RELIABLE, "gg").unwrap();
        assert_eq!(game.request(ada, Request::Leave), Ok(()));
        game.run_for(seconds(5));
        assert_eq!(
            game.host().receive_messages(RELIABLE),
            [(key("ada"), "gg".into())]
        );
    }
}

#[test]
fn a_goodbye_waits_two_seconds_at_most_for_a_client_that_does_not_acknowledge() {
    let mut game = with_channels();
    let ada = game.join("ada");
    game.node(ada).set_reach(false, true);
    game.host()
        .send_message("ada", RELIABLE, "results")
        .unwrap();
    game.authority().remove("ada").unwrap();
    let start = game.net().now();
    assert_eq!(game.closed(ada), Refusal::Removed);
    assert_eq!((game.net().now() - start).as_secs(), 2);
}

#[test]
fn a_reliable_message_never_names_a_player_whom_the_mirror_lacks() {
    for seed in 0..10 {
        let (mut game, ada) = lossy(seed);
        let mut received = 0;
        for tick in 0..600 {
            if tick % 10 == 0 && tick < 300 {
                let newcomer = format!("bot-{tick}");
                game.authority().join(Join::new(&newcomer).bot()).unwrap();
                // Too much to share a datagram with the message.
                game.authority()
                    .set_meta(&newcomer, "bulk", vec![0; 3000])
                    .unwrap();
                game.host().broadcast_message(RELIABLE, newcomer).unwrap();
            }
            game.step();
            while let Some(named) = game[ada].receive_message(RELIABLE) {
                assert!(
                    game[ada]
                        .roster()
                        .get(str::from_utf8(&named).unwrap())
                        .is_some()
                );
                received += 1;
            }
        }
        assert_eq!(received, 30);
    }
}

#[test]
fn one_call_reaches_a_side_or_those_who_pass_a_filter() {
    let mut game = with_channels();
    let clients = ["ada", "bob", "cy"].map(|key| game.join(key));
    game.host()
        .broadcast_to_team("blue", UNRELIABLE, "blue")
        .unwrap();
    game.host()
        .broadcast_where(|record| record.key != "ada", RELIABLE, "others")
        .unwrap();
    assert_eq!(
        game.host().broadcast_to_team("green", RELIABLE, ""),
        Err(ChannelError::UnknownTeam)
    );
    game.step();
    let heard = clients.map(|client| {
        [UNRELIABLE, RELIABLE].map(|channel| game[client].receive_message(channel).is_some())
    });
    assert_eq!(heard, [[true, false], [false, true], [true, true]]);
}
