use std::collections::HashMap;
use std::time::Duration;

use muster_client::Connection;
use muster_server::{Issuer, Join, PrivateKey, Refusal, Ticket, TicketError};
use muster_shared::protocol::link::Link;
use muster_shared::protocol::wire::{self, Control, Upstream, WireRefusal};
use muster_shared::udp::datagram::{self, ConnectionId, Datagram, Notice};
use muster_shared::udp::noise::{Initiator, Secret};
use muster_shared::udp::payload::{self, Packet};
use muster_shared::udp::ticket::{PROTOCOL_ID, from_token, into_token};
use muster_tests::{Faults, RawClient};
use renetcode::{ClientAuthentication, ConnectToken, NetcodeClient};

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
    assert_eq!(game[client].mirror().me().unwrap().name, "𠮷".repeat(26));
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
    assert_eq!(present(unused, seconds(601)), Refusal::TicketExpired);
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
                Some(
                    Datagram::Challenge
                        | Datagram::KeepAlive
                        | Datagram::Payload
                        | Datagram::Disconnect
                )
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

    let mut token = into_token(ticket);
    token.server_addresses[0] = None;
    assert_eq!(
        muster_shared::udp::ticket::from_token(token),
        Err(TicketError::Damaged)
    );
    assert!(PrivateKey::from_bytes([0; 32]).is_err());
}

#[test]
fn a_used_return_ticket_is_never_challenged_again_however_many_follow_it() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.node(ada).tap();
    game.restart(ada);
    game.settle();
    let request = game
        .node(ada)
        .tap()
        .into_iter()
        .find(|sent| sent.len() == 8 + datagram::REQUEST_BYTES)
        .unwrap();
    for key in 0..4200 {
        RawClient::new(&mut game, &key.to_string()).send_handshake(seconds(0));
        (key % 30 == 0).then(|| game.step());
    }
    let mut eavesdropper = RawClient::new(&mut game, "unused");
    game.step();
    // Under another id, since the first still has its connection.
    let request = &request[8..];
    eavesdropper.send_with_id(request);
    game.step();
    assert_eq!(eavesdropper.receive(), [Notice::Spent.about(request)]);
}

/// A host, and somebody's own minter for it.
struct OwnMinter {
    net: Net,
    host: muster_server::Host,
}

impl OwnMinter {
    const KEY: [u8; 32] = [7; 32];

    fn new() -> Self {
        let net = Net::simulated(1);
        let host = muster_server::Host::builder(settings(defaults))
            .network(std::sync::Arc::new(net.node()));
        let host = host
            .private_key(PrivateKey::from_bytes(Self::KEY).unwrap())
            .bind()
            .unwrap();
        Self { net, host }
    }

    fn dial(&self, client_id: u64, claims: &[u8]) -> Connection {
        let mut user_data = [0; 256];
        user_data[..claims.len()].copy_from_slice(claims);
        let node = self.net.node();
        let now = muster_server::Network::unix_time(&node);
        let addrs = vec![self.host.local_addr()];
        let token = ConnectToken::generate(
            now,
            PROTOCOL_ID,
            60,
            client_id,
            10,
            addrs,
            Some(&user_data),
            &Self::KEY,
        );
        let ticket = from_token(token.unwrap()).unwrap();
        Connection::builder()
            .network(std::sync::Arc::new(node))
            .ticket(ticket)
            .connect()
            .unwrap()
    }

    fn run(&mut self, clients: &mut [Connection]) {
        for _ in 0..10 {
            self.host.update(seconds(1) / 60);
            for client in clients.iter_mut() {
                client.update(seconds(1) / 60);
            }
        }
    }
}

#[test]
fn a_ticket_with_bad_contents_gets_the_true_reason_and_is_counted() {
    let cases: [(&[u8], &str); 4] = [
        (&[255; 256], "its user data cannot be read"),
        (
            b"\x02\x03ada",
            "its user data does not start with its client id",
        ),
        (
            b"\x01",
            "its key is empty, too long or has a control character",
        ),
        (b"\x01\x07guest:1", "its key is a guest's"),
    ];
    let mut minter = OwnMinter::new();
    for (claims, problem) in cases {
        let mut client = [minter.dial(1, claims)];
        minter.run(&mut client);
        let refusal = Refusal::TicketUnreadable {
            problem: problem.into(),
        };
        assert_eq!(
            client[0].mirror().state(),
            &muster_client::State::Closed(refusal)
        );
    }
    assert_eq!(minter.host.bad_tickets(), 4);
}

#[test]
fn a_minter_may_use_one_client_id_again_and_for_anybody() {
    let mut minter = OwnMinter::new();
    let mut clients = vec![
        minter.dial(1, b"\x01\x03ada"),
        minter.dial(1, b"\x01\x03bob"),
    ];
    minter.run(&mut clients);
    clients.push(minter.dial(1, b"\x01\x03ada"));
    minter.run(&mut clients);
    let states: Vec<_> = clients
        .iter()
        .map(|client| client.mirror().state().name())
        .collect();
    assert_eq!(states, ["closed", "synced", "synced"]);
    assert_eq!(keys(minter.host.roster()), ["ada", "bob"]);
}

#[test]
fn a_ticket_belongs_to_the_first_connection_that_shows_it() {
    let mut game = harness(defaults);
    let ticket = game.host().ticket("ada").unwrap();
    let [mut first, mut moved, mut other] =
        [(); 3].map(|()| RawClient::with_ticket(&mut game, ticket.clone()));
    moved.id = first.id;
    for client in [&mut first, &mut moved, &mut other] {
        client.send_handshake(seconds(0));
        game.step();
    }
    assert_eq!(
        first.receive(),
        moved.receive(),
        "one challenge, at any address"
    );
    assert!(matches!(
        datagram::classify(&other.receive()[0]),
        Some(Datagram::Notice(Notice::Spent, _))
    ));
}

#[test]
fn a_client_of_protocol_1_is_told_that_its_version_is_wrong() {
    let mut game = harness(defaults);
    let mut old = RawClient::new(&mut game, "ada");
    old.id = None;
    old.finish_handshake(&mut game);
    let mut link = Link::new(Duration::ZERO, 1000);
    let mut packet = Vec::new();
    link.push(
        Upstream::Hello {
            protocol: 1,
            game_version: "",
            credentials: &[],
        }
        .to_bytes(),
    );
    link.poll_packet(Duration::ZERO, &mut packet);
    old.send_payload(&packet);
    game.step();
    old.receive();
    link.receive(Duration::ZERO, &old.payloads[0]).unwrap();
    let goodbye = Control::Goodbye(WireRefusal(Refusal::WrongProtocol {
        server: 2,
        client: 1,
    }));
    assert_eq!(
        wire::decode(link.next_message().unwrap().unwrap()),
        Ok(goodbye)
    );
}

fn guests_token(game: &mut Harness) -> ConnectToken {
    let mut asker = RawClient::new(game, "unused");
    let mut handshake = Initiator::guest(&Secret::generate(), "Ada");
    asker.send_datagram(handshake.request());
    game.step();
    let mut token = handshake.finish(&asker.receive()[0]).unwrap().unwrap();
    token.server_addresses[0] = Some(game.host().local_addr());
    token
}

fn backends_token(game: &mut Harness) -> ConnectToken {
    into_token(game.host().ticket("ada").unwrap())
}

fn raw_client(game: &mut Harness, token: ConnectToken) -> RawClient {
    RawClient::with_ticket(game, from_token(token).unwrap())
}

/// Answers one ticket's challenge with another's, and gives the client that did so.
fn echo_another_challenge(
    game: &mut Harness,
    token: fn(&mut Harness) -> ConnectToken,
) -> RawClient {
    let (first, second) = (token(game), token(game));
    let mut hearing = raw_client(game, first.clone());
    let mut deaf = raw_client(game, second.clone());
    hearing.send_handshake(seconds(0));
    deaf.send_handshake(seconds(0));
    game.step();
    deaf.receive();

    let connect_token = ConnectToken {
        server_to_client_key: first.server_to_client_key,
        ..second
    };
    let mut mixed =
        NetcodeClient::new(seconds(0), ClientAuthentication::Secure { connect_token }).unwrap();
    mixed.process_packet(&mut hearing.receive()[0]);
    deaf.send_with_id(mixed.update(seconds(0)).unwrap().0);
    game.run_for(seconds(5));
    deaf
}

#[test]
fn the_echo_of_another_tickets_challenge_proves_no_address() {
    let mut game = harness(|settings| settings.net.guests = true);
    let mut guest = echo_another_challenge(&mut game, guests_token);
    assert_eq!(guest.receive().len(), 0);

    // This may be a minter's mistake, which its client is told once it has proved its address.
    assert_only_challenged(echo_another_challenge(&mut game, backends_token));
}

#[test]
fn a_backends_ticket_proves_no_address_by_its_handshake() {
    let mut game = harness(defaults);
    let player = RawClient::connect(&mut game, "ada");
    game.run_for(seconds(5));
    assert_only_challenged(player);
}

fn assert_only_challenged(mut player: RawClient) {
    player.receive();
    assert!(!player.payloads.is_empty());
    let mut packets = player
        .payloads
        .iter()
        .flat_map(|sent| payload::packets(sent));
    assert!(packets.all(|packet| matches!(packet, Ok(Packet::PathChallenge(_)))));
}

/// Shows a ticket under an id whose lane is 0, and says what came back.
fn show_on_lane_0(game: &mut Harness, token: ConnectToken) -> (RawClient, Option<Datagram>) {
    let mut client = raw_client(game, token);
    client.id = client.id.map(|id| ConnectionId(id.0 & !0xffff));
    client.send_handshake(seconds(0));
    game.step();
    let answer = datagram::classify(&client.receive()[0]);
    (client, answer)
}

#[test]
fn a_client_cannot_pick_its_lane() {
    let mut game = harness(|settings| settings.net.guests = true);
    let token = guests_token(&mut game);
    let (_, answer) = show_on_lane_0(&mut game, token);
    assert!(matches!(answer, Some(Datagram::Notice(Notice::Invalid, _))));

    let token = backends_token(&mut game);
    let (mut client, answer) = show_on_lane_0(&mut game, token);
    assert_eq!(answer, Some(Datagram::Challenge));
    client.send_handshake(seconds(0));
    game.run_for(seconds(2));
    assert_eq!(client.receive().len(), 0);
}

#[test]
fn handshakes_on_one_lane_are_limited_and_keep_nobody_else_out() {
    let mut game = harness(defaults);
    let challenged = (0..200).filter(|_| {
        let token = backends_token(&mut game);
        show_on_lane_0(&mut game, token).1 == Some(Datagram::Challenge)
    });
    assert_eq!(challenged.count(), 128);
    game.join("bob");
}
