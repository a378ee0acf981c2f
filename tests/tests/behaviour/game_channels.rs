use muster_server::ChannelError;
use muster_server::renet::{ConnectionConfig, DefaultChannel};
use muster_tests::{Faults, Harness, Net};

use crate::*;

fn with_channels() -> Harness {
    Harness::new(
        Net::simulated(1),
        settings(defaults),
        None,
        Some(ConnectionConfig::default()),
    )
}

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
