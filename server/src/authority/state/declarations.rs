//! What has been said of each field's name in this match.

use muster_shared::{Audience, FieldOwner, IndexMap, Label, Slot};
use serde::{Deserialize, Serialize};

/// Players, sides and the match each have names of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Namespace {
    Player,
    Side,
    Match,
}

impl Namespace {
    const ALL: [Self; 3] = [Self::Player, Self::Side, Self::Match];

    pub fn of(slot: Slot) -> Self {
        match slot.owner() {
            FieldOwner::Player => Self::Player,
            FieldOwner::Side(_) => Self::Side,
            FieldOwner::Match => Self::Match,
        }
    }
}

/// A name that nothing has been said of has the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Declaration {
    /// The most private that it has had. It never becomes less so.
    pub audience: Audience,
    pub within_ms: u32,
}

#[derive(Debug, Default)]
pub(in crate::authority) struct Declarations([IndexMap<Label, Declaration>; 3]);

impl Declarations {
    pub fn get(&self, namespace: Namespace, name: &str) -> Option<Declaration> {
        self.0[namespace as usize].get(name).copied()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(IndexMap::len).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Namespace, &Label, Declaration)> {
        Namespace::ALL.into_iter().flat_map(|namespace| {
            let names = self.0[namespace as usize].iter();
            names.map(move |(name, declaration)| (namespace, name, *declaration))
        })
    }

    pub(super) fn declare(&mut self, namespace: Namespace, name: Label, new: Declaration) {
        let known = self.0[namespace as usize].entry(name).or_default();
        known.audience = known.audience.max(new.audience);
        known.within_ms = new.within_ms;
    }
}
