//! The rest of [`Authority`](super::Authority)'s calls, by subject. Each asks a rule and commits its
//! answer, and none decides anything itself.

#[cfg(feature = "agones")]
mod allocations;
mod fields;
mod journal;
mod metadata;
mod requests;
mod seats;
mod sides;
mod transfers;
mod watching;
mod world;

#[cfg(feature = "agones")]
pub(crate) use self::allocations::Group;
pub(super) use self::requests::RequestGate;
pub(super) use self::seats::JoinGate;
