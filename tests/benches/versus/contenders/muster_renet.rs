//! Muster as one more channel of a game's own renet.

use std::net::SocketAddr;

use muster_client::RenetMirror;
use muster_server::{MusterChannel, RenetHost, Roster};
use renet::ServerEvent;

use super::muster::{HasRoster, follow, play};
use super::stock::{StockClient, StockServer};
use super::{Client, Server};
use crate::common::TICK;
use crate::game::Game;
use crate::workload::{self, CALM_PING, Change, Row};

pub struct AdapterServer {
    stock: StockServer,
    host: RenetHost,
    channel: MusterChannel,
}

impl AdapterServer {
    pub fn new(rows: &[Row], game: Game) -> Self {
        let mut channels = game.channels(Vec::new(), Vec::new());
        let channel = MusterChannel::add_to(&mut channels, 0).expect("the id is free");
        let mut host = RenetHost::new(workload::settings(rows.len()), channel)
            .expect("the settings are valid");
        rows.iter().for_each(|row| row.seat(host.authority_mut()));
        Self {
            stock: StockServer::new(rows.len(), channels, game),
            host,
            channel,
        }
    }
}

impl HasRoster for AdapterServer {
    fn roster(&self) -> &Roster {
        self.host.roster()
    }
}

impl Server for AdapterServer {
    fn addr(&self) -> SocketAddr {
        self.stock.backend.addr
    }

    fn dial(&self, key: &str, via: SocketAddr) -> Box<dyn Client> {
        Box::new(AdapterClient {
            stock: self.stock.dial(key, via),
            mirror: RenetMirror::new(self.channel),
        })
    }

    fn let_pings_wait(&mut self) -> bool {
        self.host.authority_mut().declare(CALM_PING).is_ok()
    }

    fn step(&mut self, changes: &[Change]) -> usize {
        self.stock.step(|stock| {
            while let Some(event) = stock.renet.get_event() {
                if let ServerEvent::ClientConnected { client_id } = event {
                    self.host.admit(client_id, stock.key_of(client_id));
                }
            }
            self.host.receive(TICK, &mut stock.renet);
            play(self.host.authority_mut(), changes);
            self.host.send(&mut stock.renet);
        })
    }
}

struct AdapterClient {
    stock: StockClient,
    mirror: RenetMirror,
}

impl HasRoster for AdapterClient {
    fn roster(&self) -> &Roster {
        self.mirror.roster()
    }
}

impl Client for AdapterClient {
    fn step(&mut self) -> usize {
        self.stock.step(|renet| {
            self.mirror.update(TICK, renet);
            follow(self.mirror.mirror_mut());
        })
    }
}
