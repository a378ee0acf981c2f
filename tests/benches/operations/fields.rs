//! Typed fields: a number, and a struct of twenty members.

use divan::{Bencher, bench};
use muster_server::{Audience, Authority, PlayerField};
use serde::de::DeserializeOwned;

use crate::fixture::{SIZES, authority, in_turn, repeat, rows};
use crate::workload::{LOADOUT, Loadout};

const MONEY: PlayerField<u32> = PlayerField::new("money", Audience::Side);

#[bench(args = SIZES)]
fn set_number(bencher: Bencher, size: usize) {
    repeat(bencher, size, |game, row, turn| {
        game.set(&row.key, MONEY, turn as u32).unwrap()
    });
}

#[bench(args = SIZES)]
fn update_struct(bencher: Bencher, size: usize) {
    repeat(bencher, size, |game, row, turn| {
        let equip = |loadout: &mut Loadout| loadout.set(turn % Loadout::MEMBERS, turn as u32);
        game.update(&row.key, LOADOUT, equip).unwrap();
    });
}

#[bench(args = SIZES)]
fn get_number(bencher: Bencher, size: usize) {
    time_reading(bencher, size, MONEY, |game, key| {
        game.set(key, MONEY, 800).unwrap()
    });
}

#[bench(args = SIZES)]
fn get_struct(bencher: Bencher, size: usize) {
    time_reading(bencher, size, LOADOUT, |game, key| {
        game.set(key, LOADOUT, Loadout::default()).unwrap()
    });
}

fn time_reading<T: DeserializeOwned>(
    bencher: Bencher,
    size: usize,
    field: PlayerField<T>,
    set: impl Fn(&mut Authority, &str),
) {
    let rows = rows(size);
    let mut game = authority(&rows);
    for row in &rows {
        set(&mut game, &row.key);
    }
    let records: Vec<_> = game.roster().iter().collect();
    let mut next_record = in_turn(&records);
    bencher.bench_local(|| next_record().get(field).unwrap().expect("it is set"));
}
