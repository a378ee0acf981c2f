//! What a rebalance or a scramble reports.

use std::fmt;

use muster_shared::balance::Count;
use muster_shared::{Key, TeamId};

use crate::Victim;

/// What a rebalance did, and what it could not do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rebalance {
    /// The moves that it made.
    pub moves: Vec<BalanceMove>,
    /// The moves that are still needed.
    pub blocked: Vec<BlockedMove>,
}

/// One player moved by a rebalance or a scramble.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BalanceMove {
    /// The player.
    pub key: Key,
    /// The name that they had.
    pub name: String,
    /// The side that they left.
    pub from: TeamId,
    /// The side that they are on.
    pub to: TeamId,
    /// How many more `from` had than `to`: members, or people for [`Pick::Person`] and [`Pick::BotInReturn`].
    pub apart: i64,
    /// What `from` and `to` had, counted likewise.
    pub sides: [Count; 2],
    /// Why it was this player.
    pub pick: Pick,
}

/// Why a player was the one to move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pick {
    /// Bots go first.
    Bot,
    /// The others had party mates on the side.
    NoPartyMate,
    /// The others had been moved before.
    NotMovedBefore,
    /// The policy's victim rule.
    Victim(Victim),
    /// A person, to spread the people among the bots.
    Person,
    /// The bot that changed places with that person.
    BotInReturn,
    /// A scramble dealt them there.
    Dealt,
}

/// A move that the sides need and nobody can make.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockedMove {
    /// The side that should give.
    pub from: TeamId,
    /// The side that should take.
    pub to: TeamId,
    /// What stands in the way.
    pub obstacle: Obstacle,
}

/// Who could otherwise have moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Obstacle {
    /// How many are alive, with `move_alive` off.
    pub alive: u32,
    /// How many seats are held.
    pub held: u32,
}

impl BalanceMove {
    /// A sentence that names the player, both sides, how far apart they were, and why that player.
    pub fn explain(&self) -> String {
        let Self {
            name,
            key,
            from,
            to,
            apart,
            ..
        } = self;
        let (counted, why) = match self.pick {
            Pick::Bot => ("", "bots move first"),
            Pick::NoPartyMate => ("", "they had no party mate on that side"),
            Pick::NotMovedBefore => ("", "they had not been moved before"),
            Pick::Victim(Victim::Newest) => ("", "they were the newest who could move"),
            Pick::Victim(Victim::Oldest) => ("", "they were the oldest who could move"),
            Pick::Victim(Victim::LowestScore) => {
                ("", "they had the lowest score of those who could move")
            }
            Pick::Victim(Victim::Random) => ("", "they were picked at random"),
            Pick::Person => (
                " people",
                "they change places with a bot to spread the people",
            ),
            Pick::BotInReturn => (" people", "this bot changes places with a person"),
            Pick::Dealt => ("", "the sides were dealt afresh"),
        };
        let fullness = match self
            .sides
            .map(|side| side.capacity.map(|capacity| (side.members, capacity)))
        {
            [Some((a, a_takes)), Some((b, b_takes))] => {
                format!(" ({a} of {a_takes} against {b} of {b_takes})")
            }
            _ => String::new(),
        };
        format!(
            "{name} ({key}) moved from {from} to {to}, which were {}{counted} apart{fullness}: {why}.",
            apart.abs()
        )
    }
}

impl fmt::Display for BlockedMove {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            from,
            to,
            obstacle: Obstacle { alive, held },
        } = self;
        write!(
            f,
            "Nobody could move from {from} to {to}: {alive} alive and {held} held."
        )
    }
}
