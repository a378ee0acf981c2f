//! Muster under strain, over real loopback UDP in simulated time: a thousand clients that return at once,
//! bursts of loss, many matches in one process, and a match that moves.
//!
//! `cargo bench -p muster-tests --bench scale -- [storm] [bursts] [density] [move]`

mod arena;
mod bursts;
#[path = "../common/mod.rs"]
mod common;
mod density;
mod moving;
mod storm;
#[path = "../../workload/mod.rs"]
mod workload;

use clap::{Parser, ValueEnum};

/// Measures Muster under strain.
#[derive(Parser)]
struct Options {
    /// Run only these.
    scenarios: Vec<Scenario>,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scenario {
    Storm,
    Bursts,
    Density,
    Move,
}

fn main() {
    let options = Options::parse();
    common::prepare_for_many_sockets();
    for scenario in common::chosen_or_all(&options.scenarios) {
        match scenario {
            Scenario::Storm => storm::run(),
            Scenario::Bursts => bursts::run(),
            Scenario::Density => density::run(),
            Scenario::Move => moving::run(),
        }
    }
}
