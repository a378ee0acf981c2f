//! Muster beside other ways to replicate a roster, on the same workloads over real loopback UDP.
//!
//! `cargo bench -p muster-tests --features peers --bench versus -- --help`

#[path = "../common/mod.rs"]
mod common;
mod contenders;
mod entering;
mod figures;
mod game;
mod playing;
mod relay;
mod report;
mod roaming;
mod session;
#[path = "../../workload/mod.rs"]
mod workload;
mod workloads;

use clap::{Parser, value_parser};

use crate::common::chosen_or_all;
use crate::contenders::Contender;
use crate::figures::Figures;
use crate::workloads::Workload;

/// Measures Muster and its peers side by side.
#[derive(Parser)]
struct Options {
    /// Print one JSON line for each contender and workload, instead of tables.
    #[arg(long)]
    json: bool,
    /// Run only these contenders. `replicon` needs `--features peers`.
    #[arg(long, value_delimiter = ',')]
    contender: Vec<Contender>,
    /// Run only these workloads.
    #[arg(long, value_delimiter = ',')]
    workload: Vec<Workload>,
    /// How many runs each figure is the median of.
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..))]
    runs: u64,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let options = Options::parse();
    let contenders = chosen_or_all(&options.contender);
    let print = if options.json {
        report::print_json
    } else {
        report::print_table
    };
    common::prepare_for_many_sockets();
    for &workload in chosen_or_all(&options.workload) {
        let able = contenders
            .iter()
            .copied()
            .filter(|contender| workload.suits(*contender));
        let able: Vec<Contender> = able.collect();
        if !able.is_empty() {
            print(workload, &compare(workload, &able, options.runs));
        }
    }
}

/// Contenders take turns, so that a slow spell of the machine falls on all of them. Each run has its own
/// seed, which they share.
fn compare(workload: Workload, contenders: &[Contender], runs: u64) -> Vec<(Contender, Figures)> {
    let mut results = vec![Vec::new(); contenders.len()];
    for seed in 0..runs {
        for (&contender, results) in contenders.iter().zip(&mut results) {
            results.push(workload.run(contender, seed));
        }
    }
    contenders
        .iter()
        .copied()
        .zip(results.iter().map(|runs| figures::median(runs)))
        .collect()
}
