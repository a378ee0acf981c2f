//! What both ends of Muster agree on, in three parts. Each knows only the ones before it.
//!
//! | Part | Holds |
//! |---|---|
//! | [`model`] | The [`Roster`], and everything that can be said about one |
//! | [`protocol`] | The bytes, and their ordering and repair |
//! | [`udp`] | Sockets, tickets, files, and the guards in front of renet and netcode |
//!
//! `muster-server` and `muster-client` re-export the [`exports`], so a game never names this crate.
//! The rest is plumbing under those two, and may change in any release.

pub mod model;
pub mod protocol;
pub mod udp;

/// The types that a game meets on either end.
pub mod exports {
    pub use glam::{Quat, Vec3};

    pub use crate::model::{
        Allegiance, Ask, Audience, Color, Components, Entry, Event, Field, Key, Label, Malformed,
        MatchField, Meta, ObjectId, PeerId, PlayerComponent, PlayerField, Pose, Record, Refusal,
        Removal, Request, RequestId, Role, Roster, Round, Scope, Side, SideField, SideRules,
        Structured, Subject, Team, TeamId, TeamReason, TeamSet, TeamSetError, Tick, TypedField,
        Value, WatchRefusal, balance, limits, scope,
    };
    pub use crate::protocol::link::{LinkStats, LocalLink};
    pub use crate::udp::ticket::{Ticket, TicketError};
    pub use crate::udp::{ChannelError, MusterChannel, Network, Socket, Udp};
}

pub use crate::exports::*;
pub use crate::model::{
    Change, Delta, Edit, EventQueue, FieldOwner, RosterStore, Slot, Splice, View,
};

/// A hash map that is quick on short keys.
pub type HashMap<K, V> = foldhash::HashMap<K, V>;
/// The same, for maps that are walked: its order never depends on a hash.
pub type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
