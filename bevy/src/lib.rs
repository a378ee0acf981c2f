//! Bevy plugins for Muster, the player roster of a multiplayer game.
//!
//! Add [`MusterServerPlugin`] or [`MusterClientPlugin`], and insert a [`MusterServer`] or a
//! [`MusterClient`] when a match begins. The plugins move time and bytes, and show the roster to the
//! ECS. Every rule stays in `muster-server`.
//!
//! | To | Use |
//! |---|---|
//! | Read the roster on either end | [`CurrentRoster`] |
//! | Hear what happens | [`RosterEvent`] |
//! | Find a player's entity | [`Players`], [`Player`], [`LocalPlayer`] |
//! | Hang things on a player | [`BoundTo`], [`Bound`], [`Unbound`], [`LocalOnly`], [`Body`] |
//! | Order systems | [`MusterSystems`] |
//!
//! The features `server` and `client` give the two plugins, and `renet` lets them run on bevy_renet's
//! resources. All three are on by default.

// Without either end there is no roster to show, and the table's links need both.
#![cfg_attr(
    not(all(feature = "server", feature = "client")),
    allow(rustdoc::broken_intra_doc_links)
)]
#![cfg(any(feature = "server", feature = "client"))]

mod binding;
mod body;
#[cfg(feature = "client")]
mod client;
mod messages;
mod players;
mod reconcile;
mod roster;
mod schedule;
#[cfg(feature = "server")]
mod server;

#[cfg(feature = "client")]
pub use muster_client;
#[cfg(feature = "server")]
pub use muster_server;

pub use crate::binding::{Bound, BoundTo, LocalOnly, Unbound};
pub use crate::body::{Bodies, Body};
#[cfg(feature = "client")]
pub use crate::client::{MusterClient, MusterClientPlugin};
#[cfg(feature = "client")]
pub use crate::messages::MirrorEvent;
pub use crate::messages::RosterEvent;
pub use crate::players::{LocalPlayer, Player, Players};
pub use crate::roster::CurrentRoster;
pub use crate::schedule::MusterSystems;
#[cfg(feature = "server")]
pub use crate::server::{MusterServer, MusterServerPlugin};

#[cfg(all(doctest, feature = "server", feature = "client", feature = "renet"))]
#[doc = include_str!("../../docs/bevy.md")]
struct Manual;
