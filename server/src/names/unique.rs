//! Keeps seated names from looking alike.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use caseless::Caseless;
use muster_shared::{HashMap, Slot};
use unicode_normalization::UnicodeNormalization;

use super::clean::cut;
use super::properties::is_invisible;

/// What a name looks like. Folding case first catches `BILL` for `Bill`; finding look-alikes first
/// catches `BiII`; capitals catch Greek ones that spell `ADMIN`. One form for all would also confuse `Ali` with `All`.
#[derive(Clone, Debug)]
struct Appearance {
    forms: [String; 3],
}

impl Appearance {
    fn of(name: &str) -> Self {
        let plain: String = if name.is_ascii() {
            name.into()
        } else {
            name.chars().filter(|&c| !is_invisible(c)).nfkc().collect()
        };
        Self {
            forms: [
                skeleton(&folded(&plain)),
                folded(&skeleton(&plain)),
                skeleton(&plain.to_uppercase()),
            ],
        }
    }
}

fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().default_case_fold().collect()
}

/// UTS #39's. Looking each character up was half the cost of a join, so ASCII has a table.
fn skeleton(text: &str) -> String {
    static OF_ASCII: LazyLock<Vec<String>> = LazyLock::new(|| {
        ('\0'..='\x7f')
            .map(|c| unicode_security::skeleton(&c.to_string()).collect())
            .collect()
    });
    if text.is_ascii() {
        return text
            .bytes()
            .map(|byte| OF_ASCII[usize::from(byte)].as_str())
            .collect();
    }
    unicode_security::skeleton(text).collect()
}

/// The numbers in use after one name, so that the thousandth `Bot` does not try a thousand.
#[derive(Debug, Default)]
struct Numbers {
    given: u32,
    returned: BTreeSet<u32>,
    holders: usize,
}

impl Numbers {
    /// The lowest returned number, or a new one. They start at 2, since the first holder has none.
    fn take(&mut self) -> u32 {
        if let Some(number) = self.returned.pop_first() {
            return number;
        }
        self.given += 1;
        self.given + 1
    }
}

/// The number that a name got.
#[derive(Debug)]
struct Suffix {
    /// The name that was asked for, by its appearance.
    base: String,
    number: u32,
}

#[derive(Debug)]
struct Holder {
    appearance: Appearance,
    suffix: Option<Suffix>,
}

#[derive(Debug, Default)]
pub(crate) struct Names {
    /// How many seated names have each form. It is over 1 only if `unique_names` has been off.
    taken: [HashMap<String, u32>; 3],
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
            appearance: Appearance::of(&name),
            suffix: None,
        };
        if unique && self.is_taken(&holder.appearance) {
            let base = holder.appearance.forms[0].clone();
            let mut numbers = self.numbers.remove(&base).unwrap_or_default();
            let wanted = name;
            let number = loop {
                let number = numbers.take();
                name = numbered(&wanted, number, max_chars);
                holder.appearance = Appearance::of(&name);
                if !self.is_taken(&holder.appearance) {
                    break number;
                }
            };
            numbers.holders += 1;
            self.numbers.insert(base.clone(), numbers);
            holder.suffix = Some(Suffix { base, number });
        }
        for (taken, form) in self.taken.iter_mut().zip(&holder.appearance.forms) {
            *taken.entry(form.clone()).or_default() += 1;
        }
        self.holders.insert(slot, holder);
        name
    }

    pub fn release(&mut self, slot: Slot) {
        let Some(holder) = self.holders.remove(&slot) else {
            return;
        };
        for (taken, form) in self.taken.iter_mut().zip(holder.appearance.forms) {
            if let Some(count @ 2..) = taken.remove(&form) {
                taken.insert(form, count - 1);
            }
        }
        // The numbers after a name are forgotten with their last holder.
        if let Some(Suffix { base, number }) = holder.suffix
            && let Some(mut numbers) = self.numbers.remove(&base)
            && numbers.holders > 1
        {
            numbers.holders -= 1;
            numbers.returned.insert(number);
            self.numbers.insert(base, numbers);
        }
    }

    fn is_taken(&self, appearance: &Appearance) -> bool {
        self.taken
            .iter()
            .zip(&appearance.forms)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_gives_the_same_skeleton_for_every_pair_in_ascii() {
        for first in ' '..='~' {
            for second in ' '..='~' {
                let text = String::from_iter([first, second]);
                assert!(
                    skeleton(&text)
                        .chars()
                        .eq(unicode_security::skeleton(&text)),
                    "{text:?}"
                );
            }
        }
    }
}
