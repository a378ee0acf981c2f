//! The table of records, and every question that can be put to it.

mod change;
mod resync;
mod rows;
mod shown;
mod sides;
mod store;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::change::Change;
use self::rows::Rows;
pub use self::sides::{Allegiance, Subject};
pub use self::store::RosterStore;
use crate::{Audience, Key, Meta, ObjectId, PeerId, Record, Refusal, Slot, TeamId, TeamSet};

/// Where the match stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Round {
    /// A round is being played.
    Live,
    /// The last round has ended.
    Over,
    /// A lobby, a warm-up or a game without rounds.
    #[default]
    #[serde(other)]
    None,
}

/// Everybody in a match. The authority and each mirror lend one out, and never mutably.
///
/// Two rosters are equal when they hold the same records in the same order, and the same sides,
/// round, metadata and objects.
///
/// ```
/// fn scoreboard(roster: &muster_shared::Roster) {
///     for side in roster.teams().playing() {
///         for player in roster.members(&side.id) {
///             println!("{}: {} has {}", side.id, player.name, player.score);
///         }
///     }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Roster {
    rows: Rows,
    teams: TeamSet,
    /// Head counts, in the order of `teams`.
    members: Vec<u32>,
    round: Round,
    meta: Meta,
    /// In the order of the playing sides.
    side_meta: Vec<Meta>,
    objects: BTreeMap<ObjectId, TeamId>,
    weight: usize,
    local: Option<Key>,
}

impl Roster {
    /// A roster without players.
    fn new(teams: TeamSet) -> Self {
        let members = vec![0; teams.iter().len()];
        let side_meta = vec![Meta::default(); teams.playing().len()];
        Self {
            rows: Rows::default(),
            members,
            side_meta,
            teams,
            round: Round::None,
            meta: Meta::default(),
            objects: BTreeMap::new(),
            weight: 0,
            local: None,
        }
    }

    /// A record by its key, in constant time.
    pub fn get(&self, key: &str) -> Option<&Record> {
        self.rows.get(self.rows.slot_of(key)?)
    }

    /// As [`Self::get`], for code that passes refusals on.
    ///
    /// # Errors
    /// [`Refusal::UnknownPlayer`] if no record has that key.
    pub fn find(&self, key: &str) -> Result<&Record, Refusal> {
        self.get(key)
            .ok_or_else(|| Refusal::UnknownPlayer { key: key.into() })
    }

    /// A record by its connection, in constant time.
    pub fn by_peer(&self, peer: PeerId) -> Option<&Record> {
        self.rows.get(*self.rows.by_peer.get(&peer)?)
    }

    /// The local player: a client's own record, or that of a listen server's own player.
    pub fn me(&self) -> Option<&Record> {
        self.get(self.local.as_ref()?)
    }

    /// A number that stays with a seat through drops and resyncs, and is new when its key leaves and
    /// joins again. Each roster counts for itself.
    pub fn seat_number(&self, key: &str) -> Option<u64> {
        self.rows.number(key)
    }

    /// Every record, held seats included, in join order.
    pub fn iter(&self) -> impl Iterator<Item = &Record> {
        self.slots().map(|(_, record)| record)
    }

    /// Every key, in join order.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.iter().map(|record| &record.key)
    }

    /// How many records there are.
    pub fn len(&self) -> usize {
        self.rows.by_key.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sides.
    pub fn teams(&self) -> &TeamSet {
        &self.teams
    }

    /// The round's state.
    pub fn round(&self) -> Round {
        self.round
    }

    /// The match's own metadata.
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// A playing side's own metadata.
    pub fn side_meta(&self, team: &str) -> Option<&Meta> {
        self.side_meta.get(self.teams.playing_position(team)?)
    }

    /// Every object that is on a side, in the order of their ids.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = (ObjectId, &TeamId)> {
        self.objects.iter().map(|(object, side)| (*object, side))
    }

    /// How much of [`ROSTER_BYTES`](crate::limits::ROSTER_BYTES) is used: 200 bytes a record, 24 a
    /// metadata field, and their text.
    pub fn weight(&self) -> usize {
        self.weight
    }

    /// A copy with only the metadata that this player may see: what their mirror should equal.
    pub fn as_seen_by(&self, viewer: &str) -> Roster {
        let mut seen = self.clone();
        seen.meta.retain(|audience| audience == Audience::Everybody);
        let own_side = self
            .get(viewer)
            .and_then(|record| self.teams.playing_position(&record.team));
        for (side, meta) in seen.side_meta.iter_mut().enumerate() {
            let is_member = own_side == Some(side);
            meta.retain(|audience| {
                audience == Audience::Everybody || (audience == Audience::Side && is_member)
            });
        }
        for record in seen.rows.records_mut() {
            let own = record.key == viewer;
            let ally = self.are_allies(viewer, &record.key);
            record.meta.retain(|audience| match audience {
                Audience::Everybody => true,
                Audience::Side => own || ally,
                Audience::Owner => own,
                Audience::Server => false,
            });
        }
        seen.weight = seen
            .shared_meta()
            .map(|(_, meta)| meta.weight())
            .sum::<usize>()
            + seen.iter().map(Record::weight).sum::<usize>();
        seen.local = self.get(viewer).map(|record| record.key.clone());
        seen
    }

    /// The match's metadata, and then each side's.
    pub(crate) fn shared_meta(&self) -> impl Iterator<Item = (Slot, &Meta)> {
        let sides = self
            .side_meta
            .iter()
            .enumerate()
            .map(|(side, meta)| (Slot::of_side(side), meta));
        std::iter::once((Slot::MATCH, &self.meta)).chain(sides)
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = (Slot, &Record)> {
        self.rows.iter()
    }
}

impl Default for Roster {
    fn default() -> Self {
        Self::new(TeamSet::default())
    }
}

impl PartialEq for Roster {
    fn eq(&self, other: &Self) -> bool {
        self.round == other.round
            && self.meta == other.meta
            && self.side_meta == other.side_meta
            && self.teams == other.teams
            && self.objects == other.objects
            && self.iter().eq(other.iter())
    }
}
