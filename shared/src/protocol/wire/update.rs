//! Snapshots and frames: the messages that carry the roster.

use std::ops::Range;

use bytes::Bytes;

use super::changes::{read_changes, write_changes};
use super::primitives::framed;
use super::rows::{read_edits, read_records};
use super::table::{LabelReader, LabelWriter};
use super::{
    Control, Edits, Malformed, Reader, View, compression, decode, encode, put_sized, put_varint,
};
use crate::{Audience, Change, Edit, Roster, RosterStore, Slot, Tick, limits};

// Kinds below these belong to `Control`.
const SNAPSHOT: u8 = 64;
const FRAME: u8 = 65;
/// A frame before which the list of labels is emptied.
const FRESH_FRAME: u8 = 66;
const PRIVATE: u8 = 67;
/// The commonest frame has only edits, and comes soon after the last. Its kind is this plus its tick
/// modulo this, which saves it every other byte of header.
const SHORT_FRAME: u8 = 128;

/// A whole roster as bytes, with or without its private metadata.
pub fn encode_roster(roster: &Roster, include: fn(Audience) -> bool) -> Vec<u8> {
    let mut out = Vec::new();
    write_roster(&mut out, roster, include, |_| {});
    out
}

fn write_roster(
    out: &mut Vec<u8>,
    roster: &Roster,
    include: fn(Audience) -> bool,
    note_column: impl FnMut(Range<usize>),
) {
    put_sized(out, &encode(roster.teams()));
    let meta = roster
        .meta()
        .iter()
        .filter(|(_, entry)| include(entry.audience));
    let meta = Change::MatchMeta(
        meta.map(|(name, entry)| (name.clone(), Some(entry.clone())))
            .collect(),
    );
    let objects = roster
        .objects()
        .map(|(object, team)| Change::Object(object, Some(team.clone())));
    write_changes(
        out,
        &[Change::Round(roster.round()), meta]
            .into_iter()
            .chain(objects)
            .collect::<Vec<_>>(),
    );

    let mut rows = Edits::default();
    for (position, (slot, record)) in roster.slots().enumerate() {
        rows.record(position as u16, slot, record, include);
    }
    rows.0.write(out, &mut LabelWriter::default(), note_column);
}

/// Reads [`encode_roster`].
pub fn decode_roster(bytes: &[u8]) -> Result<RosterStore, Malformed> {
    let mut reader = Reader(bytes);
    let mut roster = RosterStore::new(decode(reader.sized()?)?);
    let changes = read_changes(&mut reader)?;
    let joins = read_records(reader)?
        .into_iter()
        .map(|(slot, record)| Change::Join(slot, Box::new(record)));
    for change in changes.into_iter().chain(joins) {
        roster.apply(change)?;
    }
    roster.check_limits()?;
    Ok(roster)
}

/// The public part of a roster, compressed, as a message.
pub fn snapshot(roster: &Roster, tick: Tick) -> Bytes {
    let (mut plain, mut columns) = (Vec::new(), Vec::new());
    put_varint(&mut plain, tick.0);
    write_roster(
        &mut plain,
        roster,
        |audience| audience == Audience::Everybody,
        |column| columns.push(column),
    );
    let mut out = vec![SNAPSHOT];
    compression::deflate(&plain, &columns, &mut out);
    framed(&out)
}

/// Fields for some clients only, which they apply together with the next frame or snapshot. Their
/// names stay out of the list of labels that all clients share.
pub fn private(edits: Edits) -> Bytes {
    let mut out = vec![PRIVATE];
    edits.write_alone(&mut out);
    framed(&out)
}

/// Writes the frames that every client gets, and remembers what they have all been told.
#[derive(Debug, Default)]
pub struct FrameEncoder {
    /// `None` when some client may not know the labels so far.
    labels: Option<LabelWriter>,
    last_tick: Tick,
}

impl FrameEncoder {
    /// A client is about to start from a snapshot, which holds no labels.
    pub fn forget_labels(&mut self) {
        self.labels = None;
    }

    /// A tick's public changes.
    pub fn frame(&mut self, tick: Tick, changes: &[Change], edits: Edits) -> Bytes {
        self.labels.take_if(|labels| labels.is_full());
        let mut out = self.header(
            if self.labels.is_some() {
                FRAME
            } else {
                FRESH_FRAME
            },
            tick,
            changes,
        );
        edits
            .0
            .write(&mut out, self.labels.get_or_insert_default(), |_| {});
        self.last_tick = tick;
        framed(&out)
    }

    /// A frame without public changes, for the clients that have private ones.
    pub fn empty_frame(&self, tick: Tick) -> Bytes {
        framed(&self.header(FRAME, tick, &[]))
    }

    fn header(&self, kind: u8, tick: Tick, changes: &[Change]) -> Vec<u8> {
        let mut out = Vec::with_capacity(128);
        if kind == FRAME && changes.is_empty() && tick.since(self.last_tick) < SHORT_FRAME.into() {
            out.push(SHORT_FRAME + tick.0 as u8 % SHORT_FRAME);
        } else {
            out.push(kind);
            put_varint(&mut out, tick.0);
            write_changes(&mut out, changes);
        }
        out
    }
}

/// What came for this client alone with a snapshot or a frame.
#[derive(Debug, Default)]
pub struct Private {
    /// Metadata for its side or for itself.
    pub edits: Vec<(Slot, Edit)>,
    /// Its target and watchers, if they changed.
    pub view: Option<View>,
}

/// A message from the server, decoded.
#[derive(Debug)]
pub enum Downstream {
    /// Anything but the roster.
    Control(Control),
    /// The whole roster.
    Snapshot {
        /// The tick that it describes.
        tick: Tick,
        /// Its public part.
        roster: Box<RosterStore>,
        /// The rest.
        private: Private,
    },
    /// One tick's changes.
    Frame {
        /// The tick that it describes.
        tick: Tick,
        /// Joins, drops, removals and the like, in order.
        changes: Vec<Change>,
        /// Public fields as they stand after those.
        edits: Vec<(Slot, Edit)>,
        /// The rest.
        private: Private,
    },
}

/// Reads one connection's messages from the server, in order.
#[derive(Debug, Default)]
pub struct Decoder {
    labels: LabelReader,
    last_tick: Tick,
    private: Private,
}

impl Decoder {
    /// `None` for a message that only prepares the next one, or that is of an unknown kind.
    pub fn decode(&mut self, message: &[u8]) -> Result<Option<Downstream>, Malformed> {
        let mut reader = Reader(message);
        match reader.byte()? {
            SNAPSHOT => self.snapshot(reader.0).map(Some),
            kind @ (FRAME | FRESH_FRAME) => {
                if kind == FRESH_FRAME {
                    self.labels = LabelReader::default();
                }
                let (tick, changes) = (Tick(reader.varint()?), read_changes(&mut reader)?);
                self.frame(tick, changes, reader).map(Some)
            }
            kind @ SHORT_FRAME.. => {
                let since = kind.wrapping_sub(self.last_tick.0 as u8) % SHORT_FRAME;
                self.frame(self.last_tick + since.into(), Vec::new(), reader)
                    .map(Some)
            }
            PRIVATE if self.private.edits.len() > limits::ROSTER_BYTES / 8 => {
                Err(Malformed("too many private fields"))
            }
            PRIVATE => read_edits(reader, &mut LabelReader::default(), &mut self.private.edits)
                .map(|()| None),
            _ => Ok(match decode(message)? {
                Control::View(view) => {
                    self.private.view = Some(view);
                    None
                }
                Control::Unknown => None,
                control => Some(Downstream::Control(control)),
            }),
        }
    }

    fn snapshot(&mut self, deflated: &[u8]) -> Result<Downstream, Malformed> {
        let plain = compression::inflate(deflated)?;
        let mut reader = Reader(&plain);
        self.last_tick = Tick(reader.varint()?);
        let roster = Box::new(decode_roster(reader.0)?);
        Ok(Downstream::Snapshot {
            tick: self.last_tick,
            roster,
            private: std::mem::take(&mut self.private),
        })
    }

    fn frame(
        &mut self,
        tick: Tick,
        changes: Vec<Change>,
        table: Reader,
    ) -> Result<Downstream, Malformed> {
        self.last_tick = tick;
        let mut edits = Vec::new();
        read_edits(table, &mut self.labels, &mut edits)?;
        Ok(Downstream::Frame {
            tick,
            changes,
            edits,
            private: std::mem::take(&mut self.private),
        })
    }
}
