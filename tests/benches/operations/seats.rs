//! Coming, going, and the passing of time.

use std::cell::Cell;
use std::hint::black_box;

use divan::{Bencher, bench};
use muster_server::{Authority, Join};

use crate::fixture::{self, SIZES, alternate_on, authority, drain, repeat, rows};
use crate::workload::Row;

/// Times each of these players joining, under a name that needs cleaning.
pub fn time_joins(bencher: Bencher, rows: &[Row]) {
    let leave = |game: &mut Authority, row: &Row| game.remove(&row.key).unwrap();
    alternate_on(bencher, authority(rows), rows, leave, |game, row| {
        game.join(Join::new(&row.key).name([" \u{202e}", &row.name, "\t"].concat()))
            .unwrap();
    });
}

#[bench(args = SIZES, sample_size = 1)]
fn join(bencher: Bencher, size: usize) {
    time_joins(bencher, &rows(size));
}

#[bench(args = SIZES, sample_size = 1)]
fn rejoin(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let people: Vec<Row> = rows
        .iter()
        .filter(|row| row.peer.is_some())
        .cloned()
        .collect();
    let drop_out = |game: &mut Authority, row: &Row| game.note_disconnected(&row.key).unwrap();
    alternate_on(bencher, authority(&rows), &people, drop_out, |game, row| {
        game.join(row.key.as_str()).unwrap();
    });
}

#[bench(args = SIZES, sample_size = 1)]
fn remove(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let removed = Cell::new(None);
    let put_back = |game: &mut Authority, row: &Row| {
        fixture::populate(game, removed.replace(Some(row.clone())).as_slice());
    };
    alternate_on(bencher, authority(&rows), &rows, put_back, |game, row| {
        game.remove(&row.key).unwrap()
    });
}

#[bench(args = SIZES)]
fn advance(bencher: Bencher, size: usize) {
    repeat(bencher, size, |game, _, _| game.advance(game.tick() + 1));
}

/// Every person's seat is held, and the tick stands still so that none runs out.
#[bench(args = SIZES)]
fn advance_with_held_seats(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let mut game = authority(&rows);
    rows.iter()
        .filter(|row| row.peer.is_some())
        .for_each(|row| game.note_disconnected(&row.key).unwrap());
    drain(&mut game);
    bencher.bench_local(|| game.advance(black_box(game.tick())));
}

#[bench(args = SIZES)]
fn save(bencher: Bencher, size: usize) {
    let game = authority(&rows(size));
    bencher.bench_local(|| game.save());
}
