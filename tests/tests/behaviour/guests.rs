use std::net::{Ipv6Addr, UdpSocket};

use muster_server::Refusal;
use muster_shared::udp::guest::{Identity, Knock};
use muster_tests::{ClientId, Faults, Harness, RawClient};

use crate::*;

fn open(settings: &mut Settings) {
    settings.net.guests = true;
}

fn guest(game: &mut Harness, name: &str) -> ClientId {
    let host = game.host().local_addr();
    game.connect_with(|client| client.guest(host, name))
}

fn me(game: &mut Harness, client: ClientId) -> Record {
    game.outcome(client).unwrap();
    game[client].mirror().me().unwrap().clone()
}

#[test]
fn a_guest_is_known_by_the_key_that_it_keeps_and_not_by_its_name() {
    let mut game = harness(open);
    game.net().set_faults(Faults::loss(0.2));
    let ada = guest(&mut game, "Ada");
    let first = me(&mut game, ada);
    assert_eq!(
        (&first.key[..6], first.key.len(), first.name.as_str()),
        ("guest:", 38, "Ada")
    );
    let impostor = guest(&mut game, "Ada");
    assert_eq!(me(&mut game, impostor).name, "Ada (2)");
    assert_eq!(
        game.host().ticket(first.key.as_str()).unwrap_err().code(),
        "invalid"
    );

    game.authority().kick(&first.key, "").unwrap();
    assert_eq!(game.closed(ada).code(), "kicked");
    let host = game.host().local_addr();
    game.restart_with(ada, |client| client.guest(host, "Ada"))
        .unwrap();
    assert_eq!(me(&mut game, ada).key, first.key);
}

#[test]
fn guests_are_refused_by_default() {
    let mut game = harness(defaults);
    let ada = guest(&mut game, "Ada");
    assert_eq!(game.closed(ada), Refusal::NoGuests);
}

#[test]
fn host_names_and_ipv6_work() {
    let mut game = Harness::loopback(settings(open));
    let port = game.host().local_addr().port();
    let ada = game.connect_with(|client| client.guest(format!("localhost:{port}"), "Ada"));
    assert_eq!(game.outcome(ada), Ok(()));

    let mut on_ipv6 = settings(open);
    on_ipv6.net.bind = (Ipv6Addr::LOCALHOST, 0).into();
    if UdpSocket::bind(on_ipv6.net.bind).is_err() {
        return eprintln!("this machine has no IPv6 loopback");
    }
    let mut game = Harness::loopback(on_ipv6);
    let ada = guest(&mut game, "Ada");
    assert_eq!(game.outcome(ada), Ok(()));
}

#[test]
fn the_handshake_is_rate_limited_and_never_answered_with_more_than_it_sent() {
    let mut game = harness(open);
    let (mut knocker, knock) = (
        RawClient::new(&mut game, "unused"),
        Knock::new(&Identity::generate(), &"名".repeat(2000)),
    );
    knocker.send_datagram(&knock.request()[..200]);
    for _ in 0..60 {
        (0..10).for_each(|_| knocker.send_datagram(knock.request()));
        game.step();
    }
    let answers = knocker.receive();
    assert_eq!(answers.len(), 59);
    assert!(
        answers
            .iter()
            .all(|answer| answer.len() <= knock.request().len())
    );
}
