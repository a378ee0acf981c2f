//! A connection is not an address, or a socket.

use std::io::ErrorKind;
use std::net::{Ipv6Addr, UdpSocket};
use std::sync::Arc;

use muster_client::State;
use muster_server::{Host, Refusal};
use muster_tests::{Faults, RawClient};

use crate::*;

fn delayed(millis: u64) -> Faults {
    Faults {
        delay: Duration::from_millis(millis),
        ..Faults::default()
    }
}

#[test]
fn a_new_address_costs_no_event_no_snapshot_and_no_message() {
    for mut game in [
        with_channels(),
        Harness::new(
            Net::loopback(0),
            settings(defaults),
            None,
            Some(Default::default()),
        ),
    ] {
        let ada = game.join("ada");
        game.authority().set_alive("ada", true).unwrap();
        game.settle();
        let before = game.roster().get("ada").cloned();
        game.host_events();
        game.events(ada);

        game.node(ada).change_address().unwrap();
        game.host().send_message("ada", RELIABLE, "down").unwrap();
        game[ada].send_message(RELIABLE, "up").unwrap();
        game.run_for(seconds(15));
        assert_eq!(game[ada].receive_message(RELIABLE).unwrap(), "down");
        assert_eq!(
            game.host().receive_messages(RELIABLE),
            [(key("ada"), "up".into())]
        );
        assert_eq!((game.host_events(), game.events(ada)), (vec![], vec![]));
        assert_eq!(game.roster().get("ada").cloned(), before);
    }
}

#[test]
fn a_mirror_is_current_two_round_trips_after_its_first_datagram_from_a_new_address() {
    let mut game = harness(defaults);
    game.net().set_faults(delayed(50));
    let ada = game.join("ada");
    game.run_for(seconds(2));
    game.node(ada).change_address().unwrap();
    game.authority().set_score("ada", 1).unwrap();
    let sent = game.node(ada).sent();
    game.run_until(|game| game.node(ada).sent() != sent);
    let took = game.run_until(|game| game.is_current(ada));
    assert_eq!(took, 4 * 4 * game.tick_length(), "four ticks each way");
}

#[test]
fn a_copy_that_outruns_its_original_moves_nothing_and_earns_little() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    let mut copier = RawClient::new(&mut game, "unused");
    game.host_events();
    game.node(ada).tap();
    let mut copied = 0;
    let mut earned = 0;
    for tick in 0..600 {
        game.authority().set_score("ada", tick).unwrap();
        game.net().set_faults(delayed(50));
        game.step();
        game.net().set_faults(Faults::default());
        for datagram in game.node(ada).tap() {
            copied += datagram.len();
            copier.send_datagram(&datagram);
        }
        earned += copier.receive().iter().map(Vec::len).sum::<usize>();
        assert!(earned <= 3 * copied);
        assert!(
            game[ada].mirror().me().unwrap().score >= tick - 4,
            "the mirror is fed throughout"
        );
    }
    assert!(earned > 0, "the copies did start probes");
    assert!(
        game.host_events()
            .iter()
            .all(|event| matches!(event, Event::Changed { .. }))
    );
}

#[test]
fn a_first_join_survives_trouble_at_any_point() {
    let troubles: [fn(&mut Harness, ClientId); 5] = [
        |game, ada| game.node(ada).change_address().unwrap(),
        |game, ada| game.node(ada).break_sockets(ErrorKind::NotConnected),
        |game, ada| game.stall(ada, seconds(15)),
        |game, _| game.stall_host(seconds(15)),
        |game, ada| {
            game.node(ada).partition();
            game.run_for(seconds(11));
            game.node(ada).heal();
        },
    ];
    for (number, trouble) in troubles.into_iter().enumerate() {
        for is_guest in [false, true] {
            for steps in 0.. {
                // Without a window, a drop on the way would lose the seat.
                let mut game = harness(|settings| {
                    settings.roster.reconnect_window_sec = 0.0;
                    settings.net.guests = true;
                });
                game.net().set_faults(delayed(20));
                let ada = if is_guest {
                    guest(&mut game, "Ada")
                } else {
                    game.connect("ada")
                };
                for _ in 0..steps {
                    game.step();
                }
                if game[ada].mirror().is_synced() {
                    break;
                }
                trouble(&mut game, ada);
                assert_eq!(
                    game.outcome(ada),
                    Ok(()),
                    "trouble {number} after {steps} steps"
                );
                game.settle();
                assert_eq!(game.host_events().len(), 2, "a join and a side");
            }
        }
    }
}

#[test]
fn a_join_takes_three_round_trips() {
    let mut game = harness(defaults);
    game.net().set_faults(delayed(50));
    let ada = game.connect("ada");
    game.step();
    let took = game.run_until(|game| game[ada].mirror().is_synced());
    assert_eq!(
        took.div_duration_f64(game.tick_length()).round(),
        6.0 * 4.0,
        "four ticks each way"
    );
}

#[test]
fn a_clients_dead_socket_is_replaced_without_a_word() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.host_events();
    game.node(ada).break_sockets(ErrorKind::NotConnected);
    game.run_for(seconds(15));
    assert!(game.is_current(ada));
    assert_eq!(game.host_events(), []);
}

#[test]
fn a_hosts_dead_socket_is_reported_and_opened_again() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.host_events();
    game.host_node().break_sockets(ErrorKind::NotConnected);
    game.run_for(seconds(15));
    assert!(game.is_current(ada));
    assert_eq!(
        game.host_events(),
        [Event::SocketFailed {
            message: "not connected".into()
        }]
    );
}

#[test]
fn an_error_about_an_earlier_datagram_does_not_end_a_socket() {
    let mut game = harness(defaults);
    game.host_node().break_sockets(ErrorKind::ConnectionReset);
    game.run_for(seconds(2));
    assert_eq!(game.host_events(), []);
}

#[test]
fn none_of_musters_own_datagrams_is_over_1200_bytes() {
    let mut game = harness(|settings| settings.net.guests = true);
    let bulk: Vec<u8> = (0..16_000u32)
        .map(|byte| (byte.wrapping_mul(byte) >> 5) as u8)
        .collect();
    game.authority().set_match_meta("bulk", bulk).unwrap();
    let ada = guest(&mut game, &"名".repeat(2000));
    let nodes = [game.host_node().clone(), game.node(ada).clone()];
    let longest = || {
        nodes
            .iter()
            .flat_map(|node| node.tap())
            .map(|datagram| datagram.len())
            .max()
    };
    longest();
    game.settle();
    game.restart(ada);
    game.settle();
    game[ada].mirror_mut().ask(&"x".repeat(8000)).unwrap();
    game.node(ada).change_address().unwrap();
    game.run_for(seconds(1));
    assert_eq!(longest(), Some(1200));
}

#[test]
fn a_ticket_works_at_each_of_a_hosts_addresses_and_names() {
    let has_ipv6 = UdpSocket::bind((Ipv6Addr::LOCALHOST, 0)).is_ok();
    let mut game = Harness::loopback(settings(|settings| {
        settings.net.public_aliases = vec!["localhost".into()];
        if has_ipv6 {
            settings.net.bind = (Ipv6Addr::UNSPECIFIED, 0).into();
            settings.net.public_aliases.push("::1".into());
        }
    }));
    let addrs = game.host().issuer().server_addrs().to_vec();
    assert_eq!(addrs.len(), 1 + usize::from(has_ipv6));
    for addr in addrs {
        let ticket = game.host().ticket(addr.to_string()).unwrap().via(addr);
        let client = game.connect_with(|client| client.ticket(ticket));
        assert_eq!(game.outcome(client), Ok(()));
    }
    game.join("at any");
}

#[test]
fn a_dead_address_in_a_ticket_costs_no_time() {
    let mut game = harness(|settings| {
        settings.net.public_addr = Some("127.0.0.9:9".parse().unwrap());
        settings.net.public_aliases = vec!["127.0.0.1".into()];
    });
    let ada = game.connect("ada");
    assert!(game.run_until(|game| game.is_current(ada)) < Duration::from_millis(100));
}

/// A host whose tickets name a second address, at which another server runs.
struct Neighbours {
    game: Harness,
    other: Host,
}

impl Neighbours {
    fn new() -> Self {
        let net = Net::simulated(1);
        let other = Host::builder(settings(|settings| settings.net.bind.set_port(0)))
            .network(Arc::new(net.node()))
            .bind()
            .unwrap();
        let at_both = settings(|settings| {
            settings.net.public_aliases = vec![other.local_addr().to_string(), "127.0.0.1".into()];
        });
        let game = Harness::new(net, at_both, None, None);
        Self { game, other }
    }

    fn run_for(&mut self, time: Duration) {
        let until = self.game.net().now() + time;
        while self.game.net().now() < until {
            self.other.update(self.game.tick_length());
            self.game.step();
        }
    }

    /// The other server answers a second before the host does.
    fn race(&mut self) {
        self.game.stall_host(seconds(1));
        self.run_for(seconds(2));
    }
}

#[test]
fn another_server_at_one_of_a_tickets_addresses_ends_no_join_return_or_connection() {
    let mut both = Neighbours::new();
    let ada = both.game.connect("ada");
    both.race();
    assert!(both.game.is_current(ada));
    both.game.restart(ada);
    both.race();
    assert!(both.game.is_current(ada));

    both.game.host_events();
    both.game.stall_host(seconds(30));
    both.run_for(seconds(32));
    assert!(both.game.is_current(ada));
    assert_eq!(both.game.host_events(), []);
}

#[test]
fn a_ticket_is_refused_once_every_address_has_refused_it_or_stayed_silent() {
    let mut both = Neighbours::new();
    let ticket = both.game.host().ticket("ada").unwrap();
    both.game
        .connect_with(|client| client.ticket(ticket.clone()));
    both.race();
    let second = both
        .game
        .connect_with(|client| client.ticket(ticket.clone()));
    both.race();
    assert_eq!(
        both.game[second].mirror().state(),
        &State::Closed(Refusal::TicketSpent)
    );

    // The other server is updated no more.
    let third = both.game.connect_with(|client| client.ticket(ticket));
    both.game.run_for(seconds(4));
    assert_eq!(
        both.game[third].mirror().state(),
        &State::Closed(Refusal::TicketSpent)
    );
}
