//! What stands in the world for a player, who has no place of their own.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bevy_transform::prelude::*;

use crate::{BoundTo, Player};

/// Marks the descendant of a [`Player`] that is their 2D or 3D body, for [`Bodies`] to find.
#[derive(Component, Clone, Copy, Debug, Default)]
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

type Node = (
    Option<(&'static Transform, &'static mut GlobalTransform)>,
    Option<&'static Children>,
);

/// Bevy propagates only from roots that have a `Transform`, so it would leave every body at the origin.
/// This does it for the trees under players, as if each entity without a transform had the identity.
pub(crate) fn propagate(
    players: Query<&Children, (With<Player>, Without<Transform>)>,
    mut nodes: Query<Node, Without<Player>>,
    mut open: Local<Vec<(Entity, GlobalTransform)>>,
) {
    for &child in players.iter().flatten() {
        open.push((child, GlobalTransform::IDENTITY));
    }
    while let Some((entity, mut place)) = open.pop() {
        let Ok((transforms, children)) = nodes.get_mut(entity) else {
            continue;
        };
        if let Some((transform, mut global)) = transforms {
            place = place.mul_transform(*transform);
            global.set_if_neq(place);
        }
        if let Some(children) = children {
            for &child in children {
                open.push((child, place));
            }
        }
    }
}
