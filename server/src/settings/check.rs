//! Which settings make sense, and which can change while a match runs.

use std::fmt::Display;
use std::ops::RangeInclusive;

use muster_shared::{Label, Pose, limits};
use thiserror::Error;

use super::Settings;

/// Thirty days, which still fits the wire in milliseconds.
const LONGEST_SEC: f64 = 30.0 * 24.0 * 3600.0;
const SPAWN_POINTS: usize = 65_536;

/// A setting that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("setting `{name}` {problem}")]
pub struct SettingsError {
    /// Its name, such as `roster.max_players`.
    pub name: &'static str,
    /// What is wrong with it.
    pub problem: String,
}

fn require(name: &'static str, holds: bool, problem: impl Display) -> Result<(), SettingsError> {
    if holds {
        Ok(())
    } else {
        Err(SettingsError {
            name,
            problem: problem.to_string(),
        })
    }
}

fn within<T: PartialOrd + Display>(
    name: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), SettingsError> {
    require(
        name,
        range.contains(&value),
        format_args!(
            "must be from {} to {}, not {value}",
            range.start(),
            range.end()
        ),
    )
}

impl Settings {
    /// Names the first setting that cannot be used.
    ///
    /// # Errors
    /// With the first setting that cannot be used.
    pub fn check(&self) -> Result<(), SettingsError> {
        let Self {
            net,
            roster,
            policy,
            spawn,
            ..
        } = self;
        let records = limits::RECORDS as u32;
        within("tick_rate", self.tick_rate, 1..=1000)?;
        require(
            "game_version",
            self.game_version.len() <= limits::LABEL_BYTES,
            "must be at most 64 bytes long",
        )?;
        let others = &self.other_game_versions;
        require(
            "other_game_versions",
            others.len() <= limits::OTHER_GAME_VERSIONS
                && others
                    .iter()
                    .all(|version| version.len() <= limits::LABEL_BYTES),
            "must be at most 64 versions of at most 64 bytes each",
        )?;
        within("agones.empty_sec", self.agones.empty_sec, 0.0..=LONGEST_SEC)?;
        within(
            "agones.reserve_sec",
            self.agones.reserve_sec,
            1.0..=LONGEST_SEC,
        )?;
        within("net.timeout_sec", net.timeout_sec, 0.1..=3600.0)?;
        within("net.max_pause_sec", net.max_pause_sec, 0.0..=3600.0)?;
        if let Some(password) = &net.guest_password {
            let bytes = 1..=limits::PASSWORD_BYTES;
            require(
                "net.guest_password",
                bytes.contains(&password.0.len()),
                format_args!("must be from 1 to {} bytes long", bytes.end()),
            )?;
        }
        let is_reachable = net
            .public_addr
            .is_none_or(|addr| !addr.ip().is_unspecified() && addr.port() != 0);
        require(
            "net.public_addr",
            is_reachable,
            "must be an address and port that clients can reach",
        )?;
        within("roster.max_players", roster.max_players, 1..=records)?;
        within(
            "roster.spectator_seats",
            roster.spectator_seats,
            0..=records - roster.max_players,
        )?;
        within(
            "roster.reconnect_window_sec",
            roster.reconnect_window_sec,
            0.0..=LONGEST_SEC,
        )?;
        within(
            "roster.max_name_length",
            roster.max_name_length,
            4..=limits::NAME_CHARS,
        )?;
        within(
            "policy.switch_cooldown_sec",
            policy.switch_cooldown_sec,
            0.0..=LONGEST_SEC,
        )?;
        within("policy.max_difference", policy.max_difference, 1..=records)?;
        require(
            "fields",
            self.fields.len() <= limits::DECLARED_FIELDS,
            format_args!("must be at most {}", limits::DECLARED_FIELDS),
        )?;
        for (name, field) in &self.fields {
            require(
                "fields",
                Label::new(name).is_ok(),
                format_args!("has {name:?}, which is empty, too long or has a control character"),
            )?;
            require(
                "fields",
                field.within_ms <= limits::WITHIN_MS,
                format_args!("gives {name:?} a `within_ms` of over {}", limits::WITHIN_MS),
            )?;
        }
        within(
            "roster.priority_seats",
            roster.priority_seats,
            0..=records - roster.max_players - roster.spectator_seats,
        )?;
        within("roster.queue", roster.queue, 0..=limits::QUEUE as u32)?;
        within(
            "roster.remember_sec",
            roster.remember_sec,
            0.0..=LONGEST_SEC,
        )?;
        within(
            "spectate.lockout_sec",
            self.spectate.lockout_sec,
            0.0..=LONGEST_SEC,
        )?;
        require(
            "policy.skill_field",
            policy
                .skill_field
                .as_deref()
                .is_none_or(|name| Label::new(name).is_ok()),
            "must be the name of a field",
        )?;
        within("spectate.pose_rate", self.spectate.pose_rate, 1..=1000)?;
        require("spawn.offset", spawn.offset.is_finite(), "must be finite")?;
        require(
            "spawn.points",
            spawn.points.len() <= SPAWN_POINTS,
            format_args!("must be at most {SPAWN_POINTS}"),
        )?;
        for (point, number) in spawn.points.iter().zip(1..) {
            let plays = self.teams.playing_position(&point.team).is_some();
            require(
                "spawn.points",
                plays,
                format_args!(
                    "names {:?}, not a playing side, in point {number}",
                    point.team
                ),
            )?;
            let is_sound = Pose::new(point.position, point.rotation).checked().is_ok();
            require(
                "spawn.points",
                is_sound,
                format_args!("must be finite, with a rotation, in point {number}"),
            )?;
        }
        Ok(())
    }

    pub(crate) fn check_change_from(&self, old: &Settings) -> Result<(), SettingsError> {
        let fixed = [
            ("tick_rate", self.tick_rate == old.tick_rate),
            ("seed", self.seed == old.seed),
            ("net.bind", self.net.bind == old.net.bind),
            (
                "net.public_addr",
                self.net.public_addr == old.net.public_addr,
            ),
            (
                "net.public_addr",
                self.net.public_aliases == old.net.public_aliases,
            ),
            ("teams", self.teams == old.teams),
        ];
        for (name, is_same) in fixed {
            require(name, is_same, "cannot change while the match runs")?;
        }
        self.check()
    }
}
