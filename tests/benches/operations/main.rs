//! Each public operation on rosters of 10 to 10,000 records, to show what grows with the roster, and
//! inputs unlike those of the other benchmarks.
//!
//! `cargo bench -p muster-tests --features peers --bench operations -- [FILTER]`

mod arrivals;
mod console;
mod fields;
mod fixture;
mod hosts;
#[cfg(feature = "peers")]
mod plugins;
mod queries;
mod replication;
mod seats;
mod setters;
mod sides;
mod spectating;
mod untuned;
mod wired;
#[path = "../../workload/mod.rs"]
mod workload;

use std::time::Duration;

use divan::{AllocProfiler, Divan};

/// An operation that shows no allocations has made none.
#[global_allocator]
static ALLOCATOR: AllocProfiler = AllocProfiler::system();

fn main() {
    // Long enough to visit every row of the largest roster many times, and short enough for two minutes.
    let (least, most) = (Duration::from_millis(200), Duration::from_millis(500));
    Divan::default()
        .min_time(least)
        .max_time(most)
        .config_with_args()
        .main();
}
