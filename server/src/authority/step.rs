//! What a rule can decide.

use muster_shared::{
    Ask, Edit, Event, Key, Label, ObjectId, PeerId, Pose, Record, Refusal, Removal, RequestId,
    Round, Slot, TeamId, TeamReason, Tick,
};

use super::{Declaration, Namespace, Progress, SavedSeat};

/// One change to the state. A rule has checked that it fits, so committing it cannot fail.
#[derive(Debug, PartialEq)]
pub(super) enum Step {
    /// Time moves on. A save goes stale by that alone while a countdown runs.
    Advance {
        to: Tick,
        has_countdown: bool,
    },
    /// The settings have changed.
    Reconfigured,
    /// The match takes over from another, which had come this far.
    TakeOver(Progress),
    /// An event that changes nothing.
    Announce(Box<Event>),
    SetLocal(Key),

    /// A newcomer takes a free slot, and uses up their reservation.
    Seat(Slot, Box<Newcomer>),
    /// A player drops, and their connection is told `farewell`.
    Hold {
        slot: Slot,
        until: Tick,
        farewell: Refusal,
    },
    Return {
        slot: Slot,
        peer: Option<PeerId>,
    },
    /// A record goes, and its connection is told `farewell`.
    Unseat {
        slot: Slot,
        reason: Removal,
        farewell: Refusal,
    },
    /// A seat becomes one of the extra ones for spectators, or an ordinary one.
    SetSpectatorSeat {
        slot: Slot,
        is_spectator_seat: bool,
    },

    Ban {
        key: Key,
        reason: String,
    },
    Unban(Key),
    Reserve {
        key: Key,
        until: Tick,
    },
    CancelReservation(Key),

    /// The slot is a record's, or for metadata also a side's or the match's.
    Edit(Slot, Edit),
    Rename {
        slot: Slot,
        name: String,
        numbering: Numbering,
    },
    /// A player comes alive, which counts a spawn.
    Spawn(Slot),
    /// A player dies, which counts a death.
    Die(Slot),
    /// A player leaves the world without a death.
    Despawn(Slot),
    ResetCounters(Slot),
    /// Something is said of a field's name, for the rest of the match.
    Declare(Namespace, Label, Declaration),

    /// A player goes to a side. A spectator leaves the world, and sits out a live round.
    Move {
        slot: Slot,
        side: TeamId,
        reason: TeamReason,
    },
    /// The side that a player would go back to becomes another.
    SetLastSide(Slot, TeamId),
    StartCooldown(Slot),
    PlaceObject(ObjectId, Option<TeamId>),
    /// The round changes, which ends every lockout.
    SetRound(Round),
    /// A key may not play until the round changes.
    LockOut(Key),

    /// A camera is on with or without a target, or off.
    Aim {
        viewer: Slot,
        is_on: bool,
        target: Option<Slot>,
    },
    /// A viewer asks to watch, or to stop.
    SetWish {
        viewer: Slot,
        wants_to_watch: bool,
    },
    SetEye(Slot, Pose),
    /// A player has been put somewhere else: their watchers' cameras cut, rather than glide there.
    Jump(Slot),
    /// A spawn point is handed out, which leaves its side these others for this tick.
    UseSpawnPoint {
        side: TeamId,
        point: usize,
        remaining: Vec<usize>,
    },

    OpenAsk {
        slot: Slot,
        value: Ask,
        overdue_at: Tick,
    },
    CloseAsk {
        id: RequestId,
        refusal: Option<Refusal>,
    },
}

#[derive(Debug, PartialEq)]
pub(super) struct Newcomer {
    pub record: Record,
    pub numbering: Numbering,
    pub seat: SavedSeat,
    /// The side that their join named, for when it cannot be given at once.
    pub wanted_side: Option<TeamId>,
}

/// What becomes of a name that looks like a seated one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Numbering {
    Off,
    /// It gets a number, and is cut to stay within so many code points.
    Within(usize),
}
