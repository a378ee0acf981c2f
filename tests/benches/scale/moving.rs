//! A live match moves to another host, over a round trip of 50 ms.

use std::sync::Arc;
use std::time::Duration;

use muster_server::Host;
use muster_tests::{Faults, MemoryStorage};

use crate::arena::Arena;
use crate::common::{TICK, cpu_time};
use crate::workload;

pub fn run() {
    println!("move: from the redirect until every mirror is whole on the new host");
    for players in [64, 1000] {
        for loss in [0.0, 0.05] {
            report(players, loss);
        }
    }
}

fn report(players: usize, loss: f64) {
    let mut arena = Arena::new(0, players, Some(MemoryStorage::default()));
    arena.net.set_faults(Faults {
        delay: Duration::from_millis(25),
        ..Faults::loss(loss)
    });
    let mut export = Vec::new();
    let export_cost = cpu_time(|| export = arena.host.export());
    let export_kib = export.len() / 1024;
    let new = Host::builder(workload::settings(players))
        .network(Arc::new(arena.net.node()))
        .storage(MemoryStorage::default())
        .import(export)
        .bind()
        .expect("the new host starts");
    let mut old = std::mem::replace(&mut arena.host, new);
    let new_addr = arena.host.local_addr();
    old.update(TICK);

    old.redirect(new_addr).expect("it is exported");
    let start = arena.net.now();
    let has_arrived = |arena: &Arena| {
        let mut connections = arena.clients.iter().map(|client| &client.connection);
        connections.all(|connection| {
            connection.server_addrs() == [new_addr] && connection.mirror().is_synced()
        })
    };
    while !has_arrived(&arena) {
        old.update(TICK);
        arena.step(&[]);
    }
    let until_whole = arena.net.now() - start;
    assert!(arena.host.roster() == old.roster(), "nobody has dropped");

    let worst_tick = arena.tick_costs.iter().max().expect("a move takes ticks");
    println!(
        "  {players} players, {:.0}% loss: {} ms, worst tick {worst_tick:.1?}; the export has {export_kib} KiB and takes {export_cost:.1?}",
        100.0 * loss,
        until_whole.as_millis()
    );
}
