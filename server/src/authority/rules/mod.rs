//! The rules, one file for each. A rule reads the state and the settings, and answers with a refusal
//! or with the steps to commit. It changes nothing, so a refusal cannot leave half a change behind.

pub mod admission;
pub mod assignment;
pub mod bans;
mod budget;
pub mod cameras;
mod counts;
pub mod fields;
#[cfg(test)]
mod fixture;
pub mod metadata;
mod newcomers;
pub mod overrides;
pub mod rebalance;
pub mod report;
pub mod requests;
pub mod reservations;
pub mod restore;
pub mod room;
pub mod round;
pub mod scramble;
pub mod seats;
pub mod spawns;
pub mod switching;
pub mod time;
pub mod transfers;
pub mod waiting;
pub mod watching;

use super::SeatKind;
use super::dice::Dice;
use super::state::{Ban, Declaration, JoinOrder, Namespace, Reservation, State};
use super::step::{Newcomer, Numbering, Step};
