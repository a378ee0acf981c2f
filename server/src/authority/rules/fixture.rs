//! States for the rules' tests.

use muster_shared::{Key, TeamId};

use crate::{Authority, Join, Settings};

/// A match with players written as `key` or `key:side`, who take the slots from 0 on.
pub fn seated(players: &str, configure: impl FnOnce(&mut Settings)) -> Authority {
    let mut settings = Settings::default();
    configure(&mut settings);
    let mut game = Authority::new(settings).unwrap();
    for player in players.split_whitespace() {
        let join = match player.split_once(':') {
            Some((key, side)) => Join::new(key).team(side),
            None => Join::new(player),
        };
        game.join(join).unwrap();
    }
    game
}

pub fn defaults(_: &mut Settings) {}

pub fn key(text: &str) -> Key {
    Key::new(text).unwrap()
}

pub fn side(text: &str) -> TeamId {
    TeamId::new(text).unwrap()
}
