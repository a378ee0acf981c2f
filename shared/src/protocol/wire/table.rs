//! Tagged fields, laid out by column: the one codec under snapshots, frames and saved state.
//!
//! Like values sit side by side, so a field is named once for all the rows that changed it, and a
//! snapshot compresses well. A column says what kind its values are, so a reader can step over one
//! whose tag it does not know.

use std::ops::Range;

use super::splices::encode_delta;
use super::{Malformed, Reader, put_sized, put_varint};
use crate::{Delta, HashMap, IndexMap, Label, Slot, limits};

/// Columns with a tag below this have a name as well.
pub(super) const NAMED_TAGS: u64 = 4;
const KINDS: u64 = 16;
/// A list of labels that has reached this length learns no more.
const LABELS: usize = 1024;
/// A cell can cost no bytes at all, so their number needs a bound of its own.
const CELLS: usize = limits::ROSTER_BYTES / 8;

/// The kinds of cell, as a column's header numbers them. A cell of any other kind starts with its length.
mod kind {
    pub const NONE: u64 = 0;
    pub const TRUE: u64 = 1;
    pub const FALSE: u64 = 2;
    pub const UNSIGNED: u64 = 3;
    pub const NEGATIVE: u64 = 4;
    pub const FIXED: u64 = 5;
    pub const LABEL: u64 = 6;
    pub const TEXT: u64 = 7;
    pub const BYTES: u64 = 8;
    pub const STRUCTURED: u64 = 9;
    pub const DELTA: u64 = 10;
}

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
    /// CBOR.
    Structured(&'a [u8]),
    /// What is written as a [`Self::Delta`].
    Difference {
        old: &'a [u8],
        new: &'a [u8],
    },
    /// Encoded splices.
    Delta(&'a [u8]),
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
            Cell::None => kind::NONE,
            Cell::Bool(true) => kind::TRUE,
            Cell::Bool(false) => kind::FALSE,
            Cell::Unsigned(_) => kind::UNSIGNED,
            Cell::Negative(_) => kind::NEGATIVE,
            Cell::Fixed(_) => kind::FIXED,
            Cell::Label(_) => kind::LABEL,
            Cell::Text(_) => kind::TEXT,
            Cell::Bytes(_) => kind::BYTES,
            Cell::Structured(_) => kind::STRUCTURED,
            Cell::Difference { .. } | Cell::Delta(_) => kind::DELTA,
        }
    }

    fn write(self, out: &mut Vec<u8>, labels: &mut LabelWriter) {
        match self {
            Cell::None | Cell::Bool(_) => {}
            Cell::Unsigned(value) | Cell::Negative(value) => put_varint(out, value),
            Cell::Fixed(value) => out.extend(value.to_le_bytes()),
            Cell::Label(label) => labels.write(out, label),
            Cell::Text(text) => put_sized(out, text.as_bytes()),
            Cell::Bytes(bytes) | Cell::Structured(bytes) | Cell::Delta(bytes) => {
                put_sized(out, bytes)
            }
            Cell::Difference { old, new } => {
                put_sized(out, &encode_delta(&Delta::between(old, new)))
            }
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
            put_varint(out, number);
            return;
        }
        // Numbers start at 1, so 0 says that the text follows.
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

/// Columns are written in this type's order, so the order of its fields is on the wire.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ColumnKey<'a> {
    tag: u64,
    name: Option<&'a str>,
    kind: u64,
}

#[derive(Default)]
struct Column<'a> {
    rows: Vec<u16>,
    cells: Vec<Cell<'a>>,
}

#[derive(Default)]
pub(super) struct Table<'a> {
    columns: IndexMap<ColumnKey<'a>, Column<'a>>,
}

impl<'a> Table<'a> {
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// Rows must come in rising order. Only a named tag has a `name`.
    pub fn push(&mut self, row: u16, tag: u64, name: Option<&'a str>, cell: Cell<'a>) {
        let key = ColumnKey {
            tag,
            name,
            kind: cell.kind(),
        };
        let column = self.columns.entry(key).or_default();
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
        for (&ColumnKey { tag, name, kind }, column) in &self.columns {
            let start = out.len();
            put_varint(out, tag * KINDS + kind);
            if let Some(name) = name {
                labels.write(out, name);
            }
            write_rows(out, &column.rows, previous_rows);
            previous_rows = &column.rows;
            for cell in &column.cells {
                cell.write(out, labels);
            }
            note_column(start..out.len());
        }
    }
}

fn write_rows(out: &mut Vec<u8>, rows: &[u16], previous: &[u16]) {
    if rows == previous {
        // No column is empty, so a count of 0 can stand for the rows of the column before.
        put_varint(out, 0);
        return;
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
        if row >= Slot::COUNT as u64 {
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
    let mut rows = Vec::new();
    let mut cells = 0;
    let reader = &mut reader;
    while !reader.is_empty() {
        let header = reader.varint()?;
        let tag = header / KINDS;
        let kind = header % KINDS;
        let name = if tag < NAMED_TAGS {
            Some(labels.read(reader)?)
        } else {
            None
        };
        read_rows(reader, &mut rows)?;
        cells += rows.len();
        if cells > CELLS {
            return Err(Malformed("a table has too many cells"));
        }
        for &row in &rows {
            let label;
            let cell = match kind {
                kind::NONE => Cell::None,
                kind::TRUE => Cell::Bool(true),
                kind::FALSE => Cell::Bool(false),
                kind::UNSIGNED => Cell::Unsigned(reader.varint()?),
                kind::NEGATIVE => Cell::Negative(reader.varint()?),
                kind::FIXED => Cell::Fixed(u64::from_le_bytes(reader.array()?)),
                kind::LABEL => {
                    label = labels.read(reader)?;
                    Cell::Label(&label)
                }
                kind::TEXT => Cell::Text(reader.text()?),
                kind::BYTES => Cell::Bytes(reader.sized()?),
                kind::STRUCTURED => Cell::Structured(reader.sized()?),
                kind::DELTA => Cell::Delta(reader.sized()?),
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

#[cfg(test)]
mod tests {
    use super::*;

    const TAG: u64 = NAMED_TAGS;

    fn written(table: Table) -> Vec<u8> {
        let mut out = Vec::new();
        table.write(&mut out, &mut LabelWriter::default(), |_| {});
        out
    }

    fn count_cells(bytes: &[u8]) -> Result<usize, &'static str> {
        let mut count = 0;
        let read = read_table(Reader(bytes), &mut LabelReader::default(), |_, _, _, _| {
            count += 1;
            Ok(())
        });
        read.map(|()| count).map_err(|malformed| malformed.0)
    }

    #[test]
    fn every_kind_of_cell_is_read_back() {
        let cells = [
            Cell::None,
            Cell::Bool(true),
            Cell::Bool(false),
            Cell::Unsigned(u64::MAX),
            Cell::Negative(4),
            Cell::Fixed(1 << 60),
            Cell::Label("medic"),
            Cell::Text("Zoë"),
            Cell::Bytes(&[0, 255]),
        ];
        let mut table = Table::default();
        for (row, cell) in cells.iter().enumerate() {
            table.push(row as u16, 0, Some("field"), *cell);
        }
        let mut rows = Vec::new();
        read_table(
            Reader(&written(table)),
            &mut LabelReader::default(),
            |row, tag, name, cell| {
                assert_eq!(tag, 0);
                assert_eq!(name.unwrap(), "field");
                assert_eq!(cell, cells[usize::from(row)]);
                rows.push(row);
                Ok(())
            },
        )
        .unwrap();
        assert_eq!(rows, [0, 1, 2, 3, 4, 5, 6, 7, 8]);
    }

    #[test]
    fn integers_keep_their_whole_range_and_no_more() {
        for value in [i64::MIN, -1, 0, i64::MAX] {
            assert_eq!(Cell::int(value).as_int(), Some(value));
        }
        assert_eq!(Cell::Unsigned(1 << 63).as_int(), None);
        assert_eq!(Cell::Negative(1 << 63).as_int(), None);
    }

    #[test]
    fn a_column_cut_anywhere_is_refused() {
        let mut table = Table::default();
        table.push(300, 0, Some("field"), Cell::Text("text"));
        let bytes = written(table);
        for len in 1..bytes.len() {
            assert_eq!(count_cells(&bytes[..len]), Err("a message is cut short"));
        }
    }

    #[test]
    fn a_row_past_the_last_slot_is_refused() {
        let mut table = Table::default();
        table.push(Slot::COUNT as u16, TAG, None, Cell::None);
        assert_eq!(
            count_cells(&written(table)),
            Err("a row is past the last slot")
        );
    }

    #[test]
    fn cells_that_take_no_bytes_are_bounded() {
        let mut table = Table::default();
        for row in 0..limits::RECORDS {
            table.push(row as u16, TAG, None, Cell::None);
        }
        let mut bytes = written(table);
        let same_rows_again = [(TAG * KINDS) as u8, 0];
        bytes.extend(same_rows_again.repeat(CELLS / limits::RECORDS - 1));
        assert_eq!(count_cells(&bytes), Ok(CELLS));
        bytes.extend(same_rows_again);
        assert_eq!(count_cells(&bytes), Err("a table has too many cells"));
    }

    #[test]
    fn a_full_list_of_labels_spells_out_new_ones_every_time() {
        let mut labels = LabelWriter::default();
        for number in 0..LABELS {
            labels.write(&mut Vec::new(), &number.to_string());
        }
        let mut out = Vec::new();
        for label in ["x", "x", "0"] {
            labels.write(&mut out, label);
        }
        assert_eq!(out, [0, 1, b'x', 0, 1, b'x', 1]);
    }

    #[test]
    fn an_undefined_label_is_refused() {
        assert_eq!(count_cells(&[0, 1]), Err("a label was never defined"));
    }
}
