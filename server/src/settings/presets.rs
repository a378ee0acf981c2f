//! Presets, and how a settings file lays single settings over them.

use muster_shared::{Side, TeamSet};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::{Policy, Victim};

impl Policy {
    /// A 5 s cooldown, sides up to 2 apart, and no autobalance.
    pub fn casual() -> Self {
        Self {
            switch_cooldown_sec: 5.0,
            max_difference: 2,
            autobalance: false,
            ..Self::default()
        }
    }

    /// A 60 s cooldown, and sides locked while the round is live.
    pub fn competitive() -> Self {
        Self {
            switch_cooldown_sec: 60.0,
            lock_when_live: true,
            ..Self::default()
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum PolicyPreset {
    None,
    Casual,
    Competitive,
}

macro_rules! policy_overrides {
    ($($field:ident: $type:ty),+) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct PolicyOverrides {
            preset: Option<PolicyPreset>,
            $($field: Option<$type>),+
        }

        impl From<PolicyOverrides> for Policy {
            fn from(overrides: PolicyOverrides) -> Self {
                let preset = match overrides.preset {
                    None | Some(PolicyPreset::None) => Policy::default(),
                    Some(PolicyPreset::Casual) => Policy::casual(),
                    Some(PolicyPreset::Competitive) => Policy::competitive(),
                };
                Self { $($field: overrides.$field.unwrap_or(preset.$field)),+ }
            }
        }
    };
}

policy_overrides! {
    auto_assign: bool, allow_choice: bool, allow_switch: bool, autobalance: bool, switch_while_alive: bool,
    move_alive: bool, lock_when_live: bool, switch_cooldown_sec: f64, max_difference: u32, victim: Victim,
    max_party: u32, skill_field: Option<String>
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum SidesPreset {
    Pair,
    FreeForAll,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SidesTable {
    preset: Option<SidesPreset>,
    sides: Option<Vec<Side>>,
    friendly_fire: Option<bool>,
}

pub(super) fn team_set<'de, D: Deserializer<'de>>(deserializer: D) -> Result<TeamSet, D::Error> {
    let table = SidesTable::deserialize(deserializer)?;
    let sides = match (table.preset, table.sides) {
        (Some(_), Some(_)) => {
            return Err(D::Error::custom(
                "give `teams.preset` or `teams.sides`, not both",
            ));
        }
        (Some(SidesPreset::FreeForAll), None) => return Ok(TeamSet::free_for_all()),
        (_, None) => TeamSet::standard_pair()
            .sides()
            .map(|side| Side {
                friendly_fire: None,
                ..side
            })
            .collect(),
        (None, Some(sides)) => sides,
    };
    let with_default = |side: Side| Side {
        friendly_fire: side.friendly_fire.or(table.friendly_fire),
        ..side
    };
    TeamSet::new(sides.into_iter().map(with_default)).map_err(D::Error::custom)
}
