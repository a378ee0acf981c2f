//! What a game writes for itself in an afternoon: a map of rows, all of them to a joiner, and each tick's
//! changed rows to everybody, encoded once.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use bincode::config::standard;
use renet::{SendType, ServerEvent};

use super::stock::{StockClient, StockServer};
use super::{Client, Rows, Server};
use crate::game::{self, Game};
use crate::workload::{Change, Row};

const CHANNEL: u8 = 0;
/// renet's default.
const RESEND_TIME: Duration = Duration::from_millis(300);

/// Either end: its transport, and its rows by key.
pub struct Plain<Stock> {
    stock: Stock,
    rows: HashMap<String, Row>,
}

pub type PlainServer = Plain<StockServer>;

impl<Stock> Rows for Plain<Stock> {
    fn row_count(&self) -> usize {
        self.rows.len()
    }

    fn row(&self, key: &str) -> Option<Row> {
        self.rows.get(key).cloned()
    }
}

impl PlainServer {
    pub fn new(rows: &[Row], game: Game) -> Self {
        let reliable = game::channel(
            CHANNEL,
            SendType::ReliableOrdered {
                resend_time: RESEND_TIME,
            },
        );
        Self {
            stock: StockServer::new(rows.len(), game.channels(vec![reliable], Vec::new()), game),
            rows: rows
                .iter()
                .map(|row| (row.key.clone(), row.clone()))
                .collect(),
        }
    }
}

impl Server for PlainServer {
    fn addr(&self) -> SocketAddr {
        self.stock.backend.addr
    }

    fn dial(&self, key: &str, via: SocketAddr) -> Box<dyn Client> {
        Box::new(Plain {
            stock: self.stock.dial(key, via),
            rows: HashMap::new(),
        })
    }

    fn step(&mut self, changes: &[Change]) -> usize {
        self.stock.step(|StockServer { renet, .. }| {
            while let Some(event) = renet.get_event() {
                if let ServerEvent::ClientConnected { client_id } = event {
                    renet.send_message(client_id, CHANNEL, encode(self.rows.values()));
                }
            }
            let mut changed = Vec::new();
            for Change { key, action, .. } in changes {
                self.rows
                    .get_mut(key)
                    .expect("the player is seated")
                    .apply(*action);
                if !changed.contains(&key) {
                    changed.push(key);
                }
            }
            if !changed.is_empty() {
                renet.broadcast_message(
                    CHANNEL,
                    encode(changed.into_iter().map(|key| &self.rows[key])),
                );
            }
        })
    }
}

impl Client for Plain<StockClient> {
    fn step(&mut self) -> usize {
        self.stock.step(|renet| {
            while let Some(message) = renet.receive_message(CHANNEL) {
                self.rows.extend(
                    decode(&message)
                        .into_iter()
                        .map(|row| (row.key.clone(), row)),
                );
            }
        })
    }
}

fn encode<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<u8> {
    bincode::serde::encode_to_vec(rows.collect::<Vec<_>>(), standard())
        .expect("a vector takes every write")
}

fn decode(message: &[u8]) -> Vec<Row> {
    bincode::serde::decode_from_slice(message, standard())
        .expect("the server sends rows")
        .0
}
