//! Snapshots and frames: the messages that carry the roster.

use std::io::{Read, Write};

use bytes::Bytes;
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;

use super::primitives::framed;
use super::rows::{read_edits, read_records};
use super::table::{LabelReader, LabelWriter};
use super::{Control, Edits, Malformed, Reader, View, decode, encode, put_sized, put_varint};
use crate::{Audience, Change, Edit, Roster, Slot, Tick, limits};

// Kinds below these belong to `Control`.
const SNAPSHOT: u8 = 64;
const FRAME: u8 = 65;
/// A frame before which the list of labels is emptied.
const FRESH_FRAME: u8 = 66;
const PRIVATE: u8 = 67;

/// A frame's tick is written modulo this, in one byte, when the last public frame is nearer than that.
const TICK_MODULUS: u64 = 250;
/// A stretch of a snapshot that is long enough to repay a Huffman table of its own.
const BLOCK_BYTES: usize = 400;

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
    column_ends: impl FnMut(usize),
) {
    put_sized(out, &encode(roster.teams()));
    let mut rows = Edits::default();
    for (position, (slot, record)) in roster.slots().enumerate() {
        rows.record(position as u16, slot, record, include);
    }
    rows.0.write(out, &mut LabelWriter::default(), column_ends);

    let meta = roster.meta().iter().filter(|(_, entry)| include(entry.audience));
    let meta = Change::MatchMeta(meta.map(|(name, entry)| (name.clone(), Some(entry.clone()))).collect());
    let objects = roster.objects().map(|(object, team)| Change::Object(object, Some(team.clone())));
    for change in [Change::Round(roster.round()), meta].into_iter().chain(objects) {
        put_sized(out, &encode(&change));
    }
}

/// Reads [`encode_roster`].
pub fn decode_roster(bytes: &[u8]) -> Result<Roster, Malformed> {
    let mut reader = Reader(bytes);
    let mut roster = Roster::new(decode(reader.sized()?)?);
    for (slot, record) in read_records(&mut reader)? {
        roster.apply(Change::Join(slot, Box::new(record)))?;
    }
    while !reader.is_empty() {
        roster.apply(decode(reader.sized()?)?)?;
    }
    roster.check_limits()?;
    Ok(roster)
}

/// The public part of a roster, compressed, as a message.
pub fn snapshot(roster: &Roster, tick: Tick) -> Bytes {
    let (mut plain, mut block_ends) = (Vec::new(), vec![0]);
    put_varint(&mut plain, tick.0);
    write_roster(
        &mut plain,
        roster,
        |audience| audience == Audience::Everybody,
        |end| {
            if block_ends.last().is_some_and(|last| end - last >= BLOCK_BYTES) {
                block_ends.push(end);
            }
        },
    );
    block_ends.push(plain.len());

    // Keys, names and peers have little in common, so each column gets its own deflate block.
    let mut deflate = DeflateEncoder::new(vec![SNAPSHOT], Compression::new(3));
    let blocks = block_ends.windows(2).map(|ends| &plain[ends[0]..ends[1]]);
    let written =
        blocks.into_iter().try_for_each(|block| deflate.write_all(block).and_then(|()| deflate.flush()));
    framed(&written.and_then(|()| deflate.finish()).expect("a vector takes every write"))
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
    pub fn frame<'a>(
        &mut self,
        tick: Tick,
        changes: impl IntoIterator<Item = &'a Change>,
        edits: Edits,
    ) -> Bytes {
        self.labels.take_if(|labels| labels.is_full());
        let mut out = self.header(if self.labels.is_some() { FRAME } else { FRESH_FRAME }, tick);
        edits.0.write(&mut out, self.labels.get_or_insert_default(), |_| {});
        changes.into_iter().for_each(|change| put_sized(&mut out, &encode(change)));
        self.last_tick = tick;
        framed(&out)
    }

    /// A frame without public changes, for the clients that have private ones.
    pub fn empty_frame(&self, tick: Tick) -> Bytes {
        let mut out = self.header(FRAME, tick);
        Edits::default().write_alone(&mut out);
        framed(&out)
    }

    fn header(&self, kind: u8, tick: Tick) -> Vec<u8> {
        let mut out = Vec::with_capacity(128);
        out.push(kind);
        let is_near = tick.since(self.last_tick) < TICK_MODULUS;
        put_varint(&mut out, if is_near { tick.0 % TICK_MODULUS } else { (tick + TICK_MODULUS).0 });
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
        roster: Box<Roster>,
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
                self.frame(reader).map(Some)
            }
            PRIVATE if self.private.edits.len() > limits::ROSTER_BYTES / 8 => {
                Err(Malformed("too many private fields"))
            }
            PRIVATE => {
                read_edits(&mut reader, &mut LabelReader::default(), &mut self.private.edits).map(|()| None)
            }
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
        let mut plain = Vec::new();
        let inflated =
            DeflateDecoder::new(deflated).take(limits::UPDATE_BYTES as u64 + 1).read_to_end(&mut plain);
        if !inflated.is_ok_and(|len| len <= limits::UPDATE_BYTES) {
            return Err(Malformed("a snapshot does not inflate within the limit"));
        }
        let mut reader = Reader(&plain);
        self.last_tick = Tick(reader.varint()?);
        let roster = Box::new(decode_roster(reader.0)?);
        Ok(Downstream::Snapshot { tick: self.last_tick, roster, private: std::mem::take(&mut self.private) })
    }

    fn frame(&mut self, mut reader: Reader) -> Result<Downstream, Malformed> {
        self.last_tick = match reader.varint()? {
            whole @ TICK_MODULUS.. => Tick(whole - TICK_MODULUS),
            low => self.last_tick + (low + TICK_MODULUS - self.last_tick.0 % TICK_MODULUS) % TICK_MODULUS,
        };
        let (mut changes, mut edits) = (Vec::new(), Vec::new());
        read_edits(&mut reader, &mut self.labels, &mut edits)?;
        while !reader.is_empty() {
            changes.push(decode(reader.sized()?)?);
        }
        Ok(Downstream::Frame {
            tick: self.last_tick,
            changes,
            edits,
            private: std::mem::take(&mut self.private),
        })
    }
}
