//! What a rule can decide.

use muster_shared::{
    Ask, Edit, Event, Key, Label, ObjectId, PeerId, Pose, Record, Refusal, Removal, RequestId,
    Round, SideRules, Slot, TeamId, TeamReason, Tick,
};

use super::{Ban, Declaration, Departed, Namespace, Progress, Reservation, SavedSeat, SeatKind};

/// One change to the state. A rule has checked that it fits, so committing it cannot fail.
#[derive(Debug, PartialEq)]
pub(super) enum Step {
    /// Time moves on.
    Advance {
        to: Tick,
        needs_save: bool,
    },
    /// The settings have changed.
    Reconfigured,
    /// The match takes over from another, which had come this far.
    TakeOver(Progress),
    /// An event that changes nothing.
    Announce(Box<Event>),
    SetLocal(Key),
    SetWorld(Vec<u8>),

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
    SetSeatKind(Slot, SeatKind),
    /// The game takes over a held seat, with the life that the drop cost it.
    StandIn(Slot),
    SetTransferring(Slot, bool),
    /// Somebody who left before a restart.
    Remember(Box<Departed>),
    ForgetDeparted,

    Ban(Key, Ban),
    Unban(Key),
    Reserve(Key, Reservation),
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
    /// A player is owed a side, and gets the first that takes them.
    WaitForSide(Slot),
    /// The side that a player would go back to becomes another.
    SetLastSide(Slot, TeamId),
    /// The sides that leavers would go back to change places.
    SwapDeparted(TeamId, TeamId),
    SetRules(usize, SideRules),
    StartCooldown(Slot),
    PlaceObject(ObjectId, Option<TeamId>),
    /// The round changes, which ends every lockout.
    SetRound(Round),
    /// A key watched the live round at this tick.
    LockOut(Key, Tick),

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
    UseSpawnPoint(usize),
    SwitchSpawnGroup {
        group: String,
        active: bool,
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
}

/// What becomes of a name that looks like a seated one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Numbering {
    Off,
    /// It gets a number, and is cut to stay within so many code points.
    Within(usize),
}
