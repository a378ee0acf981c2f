//! What Muster's guards assume of renet, renetcode and bincode. If an upgrade fails one of these, the
//! guard that it names needs another look.

use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use muster_server::renet::{ConnectionConfig, RenetClient};
use muster_shared::protocol::wire;
use muster_shared::udp::datagram::{self, Datagram};
use muster_shared::udp::ticket::PROTOCOL_ID;
use renetcode::{
    ClientAuthentication, ConnectToken, NetcodeClient, NetcodeServer, ServerAuthentication,
    ServerConfig, ServerResult,
};

fn addr(port: u16) -> SocketAddr {
    ([127, 0, 0, 1], port).into()
}

fn netcode() -> (NetcodeServer, NetcodeClient, Vec<u8>) {
    let (current_time, private_key) = (Duration::ZERO, [1; 32]);
    let authentication = ServerAuthentication::Secure { private_key };
    let config = ServerConfig {
        current_time,
        max_clients: 4,
        protocol_id: PROTOCOL_ID,
        public_addresses: vec![addr(1)],
        authentication,
    };
    let connect_token = ConnectToken::generate(
        current_time,
        PROTOCOL_ID,
        600,
        7,
        10,
        vec![addr(1)],
        None,
        &private_key,
    )
    .unwrap();
    let mut client =
        NetcodeClient::new(current_time, ClientAuthentication::Secure { connect_token }).unwrap();
    let request = client.update(Duration::ZERO).unwrap().0.to_vec();
    (NetcodeServer::new(config), client, request)
}

fn answer(server: &mut NetcodeServer, datagram: &[u8]) -> Option<Vec<u8>> {
    match server.process_packet(addr(2), &mut datagram.to_vec()) {
        ServerResult::PacketToSend { payload, .. }
        | ServerResult::ClientConnected { payload, .. } => Some(payload.to_vec()),
        _ => None,
    }
}

fn respond(client: &mut NetcodeClient, mut challenge: Vec<u8>) -> Vec<u8> {
    client.process_packet(&mut challenge);
    client.update(Duration::ZERO).unwrap().0.to_vec()
}

#[test]
fn a_request_shows_its_expiry_and_is_the_same_each_time() {
    let (_, mut client, request) = netcode();
    assert_eq!(datagram::classify(&request), Some(Datagram::Request));
    assert_eq!(
        request[..30],
        *b"\0NETCODE 1.02\0MUSTER\0\0\x58\x02\0\0\0\0\0\0"
    );
    assert_eq!(client.update(Duration::from_millis(249)), None);
    assert_eq!(client.update(Duration::from_millis(1)).unwrap().0, request);
}

#[test]
fn a_challenge_and_a_connections_first_packet_share_a_nonce() {
    let (mut server, mut client, request) = netcode();
    let challenge = answer(&mut server, &request).unwrap();
    let keep_alive = answer(&mut server, &respond(&mut client, challenge.clone())).unwrap();
    assert_eq!(
        [
            datagram::sequence(&challenge),
            datagram::sequence(&keep_alive)
        ],
        [0, 0]
    );
}

#[test]
fn a_token_works_again_from_the_same_address() {
    let (mut server, mut client, request) = netcode();
    let challenge = answer(&mut server, &request).unwrap();
    answer(&mut server, &respond(&mut client, challenge)).unwrap();
    server.disconnect(7);
    assert!(answer(&mut server, &request).is_some());
}

#[test]
fn a_denied_request_makes_netcode_forget_the_handshake() {
    let (mut server, mut client, request) = netcode();
    let challenge = answer(&mut server, &request).unwrap();
    server.set_max_clients(0);
    answer(&mut server, &request).unwrap();
    server.set_max_clients(4);
    assert_eq!(answer(&mut server, &respond(&mut client, challenge)), None);
}

#[test]
fn netcode_panics_on_what_classify_calls_junk() {
    for mut junk in [vec![0x95; 40], vec![0x75; 20]] {
        assert_eq!(datagram::classify(&junk), None);
        assert!(
            catch_unwind(AssertUnwindSafe(|| netcode()
                .1
                .process_packet(&mut junk)
                .is_some()))
            .is_err()
        );
    }
}

#[test]
fn renet_panics_on_a_slice_past_its_count() {
    let slice = [&[2, 0, 2, 0, 5, 2, 0x44, 0xb0][..], &[0; 1200]].concat();
    assert!(
        catch_unwind(|| RenetClient::new(ConnectionConfig::default()).process_packet(&slice))
            .is_err()
    );
}

#[test]
fn renet_acknowledges_acknowledgements_and_its_packets_start_below_5() {
    let mut renet = RenetClient::new(ConnectionConfig::default());
    renet.process_packet(&[4, 0, 0, 0, 0]);
    (0..3).for_each(|channel: u8| {
        [1, 2000]
            .into_iter()
            .for_each(|len| renet.send_message(channel, vec![0; len]))
    });
    let kinds: std::collections::BTreeSet<u8> = renet
        .get_packets_to_send()
        .iter()
        .map(|packet| packet[0])
        .collect();
    assert_eq!(kinds, (0..5).collect());
}

#[test]
fn bincode_has_short_varints_and_is_not_let_allocate_a_claimed_length() {
    assert_eq!(
        wire::encode(&(250u64, 251u64, -1i64)),
        [250, 251, 251, 0, 1]
    );
    assert!(wire::decode::<String>(&[253, 0, 0, 0, 0, 0, 1, 0, 0]).is_err());
}

#[test]
fn one_server_ignores_a_second_ticket_with_a_client_id_that_is_connected() {
    let (mut server, mut client, request) = netcode();
    let challenge = answer(&mut server, &request).unwrap();
    answer(&mut server, &respond(&mut client, challenge)).unwrap();
    let (_, _, mut second) = netcode();
    assert_eq!(
        server.process_packet(addr(3), &mut second),
        ServerResult::None
    );
}
