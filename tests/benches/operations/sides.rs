//! Switching and balancing. Nobody is alive, because the default policy moves only the dead.

use divan::{Bencher, bench};
use muster_server::Authority;

use crate::fixture::{SIZES, alternate_on, authority, rows};
use crate::workload::Row;

fn between_rounds(rows: &[Row]) -> Authority {
    let mut game = authority(rows);
    game.despawn_all();
    game
}

/// A request that passes every check of the policy.
#[bench(args = SIZES, sample_size = 1)]
fn request_switch(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let mut game = between_rounds(&rows);
    game.configure(|settings| settings.policy.switch_cooldown_sec = 0.0)
        .unwrap();
    let misplace = |game: &mut Authority, row: &Row| {
        game.force_team(&row.key, if row.team == "blue" { "red" } else { "blue" })
            .unwrap();
    };
    alternate_on(bencher, game, &rows, misplace, |game, row| {
        game.request_switch(&row.key, &row.team).unwrap()
    });
}

#[bench(args = SIZES)]
fn rebalance_even_sides(bencher: Bencher, size: usize) {
    let mut game = between_rounds(&rows(size));
    bencher.bench_local(|| assert!(game.rebalance().moves.is_empty()));
}

/// Everybody is on one side, so half of them move.
#[bench(args = SIZES, sample_size = 1)]
fn rebalance_one_side(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let stack = |game: &mut Authority, _: &Row| {
        rows.iter()
            .for_each(|row| game.force_team(&row.key, "blue").unwrap())
    };
    alternate_on(bencher, between_rounds(&rows), &rows, stack, |game, _| {
        assert_eq!(game.rebalance().moves.len(), size / 2);
    });
}

#[bench(args = SIZES, sample_size = 1)]
fn scramble(bencher: Bencher, size: usize) {
    let rows = rows(size);
    alternate_on(
        bencher,
        between_rounds(&rows),
        &rows,
        |_, _| {},
        |game, _| drop(game.scramble()),
    );
}
