//! Tagged fields, laid out by column: the one codec under snapshots, frames and saved state.
//!
//! Like values sit side by side, so a field is named once for all the rows that changed it, and a
//! snapshot compresses well. A column says what kind its values are, so a reader can step over one
//! whose tag it does not know.

use std::ops::Range;

use super::{Malformed, Reader, put_sized, put_varint};
use crate::{HashMap, IndexMap, Label, limits};

/// Columns with a tag below this have a name as well.
pub(super) const NAMED_TAGS: u64 = 4;
const KINDS: u64 = 16;
/// A list of labels that has reached this length learns no more.
const LABELS: usize = 1024;
/// A cell can cost no bytes at all, so their number needs a bound of its own.
const CELLS: usize = limits::ROSTER_BYTES / 8;

/// One value of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell<'a> {
    None,
    Bool(bool),
    Unsigned(u64),
    /// `-1 - n`.
    Negative(u64),
    /// Eight bytes that a varint would only make longer.
    Fixed(u64),
    /// Text that is likely to come again.
    Label(&'a str),
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl Cell<'_> {
    pub fn int(value: i64) -> Self {
        if value < 0 {
            Cell::Negative(!value as u64)
        } else {
            Cell::Unsigned(value as u64)
        }
    }

    pub fn as_int(self) -> Option<i64> {
        match self {
            Cell::Unsigned(value) => value.try_into().ok(),
            Cell::Negative(value) => i64::try_from(value).ok().map(|value| !value),
            _ => None,
        }
    }

    fn kind(self) -> u64 {
        match self {
            Cell::None => 0,
            Cell::Bool(true) => 1,
            Cell::Bool(false) => 2,
            Cell::Unsigned(_) => 3,
            Cell::Negative(_) => 4,
            Cell::Fixed(_) => 5,
            Cell::Label(_) => 6,
            Cell::Text(_) => 7,
            Cell::Bytes(_) => 8,
        }
    }

    fn write(self, out: &mut Vec<u8>, labels: &mut LabelWriter) {
        match self {
            Cell::None | Cell::Bool(_) => {}
            Cell::Unsigned(value) | Cell::Negative(value) => put_varint(out, value),
            Cell::Fixed(value) => out.extend(value.to_le_bytes()),
            Cell::Label(label) => labels.write(out, label),
            Cell::Text(text) => put_sized(out, text.as_bytes()),
            Cell::Bytes(bytes) => put_sized(out, bytes),
        }
    }
}

/// Writes a label in full the first time, and as a small number from then on.
#[derive(Debug, Default)]
pub(super) struct LabelWriter(HashMap<Box<str>, u64>);

impl LabelWriter {
    pub fn is_full(&self) -> bool {
        self.0.len() >= LABELS
    }

    fn write(&mut self, out: &mut Vec<u8>, label: &str) {
        if let Some(&number) = self.0.get(label) {
            return put_varint(out, number);
        }
        put_varint(out, 0);
        put_sized(out, label.as_bytes());
        if !self.is_full() {
            self.0.insert(label.into(), self.0.len() as u64 + 1);
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct LabelReader(Vec<Label>);

impl LabelReader {
    fn read(&mut self, reader: &mut Reader) -> Result<Label, Malformed> {
        if let Some(index) = reader.varint()?.checked_sub(1) {
            let known = usize::try_from(index)
                .ok()
                .and_then(|index| self.0.get(index));
            return known.cloned().ok_or(Malformed("a label was never defined"));
        }
        let label = Label::new(reader.text()?).map_err(|_| Malformed("a label is not valid"))?;
        if self.0.len() < LABELS {
            self.0.push(label.clone());
        }
        Ok(label)
    }
}

#[derive(Default)]
struct Column<'a> {
    rows: Vec<u16>,
    cells: Vec<Cell<'a>>,
}

#[derive(Default)]
pub(super) struct Table<'a> {
    /// By tag, name and kind, which is also their order on the wire.
    columns: IndexMap<(u64, Option<&'a str>, u64), Column<'a>>,
}

impl<'a> Table<'a> {
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// Rows must come in rising order. Only a named tag has a `name`.
    pub fn push(&mut self, row: u16, tag: u64, name: Option<&'a str>, cell: Cell<'a>) {
        let column = self.columns.entry((tag, name, cell.kind())).or_default();
        column.rows.push(row);
        column.cells.push(cell);
    }

    /// Writes the table, which must be the last thing in its message. `note_column` is told where each
    /// column is in `out`.
    pub fn write(
        mut self,
        out: &mut Vec<u8>,
        labels: &mut LabelWriter,
        mut note_column: impl FnMut(Range<usize>),
    ) {
        self.columns.sort_unstable_keys();
        let mut previous_rows: &[u16] = &[];
        for (&(tag, name, kind), column) in &self.columns {
            let start = out.len();
            put_varint(out, tag * KINDS + kind);
            if let Some(name) = name {
                labels.write(out, name);
            }
            write_rows(out, &column.rows, previous_rows);
            previous_rows = &column.rows;
            column.cells.iter().for_each(|cell| cell.write(out, labels));
            note_column(start..out.len());
        }
    }
}

fn write_rows(out: &mut Vec<u8>, rows: &[u16], previous: &[u16]) {
    if rows == previous {
        return put_varint(out, 0);
    }
    put_varint(out, rows.len() as u64);
    let mut next = 0;
    for &row in rows {
        put_varint(out, u64::from(row - next));
        next = row + 1;
    }
}

fn read_rows(reader: &mut Reader, rows: &mut Vec<u16>) -> Result<(), Malformed> {
    let count = reader.varint()?;
    if count > 0 {
        rows.clear();
    }
    let mut next = 0;
    for _ in 0..count {
        let row = reader.varint()?.saturating_add(next);
        if row >= limits::RECORDS as u64 {
            return Err(Malformed("a row is past the last slot"));
        }
        rows.push(row as u16);
        next = row + 1;
    }
    Ok(())
}

/// Reads a table, handing over the row, tag, name and value of each cell of a kind that it knows.
pub(super) fn read_table(
    mut reader: Reader,
    labels: &mut LabelReader,
    mut each: impl FnMut(u16, u64, Option<&Label>, Cell) -> Result<(), Malformed>,
) -> Result<(), Malformed> {
    let (mut rows, mut cells) = (Vec::new(), 0);
    let reader = &mut reader;
    while !reader.is_empty() {
        let header = reader.varint()?;
        let (tag, kind) = (header / KINDS, header % KINDS);
        let name = (tag < NAMED_TAGS)
            .then(|| labels.read(reader))
            .transpose()?;
        read_rows(reader, &mut rows)?;
        cells += rows.len();
        if cells > CELLS {
            return Err(Malformed("a table has too many cells"));
        }
        for &row in &rows {
            let label;
            let cell = match kind {
                0 => Cell::None,
                1 => Cell::Bool(true),
                2 => Cell::Bool(false),
                3 => Cell::Unsigned(reader.varint()?),
                4 => Cell::Negative(reader.varint()?),
                5 => Cell::Fixed(u64::from_le_bytes(reader.array()?)),
                6 => {
                    label = labels.read(reader)?;
                    Cell::Label(&label)
                }
                7 => Cell::Text(reader.text()?),
                8 => Cell::Bytes(reader.sized()?),
                _ => {
                    reader.sized()?;
                    continue;
                }
            };
            each(row, tag, name.as_ref(), cell)?;
        }
    }
    Ok(())
}
