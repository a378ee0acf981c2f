//! Shows the components to inspectors and other tools.

use bevy_app::App;
use bevy_reflect::{Reflect, ReflectDeserialize, ReflectSerialize};
use muster_shared::Key;
use serde::{Deserialize, Serialize};

use crate::{
    Body, BoundTo, LocalOnly, LocalPlayer, Player, PlayerCounters, PlayerName, PlayerSide,
    PlayerStatus,
};

/// A [`Key`] as a reflected field, since `muster-shared` knows nothing of Bevy.
#[derive(Reflect, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[reflect(opaque, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct ReflectedKey(pub Key);

pub(crate) fn plugin(app: &mut App) {
    app.register_type::<Player>()
        .register_type::<LocalPlayer>()
        .register_type::<PlayerName>()
        .register_type::<PlayerSide>()
        .register_type::<PlayerStatus>()
        .register_type::<PlayerCounters>()
        .register_type::<BoundTo>()
        .register_type::<LocalOnly>()
        .register_type::<Body>();
}
