//! What the servers and the clients share: the fields, and what a client may ask for.

use muster_client::{Audience, Key, MatchField, PlayerField, Record, Roster, SideField};
use serde::{Deserialize, Serialize};

pub const PLAYERS: usize = 10;

pub const READY: PlayerField<bool> = PlayerField::new("ready", Audience::Everybody);
pub const STARTED: MatchField<bool> = MatchField::new("started", Audience::Everybody);
pub const MONEY: PlayerField<u32> = PlayerField::new("money", Audience::Side);
pub const LOADOUT: PlayerField<Loadout> = PlayerField::new("loadout", Audience::Side);
pub const HEALTH: PlayerField<u8> = PlayerField::new("health", Audience::Side);
pub const SHOT_AT_A_MATE: PlayerField<bool> = PlayerField::new("shot_at_a_mate", Audience::Side);
pub const ROUNDS_WON: SideField<u8> = SideField::new("rounds_won", Audience::Everybody);
/// Counts from 1. A lobby has none.
pub const ROUND: MatchField<u8> = MatchField::new("round", Audience::Everybody);
pub const RESULTS: MatchField<Vec<Standing>> = MatchField::new("results", Audience::Everybody);

pub const RIFLE_PRICE: u32 = 1000;

#[derive(Default, Serialize, Deserialize)]
pub struct Loadout {
    pub weapon: Weapon,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Weapon {
    #[default]
    Pistol,
    Rifle,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub name: String,
    pub kills: i64,
    pub has_left: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Wish {
    Ready,
    Start,
    BuyRifle,
    Shoot(Key),
    VoteKick(Key),
}

/// The connected player who came first, so the lead passes on by itself.
pub fn leader(roster: &Roster) -> Option<&Record> {
    roster.playing().find(|player| player.is_connected())
}

pub fn is_everybody_ready(roster: &Roster) -> bool {
    let is_ready = |player: &&Record| player.is_connected() && player.get(READY) == Ok(Some(true));
    roster.playing().filter(is_ready).count() == PLAYERS
}

pub fn living_enemy(roster: &Roster, key: &Key) -> Option<Key> {
    let enemy = roster
        .iter()
        .find(|other| other.alive && roster.are_enemies(key, *other))?;
    Some(enemy.key.clone())
}
