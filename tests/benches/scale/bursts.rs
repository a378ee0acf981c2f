//! A match on a link that loses runs of datagrams, which repeating the last few frames cannot cover.

use muster_tests::Faults;

use crate::arena::Arena;
use crate::common::{TICK, TICK_RATE};
use crate::workload::{Change, Lag, Row};

const PLAYERS: usize = 64;
const SECONDS: u32 = 20;
/// For the last changes to arrive.
const GRACE_SECONDS: u32 = 5;
/// A burst takes 2 to 21 datagrams, so about a tenth of all are lost.
const BURST_CHANCE: f64 = 0.01;

pub fn run() {
    let (mut arena, mut lag) = (Arena::new(0, PLAYERS, None), Lag::new(PLAYERS));
    arena.net.set_faults(Faults {
        bursts: BURST_CHANCE,
        delay: 2 * TICK,
        ..Faults::default()
    });
    let sent_before = arena.host_node.sent().bytes;
    for _ in 0..SECONDS * TICK_RATE {
        let changes = arena.play();
        note_tick(&mut lag, &arena, &changes);
    }
    let down = (arena.host_node.sent().bytes - sent_before) / u64::from(SECONDS) / PLAYERS as u64;
    for _ in 0..GRACE_SECONDS * TICK_RATE {
        arena.step(&[]);
        note_tick(&mut lag, &arena, &[]);
    }
    arena.settle();

    let [median, p99, worst] = [50, 99, 100].map(|percent| TICK * lag.percentile(percent) as u32);
    println!(
        "bursts: {PLAYERS} players, 2 ticks of delay, and a tenth of the datagrams lost in runs"
    );
    println!(
        "  until shown: median {median:.0?}, p99 {p99:.0?}, worst {worst:.0?}; {down} B/s down per client"
    );
}

fn note_tick(lag: &mut Lag, arena: &Arena, changes: &[Change]) {
    lag.note_tick(changes, |client, key| {
        arena.clients[client]
            .connection
            .roster()
            .get(key)
            .map(Row::from)
    });
}
