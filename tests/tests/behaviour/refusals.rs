//! Each way of being turned away reaches the client as a typed reason, with a fifth of all datagrams lost.

use std::time::Duration;

use muster_server::{PeerId, Refusal, Replicator};
use muster_shared::protocol::link::Link;
use muster_shared::protocol::wire::{self, Control, Upstream, WireRefusal};
use muster_tests::{ClientId, Faults, Harness};

use crate::*;

fn under_loss(expected: Refusal, story: impl Fn(&mut Harness, ClientId) -> ClientId) {
    for seed in 0..25 {
        let mut game = Harness::simulated(
            seed,
            settings(|settings| {
                (settings.roster.max_players, settings.game_version) = (1, "2.0".into())
            }),
        );
        game.net().set_faults(Faults {
            delay: Duration::from_millis(30),
            ..Faults::loss(0.2)
        });
        let ada = game.join("ada");
        let refused = story(&mut game, ada);
        assert_eq!(game.closed(refused), expected, "seed {seed}");
    }
}

#[test]
fn full() {
    under_loss(Refusal::Full { seats: 1 }, |game, _| game.connect("bob"));
}

#[test]
fn banned() {
    let banned = Refusal::Banned {
        reason: "spam".into(),
    };
    under_loss(banned.clone(), |game, ada| {
        game.authority().ban("ada", "spam").map(|()| ada).unwrap()
    });
    under_loss(banned, |game, _| {
        game.authority()
            .ban("bob", "spam")
            .map(|()| game.connect("bob"))
            .unwrap()
    });
}

#[test]
fn kicked_also_while_away() {
    let kicked = Refusal::Kicked {
        reason: "idle".into(),
    };
    under_loss(kicked.clone(), |game, ada| {
        game.authority().kick("ada", "idle").map(|()| ada).unwrap()
    });
    under_loss(kicked, |game, ada| {
        game.crash(ada);
        game.authority().kick("ada", "idle").unwrap();
        game.restart(ada);
        ada
    });
}

#[test]
fn seat_expired() {
    under_loss(Refusal::SeatExpired, |game, ada| {
        game.crash(ada);
        game.run_until(|game| game.roster().is_empty());
        game.restart(ada);
        ada
    });
}

#[test]
fn replaced() {
    under_loss(Refusal::Replaced, |game, ada| {
        game.connect("ada");
        ada
    });
}

#[test]
fn shutdown() {
    under_loss(Refusal::Shutdown { seats_saved: false }, |game, ada| {
        game.host().shut_down();
        game.run_until(|game| game.host().is_stopped());
        game.crash_host();
        ada
    });
}

#[test]
fn the_games_version() {
    under_loss(
        Refusal::WrongGameVersion {
            server: "2.0".into(),
            client: "1.9".into(),
        },
        |game, _| {
            let ticket = game.host().ticket("ada").unwrap();
            game.connect_with(|client| client.ticket(ticket).game_version("1.9"))
        },
    );
}

#[test]
fn musters_version() {
    let (mut server, mut link, mut packet) = (
        Replicator::new(authority(defaults)),
        Link::new(Duration::ZERO, 1000),
        Vec::new(),
    );
    server.open(PeerId(1), "ada");
    link.push(
        Upstream::Hello {
            protocol: 3,
            game_version: "",
            credentials: &[],
        }
        .to_bytes(),
    );
    link.poll_packet(Duration::ZERO, &mut packet);
    server.receive(PeerId(1), &packet);
    server.flush(|_, packet| assert_eq!(link.receive(Duration::ZERO, packet), Ok(None)));
    let goodbye = Control::Goodbye(WireRefusal(Refusal::WrongProtocol {
        server: 2,
        client: 3,
    }));
    assert_eq!(
        wire::decode(link.next_message().unwrap().unwrap()),
        Ok(goodbye)
    );
}
