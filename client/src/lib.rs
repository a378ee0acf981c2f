//! A read-only mirror of a Muster server's roster.
//!
//! A [`Mirror`] always shows a state that the server really had, as this client may see it. Nothing
//! that it hands out can change it: a client asks, and the server decides. Pick the ring around it that
//! matches the server's:
//!
//! | The server uses | Use |
//! |---|---|
//! | `Host` | [`Connection`]: secure UDP that takes its seat back by itself |
//! | `RenetHost` | [`RenetMirror`], on the game's own `RenetClient` |
//! | Either, in this process | [`LocalClient`] |
//! | `Replicator` | [`Follower`]: bytes in, bytes out |
//!
//! Changing a mirror is a compile error:
//!
//! ```compile_fail,E0594
//! fn cheat(mirror: &mut muster_client::Mirror) {
//!     mirror.roster().get("ada").unwrap().score = 100;
//! }
//! ```

#![warn(clippy::missing_errors_doc)]

mod follower;
mod local;
mod mirror;
mod renet_mirror;
mod udp;

pub use muster_shared::exports::*;
pub use renet;

pub use crate::follower::Follower;
pub use crate::local::LocalClient;
pub use crate::mirror::{Mirror, State};
pub use crate::renet_mirror::RenetMirror;
pub use crate::udp::{ConnectError, Connection, ConnectionBuilder, ResumeStore};
