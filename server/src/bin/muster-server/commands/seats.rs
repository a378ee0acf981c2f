//! The `reserve` and `side` commands.

use std::time::Duration;

use clap::{ArgAction, Args};
use muster_console::{Failure, Reply};
use muster_server::Authority;
use serde::{Deserialize, Deserializer};
use serde_json::json;

#[derive(Debug, Args, Deserialize)]
#[serde(deny_unknown_fields)]
#[command(allow_missing_positional = true)]
pub struct Reserve {
    key: Option<String>,
    seconds: f64,
    /// Several keys with commas between, in place of one
    #[arg(long, value_delimiter = ',')]
    keys: Option<Vec<String>>,
    #[arg(long)]
    party: Option<String>,
    #[arg(long)]
    team: Option<String>,
}

impl Reserve {
    pub fn run(self, game: &mut Authority) -> Reply {
        let time = Duration::try_from_secs_f64(self.seconds).map_err(Failure::bad_command)?;
        let is_group = self.keys.is_some() || self.party.is_some() || self.team.is_some();
        let keys = match (self.key, self.keys) {
            (Some(key), None) => vec![key],
            (None, Some(keys)) => keys,
            _ => return Err(Failure::bad_command("Give either `key` or `keys`.")),
        };
        if is_group && !time.is_zero() {
            let side =
                game.reserve_group(&keys, self.party.as_deref(), self.team.as_deref(), time)?;
            return Ok(json!({ "team": side }));
        }
        for key in &keys {
            game.reserve(key, time)?;
        }
        Ok(json!({}))
    }
}

#[derive(Debug, Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SideChange {
    team: String,
    #[arg(long, action = ArgAction::Set)]
    open: Option<bool>,
    /// A number, or `none` for no limit
    #[arg(long, value_parser = capacity)]
    #[serde(default, deserialize_with = "null_is_unlimited")]
    capacity: Option<Capacity>,
    #[arg(long, alias = "friendly_fire", action = ArgAction::Set)]
    friendly_fire: Option<bool>,
}

#[derive(Clone, Copy, Debug)]
struct Capacity(Option<u32>);

fn capacity(word: &str) -> Result<Capacity, std::num::ParseIntError> {
    Ok(Capacity(if word == "none" {
        None
    } else {
        Some(word.parse()?)
    }))
}

fn null_is_unlimited<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Capacity>, D::Error> {
    Option::deserialize(deserializer).map(|capacity| Some(Capacity(capacity)))
}

impl SideChange {
    pub fn run(self, game: &mut Authority) -> Reply {
        game.configure_side(&self.team, |rules| {
            rules.open = self.open.unwrap_or(rules.open);
            rules.friendly_fire = self.friendly_fire.unwrap_or(rules.friendly_fire);
            if let Some(Capacity(capacity)) = self.capacity {
                rules.capacity = capacity;
            }
        })?;
        Ok(json!({}))
    }
}
