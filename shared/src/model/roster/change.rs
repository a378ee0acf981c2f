//! One step from a roster to the next.

use super::Round;
use crate::{
    Entry, Label, ObjectId, PeerId, Record, Removal, SideRules, Slot, TeamId, TeamReason, Tick,
};

/// A change to a roster. The authority decides it, and a mirror repeats it.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// A new record goes last in the order.
    Join(Slot, Box<Record>),
    /// A seat is held.
    Drop {
        /// Whose.
        slot: Slot,
        /// The first tick at which it is gone.
        until: Tick,
        /// Whether the player was alive until now.
        was_alive: bool,
    },
    /// A seat is taken again, by this connection.
    Rejoin(Slot, Option<PeerId>),
    /// A record that is about to go takes its last public values.
    Final(Slot, Box<Record>),
    /// A record goes.
    Remove(Slot, Removal),
    /// A player changes side.
    Team(Slot, TeamId, TeamReason),
    /// The playing side at this position gets other rules.
    Rules(usize, SideRules),
    /// The round begins or ends.
    Round(Round),
    /// Fields of the match or of a side are set or removed.
    Meta(Slot, Vec<(Label, Option<Entry>)>),
    /// An object is put on a side, or on none.
    Object(ObjectId, Option<TeamId>),
}
