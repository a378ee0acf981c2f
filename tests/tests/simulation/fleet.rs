//! A move and a transfer under loss, with a crash of either host or of a client at any step.

use std::time::Duration;

use muster_client::State;
use muster_server::{Audience, Event, MoveStage, Roster, Settings};
use muster_tests::{ClientId, Faults, Harness, HostId, MemoryStorage, Net};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::settings::pick;
use crate::{Tally, run_seeds, seeds};

const OLD: HostId = HostId::FIRST;
const KEYS: [&str; 4] = ["ada", "bob", "cy", "dee"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Victim {
    Nobody,
    OldHost,
    NewHost,
    Client,
}

struct Fleet {
    game: Harness,
    clients: [ClientId; 4],
    new: Option<HostId>,
    /// What the new host is started with, each time.
    export: Option<Vec<u8>>,
    victim: Victim,
    /// The steps at which the victim crashes and is started again.
    crash_at: u32,
    restart_at: u32,
    steps: u32,
    /// That holds every seat, as after any crash.
    has_restored_running_match: bool,
    tally: Tally,
}

impl Fleet {
    fn new(seed: u64) -> Self {
        let rng = &mut Pcg64Mcg::seed_from_u64(seed);
        let disk = MemoryStorage::default();
        disk.set_latency(rng.random_range(0..8));
        let mut game = Harness::new(Net::simulated(seed), Settings::default(), Some(disk), None);
        let clients = KEYS.map(|key| game.join(key));
        for (key, score) in KEYS.into_iter().zip(1..) {
            let old = game.authority();
            old.set_alive(key, true).unwrap();
            old.set_score(key, score).unwrap();
            old.set_meta_for(key, "plan", key, Audience::Side).unwrap();
        }
        game.run_for(Duration::from_secs(2));
        game.net().set_faults(Faults {
            loss: pick(rng, &[0.0, 0.1, 0.3]),
            duplication: pick(rng, &[0.0, 0.2]),
            delay: Duration::from_millis(pick(rng, &[0, 25])),
            jitter: Duration::from_millis(pick(rng, &[0, 50])),
            ..Faults::default()
        });
        let crash_at = rng.random_range(0..50);
        Self {
            game,
            clients,
            new: None,
            export: None,
            victim: pick(
                rng,
                &[
                    Victim::Nobody,
                    Victim::OldHost,
                    Victim::NewHost,
                    Victim::Client,
                ],
            ),
            crash_at,
            restart_at: crash_at + pick(rng, &[0, 10, 200]),
            steps: 0,
            has_restored_running_match: false,
            tally: Tally::new(),
        }
    }

    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    fn stage(&mut self, host: Option<HostId>) -> Option<MoveStage> {
        Some(self.game.machine(host?).running()?.move_stage())
    }

    fn step(&mut self) {
        if self.steps == self.crash_at {
            self.crash();
        }
        if self.steps == self.restart_at {
            self.restart();
        }
        self.steps += 1;
        self.game.step();
    }

    fn crash(&mut self) {
        match (self.victim, self.new) {
            (Victim::OldHost, _) => {
                match self.stage(Some(OLD)) {
                    Some(MoveStage::Exported) => self.count("old host crashes when exported"),
                    Some(MoveStage::Redirecting) => {
                        self.count("old host crashes while redirecting")
                    }
                    Some(MoveStage::Redirected) => self.count("old host crashes when redirected"),
                    _ => self.count("old host crashes while running"),
                }
                self.game.crash_host();
            }
            (Victim::NewHost, Some(new)) => {
                match self.stage(Some(new)) {
                    Some(MoveStage::Imported) => self.count("new host crashes when imported"),
                    _ => self.count("new host crashes while running"),
                }
                self.game.machine(new).crash();
            }
            (Victim::Client, _) => {
                self.count("client crashes");
                self.game.crash(self.clients[0]);
            }
            _ => self.victim = Victim::Nobody,
        }
    }

    fn restart(&mut self) {
        let host = match (self.victim, self.new) {
            (Victim::OldHost, _) => {
                self.game.start_host(false);
                OLD
            }
            (Victim::NewHost, Some(new)) => {
                self.start_new_host(new);
                new
            }
            (Victim::Client, _) => return self.game.restart(self.clients[0]),
            _ => return,
        };
        self.has_restored_running_match = self.stage(Some(host)) == Some(MoveStage::Running);
    }

    fn start_new_host(&mut self, new: HostId) {
        let export = self.export.clone();
        let restarted = self.game.machine(new).restart_with(|host| match export {
            // It may hold an export that the old host had not saved, and so had to make again.
            Some(export) => host.import(export).fresh(true),
            None => host,
        });
        restarted.unwrap();
    }

    /// One turn of an operator who goes only by what the hosts say of themselves.
    fn operate_move(&mut self) {
        match (self.stage(Some(OLD)), self.stage(self.new)) {
            // Also after a crash that came before the freeze was saved.
            (Some(MoveStage::Running), _) => {
                let export = self.game.host().export();
                self.export = Some(export.clone());
                match self.new {
                    Some(new) => self.start_new_host(new),
                    None => {
                        self.new = self
                            .game
                            .add_host_with(Settings::default(), |host| {
                                host.import(export).fresh(true)
                            })
                            .ok()
                    }
                }
            }
            (Some(MoveStage::Exported), Some(MoveStage::Imported)) => {
                let addr = self.game.host_at(self.new.unwrap()).local_addr();
                self.game.host().redirect(addr).unwrap();
            }
            _ => {}
        }
    }

    fn run_move(mut self) -> Tally {
        let before = self.game.roster().clone();
        while self.steps < 60 * 30 {
            if self.steps % 6 == 2 {
                self.operate_move();
            }
            self.step();
            if self.stage(self.new) == Some(MoveStage::Running) {
                let old = self.stage(Some(OLD));
                assert!(
                    matches!(old, None | Some(MoveStage::Redirected)),
                    "the new host runs, and the old one is {old:?}"
                );
            }
        }
        self.game.net().set_faults(Faults::default());
        self.game.settle();

        let new = self.game.host_at(self.new.unwrap());
        assert_eq!(lasting_part(new.roster()), lasting_part(&before));
        for client in self.clients {
            assert!(
                self.game.is_current(client),
                "{:?}",
                self.game[client].mirror().state()
            );
            assert_eq!(self.game[client].server_addrs(), [new.local_addr()]);
        }
        if !self.has_restored_running_match {
            // A client that is started again after it has arrived takes its seat as after any drop.
            let spared = usize::from(self.victim == Victim::Client);
            assert!(
                new.roster().iter().skip(spared).all(|record| record.alive),
                "{:?}",
                new.roster()
            );
            self.count("move that nobody left the world in");
        }
        self.tally
    }

    fn run_transfer(mut self) -> Tally {
        let new = self.game.add_host(Settings::default());
        self.new = Some(new);
        for key in KEYS {
            let ticket = self.game.host_at(new).ticket(key).unwrap();
            self.game.host().transfer(key, ticket).unwrap();
        }
        let mut failed = Vec::new();
        // Until every seat that was left behind has run out.
        while self.steps < 60 * 110 {
            self.step();
            failed.extend(
                self.game
                    .host_events()
                    .into_iter()
                    .filter(|event| matches!(event, Event::TransferFailed { .. })),
            );
        }
        self.game.net().set_faults(Faults::default());
        self.game.settle();

        for (key, client) in KEYS.into_iter().zip(self.clients) {
            assert_eq!(*self.game[client].mirror().state(), State::Synced, "{key}");
            let [stayed, went] =
                [OLD, new].map(|host| self.game.host_at(host).roster().get(key).is_some());
            assert_ne!(stayed, went, "{key} has exactly one seat");
            assert!(went || self.victim != Victim::Nobody, "{failed:?}");
            self.count(if went {
                "transfer"
            } else {
                "transfer that failed"
            });
        }
        self.tally
    }
}

/// What neither a move nor a crash may change.
fn lasting_part(roster: &Roster) -> Vec<String> {
    let parts = roster.iter().map(|record| {
        (
            &record.key,
            &record.team,
            record.score,
            &record.meta,
            record.spawns,
            record.deaths,
        )
    });
    parts.map(|parts| format!("{parts:?}")).collect()
}

#[test]
fn a_move_survives_loss_and_any_one_crash() {
    let total = run_seeds("a_move", |seed| Fleet::new(seed).run_move());
    if seeds().count() >= 200 {
        assert_eq!(total.len(), 8, "some step has had no crash");
    }
}

#[test]
fn a_transfer_survives_loss_and_any_one_crash() {
    let total = run_seeds("a_transfer", |seed| Fleet::new(seed).run_transfer());
    if seeds().count() >= 200 {
        assert!(total.contains_key("transfer that failed"));
    }
}
