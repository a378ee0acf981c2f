//! The sides of a match.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::{IndexMap, Refusal, TeamId, limits};

/// A colour as red, green and blue. It is written `#3b82f6`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Color(pub u8, pub u8, pub u8);

impl Color {
    const BLUE: Color = Color(0x3b, 0x82, 0xf6);
    const RED: Color = Color(0xef, 0x44, 0x44);
    const UNASSIGNED: Color = Color(0x73, 0x73, 0x73);
    const SPECTATOR: Color = Color(0xa3, 0xa3, 0xa3);

    /// Blue and red, then hues a golden angle apart. They are saturated, so never white.
    fn palette() -> impl Iterator<Item = Color> {
        let wheel = (0..1020u32).map(|step| {
            let hue = (340 + step * 389) % 1020;
            let channel = |peak: u32| {
                let distance = hue.abs_diff(peak).min(1020 - hue.abs_diff(peak));
                (230 - distance.saturating_sub(170).min(170)) as u8
            };
            Color(channel(0), channel(340), channel(680))
        });
        [Self::BLUE, Self::RED].into_iter().chain(wheel)
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "#{:02x}{:02x}{:02x}", self.0, self.1, self.2)
    }
}

impl FromStr for Color {
    type Err = Refusal;
    fn from_str(text: &str) -> Result<Self, Refusal> {
        let digits = text.trim().trim_start_matches('#');
        let is_hex = digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        let rgb = u32::from_str_radix(digits, 16).ok().filter(|_| is_hex);
        let [_, red, green, blue] = rgb
            .ok_or_else(|| Refusal::invalid(format!("{text:?} is not a colour like \"#3b82f6\"")))?
            .to_be_bytes();
        Ok(Color(red, green, blue))
    }
}

impl TryFrom<String> for Color {
    type Error = Refusal;
    fn try_from(text: String) -> Result<Self, Refusal> {
        text.parse()
    }
}

impl From<Color> for String {
    fn from(color: Color) -> String {
        color.to_string()
    }
}

/// A playing side as a game declares it. What is left out is filled in when the set is built.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Side {
    /// The id by which code and tickets name it.
    pub id: String,
    /// The name that players see; the id by default.
    pub name: Option<String>,
    /// By default one that no other side has.
    pub color: Option<Color>,
    /// The most members that it takes; unlimited by default.
    pub capacity: Option<u32>,
    /// Whether its members can hurt each other; not by default.
    pub friendly_fire: Option<bool>,
    /// Whether its members are each other's enemies. The sides of a set must agree on this.
    // It travels once for the whole set, and a settings file has a preset for it.
    #[serde(skip)]
    pub free_for_all: bool,
}

impl Side {
    /// A side with everything else at its default.
    pub fn new(id: &str) -> Self {
        Self {
            id: id.into(),
            ..Self::default()
        }
    }

    /// Sets the display name.
    pub fn name(self, name: &str) -> Self {
        Self {
            name: Some(name.into()),
            ..self
        }
    }

    /// Sets the colour.
    pub fn color(self, color: Color) -> Self {
        Self {
            color: Some(color),
            ..self
        }
    }

    /// Sets the capacity.
    pub fn capacity(self, capacity: u32) -> Self {
        Self {
            capacity: Some(capacity),
            ..self
        }
    }

    /// Sets whether its members can hurt each other.
    pub fn friendly_fire(self, friendly_fire: bool) -> Self {
        Self {
            friendly_fire: Some(friendly_fire),
            ..self
        }
    }
}

/// An entry of a [`TeamSet`]: a playing side, `unassigned` or `spectator`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Team {
    /// The id by which code and tickets name it.
    pub id: TeamId,
    /// The name that players see.
    pub name: String,
    /// No other entry has this colour.
    pub color: Color,
    /// The most members that it takes.
    pub capacity: Option<u32>,
    /// Whether its members can hurt each other.
    pub friendly_fire: bool,
    /// Whether anybody may join it or be moved to it.
    pub open: bool,
}

/// What can change about a playing side while the match runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SideRules {
    /// Whether anybody may join it or be moved to it.
    pub open: bool,
    /// The most members that it takes.
    pub capacity: Option<u32>,
    /// Whether its members can hurt each other.
    pub friendly_fire: bool,
}

impl Team {
    /// Its rules as they are now.
    pub fn rules(&self) -> SideRules {
        SideRules {
            open: self.open,
            capacity: self.capacity,
            friendly_fire: self.friendly_fire,
        }
    }
}

/// Why sides do not make a [`TeamSet`].
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum TeamSetError {
    /// The list is empty.
    #[error("there must be at least one playing side")]
    NoPlayingSide,
    /// Two sides share an id, or one is called `unassigned` or `spectator`.
    #[error("the id {0:?} is used twice (every set has `unassigned` and `spectator`)")]
    RepeatedId(TeamId),
    /// Two sides share a colour.
    #[error("sides {first:?} and {second:?} are both {color}")]
    RepeatedColor {
        /// The side declared first.
        first: TeamId,
        /// The other side.
        second: TeamId,
        /// The colour.
        color: Color,
    },
    /// Some sides are a free-for-all, and others are not.
    #[error("either every side is a free-for-all, or none is")]
    MixedFreeForAll,
    /// A side could take nobody.
    #[error("side {0:?} has a capacity of 0")]
    NoCapacity(TeamId),
    /// An id or a name is not valid, or there are too many sides.
    #[error(transparent)]
    Invalid(#[from] Refusal),
}

/// The playing sides in declared order, then `unassigned` and `spectator`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Declared", into = "Declared")]
pub struct TeamSet {
    teams: IndexMap<TeamId, Team>,
    free_for_all: bool,
}

impl TeamSet {
    /// A set of these playing sides.
    pub fn new(sides: impl IntoIterator<Item = Side>) -> Result<Self, TeamSetError> {
        let mut sides: Vec<Side> = sides.into_iter().collect();
        if sides.is_empty() {
            return Err(TeamSetError::NoPlayingSide);
        }
        limits::check("playing sides", sides.len(), limits::SIDES)?;
        let free_for_all = sides[0].free_for_all;
        if sides.iter().any(|side| side.free_for_all != free_for_all) {
            return Err(TeamSetError::MixedFreeForAll);
        }
        let declared: Vec<Color> = sides.iter().filter_map(|side| side.color).collect();
        let mut spare = Color::palette().filter(|color| !declared.contains(color));
        for (id, name, grey) in [
            (TeamId::UNASSIGNED, "Unassigned", Color::UNASSIGNED),
            (TeamId::SPECTATOR, "Spectators", Color::SPECTATOR),
        ] {
            sides.push(Side {
                color: (!declared.contains(&grey)).then_some(grey),
                ..Side::new(id).name(name)
            });
        }

        let mut teams: IndexMap<TeamId, Team> = IndexMap::default();
        for side in sides {
            let id = TeamId::new(&side.id)?;
            let name = side.name.unwrap_or(side.id);
            limits::check("bytes in a side's name", name.len(), limits::NAME_CHARS)?;
            let color = side
                .color
                .or_else(|| spare.next())
                .expect("the palette outnumbers the sides");
            if teams.contains_key(&id) {
                return Err(TeamSetError::RepeatedId(id));
            }
            if let Some(first) = teams.values().find(|team| team.color == color) {
                return Err(TeamSetError::RepeatedColor {
                    first: first.id.clone(),
                    second: id,
                    color,
                });
            }
            if side.capacity == Some(0) {
                return Err(TeamSetError::NoCapacity(id));
            }
            let friendly_fire = side.friendly_fire.unwrap_or(false);
            teams.insert(
                id.clone(),
                Team {
                    id,
                    name,
                    color,
                    capacity: side.capacity,
                    friendly_fire,
                    open: true,
                },
            );
        }
        Ok(Self {
            teams,
            free_for_all,
        })
    }

    /// `blue` and `red`, without friendly fire.
    pub fn standard_pair() -> Self {
        Self::new([Side::new("blue").name("Blue"), Side::new("red").name("Red")])
            .expect("a valid pair")
    }

    /// One side, `players`, whose members are each other's enemies.
    pub fn free_for_all() -> Self {
        let side = Side::new("players").name("Players").friendly_fire(true);
        Self::new([Side {
            free_for_all: true,
            ..side
        }])
        .expect("a valid side")
    }

    /// Whether everybody who plays is everybody else's enemy, as in [`Self::free_for_all`].
    pub fn is_free_for_all(&self) -> bool {
        self.free_for_all
    }

    /// An entry by its id.
    pub fn get(&self, id: &str) -> Option<&Team> {
        self.teams.get(id)
    }

    /// Every entry.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Team> {
        self.teams.values()
    }

    /// The playing sides.
    pub fn playing(&self) -> impl ExactSizeIterator<Item = &Team> {
        self.iter().take(self.teams.len() - 2)
    }

    /// The playing sides as [`Self::new`] takes them, for building a set that differs a little.
    pub fn sides(&self) -> impl Iterator<Item = Side> {
        self.playing().map(|team| Side {
            capacity: team.capacity,
            free_for_all: self.free_for_all,
            ..Side::new(&team.id)
                .name(&team.name)
                .color(team.color)
                .friendly_fire(team.friendly_fire)
        })
    }

    /// 1, 2, ... for the playing sides in declared order, and 0 for anything else.
    pub fn team_index(&self, id: &str) -> usize {
        self.playing_position(id).map_or(0, |position| position + 1)
    }

    /// Where a playing side is in [`Self::playing`].
    pub fn playing_position(&self, id: &str) -> Option<usize> {
        self.position(id)
            .filter(|position| *position < self.teams.len() - 2)
    }

    pub(crate) fn set_rules(&mut self, position: usize, rules: SideRules) {
        let side = &mut self.teams[position];
        side.open = rules.open;
        side.capacity = rules.capacity;
        side.friendly_fire = rules.friendly_fire;
    }

    pub(crate) fn position(&self, id: &str) -> Option<usize> {
        self.teams.get_index_of(id)
    }
}

/// The entry at a position of [`TeamSet::iter`].
impl std::ops::Index<usize> for TeamSet {
    type Output = Team;
    fn index(&self, position: usize) -> &Team {
        &self.teams[position]
    }
}

impl PartialEq for TeamSet {
    fn eq(&self, other: &Self) -> bool {
        self.free_for_all == other.free_for_all && self.iter().eq(other.iter())
    }
}

impl Default for TeamSet {
    fn default() -> Self {
        Self::standard_pair()
    }
}

/// A set as it travels, so that one from the wire passes the same checks as any other.
#[derive(Serialize, Deserialize)]
struct Declared {
    free_for_all: bool,
    sides: Vec<Side>,
}

impl From<TeamSet> for Declared {
    fn from(set: TeamSet) -> Self {
        Self {
            free_for_all: set.free_for_all,
            sides: set.sides().collect(),
        }
    }
}

impl TryFrom<Declared> for TeamSet {
    type Error = TeamSetError;
    fn try_from(declared: Declared) -> Result<Self, TeamSetError> {
        Ok(Self {
            free_for_all: declared.free_for_all,
            ..Self::new(declared.sides)?
        })
    }
}
