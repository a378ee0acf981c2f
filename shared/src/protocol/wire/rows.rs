//! Which tag each field of a record has, and how its value becomes a cell.

use super::table::{Cell, LabelReader, LabelWriter, Table, read_table};
use super::{Malformed, Reader};
use crate::{Audience, Edit, Entry, Field, Key, Label, PeerId, Record, Slot, TeamId, Tick, Value};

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
const TEAM: u64 = 14;
const JOINED_TICK: u64 = 15;
/// The slot less the row's position, which is the same for long runs of rows.
const SLOT_OFFSET: u64 = 16;
const BOT: u64 = 17;
const HELD_UNTIL: u64 = 18;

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
        let cell = entry.map_or(Cell::None, |entry| match &entry.value {
            Value::Bool(value) => Cell::Bool(*value),
            Value::Int(value) => Cell::int(*value),
            Value::Float(value) => Cell::Fixed(value.to_bits()),
            Value::Text(text) => Cell::Text(text),
            Value::Bytes(bytes) => Cell::Bytes(bytes),
        });
        let tag = AUDIENCES
            .iter()
            .position(|audience| entry.is_some_and(|entry| entry.audience == *audience));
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
        static FIXED: [Field; 8] = Field::FIXED;
        FIXED
            .iter()
            .for_each(|field| self.field(Slot(position), record, field));
        for (name, entry) in record
            .meta
            .iter()
            .filter(|(_, entry)| include(entry.audience))
        {
            self.meta(Slot(position), name, Some(entry));
        }
        let identity = [
            (KEY, Some(Cell::Text(&record.key))),
            (PEER, record.peer.map(|peer| Cell::Fixed(peer.0))),
            (TEAM, Some(Cell::Label(&record.team))),
            (JOINED_TICK, Some(Cell::Unsigned(record.joined_tick.0))),
            (
                SLOT_OFFSET,
                (slot.0 != position).then(|| Cell::int(i64::from(slot.0) - i64::from(position))),
            ),
            (BOT, record.bot.then_some(Cell::Bool(true))),
            (
                HELD_UNTIL,
                record.held_until.map(|tick| Cell::Unsigned(tick.0)),
            ),
        ];
        for (tag, cell) in identity {
            if let Some(cell) = cell {
                self.0.push(position, tag, None, cell);
            }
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
            Cell::Unsigned(_) | Cell::Negative(_) => Value::Int(cell.as_int()?),
            Cell::Fixed(bits) => Value::Float(f64::from_bits(bits)),
            Cell::Label(text) | Cell::Text(text) => text.into(),
            Cell::Bytes(bytes) => bytes.into(),
        };
        return Some(Edit::Meta(
            name.clone(),
            Some(Entry {
                value,
                audience: AUDIENCES[tag as usize],
            }),
        ));
    }
    Some(match (tag, cell) {
        (NAME, Cell::Text(name)) => Edit::Name(name.into()),
        (CLASS, _) => Edit::Class(label()?),
        (CHARACTER, _) => Edit::Character(label()?),
        (PARTY, _) => Edit::Party(label()?),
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
        edits.extend(edit_of(tag, name, cell).map(|edit| (Slot(row), edit)));
        Ok(())
    })
}

/// Reads a table of whole records. A field that is missing has its default; only the key must be there.
pub(super) fn read_records(reader: Reader) -> Result<Vec<(Slot, Record)>, Malformed> {
    const INVALID: Malformed = Malformed("a record has no valid key, side or slot");
    let no_key = Key::new("?").map_err(|_| INVALID)?;
    let mut rows: Vec<(Slot, Record, bool)> = Vec::new();
    read_table(
        reader,
        &mut LabelReader::default(),
        |row, tag, name, cell| {
            while rows.len() <= row.into() {
                rows.push((Slot(rows.len() as u16), Record::new(no_key.clone()), false));
            }
            let (slot, record, has_key) = &mut rows[usize::from(row)];
            match (tag, cell) {
                (KEY, Cell::Text(key)) => {
                    (record.key, *has_key) = (Key::new(key).map_err(|_| INVALID)?, true)
                }
                (PEER, Cell::Fixed(peer)) => record.peer = Some(PeerId(peer)),
                (TEAM, Cell::Label(team)) => {
                    record.team = TeamId::new(team).map_err(|_| INVALID)?
                }
                (JOINED_TICK, Cell::Unsigned(tick)) => record.joined_tick = Tick(tick),
                (SLOT_OFFSET, _) => {
                    let number = cell
                        .as_int()
                        .and_then(|offset| offset.checked_add(row.into())?.try_into().ok());
                    *slot = Slot(number.ok_or(INVALID)?);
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
        },
    )?;
    rows.into_iter()
        .map(|(slot, record, has_key)| has_key.then_some((slot, record)).ok_or(INVALID))
        .collect()
}

impl Edits<'_> {
    /// The table with a list of labels of its own.
    pub(super) fn write_alone(self, out: &mut Vec<u8>) {
        self.0.write(out, &mut LabelWriter::default(), |_| {});
    }
}

/// One record, with its public metadata, as a table of one row.
pub fn encode_row(record: &Record) -> Vec<u8> {
    let (mut row, mut out) = (Edits::default(), Vec::new());
    row.record(0, Slot(0), record, |audience| {
        audience == Audience::Everybody
    });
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
