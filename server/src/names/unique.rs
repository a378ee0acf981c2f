//! Keeps seated names from looking alike.

use std::collections::BTreeSet;

use caseless::Caseless;
use muster_shared::{HashMap, Slot};
use unicode_normalization::UnicodeNormalization;
use unicode_security::skeleton;

use super::clean::{cut, is_invisible};

/// What a name looks like. Folding case first catches `BILL` for `Bill`; finding look-alikes first
/// catches `BiII`. One form for both would also confuse `Ali` with `All`.
#[derive(Clone, Debug)]
struct Looks([String; 2]);

impl Looks {
    fn of(name: &str) -> Self {
        let plain: String = name.chars().filter(|&c| !is_invisible(c)).nfkc().collect();
        let folded: String = plain.chars().default_case_fold().collect();
        Self([
            skeleton(&folded).collect(),
            skeleton(&plain).default_case_fold().collect(),
        ])
    }
}

/// The numbers in use after one name, so that the thousandth `Bot` does not try a thousand.
#[derive(Debug, Default)]
struct Numbers {
    given: u32,
    returned: BTreeSet<u32>,
    holders: usize,
}

#[derive(Debug)]
struct Holder {
    looks: Looks,
    /// The name that was asked for, by its looks, and the number that it got.
    numbered: Option<(String, u32)>,
}

#[derive(Debug, Default)]
pub(crate) struct Names {
    /// How many seated names have each form. It is over 1 only if `unique_names` has been off.
    taken: [HashMap<String, u32>; 2],
    numbers: HashMap<String, Numbers>,
    holders: HashMap<Slot, Holder>,
}

impl Names {
    /// The most that a number adds to a name.
    pub const SUFFIX_BYTES: usize = " (65536)".len();

    /// Gives a slot a cleaned name in place of its last, numbered if it must be `unique` and is not.
    pub fn take(&mut self, slot: Slot, mut name: String, unique: bool, max_chars: usize) -> String {
        self.release(slot);
        let mut holder = Holder {
            looks: Looks::of(&name),
            numbered: None,
        };
        if unique && self.is_taken(&holder.looks) {
            let base = holder.looks.0[0].clone();
            let mut numbers = self.numbers.remove(&base).unwrap_or_default();
            let wanted = name;
            let number = loop {
                let number = numbers.returned.pop_first().unwrap_or_else(|| {
                    numbers.given += 1;
                    numbers.given + 1
                });
                name = numbered(&wanted, number, max_chars);
                holder.looks = Looks::of(&name);
                if !self.is_taken(&holder.looks) {
                    break number;
                }
            };
            numbers.holders += 1;
            self.numbers.insert(base.clone(), numbers);
            holder.numbered = Some((base, number));
        }
        for (taken, form) in self.taken.iter_mut().zip(&holder.looks.0) {
            *taken.entry(form.clone()).or_default() += 1;
        }
        self.holders.insert(slot, holder);
        name
    }

    pub fn release(&mut self, slot: Slot) {
        let Some(holder) = self.holders.remove(&slot) else {
            return;
        };
        for (taken, form) in self.taken.iter_mut().zip(holder.looks.0) {
            if let Some(count @ 2..) = taken.remove(&form) {
                taken.insert(form, count - 1);
            }
        }
        if let Some((base, number)) = holder.numbered
            && let Some(mut numbers) = self
                .numbers
                .remove(&base)
                .filter(|numbers| numbers.holders > 1)
        {
            numbers.holders -= 1;
            numbers.returned.insert(number);
            self.numbers.insert(base, numbers);
        }
    }

    fn is_taken(&self, looks: &Looks) -> bool {
        self.taken
            .iter()
            .zip(&looks.0)
            .any(|(taken, form)| taken.contains_key(form))
    }
}

fn numbered(name: &str, number: u32, max_chars: usize) -> String {
    let suffix = format!(" ({number})");
    match cut(name, max_chars.saturating_sub(suffix.len()), usize::MAX) {
        "" => number.to_string(),
        start => format!("{start}{suffix}"),
    }
}
