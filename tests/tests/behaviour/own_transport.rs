//! `Replicator` and `Follower`, on a transport that loses every third packet.

use muster_client::{Follower, State};
use muster_server::{PeerId, Refusal, Replicator, Request};

use crate::*;

const TICK: Duration = Duration::from_millis(16);
const PEER: PeerId = PeerId(1);

struct Pair {
    server: Replicator,
    client: Follower,
    packets: u32,
}

impl Pair {
    fn new() -> Self {
        Self {
            server: Replicator::new(authority(defaults)),
            client: Follower::new(""),
            packets: 0,
        }
    }

    fn run(&mut self) {
        let Self {
            server,
            client,
            packets,
        } = self;
        let mut arrives = || {
            *packets += 1;
            *packets % 3 != 0
        };
        for _ in 0..60 {
            client.advance(TICK);
            client.flush(|packet| {
                if arrives() {
                    server.receive(PEER, packet);
                }
            });
            server.advance(TICK);
            server.flush(|_, packet| {
                if arrives() {
                    client.receive(packet);
                }
            });
        }
    }

    fn connect(&mut self) {
        self.server.open(PEER, "ada");
        self.client.open();
        self.run();
    }
}

#[test]
fn a_player_joins_asks_drops_comes_back_and_is_kicked() {
    let mut pair = Pair::new();
    pair.connect();
    pair.client
        .mirror_mut()
        .request(Request::switch("red").unwrap())
        .unwrap();
    pair.run();
    assert_eq!(pair.client.mirror().me().unwrap().team, "red");

    pair.server.close(PEER);
    pair.client.close();
    assert!(!record(pair.server.authority(), "ada").is_connected());
    assert_eq!(pair.client.mirror().state(), &State::Reconnecting);
    pair.connect();
    assert_eq!(
        pair.client.mirror().roster(),
        pair.server.authority().roster()
    );
    assert_eq!(pair.client.mirror().me().unwrap().team, "red");

    pair.server.authority_mut().kick("ada", "bye").unwrap();
    let kicked = Refusal::Kicked {
        reason: "bye".into(),
    };
    assert_eq!(pair.server.take_ended_seats()[0].reason, kicked);
    for _ in 0..3 {
        pair.run();
    }
    assert_eq!(pair.client.mirror().state(), &State::Closed(kicked));
    assert_eq!(
        (pair.client.is_open(), pair.server.poll_closed()),
        (false, Some(PEER))
    );
}

#[test]
fn a_game_can_check_credentials_and_save_a_seat_before_its_client_is_told() {
    let mut pair = Pair::new();
    pair.server.open_deferred(PEER, "ada");
    pair.client.open_with(b"open sesame");
    pair.run();
    let greeting = pair.server.poll_greeting().unwrap();
    assert_eq!(
        (greeting.peer, greeting.credentials),
        (PEER, b"open sesame".into())
    );
    assert!(pair.server.authority().roster().is_empty());

    assert!(pair.server.seat(PEER));
    pair.run();
    assert_eq!(keys(pair.server.authority().roster()), ["ada"]);
    assert_eq!(pair.client.mirror().state(), &State::Connecting);

    pair.server.welcome(PEER);
    pair.run();
    assert!(pair.client.mirror().is_synced());
    assert_eq!(pair.server.position(PEER), Some(pair.client.position()));
}
