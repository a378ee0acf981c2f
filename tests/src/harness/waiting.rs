//! Stepping until something has happened.

use std::net::SocketAddr;
use std::time::Duration;

use muster_client::{Connection, State};
use muster_server::{MoveStage, Refusal, Request, Tick};

use super::{ClientId, Harness};
use crate::Machine;

/// Virtual time after which waiting for something fails the test.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

impl Harness {
    /// Steps for a virtual time.
    pub fn run_for(&mut self, time: Duration) {
        let ticks = time.div_duration_f64(self.tick_length()).round() as u64;
        for _ in 0..ticks {
            self.step();
        }
    }

    /// Steps until something holds, and says how much virtual time that took.
    #[track_caller]
    pub fn run_until(&mut self, mut holds: impl FnMut(&mut Self) -> bool) -> Duration {
        let start = self.net.now();
        while !holds(self) {
            assert!(
                self.net.now() < start + LONGEST_WAIT,
                "it did not happen within {LONGEST_WAIT:?} of virtual time"
            );
            self.step();
        }
        self.net.now() - start
    }

    /// Whether a client's mirror is whole, and equals its host's roster as that player may see it.
    pub fn is_current(&self, client: ClientId) -> bool {
        let mirror = self
            .running(client)
            .map(Connection::mirror)
            .filter(|mirror| mirror.is_synced());
        let Some((mirror, me)) = mirror.and_then(|mirror| Some((mirror, mirror.me()?))) else {
            return false;
        };
        let hosts = self.machines.iter().filter_map(Machine::running);
        hosts
            .filter(|host| host.move_stage() != MoveStage::Redirected)
            .any(|host| *mirror.roster() == host.roster().as_seen_by(&me.key))
    }

    /// Steps at least once, and until every client that runs is current, queued or closed.
    ///
    /// The game's code may change something in every tick, so that no mirror ever equals its host. With
    /// such code, it is enough for a mirror to show the tick of that first step.
    #[track_caller]
    pub fn settle(&mut self) -> Duration {
        self.step();
        let with_code = self.machines.iter().filter(|machine| machine.has_code());
        let goals: Vec<(SocketAddr, Tick)> = with_code
            .filter_map(Machine::running)
            .map(|host| (host.local_addr(), host.authority().tick()))
            .collect();
        let has_reached_goal = |connection: &Connection| {
            let mirror = connection.mirror();
            let is_reached = |(host, tick): &(SocketAddr, Tick)| {
                connection.server_addrs().contains(host) && mirror.roster_tick() >= *tick
            };
            mirror.is_synced() && goals.iter().any(is_reached)
        };
        self.run_until(|harness| {
            harness.clients().all(|client| {
                harness.running(client).is_none_or(|connection| {
                    matches!(
                        connection.mirror().state(),
                        State::Closed(_) | State::Queued { .. }
                    ) || has_reached_goal(connection)
                        || harness.is_current(client)
                })
            })
        })
    }

    /// Steps until a client is whole or has closed, and says which.
    #[track_caller]
    pub fn outcome(&mut self, client: ClientId) -> Result<(), Refusal> {
        self.run_until(|harness| {
            matches!(
                harness[client].mirror().state(),
                State::Synced | State::Closed(_)
            )
        });
        if let State::Closed(reason) = self[client].mirror().state() {
            Err(reason.clone())
        } else {
            Ok(())
        }
    }

    /// Steps until a client has closed, and says why.
    #[track_caller]
    pub fn closed(&mut self, client: ClientId) -> Refusal {
        self.run_until(|harness| matches!(harness[client].mirror().state(), State::Closed(_)));
        self.outcome(client).expect_err("it has closed")
    }

    /// Sends a request from a client, and steps until its answer has come.
    #[track_caller]
    pub fn request(&mut self, client: ClientId, request: Request) -> Result<(), Refusal> {
        let sent = self[client].mirror_mut().request(request)?;
        self.clients[client.0].awaited = Some(sent);
        self.run_until(|harness| harness.clients[client.0].answer.is_some());
        let client = &mut self.clients[client.0];
        client.awaited = None;
        client.answer.take().expect("it has come")
    }
}
