//! Making and applying snapshots and frames.

use divan::{Bencher, bench};
use muster_server::Authority;
use muster_shared::protocol::wire;

use crate::fixture::{SIZES, alternate, authority, in_turn, rows};
use crate::wired::{Wired, follower};
use crate::workload::Row;

/// Times encoding and compressing these rows.
pub fn time_snapshot(bencher: Bencher, rows: &[Row]) {
    let game = authority(rows);
    bencher.bench_local(|| wire::snapshot(game.roster(), game.tick()));
}

/// Times a new follower taking in the packets that made another whole.
pub fn time_applying_snapshot(bencher: Bencher, rows: &[Row]) {
    let packets = Wired::new(rows, 1).sync();
    let greeted = || {
        let mut follower = follower();
        follower.flush(|_| {});
        follower
    };
    bencher.with_inputs(greeted).bench_local_refs(|follower| {
        packets
            .iter()
            .for_each(|(_, packet)| follower.receive(packet));
        assert_eq!(follower.mirror().roster().len(), rows.len() + 1);
    });
}

/// Times the server's half of a tick in which the game makes these calls, after an untimed `prepare`.
pub fn time_serving(
    bencher: Bencher,
    wired: Wired,
    prepare: impl Fn(&mut Wired),
    mut calls: impl FnMut(&mut Authority),
) {
    let (mut wired, last_packets) = alternate(
        bencher,
        (wired, Vec::new()),
        |(wired, packets)| {
            wired.deliver(&std::mem::take(packets));
            prepare(wired);
        },
        |(wired, packets), ()| {
            calls(wired.game());
            *packets = wired.serve();
        },
    );
    wired.deliver(&last_packets);
    wired.verify();
}

#[bench(args = SIZES)]
fn snapshot(bencher: Bencher, size: usize) {
    time_snapshot(bencher, &rows(size));
}

#[bench(args = SIZES)]
fn apply_snapshot(bencher: Bencher, size: usize) {
    time_applying_snapshot(bencher, &rows(size));
}

/// One changed row, from the setter to the packet.
#[bench(args = SIZES, sample_size = 1)]
fn frame(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let mut next_row = in_turn(&rows);
    time_serving(
        bencher,
        Wired::synced(&rows, 1),
        |_| {},
        |game| game.add_score(&next_row().key, 1).unwrap(),
    );
}

/// One changed row, from the packet to the event.
#[bench(args = SIZES, sample_size = 1)]
fn apply_frame(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let mut next_row = in_turn(&rows);
    let change = |wired: &mut Wired| {
        wired.game().add_score(&next_row().key, 1).unwrap();
        wired.serve()
    };
    alternate(
        bencher,
        Wired::synced(&rows, 1),
        change,
        |wired, packets| wired.deliver(&packets),
    )
    .verify();
}
