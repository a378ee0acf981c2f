//! The number of each kind of [`Change`], and its parts.

use serde::{Deserialize, Serialize};

use super::rows::{decode_fields, decode_row, encode_fields, encode_row};
use super::{Malformed, Reader, decode, encode, put_sized, put_varint};
use crate::{Change, Slot, limits};

// A number is never used again.
const JOIN: u64 = 0;
const DROP: u64 = 1;
const REJOIN: u64 = 2;
const REMOVE: u64 = 3;
const TEAM: u64 = 4;
const ROUND: u64 = 5;
const MATCH_META: u64 = 6;
const OBJECT: u64 = 7;
const SIDE_META: u64 = 8;
const FINAL: u64 = 9;
const RULES: u64 = 10;

pub(super) fn write_changes(out: &mut Vec<u8>, changes: &[Change]) {
    put_varint(out, changes.len() as u64);
    for change in changes {
        put_sized(out, &encode_change(change));
    }
}

/// Steps over changes from a newer release.
pub(super) fn read_changes(reader: &mut Reader) -> Result<Vec<Change>, Malformed> {
    let count = reader.varint()?;
    if count > 2 * limits::CHANGES_PER_TICK as u64 {
        return Err(Malformed("an update has too many changes"));
    }
    let mut changes = Vec::new();
    for _ in 0..count {
        changes.extend(decode_change(reader.sized()?)?);
    }
    Ok(changes)
}

fn encode_change(change: &Change) -> Vec<u8> {
    match change {
        Change::Join(slot, record) => encode(&(JOIN, slot, Table(&encode_row(record)))),
        Change::Drop {
            slot,
            until,
            was_alive,
        } => encode(&(DROP, slot, until, was_alive)),
        Change::Rejoin(slot, peer) => encode(&(REJOIN, slot, peer)),
        Change::Remove(slot, reason) => encode(&(REMOVE, slot, reason)),
        Change::Team(slot, side, reason) => encode(&(TEAM, slot, side, reason)),
        Change::Rules(side, rules) => encode(&(RULES, side, rules)),
        Change::Round(round) => encode(&(ROUND, round)),
        Change::Meta(Slot::MATCH, fields) => encode(&(MATCH_META, Table(&encode_fields(fields)))),
        Change::Meta(side, fields) => encode(&(SIDE_META, side, Table(&encode_fields(fields)))),
        Change::Final(slot, record) => encode(&(FINAL, slot, Table(&encode_row(record)))),
        Change::Object(object, side) => encode(&(OBJECT, object, side)),
    }
}

fn decode_change(bytes: &[u8]) -> Result<Option<Change>, Malformed> {
    let mut reader = Reader(bytes);
    let number = reader.varint()?;
    let parts = reader.0;
    let change = match number {
        JOIN => {
            let (slot, Table(row)) = decode(parts)?;
            Change::Join(slot, Box::new(decode_row(row)?))
        }
        DROP => {
            let (slot, until, was_alive) = decode(parts)?;
            Change::Drop {
                slot,
                until,
                was_alive,
            }
        }
        REJOIN => {
            let (slot, peer) = decode(parts)?;
            Change::Rejoin(slot, peer)
        }
        REMOVE => {
            let (slot, reason) = decode(parts)?;
            Change::Remove(slot, reason)
        }
        TEAM => {
            let (slot, side, reason) = decode(parts)?;
            Change::Team(slot, side, reason)
        }
        RULES => {
            let (side, rules) = decode(parts)?;
            Change::Rules(side, rules)
        }
        ROUND => Change::Round(decode(parts)?),
        MATCH_META => {
            let Table(fields) = decode(parts)?;
            Change::Meta(Slot::MATCH, decode_fields(fields)?)
        }
        SIDE_META => {
            let (side, Table(fields)) = decode(parts)?;
            Change::Meta(side, decode_fields(fields)?)
        }
        FINAL => {
            let (slot, Table(row)) = decode(parts)?;
            Change::Final(slot, Box::new(decode_row(row)?))
        }
        OBJECT => {
            let (object, side) = decode(parts)?;
            Change::Object(object, side)
        }
        _ => return Ok(None),
    };
    Ok(Some(change))
}

/// An encoded table inside a value.
#[derive(Serialize, Deserialize)]
struct Table<'a>(#[serde(with = "serde_bytes")] &'a [u8]);
