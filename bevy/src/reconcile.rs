//! Keeps one entity for each record.

use std::mem;

use bevy_ecs::prelude::*;
use muster_shared::{Event, Roster};

use crate::players::Seat;
use crate::roster::Identity;
use crate::{CurrentRoster, LocalPlayer, Player, Players, binding};

/// What the entities have yet to catch up with.
#[derive(Resource, Default)]
pub(crate) struct Backlog {
    /// The resource that they were made from.
    source: Option<Identity>,
    seats_changed: bool,
}

impl Backlog {
    pub fn note(&mut self, event: &Event) {
        self.seats_changed |= matches!(
            event,
            Event::Joined { .. } | Event::Removed { .. } | Event::Missed { .. }
        );
    }
}

/// Events only say when to look: the roster says who is there. A quiet frame takes constant time.
pub(crate) fn reconcile(
    roster: CurrentRoster,
    mut backlog: ResMut<Backlog>,
    mut players: ResMut<Players>,
    mut commands: Commands,
) {
    let source = roster.source().map(|(identity, _)| identity.clone());
    let is_same_match = source == backlog.source;
    let seats_changed = backlog.seats_changed;
    *backlog = Backlog {
        source,
        seats_changed: false,
    };

    if !is_same_match || seats_changed || players.seats.len() != roster.len() {
        let gone = players.seats.extract_if(.., |key, seat| {
            !is_same_match || roster.seat_number(key) != seat.number
        });
        let gone: Vec<_> = gone.map(|(_, seat)| seat.entity).collect();
        commands.queue(move |world: &mut World| despawn(world, &gone));
        spawn_missing(&roster, &mut players, &mut commands);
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

fn spawn_missing(roster: &Roster, players: &mut Players, commands: &mut Commands) {
    for record in roster.iter() {
        if players.seats.contains_key(&record.key) {
            continue;
        }
        // In one bundle, so that an observer of either component finds the other.
        let entity = match roster.me() {
            Some(me) if me.key == record.key => {
                commands.spawn((Player::new(record), LocalPlayer)).id()
            }
            _ => commands.spawn(Player::new(record)).id(),
        };
        let number = roster.seat_number(&record.key);
        players
            .seats
            .insert(record.key.clone(), Seat { entity, number });
    }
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
