//! A small round-based 5 v 5: a lobby, a match server, ten headless players and an observer, on
//! loopback UDP in one thread. On the way a player drops, and the match moves to another host.
//!
//! Read `common`, `lobby`, `referee`, `actions` and `client`, in that order. This file only runs them.

mod actions;
mod backend;
mod client;
mod common;
mod lobby;
mod referee;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::error::Error;
use std::time::{Duration, Instant};

use muster_client::Connection;
use muster_server::{Host, Roster, Round};

use crate::client::Client;
use crate::common::{RESULTS, ROUND};

type Outcome = Result<(), Box<dyn Error>>;

struct Everything {
    lobby: Host,
    arena: Host,
    /// After a move, it leads late clients to the new one.
    old_arena: Option<Host>,
    clients: BTreeMap<String, (Connection, Client)>,
}

fn main() -> Outcome {
    let mut all = Everything {
        lobby: Host::bind(backend::settings())?,
        arena: Host::bind(backend::settings())?,
        old_arena: None,
        clients: BTreeMap::new(),
    };
    for account in backend::accounts() {
        let connection = Connection::connect(all.lobby.ticket(account.clone())?)?;
        all.clients
            .insert(account.key, (connection, Client::default()));
    }

    all.run_until(|roster| is_live_in(roster, 2))?;
    all.clients.remove("dee");

    all.run_until(|roster| is_live_in(roster, 3))?;
    let connection = Connection::connect(all.arena.ticket("dee")?)?;
    all.clients
        .insert("dee".into(), (connection, Client::default()));

    all.run_until(|roster| is_live_in(roster, 4))?;
    let new_arena = Host::builder(backend::settings())
        .import(all.arena.export())
        .bind()?;
    all.arena.redirect(new_arena.local_addr())?;
    all.old_arena = Some(std::mem::replace(&mut all.arena, new_arena));

    all.run_until(|roster| matches!(roster.get_match(RESULTS), Ok(Some(_))))
}

fn is_live_in(roster: &Roster, round: u8) -> bool {
    roster.round() == Round::Live && roster.get_match(ROUND) == Ok(Some(round))
}

impl Everything {
    /// Runs until the observer sees something.
    fn run_until(&mut self, holds: impl Fn(&Roster) -> bool) -> Outcome {
        let dt = backend::settings().tick_length();
        let deadline = Instant::now() + Duration::from_secs(60);
        while !holds(self.clients["caster"].0.roster()) {
            if Instant::now() > deadline {
                return Err("the match is stuck".into());
            }
            self.tick(dt)?;
            std::thread::sleep(dt);
        }
        Ok(())
    }

    fn tick(&mut self, dt: Duration) -> Outcome {
        self.lobby.receive(dt);
        lobby::tick(&mut self.lobby, self.arena.issuer())?;
        self.lobby.send();

        for host in [&mut self.arena].into_iter().chain(&mut self.old_arena) {
            host.receive(dt);
            referee::tick(host.authority_mut())?;
            host.send();
        }

        for (connection, client) in self.clients.values_mut() {
            connection.receive(dt);
            client.tick(connection.mirror_mut(), dt)?;
            connection.send();
        }
        Ok(())
    }
}
