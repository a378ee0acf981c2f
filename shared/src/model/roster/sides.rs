//! Who is with whom, and who against.

use serde::{Deserialize, Serialize};

use super::Roster;
use crate::balance::{self, Count};
use crate::{Key, ObjectId, Record, Role, Team, TeamId};

/// Anything that can deal or take a hit. A key, an [`ObjectId`] or an [`Allegiance`] converts into one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Subject<'a> {
    /// A player, by key. A key that nobody has and that is a playing side's id stands for that faction.
    Player(&'a str),
    /// An NPC. It is on the playing side whose id equals its faction, if there is one. Two of one faction
    /// are friends either way.
    Faction(&'a str),
    /// Something that the game has put on a side.
    Object(ObjectId),
    /// A subject as it stood earlier.
    Captured(&'a Allegiance),
    /// Nobody's: a fall, a trap, the weather.
    World,
}

impl<'a> Subject<'a> {
    /// The player behind it, if there is one.
    pub fn key(self) -> Option<&'a str> {
        match self {
            Self::Player(key) => Some(key),
            Self::Captured(allegiance) => allegiance.key.as_deref(),
            _ => None,
        }
    }

    /// The faction behind it, if there is one.
    pub fn faction(self) -> Option<&'a str> {
        match self {
            Self::Faction(faction) => Some(faction),
            Self::Captured(allegiance) => allegiance.faction.as_deref(),
            _ => None,
        }
    }
}

impl<'a> From<&'a Record> for Subject<'a> {
    fn from(record: &'a Record) -> Self {
        Self::Player(&record.key)
    }
}

impl<'a> From<&'a TeamId> for Subject<'a> {
    fn from(side: &'a TeamId) -> Self {
        Self::Faction(side)
    }
}

impl<'a> From<&'a str> for Subject<'a> {
    fn from(key: &'a str) -> Self {
        Self::Player(key)
    }
}

impl<'a> From<&'a String> for Subject<'a> {
    fn from(key: &'a String) -> Self {
        Self::Player(key)
    }
}

impl<'a> From<&'a Key> for Subject<'a> {
    fn from(key: &'a Key) -> Self {
        Self::Player(key)
    }
}

impl From<ObjectId> for Subject<'_> {
    fn from(object: ObjectId) -> Self {
        Self::Object(object)
    }
}

impl<'a> From<&'a Allegiance> for Subject<'a> {
    fn from(allegiance: &'a Allegiance) -> Self {
        Self::Captured(allegiance)
    }
}

/// A subject's side at one moment. Keep it with a grenade, and the thrower cannot defeat the
/// friendly-fire rule by switching or leaving before it lands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allegiance {
    key: Option<Key>,
    faction: Option<String>,
    side: Option<TeamId>,
}

impl Roster {
    /// What a subject stands for: a side's id that is given as a key is that side's faction.
    pub fn resolve<'a>(&self, subject: impl Into<Subject<'a>>) -> Subject<'a> {
        match subject.into() {
            Subject::Player(id)
                if self.teams.playing_position(id).is_some() && self.get(id).is_none() =>
            {
                Subject::Faction(id)
            }
            subject => subject,
        }
    }

    /// The side that a subject is on, or `None` for the unaffiliated.
    pub fn team_of<'a>(&self, subject: impl Into<Subject<'a>>) -> Option<&Team> {
        match subject.into() {
            Subject::Player(key) => match self.get(key) {
                Some(record) => self.teams.get(&record.team),
                None => self.team_of(Subject::Faction(key)),
            },
            Subject::Faction(faction) => {
                self.teams.get(faction).filter(|side| side.id.is_playing())
            }
            Subject::Object(object) => self.teams.get(self.objects.get(&object)?),
            Subject::Captured(allegiance) => self.teams.get(allegiance.side.as_ref()?),
            Subject::World => None,
        }
    }

    /// A subject's side as it is now, to be judged by later.
    pub fn capture<'a>(&self, subject: impl Into<Subject<'a>>) -> Allegiance {
        let subject = self.resolve(subject);
        Allegiance {
            faction: subject.faction().map(Into::into),
            key: subject.key().and_then(|key| Key::new(key).ok()),
            side: self.team_of(subject).map(|side| side.id.clone()),
        }
    }

    /// 1, 2, ... for a subject on a playing side, in declared order, and 0 for a coach and the rest.
    pub fn team_index<'a>(&self, subject: impl Into<Subject<'a>>) -> usize {
        let subject = subject.into();
        self.team_of(subject)
            .filter(|_| !self.is_coach(subject))
            .map_or(0, |side| self.teams.team_index(&side.id))
    }

    /// A side's members, held seats included and coaches not, in join order.
    pub fn members<'a>(&'a self, team: &'a str) -> impl Iterator<Item = &'a Record> {
        self.iter()
            .filter(move |record| record.team == team && record.role != Role::Coach)
    }

    /// The members of every playing side, held seats included and coaches not, in join order.
    pub fn playing(&self) -> impl Iterator<Item = &Record> {
        self.iter()
            .filter(|record| record.is_player() && record.team.is_playing())
    }

    /// How many members a side has, in constant time.
    pub fn member_count(&self, team: &str) -> usize {
        self.teams
            .position(team)
            .map_or(0, |position| self.members[position] as usize)
    }

    /// The playing sides as the functions in [`balance`] take them.
    pub fn counts(&self) -> Vec<Count> {
        let count = |(side, &members): (&Team, _)| Count {
            members,
            capacity: side.capacity,
            open: side.open,
        };
        self.teams.playing().zip(&self.members).map(count).collect()
    }

    /// The least loaded playing side that has room, the first declared on a tie.
    pub fn emptiest(&self) -> Option<&Team> {
        balance::emptiest(&self.counts()).map(|position| &self.teams[position])
    }

    /// Whether both are on one playing side.
    pub fn same_team<'a>(&self, a: impl Into<Subject<'a>>, b: impl Into<Subject<'a>>) -> bool {
        self.playing_sides(a.into(), b.into())
            .is_some_and(|(a, b)| a.id == b.id)
    }

    /// Whether both play, and against each other. Nobody is their own enemy.
    pub fn are_enemies<'a>(&self, a: impl Into<Subject<'a>>, b: impl Into<Subject<'a>>) -> bool {
        let a = a.into();
        let b = b.into();
        let one_subject = a == b || a.key().is_some_and(|key| b.key() == Some(key));
        !one_subject
            && !self.is_coach(a)
            && !self.is_coach(b)
            && self
                .playing_sides(a, b)
                .is_some_and(|(a, b)| a.id != b.id || self.teams.is_free_for_all())
    }

    /// Whether two players see each other's [`Audience::Side`](crate::Audience::Side) fields: they
    /// are on one playing side, and it is not a free-for-all.
    pub fn are_allies(&self, a: &str, b: &str) -> bool {
        let allied_side = |key| self.allied_side(self.get(key)?);
        allied_side(a).is_some_and(|side| allied_side(b) == Some(side))
    }

    pub(super) fn allied_side(&self, record: &Record) -> Option<usize> {
        if self.teams.is_free_for_all() {
            return None;
        }
        self.teams.playing_position(&record.team)
    }

    fn is_coach(&self, subject: Subject) -> bool {
        let record = subject.key().and_then(|key| self.get(key));
        record.is_some_and(|record| record.role == Role::Coach)
    }

    fn playing_sides(&self, a: Subject, b: Subject) -> Option<(&Team, &Team)> {
        let playing = |subject| self.team_of(subject).filter(|side| side.id.is_playing());
        Some((playing(a)?, playing(b)?))
    }
}
