//! A time in which every player is a connected client.

use crate::common::{TICK, TICK_RATE};
use crate::contenders::Contender;
use crate::figures::{Figures, Measure};
use crate::game::Game;
use crate::relay::Conditions;
use crate::session::{Session, Tally};
use crate::workload::{Action, Change, Lag, Script};

/// Long enough for the joins and the first spawns to be delivered and acknowledged.
const WARM_UP_TICKS: u32 = 15;
/// 250 ms.
const CALM_TICKS: u32 = TICK_RATE / 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Play {
    Idle,
    Usual,
    Calm,
    Typed,
}

#[derive(Clone, Copy)]
pub struct Match {
    pub contender: Contender,
    pub seed: u64,
    pub players: usize,
    pub seconds: u32,
    pub play: Play,
    pub game: Game,
    pub faults: Option<Conditions>,
}

/// A peer's game holds pings back until another change leaves, or the oldest has waited long enough.
/// That work is not timed.
#[derive(Default)]
struct HeldPings {
    changes: Vec<Change>,
    ticks_waited: u32,
}

impl HeldPings {
    fn pass(&mut self, changes: Vec<Change>) -> Vec<Change> {
        let is_urgent = changes
            .iter()
            .any(|change| !matches!(change.action, Action::Ping(_)));
        self.ticks_waited += u32::from(!self.changes.is_empty());
        self.changes.extend(changes);
        if is_urgent || self.ticks_waited >= CALM_TICKS {
            return std::mem::take(self).changes;
        }
        Vec::new()
    }
}

impl Match {
    pub fn ticks(self) -> u32 {
        self.seconds * TICK_RATE
    }

    fn script(self) -> Script {
        let script = Script::new(self.seed, self.players);
        if self.play == Play::Typed {
            script.with_loadouts(self.seed)
        } else {
            script
        }
    }

    /// Everybody is connected and alive, and nothing has been counted.
    pub fn warm_up(self) -> (Script, Session) {
        let mut script = self.script();
        let mut session = Session::start(self.contender, script.rows(), self.game, self.seed);
        session.connect(script.rows());
        session.step(&script.spawn_all());
        for _ in 0..WARM_UP_TICKS {
            session.step(&[]);
        }
        session.tally = Tally::default();
        session.relay.take_traffic();
        session.relay.conditions = self.faults.unwrap_or_default();
        (script, session)
    }

    pub fn play(self) -> Figures {
        let (mut script, mut session) = self.warm_up();
        let holds_pings = self.play == Play::Calm && !session.server.let_pings_wait();
        let mut held = HeldPings::default();
        let mut lag = self.faults.map(|_| Lag::new(self.players));
        for _ in 0..self.ticks() {
            let changes = match self.play {
                Play::Idle => Vec::new(),
                _ if holds_pings => held.pass(script.next_tick()),
                _ => script.next_tick(),
            };
            session.step(&changes);
            if let Some(lag) = &mut lag {
                lag.note_tick(&changes, |client, key| session.row_in(client, key));
            }
        }
        let mut figures = self.rates(&mut session);

        // Only calm and faults earn more time: otherwise a change must arrive in the tick that makes it.
        if self.play == Play::Calm {
            for _ in 0..=CALM_TICKS {
                session.step(&held.pass(Vec::new()));
            }
        }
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

    /// The totals, and what the loadouts add for each change and each client that may see it.
    pub fn play_with_loadouts(self) -> Figures {
        let typed = Self {
            play: Play::Typed,
            ..self
        };
        let mut figures = typed.play();
        let added_rate = figures[&Measure::Wire] - self.play()[&Measure::Wire];
        let added_bytes = added_rate * self.players as f64 * f64::from(self.seconds);
        let mut script = typed.script();
        script.spawn_all();
        let readings = script.loadout_readings(self.ticks());
        figures.insert(Measure::BytesPerChange, added_bytes / readings as f64);
        figures
    }

    /// The totals, and how far they are above those of the same match with a roster that never changes.
    pub fn play_against_idle(self) -> Figures {
        let idle = Self {
            play: Play::Idle,
            ..self
        }
        .play();
        let mut figures = self.play();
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
        let Tally {
            server_cpu,
            client_cpu,
            game_messages,
        } = &session.tally;
        let (down, up) = session.relay.take_traffic();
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
