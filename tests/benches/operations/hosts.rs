//! What needs a whole host, on a simulated network.

use std::sync::Arc;

use divan::{Bencher, bench};
use muster_server::{Host, Join};
use muster_tests::{Harness, Net};

use crate::fixture::{self, SIZES, alternate, in_turn, rows};

fn hosting(size: usize) -> Harness {
    let mut game = Harness::simulated(0, fixture::settings(size));
    fixture::populate(game.authority(), &rows(size));
    game
}

/// Both ends, from a client's start with its resume file until its mirror is whole.
#[bench(args = SIZES, sample_size = 1)]
fn return_to_seat(bencher: Bencher, size: usize) {
    let mut game = hosting(size);
    let ada = game.join("ada");
    // A seat may return only so often in a second.
    let rest = |game: &mut Harness| {
        game.run_for(game.tick_length() * 15);
        game.host_events();
    };
    alternate(bencher, game, rest, |game, ()| {
        game.restart(ada);
        game.outcome(ada).unwrap();
    });
}

#[bench(args = SIZES, sample_size = 1)]
fn export(bencher: Bencher, size: usize) {
    let mut game = hosting(size);
    game.host().export();
    let thaw = |game: &mut Harness| game.host().thaw().unwrap();
    alternate(bencher, game, thaw, |game, ()| game.host().export());
}

#[bench(args = SIZES, sample_size = 1)]
fn import(bencher: Bencher, size: usize) {
    let export = hosting(size).host().export();
    let network = Arc::new(Net::simulated(0).node());
    let builder = || {
        Host::builder(fixture::settings(size))
            .network(network.clone())
            .import(export.clone())
    };
    bencher
        .with_inputs(builder)
        .bench_local_values(|builder| builder.bind().unwrap());
}

/// All that a scrape of the metrics costs the tick thread.
#[bench(args = SIZES)]
fn figures(bencher: Bencher, size: usize) {
    let mut game = hosting(size);
    bencher.bench_local(|| game.host().figures());
}

#[bench(args = SIZES)]
fn mint_ticket(bencher: Bencher, size: usize) {
    let (mut game, rows) = (hosting(size), rows(size));
    let mut next_row = in_turn(&rows);
    bencher.bench_local(|| {
        let row = next_row();
        game.host()
            .ticket(Join::new(&row.key).name(&row.name))
            .unwrap()
    });
}
