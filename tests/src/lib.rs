//! Runs Muster hosts and clients, with a game's own code, in one thread and in virtual time. The network
//! is real loopback sockets, or a seeded one that loses, delays, repeats and reorders.
//!
//! ```
//! use muster_server::Settings;
//! use muster_tests::{Faults, Harness};
//!
//! let mut game = Harness::simulated(7, Settings::default());
//! game.net().set_faults(Faults::loss(0.2));
//! let ada = game.join("ada");
//! game.authority().set_score("ada", 3).unwrap();
//! game.settle();
//! assert_eq!(game[ada].mirror().me().unwrap().score, 3);
//! ```

pub mod fuzzing;
mod harness;
mod machine;
mod network;
mod pace;
mod raw;
mod storage;

pub use crate::harness::{ClientId, Harness, HostId};
pub use crate::machine::Machine;
pub use crate::network::{Faults, Net, Node, Traffic};
pub use crate::raw::RawClient;
pub use crate::storage::MemoryStorage;

/// Makes each page's Rust snippets a test.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)+) => {$(
            #[doc = include_str!($path)]
            struct $name;
        )+};
    }

    pages! {
        Readme: "../../README.md",
        GettingStarted: "../../docs/getting-started.md",
        Basics: "../../docs/basics.md",
        Testing: "../../docs/testing.md",
        Recipes: "../../docs/recipes.md",
        Seats: "../../docs/seats.md",
        Fields: "../../docs/fields.md",
        ExistingGame: "../../docs/existing-game.md",
        Deployment: "../../docs/deployment.md",
        Connections: "../../docs/connections.md",
        Fleets: "../../docs/fleets.md",
        Agones: "../../docs/agones.md",
        Teams: "../../docs/teams.md",
        Spectating: "../../docs/spectating.md",
    }
}
