//! Rosters to run on, and ways to time an operation on one.

use std::cell::RefCell;
use std::hint::black_box;

use divan::Bencher;
use muster_server::{Authority, Settings};

use crate::workload::{self, Row, Script};

pub const SIZES: [usize; 4] = [10, 100, 1_000, 10_000];
/// Beyond this many records, bots make up the number.
const PEOPLE: usize = 1_000;

/// Rows on two even sides: those at even positions are blue.
pub fn rows(size: usize) -> Vec<Row> {
    let arrange = |(position, row): (usize, &Row)| Row {
        team: ["blue", "red"][position % 2].into(),
        peer: row.peer.filter(|_| position < PEOPLE),
        ..row.clone()
    };
    Script::new(0, size)
        .rows()
        .iter()
        .enumerate()
        .map(arrange)
        .collect()
}

/// The defaults, with seats to spare for joiners and spectators.
pub fn settings(size: usize) -> Settings {
    workload::settings(size + PEOPLE)
}

/// Seats these rows, and brings them to life.
pub fn populate(game: &mut Authority, rows: &[Row]) {
    for row in rows {
        row.seat(game);
        game.set_alive(&row.key, true).unwrap();
    }
    drain(game);
}

pub fn authority(rows: &[Row]) -> Authority {
    let mut game = Authority::new(settings(rows.len())).unwrap();
    populate(&mut game, rows);
    game
}

pub fn drain(game: &mut Authority) {
    while black_box(game.poll_event()).is_some() {}
}

/// Everybody in turn, so that a large roster is not timed on one row that stays in the cache.
pub fn in_turn<'a, T>(items: &'a [T]) -> impl FnMut() -> &'a T {
    let mut items = items.iter().cycle();
    move || items.next().expect("there is an item")
}

/// Times an operation and the draining of its events. It is given each row in turn, and a number that is
/// new each time.
pub fn repeat(bencher: Bencher, size: usize, operation: impl Fn(&mut Authority, &Row, usize)) {
    let rows = rows(size);
    let (mut game, mut next_row, mut turn) = (authority(&rows), in_turn(&rows), 0);
    bencher.bench_local(|| {
        turn += 1;
        operation(&mut game, next_row(), turn);
        drain(&mut game);
    });
}

/// Times an operation that uses up what `prepare` sets up, outside the clock. The benchmark needs
/// `sample_size = 1`, or divan would prepare a whole batch first. Gives the state back, to be checked.
pub fn alternate<State, Input, Output>(
    bencher: Bencher,
    state: State,
    mut prepare: impl FnMut(&mut State) -> Input,
    mut operation: impl FnMut(&mut State, Input) -> Output,
) -> State {
    let state = RefCell::new(state);
    bencher
        .with_inputs(|| prepare(&mut state.borrow_mut()))
        .bench_local_values(|input| operation(&mut state.borrow_mut(), input));
    state.into_inner()
}

/// [`alternate`] on an authority, with each of these rows in turn. Draining the operation's events is
/// timed with it.
pub fn alternate_on(
    bencher: Bencher,
    game: Authority,
    rows: &[Row],
    prepare: impl Fn(&mut Authority, &Row),
    operation: impl Fn(&mut Authority, &Row),
) {
    let mut next_row = in_turn(rows);
    let prepare = |game: &mut Authority| {
        let row = next_row();
        prepare(game, row);
        drain(game);
        row
    };
    alternate(bencher, game, prepare, |game, row| {
        operation(game, row);
        drain(game);
    });
}
