//! Muster on its own socket, with the default settings but for the number of seats.

use std::hint::black_box;
use std::net::SocketAddr;

use muster_client::{Connection, Mirror};
use muster_server::{Authority, Host, Roster};

use super::{Client, Rows, Server};
use crate::common::TICK;
use crate::game::{self, Game};
use crate::workload::{self, CALM_PING, Change, LOADOUT, Loadout, Row};

/// An end that has a [`Roster`].
pub trait HasRoster {
    fn roster(&self) -> &Roster;
}

impl<T: HasRoster> Rows for T {
    fn row_count(&self) -> usize {
        self.roster().len()
    }

    fn row(&self, key: &str) -> Option<Row> {
        self.roster().get(key).map(Row::from)
    }

    fn loadout(&self, key: &str) -> Option<Loadout> {
        self.roster()
            .get(key)?
            .get(LOADOUT)
            .expect("it is a loadout")
    }
}

/// The game's part of a server's tick.
pub fn play(authority: &mut Authority, changes: &[Change]) {
    changes.iter().for_each(|change| change.apply_to(authority));
    while black_box(authority.poll_event()).is_some() {}
}

/// The game's part of a client's tick.
pub fn follow(mirror: &mut Mirror) {
    while black_box(mirror.poll_event()).is_some() {}
}

pub struct MusterServer {
    host: Host,
    game: Game,
}

impl MusterServer {
    pub fn new(rows: &[Row], game: Game) -> Self {
        let mut builder = Host::builder(workload::settings(rows.len()));
        if game == Game::Streaming {
            builder = builder.channels(game.channels(Vec::new(), Vec::new()));
        }
        let mut host = builder.bind().expect("the host starts");
        rows.iter().for_each(|row| row.seat(host.authority_mut()));
        Self { host, game }
    }
}

impl HasRoster for MusterServer {
    fn roster(&self) -> &Roster {
        self.host.roster()
    }
}

impl Server for MusterServer {
    fn addr(&self) -> SocketAddr {
        self.host.local_addr()
    }

    fn dial(&self, key: &str, via: SocketAddr) -> Box<dyn Client> {
        let ticket = self.host.ticket(key).expect("the key is valid");
        let mut builder = Connection::builder().ticket(ticket.via(via));
        if self.game == Game::Streaming {
            builder = builder.channels(self.game.channels(Vec::new(), Vec::new()));
        }
        Box::new(MusterClient {
            connection: builder.connect().expect("it has a ticket"),
            game: self.game,
        })
    }

    fn let_pings_wait(&mut self) -> bool {
        self.host.authority_mut().declare(CALM_PING).is_ok()
    }

    fn step(&mut self, changes: &[Change]) -> usize {
        let mut inputs = 0;
        self.host.receive(TICK);
        play(self.host.authority_mut(), changes);
        if self.game == Game::Streaming {
            inputs = self.host.receive_messages(game::CHANNEL).len();
            self.host
                .broadcast_message(game::CHANNEL, game::STATE)
                .expect("the channel is declared");
        }
        self.host.send();
        inputs
    }
}

struct MusterClient {
    connection: Connection,
    game: Game,
}

impl HasRoster for MusterClient {
    fn roster(&self) -> &Roster {
        self.connection.roster()
    }
}

impl Client for MusterClient {
    fn step(&mut self) -> usize {
        let mut states = 0;
        self.connection.receive(TICK);
        follow(self.connection.mirror_mut());
        if self.game == Game::Streaming && self.connection.mirror().is_synced() {
            states = std::iter::from_fn(|| self.connection.receive_message(game::CHANNEL)).count();
            self.connection
                .send_message(game::CHANNEL, game::INPUT)
                .expect("the channel has room");
        }
        self.connection.send();
        states
    }
}
