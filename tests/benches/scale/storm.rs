//! Every client drops, and all return at once, to a host that saves its seats.

use muster_tests::MemoryStorage;

use crate::arena::{Arena, Client};
use crate::common::TICK_RATE;

const PLAYERS: usize = 1000;
/// Past the timeout, so that both ends have given their connections up.
const PARTITION_SECONDS: u32 = 15;

pub fn run() {
    println!("storm: {PLAYERS} clients drop and return at once");
    report("after a crash that the server has not noticed", |arena| {
        arena.clients.iter_mut().for_each(Client::crash_and_restart);
        assert_eq!(connected_seats(arena), PLAYERS);
    });
    report(
        &format!("after a partition of {PARTITION_SECONDS} s"),
        |arena| {
            arena.host_node.partition();
            (0..PARTITION_SECONDS * TICK_RATE).for_each(|_| arena.step(&[]));
            assert_eq!(connected_seats(arena), 0);
            arena.host_node.heal();
        },
    );
}

/// The worst tick may be one of the drop itself.
fn report(title: &str, drop_everybody: impl FnOnce(&mut Arena)) {
    let mut arena = Arena::new(0, PLAYERS, Some(MemoryStorage::default()));
    drop_everybody(&mut arena);
    let until_whole = arena.settle();
    assert_eq!(connected_seats(&arena), PLAYERS);
    let worst_tick = arena.tick_costs.iter().max().expect("a return takes ticks");
    println!(
        "  {title}: all whole in {until_whole:.2?}, worst tick {worst_tick:.1?} of server CPU"
    );
}

fn connected_seats(arena: &Arena) -> usize {
    arena
        .host
        .roster()
        .iter()
        .filter(|record| record.is_connected())
        .count()
}
