//! The ways to replicate a roster, behind one interface.

mod muster;
mod muster_renet;
mod plain;
#[cfg(feature = "peers")]
mod replicon;
mod stock;

use std::net::SocketAddr;

use clap::ValueEnum;

use crate::game::Game;
use crate::workload::{Change, Loadout, Row};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Contender {
    /// Muster's Host and Connection.
    Muster,
    /// Muster's adapter on renet's stock transport.
    MusterRenet,
    /// Whole changed rows, as bincode on renet's reliable channel.
    Plain,
    /// bevy_replicon over renet, with a row as six components.
    #[cfg(feature = "peers")]
    Replicon,
}

impl Contender {
    pub fn is_peer(self) -> bool {
        !matches!(self, Self::Muster | Self::MusterRenet)
    }

    /// A server that has these rows.
    pub fn start(self, rows: &[Row], game: Game) -> Box<dyn Server> {
        match self {
            Self::Muster => Box::new(muster::MusterServer::new(rows, game)),
            Self::MusterRenet => Box::new(muster_renet::AdapterServer::new(rows, game)),
            Self::Plain => Box::new(plain::PlainServer::new(rows, game)),
            #[cfg(feature = "peers")]
            Self::Replicon => Box::new(replicon::RepliconServer::new(rows, game)),
        }
    }
}

/// The roster as one end has it. Reading it is never timed.
pub trait Rows {
    fn row_count(&self) -> usize;

    fn row(&self, key: &str) -> Option<Row>;

    /// Only Muster carries these.
    fn loadout(&self, _key: &str) -> Option<Loadout> {
        None
    }
}

pub trait Server: Rows {
    fn addr(&self) -> SocketAddr;

    /// A client with a secure token for this player, which reaches the server at `via`.
    fn dial(&self, key: &str, via: SocketAddr) -> Box<dyn Client>;

    /// Lets a ping wait for 250 ms, and says whether it can. If not, its game must hold them back.
    fn let_pings_wait(&mut self) -> bool {
        false
    }

    /// All of one tick: receives, makes the changes, drains its events and sends. Gives the number of the
    /// game's messages that had come.
    fn step(&mut self, changes: &[Change]) -> usize;
}

pub trait Client: Rows {
    /// All of one tick: receives, applies, drains its events and sends. Gives the number of the game's
    /// messages that had come.
    fn step(&mut self) -> usize;
}
