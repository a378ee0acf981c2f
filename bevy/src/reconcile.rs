//! Keeps one entity for each record.

use std::mem;

use bevy_ecs::prelude::*;
use muster_shared::{Event, IndexMap, Key, Record, Roster};

use crate::players::Seat;
use crate::roster::Identity;
use crate::{CurrentRoster, LocalPlayer, Player, Players, binding, components, placement};

/// What the entities have yet to catch up with.
#[derive(Resource, Default)]
pub(crate) struct Backlog {
    /// The match that they were made from.
    source: Option<Identity>,
    /// The players whose seats or records may have changed, in the order of their events.
    keys: IndexMap<Key, ()>,
    /// Whether the events do not tell the whole story.
    has_gaps: bool,
}

impl Backlog {
    pub fn note(&mut self, event: &Event) {
        match event {
            Event::Joined { key }
            | Event::Rejoined { key }
            | Event::Disconnected { key, .. }
            | Event::Removed { key, .. }
            | Event::Changed { key, .. }
            | Event::TeamChanged { key, .. } => {
                self.keys.insert(key.clone(), ());
            }
            Event::Missed { .. } | Event::Synced => self.look_at_everybody(),
            _ => {}
        }
    }

    pub fn look_at_everybody(&mut self) {
        self.has_gaps = true;
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.keys.keys()
    }
}

pub(crate) fn clear_backlog(mut backlog: ResMut<Backlog>) {
    // Clearing in place would cost as much as the busiest frame so far.
    backlog.keys = IndexMap::default();
}

/// Events only say where to look: the roster says who is there. A quiet frame takes constant time.
pub(crate) fn reconcile(
    roster: CurrentRoster,
    mut backlog: ResMut<Backlog>,
    mut players: ResMut<Players>,
    mut commands: Commands,
) {
    let source = roster.source().map(|(identity, _)| identity.clone());
    let is_same_match = source == backlog.source;
    backlog.source = source;

    let has_gaps = mem::take(&mut backlog.has_gaps);
    // The count is off when the game has despawned a player.
    if has_gaps || !is_same_match || !adds_up(&backlog, &players, &roster) {
        let everybody = roster.keys().chain(players.seats.keys());
        backlog.keys = everybody.map(|key| (key.clone(), ())).collect();
    }

    let mut gone = Vec::new();
    for key in backlog.keys() {
        // Seat numbers start again with each match.
        if let Some(seat) = players.seats.get(key)
            && (!is_same_match || seat.number != roster.seat_number(key))
        {
            gone.push(seat.entity);
            players.seats.swap_remove(key);
        }
    }
    if !gone.is_empty() {
        commands.queue(move |world: &mut World| despawn(world, &gone));
    }
    for key in backlog.keys() {
        if let Some(record) = roster.get(key)
            && !players.seats.contains_key(key)
        {
            let entity = spawn(record, &roster, &mut commands);
            let number = roster.seat_number(key);
            players.seats.insert(key.clone(), Seat { entity, number });
        }
    }

    // `set_local` has no event.
    let local = roster.me().and_then(|me| players.get(&me.key));
    if local != players.local {
        if let Some(before) = mem::replace(&mut players.local, local) {
            commands.entity(before).try_remove::<LocalPlayer>();
        }
        if let Some(local) = local {
            commands.entity(local).try_insert_if_new(LocalPlayer);
        }
    }
}

/// Whether there are as many entities as records, leaving out the keys in the backlog.
fn adds_up(backlog: &Backlog, players: &Players, roster: &Roster) -> bool {
    let entities = backlog.keys().filter_map(|key| players.get(key)).count();
    let records = backlog.keys().filter_map(|key| roster.get(key)).count();
    players.seats.len() - entities == roster.len() - records
}

fn spawn(record: &Record, roster: &Roster, commands: &mut Commands) -> Entity {
    // In one bundle, so that an observer of any component finds the others.
    let bundle = (Player::new(record), components::of(record));
    let entity = match roster.me() {
        Some(me) if me.key == record.key => commands.spawn((bundle, LocalPlayer)).id(),
        _ => commands.spawn(bundle).id(),
    };
    // Not a required component: Bevy would panic at a game that registers the same requirement.
    commands.queue(move |world: &mut World| placement::place(world, entity));
    entity
}

/// Unbinds first, so that an observer finds its entity whole, and may take it to safety.
fn despawn(world: &mut World, gone: &[Entity]) {
    for &player in gone {
        // A player who was hung under this one still has a seat.
        for passenger in players_under(world, player) {
            if let Ok(mut passenger) = world.get_entity_mut(passenger) {
                passenger.remove::<ChildOf>();
            }
        }
        if let Ok(mut player) = world.get_entity_mut(player) {
            player.remove::<(Player, ChildOf)>();
        }
    }
    binding::rebind(world);
    for &player in gone {
        if let Ok(player) = world.get_entity_mut(player) {
            player.despawn();
        }
    }
}

fn players_under(world: &World, root: Entity) -> Vec<Entity> {
    let mut found = Vec::new();
    let mut open = vec![root];
    while let Some(entity) = open.pop() {
        for &child in world.get::<Children>(entity).into_iter().flatten() {
            if world.get::<Player>(child).is_some() {
                found.push(child)
            } else {
                open.push(child)
            }
        }
    }
    found
}
