//! The rules, one file for each. A rule reads the state and the settings, and answers with a refusal
//! or with the steps to commit. It changes nothing, so a refusal cannot leave half a change behind.

pub mod admission;
pub mod assignment;
mod budget;
pub mod cameras;
pub mod fields;
#[cfg(test)]
mod fixture;
pub mod metadata;
pub mod overrides;
pub mod rebalance;
pub mod report;
pub mod requests;
pub mod restore;
pub mod round;
pub mod scramble;
pub mod seats;
pub mod spawns;
pub mod switching;
pub mod time;
pub mod watching;

use super::dice::Dice;
use super::state::{Declaration, JoinOrder, Namespace, Occupancy, State};
use super::step::{Newcomer, Numbering, Step};
