//! The real host and connections in virtual time, with one seed picking the settings, the actions and
//! the faults. `SEEDS=17` replays one seed, and `SEEDS=0..10000` runs many.

mod actions;
mod fleet;
mod oracle;
mod queue;
mod replay;
mod settings;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use muster_client::{State, TeamSet};
use muster_tests::{ClientId, Faults, Harness, MemoryStorage, Net};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::oracle::Oracle;
use crate::replay::Replay;

const TROUBLE: Duration = Duration::from_secs(40);
const CATCH_UP: Duration = Duration::from_secs(2);
/// Long enough to notice a dead connection, and to make another.
const RECOVERY: Duration = Duration::from_secs(8);

/// How often each thing that the simulation is meant to cover did happen.
type Tally = BTreeMap<&'static str, u64>;

struct Player {
    key: String,
    client: Option<ClientId>,
    replay: Replay,
    wait: queue::Wait,
    /// Whether the server has been down since it was last whole, which may outlast its patience.
    is_excused: bool,
    /// Whether something other than silence may have ended its connection since it was last current.
    may_drop: bool,
    /// How long the host has run without reading a datagram of its, and how many it had read by then.
    silence: Duration,
    heard: u64,
}

struct Simulation {
    rng: Pcg64Mcg,
    game: Harness,
    players: Vec<Player>,
    teams: TeamSet,
    oracle: Oracle,
    tally: Tally,
    disk: MemoryStorage,
    is_stopping: bool,
    stalled_until: Duration,
    /// Ticks for which the game writes bulky metadata, so that slow clients fall behind.
    flood_ticks: u32,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let settings = settings::random(&mut rng);
        let storage = MemoryStorage::default();
        storage.set_latency(rng.random_range(0..6));
        let player = |number| Player {
            key: format!("player-{number}"),
            client: None,
            replay: Replay::default(),
            wait: Default::default(),
            is_excused: false,
            may_drop: true,
            silence: Duration::ZERO,
            heard: 0,
        };
        Self {
            players: (0..rng.random_range(3..=9)).map(player).collect(),
            teams: settings.teams.clone(),
            game: Harness::new(Net::simulated(seed), settings, Some(storage.clone()), None),
            oracle: Oracle::default(),
            tally: Tally::new(),
            disk: storage,
            is_stopping: false,
            stalled_until: Duration::ZERO,
            flood_ticks: 0,
            rng,
        }
    }

    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    fn run(mut self) -> Tally {
        while self.game.net().now() < TROUBLE {
            self.act();
            self.step();
        }
        self.heal();

        let (healed_at, mut stale_since) = (self.game.net().now(), BTreeMap::new());
        while self.game.net().now() < healed_at + RECOVERY {
            self.step();
            let now = self.game.net().now();
            for (key, client) in self.running() {
                let peer = self.game[client].mirror().me().and_then(|me| me.peer);
                let is_back = peer.is_some_and(|peer| self.game.roster().by_peer(peer).is_some());
                if is_back
                    && self.game[client].mirror().is_synced()
                    && !self.game.is_current(client)
                {
                    let since = *stale_since.entry(key.clone()).or_insert(now);
                    assert!(
                        now - since <= CATCH_UP,
                        "{key} is connected, and still behind {CATCH_UP:?} after {since:?}"
                    );
                } else {
                    stale_since.remove(&key);
                }
            }
        }
        for (key, client) in self.running() {
            let state = self.game[client].mirror().state();
            let host = self.game.running_host().unwrap().authority();
            // A bot whose seat is held does not yield.
            let staying = host
                .roster()
                .iter()
                .filter(|record| !record.bot || !record.is_connected())
                .count();
            let must_wait = matches!(state, State::Queued { .. })
                && staying as u32 >= host.settings().roster.max_players;
            assert!(
                matches!(state, State::Closed(_)) || must_wait || self.game.is_current(client),
                "{key} ends {state:?}"
            );
        }
        self.tally
    }

    fn running(&self) -> Vec<(String, ClientId)> {
        let running = |player: &Player| {
            Some((
                player.key.clone(),
                player
                    .client
                    .filter(|id| self.game.running(*id).is_some())?,
            ))
        };
        self.players.iter().filter_map(running).collect()
    }

    fn heal(&mut self) {
        self.game.net().set_faults(Faults::default());
        self.game.host_node().heal();
        self.game.host_node().set_clock_error(0);
        self.game.stall_host(Duration::ZERO);
        self.stalled_until = Duration::ZERO;
        self.disk.set_full(false);
        for (_, client) in self.running() {
            self.game.node(client).heal();
            self.game.node(client).limit_reading(None);
            self.game.stall(client, Duration::ZERO);
        }
        if self.game.running_host().is_none() || self.is_stopping {
            self.restart_host();
        }
    }

    fn step(&mut self) {
        self.check_host();
        self.game.step();
        self.count_silence();
        self.check_host();
        if let Some(host) = self.game.running_host() {
            self.oracle.remember(host.authority());
        }
        for player in 0..self.players.len() {
            self.check_client(player);
        }
    }
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else {
        return 0..200;
    };
    let number = |text: &str| {
        text.parse::<u64>()
            .expect("SEEDS is a number, or a range such as 0..1000")
    };
    text.split_once("..").map_or_else(
        || number(&text)..number(&text) + 1,
        |(from, to)| number(from)..number(to),
    )
}

/// Runs every seed, and names those that fail with how to replay them in this test.
fn run_seeds(test: &str, run: impl Fn(u64) -> Tally) -> Tally {
    let mut total = Tally::new();
    let mut failed = Vec::new();
    for seed in seeds() {
        let Ok(tally) = panic::catch_unwind(AssertUnwindSafe(|| run(seed))) else {
            eprintln!(
                "seed {seed} failed; replay it with: SEEDS={seed} cargo test -p muster-tests --test simulation {test}"
            );
            failed.push(seed);
            continue;
        };
        for (what, count) in tally {
            *total.entry(what).or_default() += count;
        }
    }
    println!("{total:#?}");
    assert_eq!(failed, [0; 0], "these seeds failed");
    total
}

#[test]
fn every_guarantee_holds_under_faults() {
    let seeds = seeds();
    let total = run_seeds("every_guarantee", |seed| Simulation::new(seed).run());
    if seeds.count() >= 100 {
        let covered = [
            "rejoin",
            "expiry",
            "resync after a reconnect",
            "resync after falling behind",
            "balance move",
            "server restart",
            "address change",
            "host stall",
            "clock step",
            "failing disk",
            "configure",
            "drop after silence",
            "turn in the queue",
        ];
        for what in covered {
            assert!(total.contains_key(what), "no {what} occurred");
        }
    }
}

#[test]
fn a_seed_replays_exactly() {
    assert_eq!(Simulation::new(3).run(), Simulation::new(3).run());
}
