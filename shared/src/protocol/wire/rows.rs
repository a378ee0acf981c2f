//! Which tag each field of a record has, and how its value becomes a cell.

use super::splices::decode_delta;
use super::table::{Cell, LabelReader, LabelWriter, Table, read_table};
use super::{Malformed, Reader};
use crate::{
    Audience, Edit, Entry, Field, Key, Label, PeerId, Record, Role, Slot, Structured, TeamId, Tick,
    Value,
};

/// A metadata column's tag is its audience's place here.
const AUDIENCES: [Audience; 4] = [
    Audience::Everybody,
    Audience::Side,
    Audience::Owner,
    Audience::Server,
];
// Tags are never used again. `ALIVE` lies between the counters that change with it, so that their
// columns can share its list of rows.
const NAME: u64 = 4;
const CLASS: u64 = 5;
const CHARACTER: u64 = 6;
const PARTY: u64 = 7;
const SPAWNS: u64 = 8;
const ALIVE: u64 = 9;
const DEATHS: u64 = 10;
const SCORE: u64 = 11;
const KEY: u64 = 12;
const PEER: u64 = 13;
const SIDE: u64 = 14;
const JOINED_TICK: u64 = 15;
/// The slot less the row's position, which is the same for long runs of rows.
const SLOT_OFFSET: u64 = 16;
const BOT: u64 = 17;
const HELD_UNTIL: u64 = 18;
const ROLE: u64 = 19;
const STAND_IN: u64 = 20;

/// A role is sent as its place here.
const ROLES: [Role; 3] = [Role::Player, Role::Observer, Role::Coach];

/// New values for fields of records, on their way into a frame. Slots must come in rising order.
#[derive(Default)]
pub struct Edits<'a>(pub(super) Table<'a>);

impl<'a> Edits<'a> {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the value that a field has in `record`.
    pub fn field(&mut self, slot: Slot, record: &'a Record, field: &'a Field) {
        let label = |label: &'a Option<Label>| label.as_deref().map_or(Cell::None, Cell::Label);
        let (tag, cell) = match field {
            Field::Name => (NAME, Cell::Text(&record.name)),
            Field::Class => (CLASS, label(&record.class)),
            Field::Character => (CHARACTER, label(&record.character)),
            Field::Party => (PARTY, label(&record.party)),
            Field::StandIn => (STAND_IN, Cell::Bool(record.stand_in)),
            Field::Alive => (ALIVE, Cell::Bool(record.alive)),
            Field::Spawns => (SPAWNS, Cell::Unsigned(record.spawns.into())),
            Field::Deaths => (DEATHS, Cell::Unsigned(record.deaths.into())),
            Field::Score => (SCORE, Cell::int(record.score)),
            Field::Meta(name) => {
                return self.meta(slot, name, record.meta.entry(name).map(|(_, entry)| entry));
            }
        };
        self.0.push(slot.0, tag, None, cell);
    }

    /// Adds a metadata field, or its removal.
    pub fn meta(&mut self, slot: Slot, name: &'a str, entry: Option<&'a Entry>) {
        let Some(entry) = entry else {
            // A removal has no audience, and goes under the first tag.
            self.0.push(slot.0, 0, Some(name), Cell::None);
            return;
        };
        let cell = match &entry.value {
            Value::Bool(value) => Cell::Bool(*value),
            Value::Int(value) => Cell::int(*value),
            Value::Float(value) => Cell::Fixed(value.to_bits()),
            Value::Text(text) => Cell::Text(text),
            Value::Bytes(bytes) => Cell::Bytes(bytes),
            Value::Large(value) => Cell::Unsigned(*value),
            Value::Structured(value) => Cell::Structured(value.cbor()),
        };
        self.push_meta(slot, name, entry.audience, cell);
    }

    /// Adds the difference between two values of a field, for readers who all have the old one.
    pub fn amend(
        &mut self,
        slot: Slot,
        name: &'a str,
        audience: Audience,
        old: &'a Structured,
        new: &'a Structured,
    ) {
        self.push_meta(
            slot,
            name,
            audience,
            Cell::Difference {
                old: old.cbor(),
                new: new.cbor(),
            },
        );
    }

    fn push_meta(&mut self, slot: Slot, name: &'a str, audience: Audience, cell: Cell<'a>) {
        let tag = AUDIENCES.iter().position(|other| *other == audience);
        self.0
            .push(slot.0, tag.unwrap_or(0) as u64, Some(name), cell);
    }

    /// Adds a whole record as the row at `position`, with the metadata whose audience passes `include`.
    pub(super) fn record(
        &mut self,
        position: u16,
        slot: Slot,
        record: &'a Record,
        include: fn(Audience) -> bool,
    ) {
        for field in Field::FIXED {
            if *field != Field::StandIn || record.stand_in {
                self.field(Slot(position), record, field);
            }
        }
        for (name, entry) in record.meta.iter() {
            if include(entry.audience) {
                self.meta(Slot(position), name, Some(entry));
            }
        }

        let mut push = |tag, cell| self.0.push(position, tag, None, cell);
        push(KEY, Cell::Text(&record.key));
        if let Some(peer) = record.peer {
            push(PEER, Cell::Fixed(peer.0));
        }
        push(SIDE, Cell::Label(&record.team));
        push(JOINED_TICK, Cell::Unsigned(record.joined_tick.0));
        if slot.0 != position {
            let offset = i64::from(slot.0) - i64::from(position);
            push(SLOT_OFFSET, Cell::int(offset));
        }
        if let Some(role @ 1..) = ROLES.iter().position(|role| *role == record.role) {
            push(ROLE, Cell::Unsigned(role as u64));
        }
        if record.bot {
            push(BOT, Cell::Bool(true));
        }
        if let Some(tick) = record.held_until {
            push(HELD_UNTIL, Cell::Unsigned(tick.0));
        }
    }
}

/// The edit that a cell stands for, or `None` for a tag or a kind of value that means nothing here.
fn edit_of(tag: u64, name: Option<&Label>, cell: Cell) -> Option<Edit> {
    let label = || match cell {
        Cell::None => Some(None),
        Cell::Label(label) => Label::new(label).ok().map(Some),
        _ => None,
    };
    if let Some(name) = name {
        let value = match cell {
            Cell::None => return Some(Edit::Meta(name.clone(), None)),
            Cell::Bool(value) => Value::Bool(value),
            Cell::Unsigned(number) => number.into(),
            Cell::Negative(_) => Value::Int(cell.as_int()?),
            Cell::Fixed(bits) => Value::Float(f64::from_bits(bits)),
            Cell::Label(text) | Cell::Text(text) => text.into(),
            Cell::Bytes(bytes) => bytes.into(),
            Cell::Structured(cbor) => Value::Structured(Structured(cbor.into())),
            Cell::Delta(_) | Cell::Difference { .. } => return None,
        };
        let audience = AUDIENCES[tag as usize];
        return Some(Edit::Meta(name.clone(), Some(Entry { value, audience })));
    }
    Some(match (tag, cell) {
        (NAME, Cell::Text(name)) => Edit::Name(name.into()),
        (CLASS, _) => Edit::Class(label()?),
        (CHARACTER, _) => Edit::Character(label()?),
        (PARTY, _) => Edit::Party(label()?),
        (STAND_IN, Cell::Bool(stand_in)) => Edit::StandIn(stand_in),
        (ALIVE, Cell::Bool(alive)) => Edit::Alive(alive),
        (SPAWNS, Cell::Unsigned(spawns)) => Edit::Spawns(spawns.try_into().ok()?),
        (DEATHS, Cell::Unsigned(deaths)) => Edit::Deaths(deaths.try_into().ok()?),
        (SCORE, _) => Edit::Score(cell.as_int()?),
        _ => return None,
    })
}

/// Reads a table of edits onto the end of `edits`.
pub(super) fn read_edits(
    reader: Reader,
    labels: &mut LabelReader,
    edits: &mut Vec<(Slot, Edit)>,
) -> Result<(), Malformed> {
    read_table(reader, labels, |row, tag, name, cell| {
        if let (Some(name), Cell::Delta(splices)) = (name, cell) {
            edits.push((Slot(row), Edit::Amend(name.clone(), decode_delta(splices)?)));
        } else if let Some(edit) = edit_of(tag, name, cell) {
            edits.push((Slot(row), edit));
        }
        Ok(())
    })
}

const INVALID_RECORD: Malformed = Malformed("a record has no valid key, side or slot");

/// A record whose columns are still being read.
struct PartialRecord {
    slot: Slot,
    record: Record,
    /// Until it is set, the record's key is a placeholder.
    has_key: bool,
}

impl PartialRecord {
    fn set(
        &mut self,
        row: u16,
        tag: u64,
        name: Option<&Label>,
        cell: Cell,
    ) -> Result<(), Malformed> {
        let record = &mut self.record;
        match (tag, cell) {
            (KEY, Cell::Text(key)) => {
                record.key = Key::new(key).map_err(|_| INVALID_RECORD)?;
                self.has_key = true;
            }
            (PEER, Cell::Fixed(peer)) => record.peer = Some(PeerId(peer)),
            (SIDE, Cell::Label(side)) => {
                record.team = TeamId::new(side).map_err(|_| INVALID_RECORD)?;
            }
            (JOINED_TICK, Cell::Unsigned(tick)) => record.joined_tick = Tick(tick),
            (SLOT_OFFSET, _) => self.slot = offset_slot(row, cell).ok_or(INVALID_RECORD)?,
            // A role from a newer release is at least no player.
            (ROLE, Cell::Unsigned(role)) => {
                record.role = ROLES.get(role as usize).copied().unwrap_or(Role::Observer)
            }
            (BOT, Cell::Bool(bot)) => record.bot = bot,
            (HELD_UNTIL, Cell::Unsigned(tick)) => record.held_until = Some(Tick(tick)),
            _ => {
                if let Some(edit) = edit_of(tag, name, cell) {
                    record.edit(edit);
                }
            }
        }
        record.meta.check_len()
    }

    fn finish(self) -> Result<(Slot, Record), Malformed> {
        if !self.has_key {
            return Err(INVALID_RECORD);
        }
        Ok((self.slot, self.record))
    }
}

fn offset_slot(row: u16, offset: Cell) -> Option<Slot> {
    let number = offset.as_int()?.checked_add(row.into())?;
    number.try_into().ok().map(Slot)
}

/// Reads a table of whole records. A field that is missing has its default; only the key must be there.
pub(super) fn read_records(reader: Reader) -> Result<Vec<(Slot, Record)>, Malformed> {
    let placeholder = Key::new("?").map_err(|_| INVALID_RECORD)?;
    let mut rows = Vec::new();
    let mut labels = LabelReader::default();
    read_table(reader, &mut labels, |row, tag, name, cell| {
        // Each record has a key, so a row's number cannot claim more than the bytes could hold.
        if usize::from(row) >= reader.0.len() {
            return Err(INVALID_RECORD);
        }
        while rows.len() <= row.into() {
            rows.push(PartialRecord {
                slot: Slot(rows.len() as u16),
                record: Record::new(placeholder.clone()),
                has_key: false,
            });
        }
        rows[usize::from(row)].set(row, tag, name, cell)
    })?;
    rows.into_iter().map(PartialRecord::finish).collect()
}

impl Edits<'_> {
    /// The table with a list of labels of its own.
    pub(super) fn write_alone(self, out: &mut Vec<u8>) {
        self.0.write(out, &mut LabelWriter::default(), |_| {});
    }
}

pub(super) fn is_public(audience: Audience) -> bool {
    audience == Audience::Everybody
}

/// One record, with its public metadata, as a table of one row.
pub fn encode_row(record: &Record) -> Vec<u8> {
    encode_row_with(record, is_public)
}

/// As [`encode_row`], with the metadata whose audience passes `include`.
pub fn encode_row_with(record: &Record, include: fn(Audience) -> bool) -> Vec<u8> {
    let mut row = Edits::default();
    row.record(0, Slot(0), record, include);
    let mut out = Vec::new();
    row.write_alone(&mut out);
    out
}

/// Reads [`encode_row`], from this release or any other.
pub fn decode_row(bytes: &[u8]) -> Result<Record, Malformed> {
    let row = read_records(Reader(bytes))?.pop();
    row.map(|(_, record)| record)
        .ok_or(Malformed("a row is empty"))
}

/// Metadata fields, or their removals, as a table of one row.
pub(super) fn encode_fields(fields: &[(Label, Option<Entry>)]) -> Vec<u8> {
    let mut row = Edits::default();
    for (name, entry) in fields {
        row.meta(Slot(0), name, entry.as_ref());
    }
    let mut out = Vec::new();
    row.write_alone(&mut out);
    out
}

/// Reads [`encode_fields`].
pub(super) fn decode_fields(bytes: &[u8]) -> Result<Vec<(Label, Option<Entry>)>, Malformed> {
    let mut edits = Vec::new();
    read_edits(Reader(bytes), &mut LabelReader::default(), &mut edits)?;
    let fields = edits.into_iter().filter_map(|(_, edit)| match edit {
        Edit::Meta(name, entry) => Some((name, entry)),
        _ => None,
    });
    Ok(fields.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(text: &str) -> Label {
        Label::new(text).unwrap()
    }

    fn ada() -> Record {
        Record::new(Key::new("ada").unwrap())
    }

    fn read_back(rows: Edits) -> Result<Vec<(Slot, Record)>, Malformed> {
        let mut bytes = Vec::new();
        rows.write_alone(&mut bytes);
        read_records(Reader(&bytes))
    }

    #[test]
    fn records_keep_their_fields_order_and_slots() {
        let held = Record {
            name: "Ada".into(),
            party: Some(label("duo")),
            held_until: Some(Tick(900)),
            deaths: u32::MAX,
            score: i64::MIN,
            ..ada()
        };
        let bot = Record { bot: true, ..ada() };
        let mut rows = Edits::default();
        rows.record(0, Slot(9), &held, is_public);
        rows.record(1, Slot(0), &bot, is_public);
        assert_eq!(read_back(rows).unwrap(), [(Slot(9), held), (Slot(0), bot)]);
    }

    /// The literal names every field, so that a new one cannot be left off the wire unnoticed.
    #[test]
    fn every_field_survives_a_row() {
        let record = Record {
            key: Key::new("ada").unwrap(),
            name: "Ada".into(),
            peer: Some(PeerId(7)),
            team: TeamId::new("red").unwrap(),
            class: Some(label("medic")),
            character: Some(label("fox")),
            party: Some(label("duo")),
            alive: true,
            bot: true,
            role: Role::Coach,
            stand_in: true,
            held_until: Some(Tick(9)),
            joined_tick: Tick(2),
            spawns: 3,
            deaths: 4,
            score: -5,
            meta: crate::Meta::default(),
        };
        assert_eq!(decode_row(&encode_row(&record)).unwrap(), record);
    }

    #[test]
    fn a_row_leaves_out_private_metadata() {
        let mut record = ada();
        for audience in [Audience::Side, Audience::Owner, Audience::Server] {
            record.meta.set(
                &label("secret"),
                Some(Entry {
                    value: 1.into(),
                    audience,
                }),
            );
            assert_eq!(decode_row(&encode_row(&record)).unwrap(), ada());
        }
    }

    #[test]
    fn fields_keep_their_audiences_and_removals() {
        let mut fields = vec![(label("gone"), None)];
        for audience in AUDIENCES {
            fields.push((
                label("kept"),
                Some(Entry {
                    value: f64::NAN.into(),
                    audience,
                }),
            ));
        }
        assert_eq!(decode_fields(&encode_fields(&fields)).unwrap(), fields);
    }

    #[test]
    fn a_record_without_a_key_or_with_a_negative_slot_is_refused() {
        let mut keyless = Edits::default();
        keyless.0.push(0, NAME, None, Cell::Text("Ada"));
        assert_eq!(read_back(keyless).unwrap_err().0, INVALID_RECORD.0);

        let mut negative = Edits::default();
        negative.0.push(0, KEY, None, Cell::Text("ada"));
        negative.0.push(0, SLOT_OFFSET, None, Cell::int(-1));
        assert_eq!(read_back(negative).unwrap_err().0, INVALID_RECORD.0);
    }
}
