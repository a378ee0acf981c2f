//! The backend: who is playing, and how its servers are set up.

use muster_server::{Join, Policy, Role, Settings};

use crate::common::PLAYERS;

/// Ten players, of whom five come in two parties, and an observer.
pub fn accounts() -> Vec<Join> {
    let account = |name: &str| Join::new(name.to_lowercase()).name(name);
    let mut accounts = Vec::new();
    accounts.extend(["Ada", "Bob", "Cy"].map(|name| account(name).party("trio")));
    accounts.extend(["Dee", "Eve"].map(|name| account(name).party("duo")));
    accounts.extend(["Fay", "Gus", "Hal", "Ivy", "Mal"].map(account));
    accounts.push(account("Caster").role(Role::Observer));
    accounts
}

pub fn settings() -> Settings {
    let mut settings = Settings::default();
    settings.net.bind.set_port(0);
    settings.roster.max_players = PLAYERS as u32;
    settings.roster.spectator_seats = 1;
    settings.policy = Policy::competitive();
    settings.policy.allow_switch = false;
    settings.policy.autobalance = false;
    settings
}
