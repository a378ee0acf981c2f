use std::net::{Ipv6Addr, UdpSocket};

use muster_server::Refusal;
use muster_shared::udp::noise::{Initiator, Secret};
use muster_tests::{ClientId, Faults, Harness, RawClient};

use crate::*;

fn open(settings: &mut Settings) {
    settings.net.guests = true;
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
        Initiator::guest(&Secret::generate(), &"名".repeat(2000)),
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

#[test]
fn a_guest_that_starts_again_takes_its_own_seat_back_without_the_password() {
    let mut game = harness(open);
    let ada = guest(&mut game, "Ada");
    game.settle();
    game.authority()
        .configure(|settings| settings.net.guest_password = Some("new".into()))
        .unwrap();
    let host = game.host().local_addr();
    game.restart_with(ada, |client| client.guest(host, "Ada"))
        .unwrap();
    assert_eq!(me(&mut game, ada).name, "Ada");
    assert_eq!(game.roster().len(), 1);
}

#[test]
fn the_password_is_never_in_clear_and_wrong_guesses_are_limited() {
    let mut game = harness(|settings| {
        open(settings);
        settings.net.guest_password = Some("swordfish".into());
    });
    assert!(!format!("{:?}", game.authority().settings()).contains("swordfish"));
    let host = game.host().local_addr();
    let try_password = |game: &mut Harness, password| {
        let client = game.connect_with(|client| client.guest(host, "Ada").password(password));
        game.node(client).tap();
        let outcome = game.outcome(client).map_err(|refusal| refusal.code());
        assert!(
            !game
                .node(client)
                .tap()
                .concat()
                .windows(9)
                .any(|bytes| bytes == b"swordfish")
        );
        outcome
    };
    assert_eq!(try_password(&mut game, "swordfish"), Ok(()));
    for _ in 0..10 {
        assert_eq!(try_password(&mut game, ""), Err("wrong_password"));
    }
    assert_eq!(try_password(&mut game, "swordfish"), Err("over_limit"));
    game.run_for(seconds(6));
    assert_eq!(try_password(&mut game, "swordfish"), Ok(()));
}
