use std::collections::HashMap;
use std::time::Duration;

use muster_client::Connection;
use muster_server::{Issuer, Join, PrivateKey, Refusal, Ticket, TicketError};
use muster_shared::udp::datagram::{self, Datagram};
use muster_tests::{Faults, RawClient};

use crate::*;

#[test]
fn a_backend_needs_only_the_key_and_the_address() {
    let private_key = PrivateKey::generate();
    let on_any_port = settings(|settings| settings.net.bind.set_port(0));
    let mut host = muster_server::Host::builder(on_any_port)
        .private_key(private_key.clone())
        .bind()
        .unwrap();
    let backend = Issuer::new(private_key.to_base64().parse().unwrap(), host.local_addr());
    let line = backend
        .mint(Join::new("ada").name("Ada").party("duo").team("red"))
        .unwrap()
        .to_base64();

    let mut client = Connection::connect(line.parse().unwrap()).unwrap();
    while *client.mirror().state() == muster_client::State::Connecting {
        client.update(Duration::from_millis(1));
        host.update(Duration::from_millis(1));
    }
    let me = client.mirror().me().unwrap();
    assert_eq!(
        (me.name.as_str(), me.party.as_deref(), me.team.as_str()),
        ("Ada", Some("duo"), "red")
    );
}

#[test]
fn the_longest_claims_fit_and_only_the_name_gives_way() {
    let mut game = harness(defaults);
    let client = game.join(
        Join::new("k".repeat(64))
            .party("p".repeat(64))
            .team("red")
            .name("𠮷".repeat(40)),
    );
    assert_eq!(game[client].mirror().me().unwrap().name, "𠮷".repeat(27));
}

#[test]
fn a_wrong_expired_or_spent_ticket_changes_nothing() {
    let mut game = harness(defaults);
    let (used, unused) = (
        game.host().ticket("ada").unwrap(),
        game.host().ticket("ada").unwrap(),
    );
    let ada = game.connect_with(|client| client.ticket(used.clone()));
    game.settle();
    game.host_events();
    let mut other_host = Harness::simulated(2, settings(defaults));
    let foreign = other_host
        .host()
        .ticket("ada")
        .unwrap()
        .via(game.host().local_addr());

    let mut present = |ticket: Ticket, wait| {
        game.run_for(wait);
        let thief = game.connect_with(|client| client.ticket(ticket));
        game.closed(thief)
    };
    assert_eq!(present(used, seconds(0)), Refusal::TicketSpent);
    assert_eq!(present(foreign, seconds(0)), Refusal::TicketInvalid);
    assert_eq!(present(unused, seconds(601)), Refusal::TicketInvalid);
    assert_eq!(game.host_events(), []);
    assert!(game.is_current(ada));
}

#[test]
fn replaying_everything_that_a_client_sent_takes_no_seat() {
    let mut game = harness(defaults);
    let ada = game.connect("ada");
    game.node(ada).tap();
    game.settle();
    game[ada].disconnect();
    game.settle();
    game.host_events();
    let mut eavesdropper = RawClient::new(&mut game, "unused");
    for datagram in game.node(ada).tap() {
        eavesdropper.send_datagram(&datagram);
        game.step();
        let answered: usize = eavesdropper.receive().iter().map(Vec::len).sum();
        assert!(answered <= 18.min(datagram.len()));
    }
    assert_eq!(game.host_events(), []);
}

#[test]
fn no_two_packets_leave_under_one_key_and_sequence() {
    let mut game = harness(defaults);
    game.net().set_faults(Faults {
        duplication: 0.3,
        ..Faults::loss(0.3)
    });
    // One client at a time, so that everything the host sends is under that client's key.
    for round in 0..12 {
        game.host_node().tap();
        let client = game.join(round.to_string());
        for score in 0..30 {
            game.authority()
                .set_score(&round.to_string(), score)
                .unwrap();
            game.step();
        }
        game.authority().kick(&round.to_string(), "").unwrap();
        game.closed(client);
        game.run_for(seconds(3));
        let mut by_sequence = HashMap::new();
        for sent in game.host_node().tap() {
            if matches!(
                datagram::classify(&sent),
                Some(Datagram::Handshake | Datagram::Session)
            ) {
                assert_eq!(
                    *by_sequence
                        .entry(datagram::sequence(&sent))
                        .or_insert_with(|| sent.clone()),
                    sent
                );
            }
        }
        assert!(by_sequence.len() > 30);
    }
}

#[test]
fn secrets_stay_out_of_debug_output() {
    let mut game = harness(defaults);
    let (ticket, ada) = (game.host().ticket("bob").unwrap(), game.join("ada"));
    assert_eq!(
        format!("{ticket:?}"),
        format!("Ticket {{ server_addr: {}, .. }}", ticket.server_addr())
    );
    assert_eq!(format!("{:?}", PrivateKey::generate()), "PrivateKey(..)");
    let everything = format!(
        "{:?} {:?} {:?}",
        game.running_host().unwrap().issuer(),
        game.running_host(),
        game[ada]
    );
    // A key printed as bytes, under whatever name, would be a long list of numbers.
    assert!(everything.split(['[', ']']).all(|list| {
        list.split(", ")
            .filter(|item| item.parse::<u8>().is_ok())
            .count()
            < 16
    }));
}

#[test]
fn a_ticket_is_read_as_people_save_it_and_a_broken_one_says_how() {
    let ticket = harness(defaults).host().ticket("ada").unwrap();
    let line = ticket.to_base64();
    assert_eq!(
        format!(" {}\r\n{}\r\n", &line[..76], &line[76..]).parse(),
        Ok(ticket.clone())
    );
    assert_eq!("\n".parse::<Ticket>(), Err(TicketError::Empty));
    assert_eq!(
        "not a ticket!".parse::<Ticket>(),
        Err(TicketError::NotBase64)
    );
    assert_eq!(line[..400].parse::<Ticket>(), Err(TicketError::Damaged));

    let mut token = muster_shared::udp::ticket::into_token(ticket);
    token.server_addresses[0] = None;
    assert_eq!(
        muster_shared::udp::ticket::from_token(token),
        Err(TicketError::Damaged)
    );
    assert!(PrivateKey::from_bytes([0; 32]).is_err());
}

#[test]
fn a_used_resume_ticket_is_never_challenged_again_however_many_follow_it() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.node(ada).tap();
    game.restart(ada);
    game.settle();
    let request = game
        .node(ada)
        .tap()
        .into_iter()
        .find(|sent| sent.len() == datagram::REQUEST_BYTES)
        .unwrap();
    for key in 0..4200 {
        RawClient::new(&mut game, &key.to_string()).send_handshake(seconds(0));
        (key % 30 == 0).then(|| game.step());
    }
    let mut eavesdropper = RawClient::new(&mut game, "unused");
    game.step();
    eavesdropper.send_datagram(&request);
    game.step();
    assert_eq!(
        eavesdropper.receive(),
        [datagram::Notice::Spent.about(&request)]
    );
}
