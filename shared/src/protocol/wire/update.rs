//! Snapshots and frames: the messages that carry the roster.

use std::ops::Range;

use bytes::Bytes;

use super::changes::{read_changes, write_changes};
use super::primitives::framed;
use super::rows::{is_public, read_edits, read_records};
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
    let mut changes = vec![Change::Round(roster.round())];
    for (position, side) in roster.teams().playing().enumerate() {
        if !side.open {
            changes.push(Change::Rules(position, side.rules()));
        }
    }
    for (owner, meta) in roster.shared_meta() {
        let included = meta.iter().filter(|(_, entry)| include(entry.audience));
        let fields: Vec<_> = included
            .map(|(name, entry)| (name.clone(), Some(entry.clone())))
            .collect();
        if !fields.is_empty() {
            changes.push(Change::Meta(owner, fields));
        }
    }
    for (object, side) in roster.objects() {
        changes.push(Change::Object(object, Some(side.clone())));
    }
    write_changes(out, &changes);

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
    let records = read_records(reader)?;
    for change in changes {
        roster.apply(change)?;
    }
    for (slot, record) in records {
        roster.apply(Change::Join(slot, Box::new(record)))?;
    }
    roster.check_limits()?;
    Ok(roster)
}

/// The public part of a roster, compressed, as a message.
pub fn snapshot(roster: &Roster, tick: Tick) -> Bytes {
    let mut plain = Vec::new();
    let mut columns = Vec::new();
    put_varint(&mut plain, tick.0);
    write_roster(&mut plain, roster, is_public, |column| columns.push(column));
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
        let kind = match &self.labels {
            Some(labels) if !labels.is_full() => FRAME,
            _ => {
                self.forget_labels();
                FRESH_FRAME
            }
        };
        let mut out = self.header(kind, tick, changes);
        let labels = self.labels.get_or_insert_default();
        edits.0.write(&mut out, labels, |_| {});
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
                let tick = Tick(reader.varint()?);
                let changes = read_changes(&mut reader)?;
                self.frame(tick, changes, reader).map(Some)
            }
            kind @ SHORT_FRAME.. => {
                let since = kind.wrapping_sub(self.last_tick.0 as u8) % SHORT_FRAME;
                self.frame(self.last_tick + since.into(), Vec::new(), reader)
                    .map(Some)
            }
            PRIVATE => {
                if self.private.edits.len() > limits::ROSTER_BYTES / 8 {
                    return Err(Malformed("too many private fields"));
                }
                read_edits(reader, &mut LabelReader::default(), &mut self.private.edits)?;
                Ok(None)
            }
            _ => match decode(message)? {
                Control::View(view) => {
                    self.private.view = Some(view);
                    Ok(None)
                }
                Control::Unknown => Ok(None),
                control => Ok(Some(Downstream::Control(control))),
            },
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Entry, Key, Label, Record, TeamSet};

    fn unframed(message: &Bytes) -> &[u8] {
        Reader(message).sized().unwrap()
    }

    fn ping_removed() -> Edits<'static> {
        let mut edits = Edits::default();
        edits.meta(Slot(3), "ping", None);
        edits
    }

    #[test]
    fn a_frame_is_short_for_up_to_127_ticks_after_the_last() {
        let mut encoder = FrameEncoder::default();
        let mut decoder = Decoder::default();
        for (sent, kind) in [
            (100, FRESH_FRAME),
            (227, SHORT_FRAME + 99),
            (260, SHORT_FRAME + 4),
            (388, FRAME),
        ] {
            let frame = encoder.frame(Tick(sent), &[], Edits::default());
            assert_eq!(unframed(&frame)[0], kind);
            let Ok(Some(Downstream::Frame { tick, .. })) = decoder.decode(unframed(&frame)) else {
                panic!("no frame");
            };
            assert_eq!(tick, Tick(sent));
        }
    }

    #[test]
    fn a_newcomer_can_read_frames_once_the_labels_are_forgotten() {
        let mut encoder = FrameEncoder::default();
        encoder.frame(Tick(1), &[], ping_removed());
        let frame = encoder.frame(Tick(2), &[], ping_removed());
        assert!(Decoder::default().decode(unframed(&frame)).is_err());
        encoder.forget_labels();
        let frame = encoder.frame(Tick(3), &[], ping_removed());
        assert!(Decoder::default().decode(unframed(&frame)).is_ok());
    }

    #[test]
    fn private_fields_come_with_the_next_frame_only() {
        let mut decoder = Decoder::default();
        assert!(
            decoder
                .decode(unframed(&private(ping_removed())))
                .unwrap()
                .is_none()
        );
        let frame = FrameEncoder::default().empty_frame(Tick(1));
        let removal = (Slot(3), Edit::Meta(Label::new("ping").unwrap(), None));
        for expected in [vec![removal], vec![]] {
            let Ok(Some(Downstream::Frame { private, .. })) = decoder.decode(unframed(&frame))
            else {
                panic!("no frame");
            };
            assert_eq!(private.edits, expected);
        }
    }

    #[test]
    fn a_snapshot_holds_what_a_stranger_may_see_and_a_save_holds_everything() {
        let mut ada = Record::new(Key::new("ada").unwrap());
        for (name, audience) in [("ping", Audience::Everybody), ("ammo", Audience::Owner)] {
            ada.meta.set(
                &Label::new(name).unwrap(),
                Some(Entry {
                    value: 30.into(),
                    audience,
                }),
            );
        }
        let mut store = RosterStore::new(TeamSet::default());
        store.apply(Change::Join(Slot(5), Box::new(ada))).unwrap();

        let message = snapshot(&store, Tick(77));
        let Ok(Some(Downstream::Snapshot { tick, roster, .. })) =
            Decoder::default().decode(unframed(&message))
        else {
            panic!("no snapshot");
        };
        assert_eq!(tick, Tick(77));
        assert_eq!(**roster, store.as_seen_by("stranger"));
        assert_eq!(
            *decode_roster(&encode_roster(&store, |_| true)).unwrap(),
            *store
        );
    }
}
