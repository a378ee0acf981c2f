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
//! | Query players | [`PlayerName`], [`PlayerSide`], [`PlayerStatus`], [`PlayerCounters`] |
//! | Query your own fields | [`PlayerFieldPlugin`] |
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
mod components;
mod exit;
mod fields;
#[cfg(feature = "server")]
mod match_watch;
mod messages;
mod placement;
mod players;
mod reconcile;
mod reflection;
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
pub use crate::components::{PlayerCounters, PlayerName, PlayerSide, PlayerStatus};
pub use crate::fields::PlayerFieldPlugin;
#[cfg(feature = "client")]
pub use crate::messages::MirrorEvent;
pub use crate::messages::RosterEvent;
pub use crate::players::{LocalPlayer, Player, Players};
pub use crate::roster::CurrentRoster;
pub use crate::schedule::MusterSystems;
#[cfg(feature = "server")]
pub use crate::server::{MusterServer, MusterServerPlugin};

/// The plugins' types, and what declares a field. Muster's `Event` is left out, since Bevy's prelude
/// has that name too.
pub mod prelude {
    pub use muster_shared::{Audience, MatchField, PlayerField, SideField};

    pub use crate::{
        Bodies, Body, Bound, BoundTo, CurrentRoster, LocalOnly, LocalPlayer, MusterSystems, Player,
        PlayerCounters, PlayerFieldPlugin, PlayerName, PlayerSide, PlayerStatus, Players,
        RosterEvent, Unbound,
    };
    #[cfg(feature = "client")]
    pub use crate::{MirrorEvent, MusterClient, MusterClientPlugin};
    #[cfg(feature = "server")]
    pub use crate::{MusterServer, MusterServerPlugin};
}

#[cfg(all(doctest, feature = "server", feature = "client", feature = "renet"))]
#[doc = include_str!("../../docs/bevy.md")]
struct Manual;
