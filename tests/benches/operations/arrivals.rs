//! Parties, group reservations and the queue.

use std::time::Duration;

use divan::{Bencher, bench};
use muster_server::{Authority, Join, PeerId, Replicator};

use crate::fixture::{self, SIZES, alternate, alternate_on, authority, drain, rows};
use crate::wired::follower;
use crate::workload::{self, Row};

const PARTY: [&str; 5] = ["ada", "bob", "cy", "dee", "eve"];

/// The last of five friends joins.
#[bench(args = SIZES, sample_size = 1)]
fn join_with_party(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let mut game = authority(&rows);
    for key in PARTY {
        game.join(Join::new(key).party("friends")).unwrap();
    }
    let leave = |game: &mut Authority, _: &Row| game.remove("eve").unwrap();
    alternate_on(bencher, game, &rows, leave, |game, _| {
        game.join(Join::new("eve").party("friends")).unwrap();
    });
}

#[bench(args = SIZES, sample_size = 1)]
fn reserve_group_of_five(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let lapse = |game: &mut Authority, _: &Row| game.advance(game.tick() + 60);
    alternate_on(bencher, authority(&rows), &rows, lapse, |game, _| {
        game.reserve_group(&PARTY, Some("friends"), None, Duration::from_secs(1))
            .unwrap();
    });
}

/// A full server with a tenth as many waiting.
struct Line {
    server: Replicator,
    arrivals: u64,
}

impl Line {
    fn new(size: usize) -> Self {
        let mut settings = workload::settings(size);
        settings.roster.queue = 1_024;
        settings.roster.bots_yield = false;
        let mut server = Replicator::new(Authority::new(settings).unwrap());
        fixture::populate(server.authority_mut(), &rows(size));
        let mut line = Self {
            server,
            arrivals: 0,
        };
        for _ in 1..size / 10 {
            line.add_waiter();
        }
        line
    }

    fn add_waiter(&mut self) {
        self.arrivals += 1;
        let peer = PeerId(self.arrivals);
        self.server
            .open(peer, format!("waiter-{}", self.arrivals).as_str());
        follower().flush(|packet| self.server.receive(peer, packet));
    }

    fn tick(&mut self) {
        self.server.advance(Duration::ZERO);
        self.server.flush(|_, _| {});
        drain(self.server.authority_mut());
    }
}

/// The tick in which a seat comes free: one waiter gets it and a snapshot, and the rest move up.
#[bench(args = SIZES, sample_size = 1)]
fn queue_moves_up(bencher: Bencher, size: usize) {
    let refill = |line: &mut Line| {
        line.add_waiter();
        line.tick();
        let newest = line.server.authority().roster().keys().last();
        newest.expect("the server is full").clone()
    };
    alternate(bencher, Line::new(size), refill, |line, newest| {
        line.server.authority_mut().remove(&newest).unwrap();
        line.tick();
        assert_eq!(line.server.authority().roster().len(), size);
    });
}
