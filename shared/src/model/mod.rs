//! The roster and its vocabulary. Both ends own a [`Roster`] and lend it out read-only, so every
//! query is written once and gives the same answer on both.

pub mod balance;
mod components;
mod event;
mod fields;
mod ids;
pub mod limits;

mod pose;
mod record;
mod refusal;
mod request;
mod roster;
mod teams;

pub use self::components::{Components, PlayerComponent};
pub use self::event::{Event, EventQueue, Removal, TeamReason};
pub use self::fields::{
    Audience, Delta, Entry, MatchField, Meta, PlayerField, Scope, SideField, Splice, Structured,
    TypedField, Value, scope,
};
pub use self::ids::{FieldOwner, Key, Label, ObjectId, PeerId, RequestId, Slot, TeamId, Tick};
pub use self::pose::{Pose, View};
pub use self::record::{Edit, Field, Record, Role};
pub use self::refusal::{Malformed, Refusal, WatchRefusal};
pub use self::request::{Ask, Request};
pub use self::roster::{Allegiance, Change, Roster, RosterStore, Round, Subject};
pub use self::teams::{Color, Side, SideRules, Team, TeamSet, TeamSetError};
