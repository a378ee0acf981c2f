//! Inputs unlike the workload that the codec and the hot paths were measured on.

use divan::{Bencher, bench};
use muster_server::{Authority, Pose, Quat, Vec3};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::fixture::{SIZES, in_turn, rows};
use crate::replication::{time_applying_snapshot, time_serving, time_snapshot};
use crate::seats::time_joins;
use crate::wired::{Wired, spectator};
use crate::workload::{Datum, Row};

const SPECTATORS: usize = 500;

/// A roster of 1000 that differs from the usual one in one way.
#[derive(Clone, Copy, Debug)]
enum Shape {
    Usual,
    /// 200 characters, which are cut to the limit.
    LongNames,
    /// Cyrillic, Arabic, Devanagari, Han, Hangul or emoji.
    NonLatinNames,
    /// Everybody asks for one name, and gets a number after it.
    SameName,
    UuidKeys,
    /// 32 metadata fields.
    ManyFields,
}

const SHAPES: [Shape; 6] = [
    Shape::Usual,
    Shape::LongNames,
    Shape::NonLatinNames,
    Shape::SameName,
    Shape::UuidKeys,
    Shape::ManyFields,
];

impl Shape {
    fn rows(self) -> Vec<Row> {
        let (mut rows, mut rng) = (rows(1_000), Pcg64Mcg::seed_from_u64(0));
        rows.iter_mut().for_each(|row| self.reshape(row, &mut rng));
        rows
    }

    fn reshape(self, row: &mut Row, rng: &mut Pcg64Mcg) {
        const SCRIPTS: [(char, char); 6] = [
            ('а', 'я'),
            ('ب', 'غ'),
            ('क', 'ह'),
            ('一', '龥'),
            ('가', '힣'),
            ('😀', '🙏'),
        ];
        match self {
            Self::Usual => {}
            Self::LongNames => row.name = (0..200).map(|_| rng.random_range('a'..='z')).collect(),
            Self::NonLatinNames => {
                let (first, last) = SCRIPTS[rng.random_range(0..SCRIPTS.len())];
                row.name = (0..16).map(|_| rng.random_range(first..=last)).collect();
            }
            Self::SameName => row.name = "Player".into(),
            Self::UuidKeys => {
                let hex = format!("{:032x}", rng.random::<u128>());
                row.key = [
                    &hex[..8],
                    &hex[8..12],
                    &hex[12..16],
                    &hex[16..20],
                    &hex[20..],
                ]
                .join("-");
            }
            Self::ManyFields => {
                let field = |number| {
                    (
                        format!("stat_{number}"),
                        Datum::Int(rng.random_range(0..10_000)),
                    )
                };
                row.meta.extend((row.meta.len()..32).map(field));
            }
        }
    }
}

#[bench(args = SHAPES, sample_size = 1)]
fn join(bencher: Bencher, shape: Shape) {
    time_joins(bencher, &shape.rows());
}

#[bench(args = SHAPES)]
fn snapshot(bencher: Bencher, shape: Shape) {
    time_snapshot(bencher, &shape.rows());
}

#[bench(args = SHAPES)]
fn apply_snapshot(bencher: Bencher, shape: Shape) {
    time_applying_snapshot(bencher, &shape.rows());
}

/// Times both ends, from the game's calls until a mirror shows them.
fn time_replicating(bencher: Bencher, rows: &[Row], mut calls: impl FnMut(&mut Authority)) {
    let mut wired = Wired::synced(rows, 1);
    bencher.bench_local(|| {
        calls(wired.game());
        wired.sync()
    });
    wired.verify();
}

#[bench(args = SIZES)]
fn every_row_changes(bencher: Bencher, size: usize) {
    let rows = rows(size);
    time_replicating(bencher, &rows, |game| {
        rows.iter()
            .for_each(|row| game.add_score(&row.key, 1).unwrap())
    });
}

/// In one tick a tenth of the players leave, and as many join and spawn.
#[bench(args = SIZES)]
fn churn(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let mut next_row = in_turn(&rows);
    time_replicating(bencher, &rows, |game| {
        for row in (0..size / 10).map(|_| next_row()) {
            game.remove(&row.key).unwrap();
            game.join(row.join()).unwrap();
            game.set_alive(&row.key, true).unwrap();
        }
    });
}

fn gather_on(game: &mut Authority, target: &str) {
    (0..SPECTATORS).for_each(|number| game.watch(&spectator(number), target).unwrap());
}

/// The server's tick while the crowd's target moves. One tick in three sends poses, so read the mean.
#[bench(sample_size = 1, sample_count = 300)]
fn crowd_follows_one_target(bencher: Bencher) {
    let rows = rows(10);
    let (mut wired, target, mut eye) = (Wired::synced(&rows, SPECTATORS), &rows[0].key, Vec3::ZERO);
    gather_on(wired.game(), target);
    time_serving(
        bencher,
        wired,
        |_| {},
        |game| {
            eye += Vec3::X;
            game.set_pose(target, Pose::new(eye, Quat::IDENTITY))
                .unwrap();
        },
    );
}

/// The server's tick in which the crowd's target dies, and every camera moves on.
#[bench(sample_size = 1)]
fn crowd_loses_its_target(bencher: Bencher) {
    let rows = rows(10);
    let target = &rows[0].key;
    let mut wired = Wired::synced(&rows, SPECTATORS);
    wired.game().set_alive(target, false).unwrap();
    let regather = |wired: &mut Wired| {
        wired.game().set_alive(target, true).unwrap();
        gather_on(wired.game(), target);
        wired.sync();
    };
    time_serving(bencher, wired, regather, |game| {
        game.set_alive(target, false).unwrap()
    });
}
