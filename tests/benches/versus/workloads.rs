//! The workloads, and one run of each.

use clap::ValueEnum;
use muster_tests::workload::{Lag, Row, Script};

use crate::common::{TICK, TICK_RATE};
use crate::contenders::Contender;
use crate::figures::{Figures, Measure};
use crate::game::Game;
use crate::relay::Conditions;
use crate::session::{Session, Tally};

/// Long enough for the joins and the first spawns to be delivered and acknowledged.
const WARM_UP_TICKS: u32 = 15;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Workload {
    /// 64 players, and nothing happens for 20 s.
    #[value(name = "idle-64")]
    Idle64,
    /// 64 players ping, die, score and respawn for 20 s.
    #[value(name = "match-64")]
    Match64,
    /// 1000 players do so for 5 s.
    #[value(name = "match-1000")]
    Match1000,
    /// match-64, while the game sends each client 200 bytes a tick and gets 20 back.
    #[value(name = "game-64")]
    Game64,
    /// One client joins 64 players.
    #[value(name = "join-64")]
    Join64,
    /// One client joins 1000 players.
    #[value(name = "join-1000")]
    Join1000,
    /// match-64 with 2 ticks of delay and 10% loss each way.
    #[value(name = "lossy-64")]
    Lossy64,
}

impl Workload {
    pub fn run(self, contender: Contender, seed: u64) -> Figures {
        let usual = Match {
            players: 64,
            seconds: 20,
            is_idle: false,
            game: Game::Silent,
            faults: None,
        };
        let lossy = Conditions {
            delay_ticks: 2,
            loss: 0.1,
        };
        match self {
            Self::Idle64 => Match {
                is_idle: true,
                ..usual
            }
            .play(contender, seed),
            Self::Match64 => usual.play(contender, seed),
            Self::Match1000 => Match {
                players: 1000,
                seconds: 5,
                ..usual
            }
            .play(contender, seed),
            Self::Game64 => Match {
                game: Game::Streaming,
                ..usual
            }
            .play_against_idle(contender, seed),
            Self::Join64 => join(contender, 64, seed),
            Self::Join1000 => join(contender, 1000, seed),
            Self::Lossy64 => Match {
                faults: Some(lossy),
                ..usual
            }
            .play(contender, seed),
        }
    }
}

/// A time in which every player is a connected client.
#[derive(Clone, Copy)]
struct Match {
    players: usize,
    seconds: u32,
    is_idle: bool,
    game: Game,
    faults: Option<Conditions>,
}

impl Match {
    fn ticks(self) -> u32 {
        self.seconds * TICK_RATE
    }

    fn play(self, contender: Contender, seed: u64) -> Figures {
        let mut script = Script::new(seed, self.players);
        let mut session = Session::start(contender, script.rows(), self.game, seed);
        session.connect(script.rows());
        session.step(&script.spawn_all());
        (0..WARM_UP_TICKS).for_each(|_| session.step(&[]));
        session.tally = Tally::default();
        session.relay.take_traffic();
        session.relay.conditions = self.faults.unwrap_or_default();

        let mut lag = self.faults.map(|_| Lag::new(self.players));
        for _ in 0..self.ticks() {
            let changes = if self.is_idle {
                Vec::new()
            } else {
                script.next_tick()
            };
            session.step(&changes);
            lag.iter_mut()
                .for_each(|lag| lag.note_tick(&changes, |client, key| session.row_in(client, key)));
        }
        let mut figures = self.rates(&mut session);

        // Only faults earn more time: without them, a change must arrive in the tick that makes it.
        if let Some(lag) = &mut lag {
            session.step_until("current mirrors", |session| {
                lag.note_tick(&[], |client, key| session.row_in(client, key));
                lag.is_settled()
            });
            figures.insert(
                Measure::P99,
                lag.percentile(99) as f64 * TICK.as_secs_f64() * 1e3,
            );
        }
        session.verify(script.rows());
        figures
    }

    /// The totals, and how far they are above those of the same match with a roster that never changes.
    fn play_against_idle(self, contender: Contender, seed: u64) -> Figures {
        let idle = Self {
            is_idle: true,
            ..self
        }
        .play(contender, seed);
        let mut figures = self.play(contender, seed);
        let added = |measure| figures[&measure] - idle[&measure];
        let added = [
            (Measure::AddedServerCpu, added(Measure::ServerCpu)),
            (Measure::AddedWire, added(Measure::Wire)),
            (
                Measure::AddedDatagrams,
                100.0 * added(Measure::Datagrams) / idle[&Measure::Datagrams],
            ),
        ];
        figures.extend(added);
        figures
    }

    fn rates(self, session: &mut Session) -> Figures {
        let (
            Tally {
                server_cpu,
                client_cpu,
                game_messages,
            },
            (down, up),
        ) = (&session.tally, session.relay.take_traffic());
        let sent = if self.game == Game::Streaming {
            2 * self.players * self.ticks() as usize
        } else {
            0
        };
        assert_eq!(*game_messages, sent, "the game's messages that arrived");

        let micros_per_tick = |seconds: f64| seconds * 1e6 / f64::from(self.ticks());
        let per_client_second =
            |count: u64| count as f64 / self.players as f64 / f64::from(self.seconds);
        Figures::from([
            (
                Measure::ServerCpu,
                micros_per_tick(server_cpu.as_secs_f64()),
            ),
            (
                Measure::ClientCpu,
                micros_per_tick(client_cpu.as_secs_f64()) / self.players as f64,
            ),
            (Measure::WireDown, per_client_second(down.bytes)),
            (Measure::WireUp, per_client_second(up.bytes)),
            (Measure::Wire, per_client_second(down.bytes + up.bytes)),
            (
                Measure::Datagrams,
                per_client_second(down.datagrams + up.datagrams),
            ),
        ])
    }
}

/// The bytes are encrypted, so the roster's share is found by difference: a join to an empty server has
/// the same handshake, tickets and own row.
fn join(contender: Contender, others: usize, seed: u64) -> Figures {
    let script = Script::new(seed, others + 1);
    let joiner = &script.rows()[others..];
    let bytes_until_whole = |rows: &[Row]| {
        let mut session = Session::start(contender, rows, Game::Silent, seed);
        session.connect(joiner);
        session.verify(rows);
        let (down, _) = session.relay.take_traffic();
        down.bytes as f64
    };
    let (alone, among_others) = (bytes_until_whole(joiner), bytes_until_whole(script.rows()));
    Figures::from([
        (Measure::RosterBytes, among_others - alone),
        (Measure::EntryBytes, alone),
    ])
}
