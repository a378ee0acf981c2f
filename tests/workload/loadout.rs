//! A struct of twenty members, for the side only.

use muster_server::{Audience, PlayerField};
use serde::{Deserialize, Serialize};

pub const LOADOUT: PlayerField<Loadout> = PlayerField::new("loadout", Audience::Side);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Loadout {
    primary: u32,
    secondary: u32,
    melee: u32,
    grenade: u32,
    gadget: u32,
    helmet: u32,
    armour: u32,
    boots: u32,
    backpack: u32,
    scope: u32,
    barrel: u32,
    magazine: u32,
    grip: u32,
    stock: u32,
    skin: u32,
    charm: u32,
    spray: u32,
    emote: u32,
    perk: u32,
    money: u32,
}

impl Loadout {
    pub const MEMBERS: usize = 20;

    pub fn set(&mut self, member: usize, value: u32) {
        let members = [
            &mut self.primary,
            &mut self.secondary,
            &mut self.melee,
            &mut self.grenade,
            &mut self.gadget,
            &mut self.helmet,
            &mut self.armour,
            &mut self.boots,
            &mut self.backpack,
            &mut self.scope,
            &mut self.barrel,
            &mut self.magazine,
            &mut self.grip,
            &mut self.stock,
            &mut self.skin,
            &mut self.charm,
            &mut self.spray,
            &mut self.emote,
            &mut self.perk,
            &mut self.money,
        ];
        *members[member] = value;
    }
}
