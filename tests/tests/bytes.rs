//! What the benchmark's workloads cost on the wire. The simulated network makes the counts exact, so any
//! change to them shows here. Each is also held to its target.

#[path = "../workload/mod.rs"]
mod workload;

use std::time::Duration;

use muster_server::Settings;
use muster_server::renet::{ConnectionConfig, DefaultChannel};
use muster_tests::{ClientId, Faults, Harness, Net, Traffic};

use crate::workload::{CALM_PING, Change, Lag, Row, Script};

const SEED: u64 = 0;
const TICK_RATE: u64 = 60;

/// A script whose players are all alive.
struct Match {
    game: Harness,
    script: Script,
    clients: Vec<ClientId>,
}

impl Match {
    /// The first `connected` of the players get a client.
    fn new(players: usize, connected: usize, channels: Option<ConnectionConfig>) -> Self {
        Self::of(Script::new(SEED, players), connected, channels)
    }

    fn of(mut script: Script, connected: usize, channels: Option<ConnectionConfig>) -> Self {
        let mut game = host_with(script.rows(), channels);
        let clients = script.rows()[..connected]
            .iter()
            .map(|row| game.connect(row.key.as_str()))
            .collect::<Vec<_>>();
        game.run_until(|game| {
            clients
                .iter()
                .all(|client| game[*client].mirror().is_synced())
        });
        script
            .spawn_all()
            .iter()
            .for_each(|change| change.apply_to(game.authority()));
        game.run_for(Duration::from_millis(250));
        Self {
            game,
            script,
            clients,
        }
    }

    fn idle_tick(&mut self) {
        self.game.step();
    }

    fn play_tick(&mut self) -> Vec<Change> {
        let changes = self.script.next_tick();
        changes
            .iter()
            .for_each(|change| change.apply_to(self.game.authority()));
        self.game.step();
        changes
    }

    /// Queues the game's own messages for one tick: 200 bytes to each client, and 20 from it.
    fn stream(&mut self) {
        self.game
            .host()
            .broadcast_message(DefaultChannel::Unreliable, vec![0; 200])
            .unwrap();
        for &client in &self.clients {
            self.game[client]
                .send_message(DefaultChannel::Unreliable, vec![0; 20])
                .unwrap();
        }
    }

    fn note_tick(&self, lag: &mut Lag, changes: &[Change]) {
        lag.note_tick(changes, |client, key| {
            self.game[self.clients[client]]
                .roster()
                .get(key)
                .map(Row::from)
        });
    }

    /// What is sent, both ways, in this many seconds of such ticks.
    fn traffic(&mut self, seconds: u64, mut tick: impl FnMut(&mut Self)) -> Traffic {
        let before = self.sent();
        (0..seconds * TICK_RATE).for_each(|_| tick(self));
        let after = self.sent();
        Traffic {
            datagrams: after.datagrams - before.datagrams,
            bytes: after.bytes - before.bytes,
        }
    }

    fn sent(&self) -> Traffic {
        let nodes = self
            .clients
            .iter()
            .map(|client| self.game.node(*client))
            .chain([self.game.host_node()]);
        nodes
            .map(|node| node.sent())
            .fold(Traffic::default(), |total, sent| Traffic {
                datagrams: total.datagrams + sent.datagrams,
                bytes: total.bytes + sent.bytes,
            })
    }

    #[track_caller]
    fn assert_current(&self) {
        assert!(
            self.clients
                .iter()
                .all(|client| self.game.is_current(*client)),
            "a mirror is behind"
        );
    }
}

fn host_with(rows: &[Row], channels: Option<ConnectionConfig>) -> Harness {
    let mut game = Harness::new(
        Net::simulated(SEED),
        workload::settings(rows.len()),
        None,
        channels,
    );
    rows.iter().for_each(|row| row.seat(game.authority()));
    game
}

/// The bytes both ways and the time, from a joiner's first datagram until its mirror is whole.
fn whole_join(others: usize) -> (u64, Duration) {
    let script = Script::new(SEED, others + 1);
    let mut game = host_with(script.rows(), None);
    game.net().set_faults(Faults {
        delay: 3 * game.tick_length(),
        ..Faults::default()
    });
    let client = game.connect(script.rows()[others].key.as_str());
    game.step();
    let time = game.run_until(|game| game.is_current(client));
    (
        game.host_node().sent().bytes + game.node(client).sent().bytes,
        time,
    )
}

/// The bytes both ways in this many seconds of play.
fn match_bytes(players: usize, connected: usize, seconds: u64) -> u64 {
    let mut played = Match::new(players, connected, None);
    let traffic = played.traffic(seconds, |played| drop(played.play_tick()));
    played.assert_current();
    traffic.bytes
}

/// The bytes both ways in 20 seconds of 64 players on a bad link, and the p99 of their lag in ticks.
fn lossy_bytes_and_p99() -> (u64, u64) {
    let (mut lossy, mut lag) = (Match::new(64, 64, None), Lag::new(64));
    let delay = 2 * lossy.game.authority().settings().tick_length();
    lossy.game.net().set_faults(Faults {
        delay,
        ..Faults::loss(0.1)
    });
    let traffic = lossy.traffic(20, |lossy| {
        let changes = lossy.play_tick();
        lossy.note_tick(&mut lag, &changes);
    });
    for _ in 0..TICK_RATE {
        lossy.idle_tick();
        lossy.note_tick(&mut lag, &[]);
    }
    lossy.assert_current();
    (traffic.bytes, lag.percentile(99))
}

#[track_caller]
fn assert_meets(target: u64, measured: u64) {
    assert!(
        measured <= target,
        "{measured} is over the target of {target}"
    );
}

#[test]
fn an_idle_match_sends_only_heartbeats() {
    let mut idle = Match::new(64, 64, None);
    assert_eq!(
        idle.traffic(20, Match::idle_tick),
        Traffic {
            datagrams: 2_484,
            bytes: 157_708
        }
    );
    idle.assert_current();
}

#[test]
fn a_match_of_64_costs_each_client_at_most_2700_bytes_a_second() {
    let bytes = match_bytes(64, 64, 20);
    assert_meets(2_700, bytes.div_ceil(64 * 20));
    assert_eq!(bytes, 3_399_552);
}

/// A client's traffic does not depend on how many of the other players have a connection.
#[test]
fn a_match_of_1000_costs_each_client_at_most_7400_bytes_a_second() {
    let bytes = match_bytes(1000, 20, 5);
    assert_meets(7_400, bytes.div_ceil(20 * 5));
    assert_eq!(bytes, 648_666);
}

#[test]
fn a_whole_join_is_within_its_bytes() {
    let bytes = [10, 64, 1000].map(|others| whole_join(others).0);
    for (target, bytes) in [3_000, 5_100, 37_500].into_iter().zip(bytes) {
        assert_meets(target, bytes);
    }
    assert_eq!(bytes, [2_925, 4_923, 37_047]);
}

#[test]
fn a_whole_join_takes_three_round_trips() {
    let round_trip = 6 * Settings::default().tick_length();
    assert_eq!(whole_join(64).1, 3 * round_trip);
}

#[test]
fn a_match_whose_pings_may_wait_costs_each_client_at_most_1100_bytes_a_second() {
    let mut calm = Match::new(64, 64, None);
    calm.game.authority().declare(CALM_PING).unwrap();
    let bytes = calm.traffic(20, |calm| drop(calm.play_tick())).bytes;
    calm.game.run_for(Duration::from_millis(300));
    calm.assert_current();
    assert_meets(1_100, bytes.div_ceil(64 * 20));
    assert_eq!(bytes, 1_362_703);
}

#[test]
fn a_change_to_one_member_of_a_struct_costs_each_reader_at_most_24_bytes() {
    let mut typed = Match::of(Script::new(SEED, 64).with_loadouts(SEED), 64, None);
    let readings = typed.script.clone().loadout_readings(20 * TICK_RATE as u32);
    let bytes = typed.traffic(20, |typed| drop(typed.play_tick())).bytes;
    typed.assert_current();
    let added = bytes - match_bytes(64, 64, 20);
    assert_meets(24, added.div_ceil(readings as u64));
    assert_eq!((added, readings), (58_097, 2_638));
}

#[test]
fn a_lossy_match_has_a_p99_of_four_ticks_on_at_most_5000_bytes_a_second() {
    let (bytes, p99_ticks) = lossy_bytes_and_p99();
    assert_meets(5_000, bytes.div_ceil(64 * 20));
    assert_meets(4, p99_ticks);
    assert_eq!((bytes, p99_ticks), (6_246_971, 4));
}

#[test]
fn a_small_frame_shares_the_datagram_of_the_games_own_message() {
    let mut busy = Match::new(64, 64, Some(ConnectionConfig::default()));
    let traffic = busy.traffic(2, |busy| {
        busy.stream();
        busy.play_tick();
    });
    busy.assert_current();
    let one_each_way_in_every_tick = 2 * 64 * 2 * TICK_RATE;
    assert_eq!(traffic.datagrams, one_each_way_in_every_tick);
}
