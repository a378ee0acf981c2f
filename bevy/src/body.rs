//! What stands in the world for a player, who has no place of their own.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bevy_reflect::Reflect;
use bevy_reflect::std_traits::ReflectDefault;
use bevy_transform::prelude::*;

use crate::BoundTo;

/// Marks the descendant of a [`Player`](crate::Player) that is their 2D or 3D body, for [`Bodies`] to find.
#[derive(Component, Reflect, Clone, Copy, Debug, Default)]
#[reflect(Component, Clone, Debug, Default)]
#[require(Transform)]
pub struct Body;

/// Finds a player's [`Body`].
#[derive(SystemParam)]
pub struct Bodies<'w, 's> {
    children: Query<'w, 's, &'static Children>,
    bodies: Query<'w, 's, &'static BoundTo, With<Body>>,
}

impl Bodies<'_, '_> {
    /// The body that is bound to this player's entity. Of several, it is the first of the nearest.
    pub fn of(&self, player: Entity) -> Option<Entity> {
        let is_own = |entity: &Entity| {
            self.bodies
                .get(*entity)
                .is_ok_and(|bound| bound.player() == player)
        };
        self.children.iter_descendants(player).find(is_own)
    }
}
