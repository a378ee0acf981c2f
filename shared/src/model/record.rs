//! What is known about one participant.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Delta, Entry, Key, Label, Meta, PeerId, TeamId, Tick};

/// One participant: a remote player, the host's own player or a bot.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// Who this is, for as long as they have the seat.
    pub key: Key,
    /// The cleaned name, safe to show.
    pub name: String,
    /// The connection. A bot, a held seat and a player without a socket have none.
    pub peer: Option<PeerId>,
    /// The side.
    pub team: TeamId,
    /// The game's class, such as `medic`.
    pub class: Option<Label>,
    /// The game's character or skin.
    pub character: Option<Label>,
    /// Players with the same party would like to share a side.
    pub party: Option<Label>,
    /// Whether the player is in the world.
    pub alive: bool,
    /// Whether the game plays this seat.
    pub bot: bool,
    /// Whether they play, observe or coach. It is fixed for as long as they have the seat.
    pub role: Role,
    /// Whether the game plays this held seat until its owner is back.
    pub stand_in: bool,
    /// For a held seat, the first tick at which it is gone.
    pub held_until: Option<Tick>,
    /// When the seat was first taken.
    pub joined_tick: Tick,
    /// How often the player came alive.
    pub spawns: u32,
    /// How often the player died.
    pub deaths: u32,
    /// The game's score.
    pub score: i64,
    /// The game's own fields.
    pub meta: Meta,
}

/// What a participant is there for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Plays, and may spectate.
    #[default]
    Player,
    /// Never plays, and is not shown to those whom they watch.
    Observer,
    /// Belongs to a side, sees its fields and watches only it. A coach never plays, and is not one of
    /// the side's members.
    Coach,
}

impl Record {
    /// What a record counts for in the byte budget before its metadata. It covers the longest key
    /// and side, so that a rejoin or a change of side never needs more room.
    const BASE_WEIGHT: usize = 200;

    /// A record with every field at its default.
    pub fn new(key: Key) -> Self {
        Self {
            key,
            name: String::new(),
            peer: None,
            team: TeamId::unassigned(),
            class: None,
            character: None,
            party: None,
            alive: false,
            bot: false,
            role: Role::Player,
            stand_in: false,
            held_until: None,
            joined_tick: Tick(0),
            spawns: 0,
            deaths: 0,
            score: 0,
            meta: Meta::default(),
        }
    }

    /// False only for a held seat.
    pub fn is_connected(&self) -> bool {
        self.held_until.is_none()
    }

    /// Whether the role is [`Role::Player`].
    pub fn is_player(&self) -> bool {
        self.role == Role::Player
    }

    /// What the record counts for in the roster's byte budget: at least its size on the wire.
    pub fn weight(&self) -> usize {
        let text: usize = Field::FIXED.iter().map(|field| self.weight_of(field)).sum();
        Self::BASE_WEIGHT + text + self.meta.weight()
    }

    /// The part of [`Self::weight`] that goes when `field` is replaced.
    pub fn weight_of(&self, field: &Field) -> usize {
        match field {
            Field::Name => self.name.len(),
            Field::Class => label_len(&self.class),
            Field::Character => label_len(&self.character),
            Field::Party => label_len(&self.party),
            Field::Meta(name) => self.meta.weight_of(name),
            Field::Alive | Field::StandIn | Field::Spawns | Field::Deaths | Field::Score => 0,
        }
    }

    /// Makes the edit, and says whether that changed anything.
    pub(crate) fn edit(&mut self, edit: Edit) -> bool {
        fn set<T: PartialEq>(field: &mut T, value: T) -> bool {
            let changed = *field != value;
            *field = value;
            changed
        }
        match edit {
            Edit::Name(name) => set(&mut self.name, name),
            Edit::Class(class) => set(&mut self.class, class),
            Edit::Character(character) => set(&mut self.character, character),
            Edit::Party(party) => set(&mut self.party, party),
            Edit::Alive(alive) => set(&mut self.alive, alive),
            Edit::StandIn(stand_in) => set(&mut self.stand_in, stand_in),
            Edit::Spawns(spawns) => set(&mut self.spawns, spawns),
            Edit::Deaths(deaths) => set(&mut self.deaths, deaths),
            Edit::Score(score) => set(&mut self.score, score),
            Edit::Meta(name, entry) => self.meta.set(&name, entry),
            // `RosterStore` has resolved any that it was given.
            Edit::Amend(..) => false,
        }
    }

    fn differs_in(&self, field: &Field, other: &Record) -> bool {
        match field {
            Field::Name => self.name != other.name,
            Field::Class => self.class != other.class,
            Field::Character => self.character != other.character,
            Field::Party => self.party != other.party,
            Field::Alive => self.alive != other.alive,
            Field::StandIn => self.stand_in != other.stand_in,
            Field::Spawns => self.spawns != other.spawns,
            Field::Deaths => self.deaths != other.deaths,
            Field::Score => self.score != other.score,
            Field::Meta(name) => self.meta.entry(name) != other.meta.entry(name),
        }
    }

    /// The editable fields that are not the same in both.
    pub(crate) fn differences(&self, other: &Record) -> Vec<Field> {
        let fixed = Field::FIXED
            .iter()
            .filter(|field| self.differs_in(field, other));
        let mut fields: Vec<Field> = fixed.cloned().collect();
        for name in self.meta.differences(&other.meta) {
            fields.push(Field::Meta(name));
        }
        fields
    }
}

fn label_len(label: &Option<Label>) -> usize {
    label.as_deref().map_or(0, str::len)
}

/// A field that [`Event::Changed`](crate::Event::Changed) can name. The side and the connection have
/// events of their own. It displays as `score`, or as `meta.ping`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Field {
    /// [`Record::name`].
    Name,
    /// [`Record::class`].
    Class,
    /// [`Record::character`].
    Character,
    /// [`Record::party`].
    Party,
    /// [`Record::alive`].
    Alive,
    /// [`Record::spawns`].
    Spawns,
    /// [`Record::deaths`].
    Deaths,
    /// [`Record::score`].
    Score,
    /// [`Record::stand_in`].
    StandIn,
    /// One field of [`Record::meta`].
    Meta(Label),
}

impl Field {
    /// Every field but the metadata.
    pub(crate) const FIXED: &[Field] = &[
        Field::Name,
        Field::Class,
        Field::Character,
        Field::Party,
        Field::Alive,
        Field::Spawns,
        Field::Deaths,
        Field::Score,
        Field::StandIn,
    ];
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Name => "name",
            Self::Class => "class",
            Self::Character => "character",
            Self::Party => "party",
            Self::Alive => "alive",
            Self::Spawns => "spawns",
            Self::Deaths => "deaths",
            Self::Score => "score",
            Self::StandIn => "stand_in",
            Self::Meta(name) => return write!(f, "meta.{name}"),
        })
    }
}

impl serde::Serialize for Field {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A [`Field`] with its new value.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Sets [`Record::name`].
    Name(String),
    /// Sets [`Record::class`].
    Class(Option<Label>),
    /// Sets [`Record::character`].
    Character(Option<Label>),
    /// Sets [`Record::party`].
    Party(Option<Label>),
    /// Sets [`Record::alive`].
    Alive(bool),
    /// Sets [`Record::spawns`].
    Spawns(u32),
    /// Sets [`Record::deaths`].
    Deaths(u32),
    /// Sets [`Record::score`].
    Score(i64),
    /// Sets [`Record::stand_in`].
    StandIn(bool),
    /// Sets or removes one field of [`Record::meta`].
    Meta(Label, Option<Entry>),
    /// Changes part of a structured field of [`Record::meta`].
    Amend(Label, Delta),
}

impl Edit {
    /// The edit that gives `field` the value that it has in `record`.
    pub(crate) fn copying(field: Field, record: &Record) -> Self {
        match field {
            Field::Name => Self::Name(record.name.clone()),
            Field::Class => Self::Class(record.class.clone()),
            Field::Character => Self::Character(record.character.clone()),
            Field::Party => Self::Party(record.party.clone()),
            Field::Alive => Self::Alive(record.alive),
            Field::Spawns => Self::Spawns(record.spawns),
            Field::Deaths => Self::Deaths(record.deaths),
            Field::Score => Self::Score(record.score),
            Field::StandIn => Self::StandIn(record.stand_in),
            Field::Meta(name) => {
                let entry = record.meta.entry(&name).map(|(_, entry)| entry.clone());
                Self::Meta(name, entry)
            }
        }
    }

    /// The field that it sets.
    pub fn field(&self) -> Field {
        match self {
            Self::Name(_) => Field::Name,
            Self::Class(_) => Field::Class,
            Self::Character(_) => Field::Character,
            Self::Party(_) => Field::Party,
            Self::Alive(_) => Field::Alive,
            Self::Spawns(_) => Field::Spawns,
            Self::Deaths(_) => Field::Deaths,
            Self::Score(_) => Field::Score,
            Self::StandIn(_) => Field::StandIn,
            Self::Meta(name, _) | Self::Amend(name, _) => Field::Meta(name.clone()),
        }
    }

    /// What [`Record::weight_of`] its field will be afterwards.
    pub fn weight(&self) -> usize {
        match self {
            Self::Name(name) => name.len(),
            Self::Class(label) | Self::Character(label) | Self::Party(label) => label_len(label),
            Self::Meta(name, Some(entry)) => entry.weight(name),
            Self::Meta(_, None)
            | Self::Amend(..)
            | Self::Alive(_)
            | Self::StandIn(_)
            | Self::Spawns(_)
            | Self::Deaths(_)
            | Self::Score(_) => 0,
        }
    }
}
