//! The authoritative player roster of a multiplayer game.
//!
//! An [`Authority`] holds one record for each participant and alone decides what changes. Pick the
//! ring around it that fits your game:
//!
//! | You have | Use |
//! |---|---|
//! | No networking yet | [`Host`]: secure UDP, tickets, reconnects and saved seats |
//! | A `RenetServer` | [`RenetHost`]: one more channel, and one call a tick |
//! | Some other transport | [`Replicator`]: bytes in, bytes out |
//!
//! ```
//! use muster_server::{Authority, Join, Settings, Tick};
//!
//! let mut game = Authority::new(Settings::default())?;
//! game.join(Join::new("ada").name("Ada"))?;
//! game.join(Join::new("bot-1").bot())?;
//! game.set_score("ada", 3)?;
//! assert!(game.roster().are_enemies("ada", "bot-1"));
//!
//! // A drop holds the seat, for a minute by default.
//! game.note_disconnected("ada")?;
//! game.advance(Tick(600));
//! game.join("ada")?;
//! assert_eq!(game.roster().get("ada").unwrap().score, 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(clippy::missing_errors_doc)]

#[cfg(feature = "agones")]
mod agones;
mod authority;
mod join;
mod names;
mod rate;
mod renet_host;
mod replication;
mod saved;
mod settings;
mod udp;

pub use crossbeam_channel::{Receiver, RecvError, RecvTimeoutError, TryRecvError};
pub use muster_shared::exports::*;
pub use muster_shared::protocol::stored::StoredError;
pub use muster_shared::udp::Traffic;
pub use renet;

#[cfg(feature = "agones")]
pub use crate::agones::Agones;
pub use crate::authority::{
    Authority, BalanceMove, BlockedMove, Departed, EndedSeat, Gate, HandlerId, Hit, Match,
    Obstacle, Patch, Pick, Rebalance, Verdict,
};
pub use crate::join::Join;
pub use crate::renet_host::RenetHost;
pub use crate::replication::{Greeting, Replicator};
pub use crate::saved::RestoreError;
pub use crate::settings::{
    AgonesSettings, FieldSettings, ForceCamera, NetSettings, Password, Policy, RosterSettings,
    Settings, SettingsError, SpawnPoint, SpawnSettings, SpectateSettings, Victim,
};
pub use crate::udp::{
    Figures, Host, HostBuilder, HostError, Issuer, MoveStage, PrivateKey, SaveMark, StateDir,
    Storage,
};
