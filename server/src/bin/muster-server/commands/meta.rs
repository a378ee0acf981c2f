//! The `meta` command.

use muster_console::Failure;
use muster_server::{Audience, Authority, Refusal, Value};
use serde::Deserialize;
use serde_json::Value as Json;

#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Player(&'a str),
    Side(&'a str),
    Match,
}

impl<'a> Owner<'a> {
    pub fn named(key: Option<&'a str>, team: Option<&'a str>) -> Result<Self, Failure> {
        match (key, team) {
            (Some(key), None) => Ok(Self::Player(key)),
            (None, Some(team)) => Ok(Self::Side(team)),
            (None, None) => Ok(Self::Match),
            (Some(_), Some(_)) => Err(Failure::bad_command("Give `key` or `team`, not both.")),
        }
    }

    pub fn write(
        self,
        game: &mut Authority,
        field: &str,
        value: Option<Value>,
        audience: Option<Audience>,
    ) -> Result<(), Refusal> {
        match (self, value, audience) {
            (Self::Player(key), None, _) => game.remove_meta(key, field),
            (Self::Player(key), Some(value), None) => game.set_meta(key, field, value),
            (Self::Player(key), Some(value), Some(audience)) => {
                game.set_meta_for(key, field, value, audience)
            }
            (Self::Side(team), None, _) => game.remove_side_meta(team, field),
            (Self::Side(team), Some(value), None) => game.set_side_meta(team, field, value),
            (Self::Side(team), Some(value), Some(audience)) => {
                game.set_side_meta_for(team, field, value, audience)
            }
            (Self::Match, None, _) => game.remove_match_meta(field),
            (Self::Match, Some(value), None) => game.set_match_meta(field, value),
            (Self::Match, Some(value), Some(audience)) => {
                game.set_match_meta_for(field, value, audience)
            }
        }
    }
}

/// `null` is no value, and an array of numbers from 0 to 255 is bytes.
pub fn value(json: Json) -> Result<Option<Value>, Refusal> {
    if json.is_null() {
        return Ok(None);
    }
    match Vec::<u8>::deserialize(&json) {
        Ok(bytes) => Ok(Some(bytes.into())),
        Err(_) => Value::of(&json).map(Some),
    }
}
