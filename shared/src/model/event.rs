//! What happened, for the game to react to.

use std::collections::VecDeque;
use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use crate::{
    Ask, Field, Key, Label, ObjectId, Pose, Record, Refusal, RequestId, Round, TeamId, limits,
};

/// Something that happened to the roster. Both ends give the same events, but for those marked as
/// one end's. A mirror merges a tick's [`Changed`](Self::Changed) events for each player.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A new seat was taken. A mirror also says so for each player that it finds on arrival.
    Joined {
        /// The newcomer.
        key: Key,
    },
    /// A player came back to their seat.
    Rejoined {
        /// The player.
        key: Key,
    },
    /// A player dropped. Their seat is held, and they are out of the world without a death.
    Disconnected {
        /// The player.
        key: Key,
        /// Whether they were alive until then.
        was_alive: bool,
    },
    /// A record is gone.
    Removed {
        /// Whose it was.
        key: Key,
        /// Why it went.
        reason: Removal,
        /// The record as it last was, with the fields that this reader had.
        #[serde(rename = "row")]
        record: Box<Record>,
    },
    /// Fields of a record have new values.
    Changed {
        /// The player.
        key: Key,
        /// The fields.
        fields: Vec<Field>,
    },
    /// A player is on another side.
    TeamChanged {
        /// The player.
        key: Key,
        /// The side that they were on.
        from: TeamId,
        /// The side that they are on.
        to: TeamId,
        /// Who decided it.
        reason: TeamReason,
    },
    /// The round began or ended.
    RoundChanged {
        /// Its new state.
        round: Round,
    },
    /// The match's own metadata changed.
    MatchChanged {
        /// The fields that were set or removed.
        fields: Vec<Label>,
    },
    /// A side's own metadata changed.
    SideChanged {
        /// The side.
        team: TeamId,
        /// The fields that were set or removed.
        fields: Vec<Label>,
    },
    /// A side was opened or closed, or has another capacity or friendly fire.
    SideRulesChanged {
        /// The side.
        team: TeamId,
    },
    /// An object was put on a side, or taken off one.
    ObjectChanged {
        /// The object.
        object: ObjectId,
        /// Its side now.
        team: Option<TeamId>,
    },
    /// A viewer's camera moved. A mirror hears only of its own.
    TargetChanged {
        /// The viewer.
        key: Key,
        /// Whom they watch now.
        target: Option<Key>,
    },
    /// A request has its one answer: on a client its own, on the server an [`Asked`](Self::Asked) one.
    Answered {
        /// The request.
        id: RequestId,
        /// Why not, or `None` if it was accepted.
        refusal: Option<Refusal>,
    },
    /// A player who was sent to another host got no seat there, and keeps the one here. A mirror hears
    /// only of its own.
    TransferFailed {
        /// The player.
        key: Key,
        /// Why, as their client tells it.
        refusal: Refusal,
    },
    /// The reader fell behind. It should read the roster afresh.
    Missed {
        /// How many events it did not get.
        count: u64,
    },

    /// Server: a player sent a request of the game's own, which waits for `answer`.
    Asked {
        /// What to answer.
        id: RequestId,
        /// Who asks.
        key: Key,
        /// What they ask.
        value: Ask,
    },
    /// Server: a seat has come back from a save. A person's is held and out of the world, unless the
    /// match was frozen.
    Restored {
        /// Whose.
        key: Key,
        /// Whether they were alive when it was saved.
        was_alive: bool,
    },
    /// Server: somebody who had proved their key was not given a seat.
    JoinRefused {
        /// Who.
        key: Key,
        /// Why not.
        refusal: Refusal,
    },
    /// Server: the policy refused a switch.
    SwitchRefused {
        /// Who asked.
        key: Key,
        /// Why not.
        refusal: Refusal,
    },
    /// Server: `spawn` placed a player, so a jump in their position is no cheat.
    Spawned {
        /// The player.
        key: Key,
        /// Where, or `None` if the game is to choose.
        pose: Option<Pose>,
    },
    /// Server: Agones has allocated this server, for the first time or again.
    Allocated {
        /// Whom seats have been reserved for.
        keys: Vec<Key>,
    },
    /// Server: an allocation's seats could not be read or reserved, so none of them are.
    AllocationRefused {
        /// Why not.
        refusal: Refusal,
    },
    /// Server: the socket has stopped working. The host tries to open it again once a second.
    SocketFailed {
        /// What the system said.
        message: String,
    },
    /// The server's seats, or a client's way back to its own, could not be saved. The match goes on.
    SaveFailed {
        /// What the storage said.
        message: String,
    },

    /// Client: the server is full, and this client waits for a seat.
    Queued {
        /// Its place, from 1.
        position: u32,
    },
    /// Client: this player has been sent to another host, and has a seat there. [`Synced`](Self::Synced)
    /// follows, then the removal of every old record, and then the new ones.
    Transferred {
        /// The first of that host's addresses.
        addr: SocketAddr,
    },
    /// Client: the mirror is whole, for the first time or again. What differs follows.
    Synced,
    /// Client: other players started or stopped watching this one.
    WatchersChanged,
    /// Client: the server is silent or the connection is lost, and the seat may still be held. The mirror stays readable.
    Reconnecting {
        /// How it was lost.
        reason: Refusal,
    },
    /// Client: the connection is over for good.
    Closed {
        /// Why.
        reason: Refusal,
    },
}

/// Why a record went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Removal {
    /// The player gave up the seat.
    Left,
    /// The player did not come back in time.
    SeatExpired,
    /// The player was kicked.
    Kicked,
    /// The player was banned.
    Banned,
    /// The game removed the record.
    Removed,
    /// The bot made room for a person.
    Yielded,
    /// The player was sent to another host.
    Transferred,
    /// It happened while this mirror was away.
    #[serde(other)]
    Unknown,
}

/// Why a player's side changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TeamReason {
    /// A first side, given on joining.
    Assigned,
    /// A first side, picked by the player.
    Chosen,
    /// The player asked to change.
    Switched,
    /// The game's override.
    Forced,
    /// A move to even the sides.
    Balanced,
    /// The sides were dealt afresh.
    Scrambled,
    /// Two sides changed places.
    Swapped,
    /// It happened while this mirror was away.
    #[serde(other)]
    Unknown,
}

/// Events that wait to be polled, within [`limits::QUEUED_EVENTS`].
#[derive(Debug, Default)]
pub struct EventQueue {
    events: VecDeque<Event>,
    weight: usize,
    missed: u64,
}

impl EventQueue {
    /// Adds an event, at the cost of the oldest if nobody has been polling.
    pub fn push(&mut self, event: Event) {
        self.weight += weight(&event);
        self.events.push_back(event);
        while self.weight > limits::QUEUED_EVENTS {
            self.take_oldest();
            self.missed += 1;
        }
    }

    /// The oldest event, after an [`Event::Missed`] for any that gave way.
    pub fn pop(&mut self) -> Option<Event> {
        match std::mem::take(&mut self.missed) {
            0 => self.take_oldest(),
            count => Some(Event::Missed { count }),
        }
    }

    /// Those that wait, the oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.events.iter()
    }

    fn take_oldest(&mut self) -> Option<Event> {
        self.events
            .pop_front()
            .inspect(|event| self.weight -= weight(event))
    }
}

fn weight(event: &Event) -> usize {
    match event {
        Event::Asked { value, .. } => 1 + value.0.len() / 128,
        Event::Removed { record, .. } => 1 + record.meta.weight() / 128,
        _ => 1,
    }
}
