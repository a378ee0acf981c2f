//! What both ends of Muster agree on.
//!
//! The server and the client each own a [`Roster`] and lend it out read-only, so every query is
//! written once and gives the same answer on both. `muster-server` and `muster-client` re-export
//! the [`model`], so a game rarely names this crate.
//!
//! The other modules are the plumbing under those two crates: the bytes ([`wire`]), their ordering
//! and repair ([`link`]), and sockets and guards ([`net`]).

pub mod balance;
mod components;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod console;
mod event;
mod ids;
pub mod limits;
pub mod link;
mod meta;
pub mod net;
mod pose;
pub mod rate;
mod record;
mod refusal;
mod request;
mod roster;
pub mod stored;
mod teams;
mod ticket;
pub mod wire;

/// The types that a game meets on either end.
pub mod model {
    pub use glam::{Quat, Vec3};

    pub use crate::components::{Components, PlayerComponent};
    pub use crate::event::{Event, Removal, TeamReason};
    pub use crate::ids::{Key, Label, ObjectId, PeerId, RequestId, TeamId, Tick};
    pub use crate::link::{LinkStats, LocalLink};
    pub use crate::meta::{Audience, Meta, Value};
    pub use crate::net::{ChannelError, MusterChannel};
    pub use crate::pose::Pose;
    pub use crate::record::{Field, Record};
    pub use crate::refusal::{Refusal, WatchRefusal};
    pub use crate::request::{Ask, Request};
    pub use crate::roster::{Allegiance, Roster, Round, Subject};
    pub use crate::teams::{Color, Side, Team, TeamSet, TeamSetError};
    pub use crate::ticket::{Ticket, TicketError};
    pub use crate::{balance, limits};
}

pub use event::EventQueue;
pub use ids::Slot;
pub use meta::Entry;
pub use model::*;
pub use record::Edit;
pub use roster::Change;
pub use ticket::PROTOCOL_ID;

/// A hash map that is quick on short keys.
pub type HashMap<K, V> = foldhash::HashMap<K, V>;
/// The same, for maps that are walked: its order never depends on a hash.
pub type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
