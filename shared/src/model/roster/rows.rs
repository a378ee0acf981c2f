//! Records by slot, key and peer, linked in join order so that one leaves in constant time.

use crate::{HashMap, Key, PeerId, Record, Slot};

#[derive(Clone, Debug)]
struct Row {
    record: Record,
    /// See [`Roster::seat_number`](super::Roster::seat_number).
    number: u64,
    earlier: Option<Slot>,
    later: Option<Slot>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Rows {
    rows: Vec<Option<Row>>,
    first: Option<Slot>,
    last: Option<Slot>,
    last_number: u64,
    pub by_key: HashMap<Key, Slot>,
    pub by_peer: HashMap<PeerId, Slot>,
}

impl Rows {
    fn row(&self, slot: Slot) -> Option<&Row> {
        self.rows.get(slot.index())?.as_ref()
    }

    fn row_mut(&mut self, slot: Option<Slot>) -> Option<&mut Row> {
        self.rows.get_mut(slot?.index())?.as_mut()
    }

    pub fn get(&self, slot: Slot) -> Option<&Record> {
        self.row(slot).map(|row| &row.record)
    }

    pub fn slot_of(&self, key: &str) -> Option<Slot> {
        self.by_key.get(key).copied()
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.row(*self.by_key.get(key)?).map(|row| row.number)
    }

    /// Takes over the numbers of the seats that are in `old` too, and gives the others new ones.
    pub fn renumber_after(&mut self, old: &Rows, is_same_seat: impl Fn(&Record, &Record) -> bool) {
        for row in self.rows.iter_mut().flatten() {
            let before = old
                .by_key
                .get(&row.record.key)
                .and_then(|slot| old.row(*slot));
            let kept = before.filter(|before| is_same_seat(&before.record, &row.record));
            row.number = match kept {
                Some(before) => before.number,
                None => old.last_number + row.number,
            };
        }
        self.last_number += old.last_number;
    }

    /// The key and the peer are indexed, and must not be changed through this.
    pub fn get_mut(&mut self, slot: Slot) -> Option<&mut Record> {
        self.row_mut(Some(slot)).map(|row| &mut row.record)
    }

    pub fn records_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        self.rows.iter_mut().flatten().map(|row| &mut row.record)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Record)> {
        let mut next = self.first;
        std::iter::from_fn(move || {
            let slot = next?;
            let row = self.row(slot)?;
            next = row.later;
            Some((slot, &row.record))
        })
    }

    /// Puts a record last in the order. Its slot, key and peer must be free.
    pub fn push(&mut self, slot: Slot, record: Record) {
        self.by_key.insert(record.key.clone(), slot);
        if let Some(peer) = record.peer {
            self.by_peer.insert(peer, slot);
        }
        match self.row_mut(self.last) {
            Some(last) => last.later = Some(slot),
            None => self.first = Some(slot),
        }
        if self.rows.len() <= slot.index() {
            self.rows.resize_with(slot.index() + 1, || None);
        }
        self.last_number += 1;
        self.rows[slot.index()] = Some(Row {
            record,
            number: self.last_number,
            earlier: self.last,
            later: None,
        });
        self.last = Some(slot);
    }

    pub fn remove(&mut self, slot: Slot) -> Option<Record> {
        self.set_peer(slot, None);
        let Row {
            record,
            earlier,
            later,
            ..
        } = self.rows.get_mut(slot.index())?.take()?;
        match self.row_mut(earlier) {
            Some(row) => row.later = later,
            None => self.first = later,
        }
        match self.row_mut(later) {
            Some(row) => row.earlier = earlier,
            None => self.last = earlier,
        }
        self.by_key.remove(&record.key);
        Some(record)
    }

    pub fn set_peer(&mut self, slot: Slot, peer: Option<PeerId>) {
        let Some(record) = self.get_mut(slot) else {
            return;
        };
        if let Some(old) = std::mem::replace(&mut record.peer, peer) {
            self.by_peer.remove(&old);
        }
        if let Some(peer) = peer {
            self.by_peer.insert(peer, slot);
        }
    }
}
