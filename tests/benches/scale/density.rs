//! Many small matches in one process, each with its own host and socket.

use std::time::Duration;

use crate::arena::Arena;
use crate::common::TICK_RATE;

const MATCHES: u64 = 200;
const PLAYERS: usize = 16;
const SECONDS: u32 = 20;

pub fn run() {
    let mut arenas: Vec<Arena> = (0..MATCHES)
        .map(|seed| Arena::new(seed, PLAYERS, None))
        .collect();
    // Matches take turns in every tick, so that each finds the caches as cold as it would in production.
    for _ in 0..SECONDS * TICK_RATE {
        for arena in &mut arenas {
            arena.play();
        }
    }
    let cpu: Duration = arenas.iter().flat_map(|arena| &arena.tick_costs).sum();
    let heap_bytes: i64 = arenas.iter().map(|arena| arena.heap_bytes).sum();
    for arena in &mut arenas {
        assert_eq!(
            arena.settle(),
            Duration::ZERO,
            "every change arrives in the tick that makes it"
        );
    }

    let core_percent = 100.0 * cpu.as_secs_f64() / f64::from(SECONDS);
    let kib_per_client = heap_bytes as f64 / 1024.0 / (MATCHES as f64 * PLAYERS as f64);
    println!("density: {MATCHES} matches of {PLAYERS} players");
    println!(
        "  {core_percent:.1}% of one core, {kib_per_client:.1} KiB of server heap per connected client"
    );
}
