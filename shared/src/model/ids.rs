//! Names and numbers that must not be mixed up.

use std::borrow::Borrow;
use std::fmt;
use std::ops::{Add, Deref};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use crate::{Refusal, limits};

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident, $what:literal, $limit:expr) => {
        $(#[$doc])*
        ///
        /// It is cheap to clone, and goes wherever a `&str` does.
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(Arc<str>);

        impl $name {
            /// Refuses text that is empty, too long, or has a control character.
            pub fn new(text: &str) -> Result<Self, Refusal> {
                limits::check(concat!("bytes in ", $what), text.len(), $limit)?;
                if text.is_empty() || text.contains(char::is_control) {
                    return Err(Refusal::invalid(concat!($what, " must not be empty or hold control characters")));
                }
                Ok(Self(text.into()))
            }

            /// The text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = Refusal;
            fn try_from(text: String) -> Result<Self, Refusal> {
                Self::new(&text)
            }
        }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self)
            }
        }

        impl Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl From<&$name> for String {
            fn from(id: &$name) -> String {
                id.as_str().into()
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> String {
                id.as_str().into()
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                self.as_str() == other
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.as_str() == *other
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(self)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                fmt::Debug::fmt(self.as_str(), f)
            }
        }
    };
}

text_id!(
    /// A player's stable, public identity, such as an account id.
    Key, "a key", limits::KEY_BYTES
);
text_id!(
    /// A class, a character, a party or the name of a metadata field.
    Label, "a class, character, party or field name", limits::LABEL_BYTES
);
text_id!(
    /// The id of a playing side, or `unassigned` or `spectator`.
    TeamId, "a side's id", limits::TEAM_ID_BYTES
);

impl Key {
    /// Starts every guest's key, and no key that a backend mints.
    pub const GUEST_PREFIX: &str = "guest:";
}

impl TeamId {
    /// Where a player is before they have a side.
    pub const UNASSIGNED: &str = "unassigned";
    /// Where a player is while they only watch.
    pub const SPECTATOR: &str = "spectator";

    /// The id [`Self::UNASSIGNED`].
    pub fn unassigned() -> Self {
        static ID: LazyLock<TeamId> = LazyLock::new(|| TeamId(TeamId::UNASSIGNED.into()));
        ID.clone()
    }

    /// The id [`Self::SPECTATOR`].
    pub fn spectator() -> Self {
        Self(Self::SPECTATOR.into())
    }

    /// False for `unassigned` and `spectator`.
    pub fn is_playing(&self) -> bool {
        !matches!(self.as_str(), Self::UNASSIGNED | Self::SPECTATOR)
    }

    /// True for `spectator`.
    pub fn is_spectator(&self) -> bool {
        self == Self::SPECTATOR
    }
}

macro_rules! number_id {
    ($(#[$doc:meta])* $name:ident($number:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub $number);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

number_id!(
    /// One connection: its renet client id. A player gets a new one on every reconnect.
    PeerId(u64)
);
number_id!(
    /// A step of the server's clock.
    Tick(u64)
);
number_id!(
    /// The game's own number for something that is on a side and is not a player, such as a turret.
    ObjectId(u64)
);
number_id!(
    /// Ties an answer to its request. Each end numbers requests for itself.
    RequestId(u64)
);
number_id!(
    /// A record's small index on the wire. It is used again once the record has gone.
    Slot(u16)
);

impl Tick {
    /// Ticks from `earlier` to this one, or 0 if `earlier` is later.
    pub fn since(self, earlier: Tick) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl Add<u64> for Tick {
    type Output = Tick;
    fn add(self, ticks: u64) -> Tick {
        Tick(self.0.saturating_add(ticks))
    }
}

/// Whose fields a [`Slot`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldOwner {
    /// A record's.
    Player,
    /// The match's.
    Match,
    /// Those of the playing side at this position.
    Side(usize),
}

impl Slot {
    /// The match and the sides have slots past the last record's, so that all fields travel alike.
    pub const MATCH: Slot = Slot(limits::RECORDS as u16);
    /// How many slots there are, with the match's and the sides'.
    pub const COUNT: usize = limits::RECORDS + 1 + limits::SIDES;

    /// The slot of the playing side at this position.
    pub const fn of_side(position: usize) -> Slot {
        Slot(Self::MATCH.0 + 1 + position as u16)
    }

    /// What it stands for.
    pub fn owner(self) -> FieldOwner {
        match self.index().checked_sub(Self::MATCH.index()) {
            None => FieldOwner::Player,
            Some(0) => FieldOwner::Match,
            Some(past) => FieldOwner::Side(past - 1),
        }
    }

    /// The slot as a position in a table.
    pub fn index(self) -> usize {
        self.0.into()
    }
}
