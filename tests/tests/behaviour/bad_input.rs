use std::net::UdpSocket;

use muster_server::limits;
use muster_server::renet::ConnectionConfig;
use muster_tests::{Harness, Net, RawClient, fuzzing};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::*;

fn mutate(bytes: &mut Vec<u8>, rng: &mut Pcg64Mcg) {
    // Headers are at the front, so aim there more often.
    let at = rng
        .random_range(0..=bytes.len())
        .min(rng.random_range(0..=bytes.len()));
    match rng.random_range(0..8) {
        0 => bytes.truncate(at),
        1 => bytes.insert(at, rng.random()),
        2 => drop(bytes.splice(at..at, [253].into_iter().chain([255; 8]))),
        _ => bytes
            .get_mut(at)
            .into_iter()
            .for_each(|byte| *byte = [0, 1, 255, rng.random(), *byte ^ 1][rng.random_range(0..5)]),
    }
}

#[test]
fn the_fuzz_targets_survive_seeded_mutations_of_sound_input() {
    for (_, target, seeds) in fuzzing::TARGETS {
        let (seeds, rng) = (seeds(), &mut Pcg64Mcg::seed_from_u64(0));
        for mut input in seeds.iter().cycle().take(2000).cloned() {
            (0..rng.random_range(0..4)).for_each(|_| mutate(&mut input, rng));
            target(&input);
        }
    }
}

#[test]
fn datagrams_that_would_panic_netcode_are_counted_as_junk() {
    let mut game = harness(defaults);
    let mut rude = RawClient::connect(&mut game, "rude");
    for datagram in [
        &[0xf5; 40][..],
        &[0x75; 20],
        &[&[0x85][..], &[0xff; 40]].concat(),
        &[],
        &[0; 18],
    ] {
        rude.send_datagram(datagram);
    }
    game.step();
    assert_eq!(game.host().junk_datagrams(), 5);
    assert!(!rude.is_disconnected());
}

#[test]
fn a_bad_packet_costs_only_its_senders_connection() {
    let slice =
        |index: u8, count: u8| [&[2, 0, 2, 0, index, count, 0x44, 0xb0][..], &[0; 1200]].concat();
    let huge_message = b"\x81\x00\x00\x00\x00\xfc\x00\x00\x00\x01".to_vec();
    for packets in [
        vec![slice(5, 2)],
        vec![slice(0, 3), slice(1, 2)],
        vec![vec![0, 0, 99, 0, 0]],
        vec![vec![0x7f, 200]],
        vec![huge_message],
    ] {
        let mut game = Harness::new(
            Net::simulated(0),
            settings(defaults),
            None,
            Some(ConnectionConfig::default()),
        );
        let (ada, mut rude) = (game.join("ada"), RawClient::connect(&mut game, "rude"));
        packets.iter().for_each(|packet| rude.send_payload(packet));
        game.run_for(seconds(3));
        assert!(rude.is_disconnected() && game.is_current(ada));
    }
}

#[test]
fn half_open_joins_cannot_keep_a_player_out() {
    let mut game = harness(defaults);
    let mut loiterers = Vec::new();
    for key in 0..2 * limits::HALF_OPEN_JOINS + 100 {
        let mut loiterer = RawClient::new(&mut game, &key.to_string());
        loiterer.send_handshake(seconds(0));
        loiterers.push(loiterer);
        (key % 30 == 0).then(|| game.step());
    }
    game.join("ada");
    assert_eq!(keys(game.roster()), ["ada"]);
}

#[test]
fn fifty_thousand_junk_datagrams_a_second_drop_nobody() {
    let mut game = Harness::loopback(settings(|settings| settings.net.timeout_sec = 2.0));
    let (ada, rng) = (game.join("ada"), &mut Pcg64Mcg::seed_from_u64(0));
    let (flooder, host) = (
        UdpSocket::bind("127.0.0.1:0").unwrap(),
        game.host().local_addr(),
    );
    game.host_events();
    for tick in 0..600 {
        for _ in 0..50_000 / 60 {
            flooder.send_to(&rng.random::<[u8; 32]>(), host).unwrap();
        }
        game.authority().set_score("ada", tick).unwrap();
        game.step();
    }
    game.settle();
    assert!(game.is_current(ada) && game.host().junk_datagrams() > 0);
    assert!(
        game.host_events()
            .iter()
            .all(|event| matches!(event, Event::Changed { .. }))
    );
}
