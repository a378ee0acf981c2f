//! One contender's server and clients, stepped together through a relay.

use std::time::Duration;

use crate::common::{TICK_RATE, cpu_time};
use crate::contenders::{Client, Contender, Server};
use crate::game::Game;
use crate::relay::Relay;
use crate::workload::{Change, Row};

/// Ticks after which waiting for the mirrors fails the run.
const PATIENCE: u64 = 30 * TICK_RATE as u64;

/// What the steps so far have cost and delivered.
#[derive(Debug, Default)]
pub struct Tally {
    pub server_cpu: Duration,
    /// Of all the clients together.
    pub client_cpu: Duration,
    /// The game's messages that have arrived, at either end.
    pub game_messages: usize,
}

pub struct Session {
    pub relay: Relay,
    pub tally: Tally,
    pub server: Box<dyn Server>,
    clients: Vec<Box<dyn Client>>,
    seats: usize,
    pub tick: u64,
}

impl Session {
    /// A server with these rows, and no client yet.
    pub fn start(contender: Contender, rows: &[Row], game: Game, seed: u64) -> Self {
        let server = contender.start(rows, game);
        let relay = Relay::new(server.addr(), seed);
        Self {
            relay,
            tally: Tally::default(),
            server,
            clients: Vec::new(),
            seats: rows.len(),
            tick: 0,
        }
    }

    /// Starts a client for each of these rows, and steps until all have the whole roster.
    pub fn connect(&mut self, rows: &[Row]) {
        self.clients.extend(
            rows.iter()
                .map(|row| self.server.dial(&row.key, self.relay.open_lane())),
        );
        self.step_until("whole mirrors", |session| {
            session
                .clients
                .iter()
                .all(|client| client.row_count() == session.seats)
        });
    }

    /// One tick: the server, then each client. Without a delay, they get its datagrams in the same tick.
    pub fn step(&mut self, changes: &[Change]) {
        let Self {
            relay,
            tally,
            server,
            clients,
            tick,
            ..
        } = self;
        tally.server_cpu += cpu_time(|| tally.game_messages += server.step(changes));
        relay.forward(*tick);
        tally.client_cpu += cpu_time(|| {
            clients
                .iter_mut()
                .for_each(|client| tally.game_messages += client.step())
        });
        relay.forward(*tick);
        *tick += 1;
    }

    /// Steps without changes until something holds after a step.
    pub fn step_until(&mut self, what: &str, mut holds: impl FnMut(&Self) -> bool) {
        let has_held = (0..PATIENCE).any(|_| {
            self.step(&[]);
            holds(self)
        });
        assert!(has_held, "no {what} after {PATIENCE} ticks");
    }

    /// A row in one client's mirror.
    pub fn row_in(&self, client: usize, key: &str) -> Option<Row> {
        self.clients[client].row(key)
    }

    /// Panics unless the server has these rows, and every mirror equals the server.
    pub fn verify(&self, expected: &[Row]) {
        assert_eq!(
            self.server.row_count(),
            expected.len(),
            "rows on the server"
        );
        let served = expected.iter().map(|expected| {
            let row = self
                .server
                .row(&expected.key)
                .expect("the server has the row");
            // Muster puts the id of the real connection there.
            assert_eq!(
                row,
                Row {
                    peer: row.peer,
                    ..expected.clone()
                },
                "the server differs from the script"
            );
            row
        });
        let served: Vec<Row> = served.collect();
        for (client, own) in self.clients.iter().zip(&served) {
            for row in &served {
                let visible = self
                    .server
                    .loadout(&row.key)
                    .filter(|_| row.team == own.team);
                assert_eq!(client.loadout(&row.key), visible, "a loadout in a mirror");
            }
            assert_eq!(client.row_count(), served.len(), "rows in a mirror");
            for row in &served {
                assert_eq!(
                    client.row(&row.key).as_ref(),
                    Some(row),
                    "a mirror differs from the server"
                );
            }
        }
    }
}
