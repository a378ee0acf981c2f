//! The setters. Every call changes the value, since setting what is already set does nothing.

use divan::{Bencher, bench};
use muster_server::{Authority, Label};

use crate::fixture::{SIZES, alternate_on, authority, repeat, rows};
use crate::workload::Row;

/// One of two labels, and not the current one.
fn other_than(current: &Option<Label>) -> &'static str {
    if current.as_deref() == Some("first") {
        "second"
    } else {
        "first"
    }
}

#[bench(args = SIZES)]
fn set_score(bencher: Bencher, size: usize) {
    repeat(bencher, size, |game, row, turn| {
        game.set_score(&row.key, -(turn as i64)).unwrap()
    });
}

#[bench(args = SIZES)]
fn set_meta(bencher: Bencher, size: usize) {
    repeat(bencher, size, |game, row, turn| {
        game.set_meta(&row.key, "ping", -(turn as i64)).unwrap()
    });
}

#[bench(args = SIZES)]
fn set_name(bencher: Bencher, size: usize) {
    repeat(bencher, size, |game, row, turn| {
        game.set_name(&row.key, &format!("Player {turn}")).unwrap()
    });
}

#[bench(args = SIZES)]
fn set_class(bencher: Bencher, size: usize) {
    repeat(bencher, size, |game, row, _| {
        let class = other_than(&game.roster().get(&row.key).unwrap().class);
        game.set_class(&row.key, class).unwrap();
    });
}

#[bench(args = SIZES)]
fn set_party(bencher: Bencher, size: usize) {
    repeat(bencher, size, |game, row, _| {
        let party = other_than(&game.roster().get(&row.key).unwrap().party);
        game.set_party(&row.key, party).unwrap();
    });
}

/// A death and a respawn, which also start and stop a person's camera.
#[bench(args = SIZES)]
fn set_alive_twice(bencher: Bencher, size: usize) {
    repeat(bencher, size, |game, row, _| {
        game.set_alive(&row.key, false).unwrap();
        game.set_alive(&row.key, true).unwrap();
    });
}

#[bench(args = SIZES, sample_size = 1)]
fn despawn_all(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let spawn_all = |game: &mut Authority, _: &Row| {
        rows.iter()
            .for_each(|row| game.set_alive(&row.key, true).unwrap())
    };
    alternate_on(bencher, authority(&rows), &rows, spawn_all, |game, _| {
        game.despawn_all()
    });
}
