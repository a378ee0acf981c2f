//! What a game asks for every bullet. None of it should allocate.

use divan::{Bencher, bench};
use muster_server::{Authority, Gate, Verdict};

use crate::fixture::{SIZES, authority, in_turn, rows};

/// Times a question about each blue player in turn and the red one after them, whose answer is yes.
fn ask(
    bencher: Bencher,
    size: usize,
    setup: fn(&mut Authority),
    question: impl Fn(&Authority, &str, &str) -> bool,
) {
    let rows = rows(size);
    let (mut game, mut next_pair) = (authority(&rows), in_turn(rows.as_chunks().0));
    setup(&mut game);
    bencher.bench_local(|| {
        let [blue, red] = next_pair();
        assert!(question(&game, &blue.key, &red.key));
    });
}

#[bench(args = SIZES)]
fn are_enemies(bencher: Bencher, size: usize) {
    ask(
        bencher,
        size,
        |_| {},
        |game, a, b| game.roster().are_enemies(a, b),
    );
}

#[bench(args = SIZES)]
fn can_damage(bencher: Bencher, size: usize) {
    ask(
        bencher,
        size,
        |_| {},
        |game, attacker, victim| game.can_damage(attacker, victim),
    );
}

/// The team rule, and a handler of the game's own that reads the hit's context.
#[bench(args = SIZES)]
fn gate_with_a_handler(bencher: Bencher, size: usize) {
    let block_harmless_hits = |game: &mut Authority| {
        game.add_handler(Gate::Weapon, |hit| {
            Verdict::block_if(hit.context.downcast_ref() == Some(&0_u32))
        });
    };
    ask(
        bencher,
        size,
        block_harmless_hits,
        |game, attacker, victim| game.allows(Gate::Weapon, attacker, victim, &25_u32),
    );
}
