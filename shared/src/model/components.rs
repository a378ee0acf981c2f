//! A game's own types, attached to players.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;

use crate::{Key, Record, Refusal, Roster};

/// Something that belongs to one player, such as a controller or an animation driver.
pub trait PlayerComponent: Any + Send {
    /// The component has a player, whose record is known.
    fn on_bound(&mut self, _record: &Record) {}

    /// The record has gone, or the component is leaving it. Called once for each `on_bound`.
    fn on_unbound(&mut self, _key: &Key) {}

    /// Whether it is active only on the local player, as an input reader is.
    fn local_only(&self) -> bool {
        false
    }
}

struct Attached {
    component: Box<dyn PlayerComponent>,
    /// The number of the seat that it is bound to.
    bound: Option<u64>,
}

impl Attached {
    fn unbind(&mut self, key: &Key) {
        if self.bound.take().is_some() {
            self.component.on_unbound(key);
        }
    }

    /// Binds or unbinds as the record calls for, and says whether the component is still wanted.
    fn follow(&mut self, key: &Key, roster: &Roster) -> bool {
        let seat = roster.seat_number(key);
        if self.bound.is_some() && self.bound != seat {
            self.unbind(key);
            return false;
        }
        let was_bound = self.bound.is_some();
        self.bound = seat;
        if !was_bound && let Some(record) = roster.get(key) {
            self.component.on_bound(record);
        }
        true
    }

    fn is_active(&self, key: &str, roster: &Roster) -> bool {
        self.bound.is_some() && roster.is_active(key, self.component.local_only())
    }

    fn is<T: PlayerComponent>(&self) -> bool {
        (self.component.as_ref() as &dyn Any).type_id() == TypeId::of::<T>()
    }
}

/// Components by key and type, for the server's roster or a mirror's. Call [`Self::sync`] once a tick.
///
/// A component may be attached before its player has joined. It stays bound while the seat is held,
/// and is dropped when the record goes.
#[derive(Default)]
pub struct Components {
    players: BTreeMap<Key, Vec<Attached>>,
}

impl Components {
    /// Attaches a component, in place of any of its type. The next `sync` that finds the record binds it.
    pub fn attach<T: PlayerComponent>(&mut self, key: &str, component: T) -> Result<(), Refusal> {
        let key = Key::new(key)?;
        self.detach::<T>(&key);
        self.players.entry(key).or_default().push(Attached {
            component: Box::new(component),
            bound: None,
        });
        Ok(())
    }

    /// Unbinds a component and gives it back.
    pub fn detach<T: PlayerComponent>(&mut self, key: &str) -> Option<T> {
        let key = self.players.get_key_value(key)?.0.clone();
        let all = self.players.get_mut(&key)?;
        let position = all.iter().position(Attached::is::<T>)?;
        let mut attached = all.remove(position);
        attached.unbind(&key);
        let component = (attached.component as Box<dyn Any>).downcast().ok()?;
        Some(*component)
    }

    /// Moves a component to another player, and says whether there was one.
    pub fn reattach<T: PlayerComponent>(&mut self, from: &str, to: &str) -> Result<bool, Refusal> {
        if Key::new(to)? == from {
            return Ok(self.get::<T>(from).is_some());
        }
        let Some(component) = self.detach::<T>(from) else {
            return Ok(false);
        };
        self.attach(to, component)?;
        Ok(true)
    }

    /// Binds the components whose records have appeared, and unbinds those whose records have gone.
    pub fn sync(&mut self, roster: &Roster) {
        self.players.retain(|key, all| {
            all.retain_mut(|attached| attached.follow(key, roster));
            !all.is_empty()
        });
    }

    /// A player's component of this type.
    pub fn get<T: PlayerComponent>(&self, key: &str) -> Option<&T> {
        (self.find::<T>(key)?.component.as_ref() as &dyn Any).downcast_ref()
    }

    /// The same, to change.
    pub fn get_mut<T: PlayerComponent>(&mut self, key: &str) -> Option<&mut T> {
        let mut all = self.players.get_mut(key)?.iter_mut();
        all.find_map(|attached| (attached.component.as_mut() as &mut dyn Any).downcast_mut())
    }

    /// Every active component of this type, in the order of the keys.
    pub fn active<'a, T: PlayerComponent>(
        &'a mut self,
        roster: &'a Roster,
    ) -> impl Iterator<Item = (&'a Key, &'a mut T)> {
        self.players.iter_mut().filter_map(|(key, all)| {
            let attached = all
                .iter_mut()
                .find(|attached| attached.is::<T>() && attached.is_active(key, roster))?;
            Some((
                key,
                (attached.component.as_mut() as &mut dyn Any).downcast_mut()?,
            ))
        })
    }

    /// Whether the component is bound, and on the local player if it is `local_only`.
    pub fn is_active<T: PlayerComponent>(&self, key: &str, roster: &Roster) -> bool {
        self.find::<T>(key)
            .is_some_and(|attached| attached.is_active(key, roster))
    }

    fn find<T: PlayerComponent>(&self, key: &str) -> Option<&Attached> {
        self.players
            .get(key)?
            .iter()
            .find(|attached| attached.is::<T>())
    }
}

impl Drop for Components {
    fn drop(&mut self) {
        for (key, all) in &mut self.players {
            for attached in all {
                attached.unbind(key);
            }
        }
    }
}

impl Roster {
    /// Whether something bound to this key should run: the record exists, and is the local player's
    /// if the thing is `local_only`.
    pub fn is_active(&self, key: &str, local_only: bool) -> bool {
        self.get(key).is_some() && (!local_only || self.me().is_some_and(|me| me.key == key))
    }
}
