//! Fields that are declared once, with their name, type, audience and urgency.

use std::fmt;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use super::{Audience, Meta};
use crate::{Event, Field, Record, Refusal, Roster, Slot};

/// A field of each player. Declare it as a constant in a crate that both ends share.
///
/// ```
/// # use muster_shared::{Audience, PlayerField};
/// # #[derive(serde::Serialize, serde::Deserialize)]
/// # struct Loadout;
/// const LOADOUT: PlayerField<Loadout> = PlayerField::new("loadout", Audience::Side);
/// const PING: PlayerField<u16> = PlayerField::new("ping", Audience::Everybody).within_ms(250);
/// ```
pub type PlayerField<T> = TypedField<scope::Player, T>;
/// A field of each playing side, for everybody, that side or the server.
pub type SideField<T> = TypedField<scope::Side, T>;
/// A field of the match, for everybody or the server.
pub type MatchField<T> = TypedField<scope::Match, T>;

/// What a [`TypedField`] is on.
pub mod scope {
    /// Each player.
    #[derive(Debug)]
    pub enum Player {}
    /// Each playing side.
    #[derive(Debug)]
    pub enum Side {}
    /// The match.
    #[derive(Debug)]
    pub enum Match {}
}

/// One of the three in [`scope`].
pub trait Scope {
    /// The slot of the first record, the first side or the match.
    const SLOT: Slot;

    /// Whether an event says that the field with this name has changed.
    fn is_changed_by(event: &Event, name: &str) -> bool;
}

impl Scope for scope::Player {
    const SLOT: Slot = Slot(0);

    fn is_changed_by(event: &Event, name: &str) -> bool {
        let Event::Changed { fields, .. } = event else {
            return false;
        };
        fields
            .iter()
            .any(|field| matches!(field, Field::Meta(changed) if changed == name))
    }
}

impl Scope for scope::Side {
    const SLOT: Slot = Slot::of_side(0);

    fn is_changed_by(event: &Event, name: &str) -> bool {
        matches!(event, Event::SideChanged { fields, .. } if fields.iter().any(|changed| changed == name))
    }
}

impl Scope for scope::Match {
    const SLOT: Slot = Slot::MATCH;

    fn is_changed_by(event: &Event, name: &str) -> bool {
        matches!(event, Event::MatchChanged { fields } if fields.iter().any(|changed| changed == name))
    }
}

/// A [`PlayerField`], a [`SideField`] or a [`MatchField`]: a metadata field of any serde type `T`.
pub struct TypedField<S, T> {
    name: &'static str,
    audience: Audience,
    within_ms: u32,
    kind: PhantomData<fn(S) -> T>,
}

impl<S, T> TypedField<S, T> {
    /// A field whose changes leave in the tick that makes them.
    pub const fn new(name: &'static str, audience: Audience) -> Self {
        Self {
            name,
            audience,
            within_ms: 0,
            kind: PhantomData,
        }
    }

    /// Lets a change wait this long, up to [`limits::WITHIN_MS`](crate::limits::WITHIN_MS), for a
    /// datagram that leaves anyway.
    pub const fn within_ms(self, within_ms: u32) -> Self {
        Self { within_ms, ..self }
    }

    /// Its name as metadata.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// Who is sent it.
    pub const fn audience(self) -> Audience {
        self.audience
    }

    /// How long a change may wait, in milliseconds.
    pub const fn delay_ms(self) -> u32 {
        self.within_ms
    }
}

impl<S, T: DeserializeOwned> TypedField<S, T> {
    fn read(self, meta: &Meta) -> Result<Option<T>, Refusal> {
        let Some(value) = meta.get(self.name) else {
            return Ok(None);
        };
        match value.read() {
            Ok(value) => Ok(Some(value)),
            Err(problem) => Err(Refusal::invalid(format_args!(
                "the field `{}` cannot be read: {problem}",
                self.name
            ))),
        }
    }
}

impl<S, T> Clone for TypedField<S, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S, T> Copy for TypedField<S, T> {}

impl<S, T> fmt::Debug for TypedField<S, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("TypedField")
            .field("name", &self.name)
            .field("audience", &self.audience)
            .field("within_ms", &self.within_ms)
            .finish()
    }
}

impl Record {
    /// A typed field, or `None` if it is not set or this reader may not see it.
    ///
    /// A struct's unknown members are skipped. A missing one has its `#[serde(default)]`, or else is
    /// zero, false or empty.
    ///
    /// # Errors
    /// If the value is of some other type. The error names the field.
    pub fn get<T: DeserializeOwned>(&self, field: PlayerField<T>) -> Result<Option<T>, Refusal> {
        field.read(&self.meta)
    }
}

impl Roster {
    /// As [`Record::get`], for a side's field.
    ///
    /// # Errors
    /// As [`Record::get`], or if there is no such playing side.
    pub fn get_side<T: DeserializeOwned>(
        &self,
        team: &str,
        field: SideField<T>,
    ) -> Result<Option<T>, Refusal> {
        field.read(
            self.side_meta(team)
                .ok_or_else(|| Refusal::UnknownTeam { team: team.into() })?,
        )
    }

    /// As [`Record::get`], for a field of the match.
    ///
    /// # Errors
    /// As [`Record::get`].
    pub fn get_match<T: DeserializeOwned>(
        &self,
        field: MatchField<T>,
    ) -> Result<Option<T>, Refusal> {
        field.read(self.meta())
    }
}

impl Event {
    /// Whether it says that this field has been set or removed. A mirror's `Joined` may bring a record
    /// whose fields are set already.
    pub fn changed<S: Scope, T>(&self, field: TypedField<S, T>) -> bool {
        S::is_changed_by(self, field.name)
    }
}
