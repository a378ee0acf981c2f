//! One spectator's camera among all the players.

use divan::{Bencher, bench};
use muster_server::{Authority, Join};

use crate::fixture::{SIZES, alternate_on, authority, drain, in_turn, rows};
use crate::workload::Row;

const VIEWER: &str = "viewer";

fn with_viewer(rows: &[Row]) -> Authority {
    let mut game = authority(rows);
    game.join(Join::new(VIEWER).team("spectator")).unwrap();
    game
}

#[bench(args = SIZES)]
fn may_watch(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let (game, mut next_row) = (with_viewer(&rows), in_turn(&rows));
    bencher.bench_local(|| game.may_watch(VIEWER, &next_row().key).unwrap());
}

#[bench(args = SIZES)]
fn watch_next(bencher: Bencher, size: usize) {
    let mut game = with_viewer(&rows(size));
    bencher.bench_local(|| {
        game.watch_next(VIEWER).unwrap();
        drain(&mut game);
    });
}

/// The target dies and respawns, by when the camera has moved on.
#[bench(args = SIZES, sample_size = 1)]
fn retarget(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let watch = |game: &mut Authority, row: &Row| game.watch(VIEWER, &row.key).unwrap();
    alternate_on(bencher, with_viewer(&rows), &rows, watch, |game, row| {
        game.set_alive(&row.key, false).unwrap();
        game.set_alive(&row.key, true).unwrap();
    });
}

/// People die in join order, in one tick. Each camera moves to the next to die, so the dead gather there.
#[bench(args = SIZES, sample_size = 1)]
fn everybody_dies_in_turn(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let set_all = |game: &mut Authority, alive| {
        rows.iter()
            .for_each(|row| game.set_alive(&row.key, alive).unwrap());
    };
    alternate_on(
        bencher,
        authority(&rows),
        &rows,
        |game, _| set_all(game, true),
        |game, _| set_all(game, false),
    );
}
