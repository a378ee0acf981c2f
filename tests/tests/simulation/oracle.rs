//! What must hold at every tick.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_client::State;
use muster_server::{Authority, Event, Key, Refusal, Removal, Roster, TeamReason, Tick};

use crate::Simulation;

#[derive(Default)]
pub struct Oracle {
    /// For each run of the server, every state that it had, from the tick at which it began.
    history: Vec<Vec<(Tick, Roster)>>,
    last_tick: Tick,
    /// When each held seat must go.
    expiries: BTreeMap<Key, Tick>,
    /// Seats that their clients knew of when the server went down.
    promised: Vec<Key>,
    /// From then on, a restart may go back to any older save.
    pub has_disk_failed: bool,
    timeout: Duration,
}

/// A late copy of a datagram can be read this long after the host last heard anything new.
const LATEST_COPY: Duration = Duration::from_millis(600);

impl Oracle {
    pub fn remember(&mut self, authority: &Authority) {
        if self.history.is_empty() {
            self.history.push(Vec::new());
        }
        let run = self.history.last_mut().unwrap();
        let tick = authority.tick();
        let is_same_tick = std::mem::replace(&mut self.last_tick, tick) == tick;
        if run
            .last()
            .is_none_or(|(_, last)| last != authority.roster())
        {
            // The tick stands still during a clean stop, so one tick can have two states.
            run.extend(
                run.last()
                    .filter(|_| is_same_tick)
                    .map(|(_, last)| (tick, last.clone())),
            );
            run.push((tick, authority.roster().clone()));
        }
    }

    /// Ticks go back when the server restarts, so any run's state at that tick will do.
    fn had(&self, tick: Tick, viewer: &str, seen: &Roster) -> bool {
        self.history.iter().rev().any(|run| {
            let until = &run[..run.partition_point(|(from, _)| *from <= tick)];
            let latest = until
                .chunk_by(|a, b| a.0 == b.0)
                .next_back()
                .unwrap_or_default();
            latest
                .iter()
                .any(|(_, roster)| roster.as_seen_by(viewer) == *seen)
        })
    }
}

fn window(authority: &Authority) -> u64 {
    authority.settings().roster.reconnect_window_sec as u64
        * u64::from(authority.settings().tick_rate)
}

impl Simulation {
    pub fn count_silence(&mut self) {
        let dt = if self.is_stalled() {
            Duration::ZERO
        } else {
            self.game.tick_length()
        };
        for player in &mut self.players {
            let heard = player
                .client
                .map_or(0, |client| self.game.node(client).heard());
            player.silence += dt;
            if std::mem::replace(&mut player.heard, heard) != heard {
                player.silence = Duration::ZERO;
            }
        }
    }

    /// A stall may count as a quarter of the timeout, and a second at most.
    pub fn note_stall(&mut self) {
        for player in &mut self.players {
            player.silence += Duration::from_secs(1);
        }
    }

    /// Nobody leaves the world without a silence past the timeout, unless they or the game chose it.
    fn check_drop(&mut self, key: &Key) {
        let Some(player) = self.players.iter().find(|player| *key == *player.key) else {
            return;
        };
        if !player.may_drop {
            let silence = player.silence;
            assert!(
                silence + LATEST_COPY >= self.oracle.timeout,
                "{key} dropped after only {silence:?}"
            );
            self.count("drop after silence");
        }
    }

    pub fn check_host(&mut self) {
        let events = self.game.host_events();
        let Some(host) = self.game.running_host() else {
            return;
        };
        let (now, window) = (host.authority().tick(), window(host.authority()));
        self.oracle.timeout = Duration::from_secs_f64(host.authority().settings().net.timeout_sec);
        for event in events {
            match event {
                Event::Disconnected { key, .. } => {
                    self.check_drop(&key);
                    self.oracle.expiries.insert(key, now + window);
                }
                Event::Joined { key, .. } => self.check_turn(&key),
                Event::Rejoined { key } => {
                    assert!(
                        self.oracle.expiries.remove(&key).is_some(),
                        "{key} rejoined without having dropped"
                    );
                    self.count("rejoin");
                }
                Event::Removed { key, reason, .. } => {
                    let due = self.oracle.expiries.remove(&key);
                    if reason == Removal::SeatExpired {
                        // After a stall, many ticks pass at once.
                        let is_on_time = due.is_some_and(|due| {
                            due == now || (self.oracle.last_tick < due && due < now)
                        });
                        assert!(
                            is_on_time,
                            "{key}'s seat expired at {now}, and was due at {due:?}"
                        );
                        self.count("expiry");
                    }
                }
                Event::TeamChanged {
                    reason: TeamReason::Balanced,
                    ..
                } => self.count("balance move"),
                Event::Asked { id, .. } if !self.is_stopping => {
                    self.game.authority().answer(id, Ok(())).unwrap()
                }
                _ => {}
            }
        }
        assert!(
            self.oracle.expiries.values().all(|due| *due > now),
            "a seat is held too long: {:?}",
            self.oracle.expiries
        );
        check_roster(self.game.authority());
    }

    pub fn note_crash(&mut self) {
        let knows_its_seat = |(key, client): &(String, _)| {
            let (seen, seat) = (
                self.game[*client].mirror().me()?,
                self.game.roster().get(key)?,
            );
            (seen.peer == seat.peer && seat.is_connected()).then(|| seat.key.clone())
        };
        self.oracle.promised = self.running().iter().filter_map(knows_its_seat).collect();
        // A client cannot know for how long a server has been away.
        for player in &mut self.players {
            player.is_excused = true;
            player.may_drop = true;
        }
    }

    pub fn check_restart(&mut self) {
        self.oracle.history.push(Vec::new());
        let authority = self.game.authority();
        let full_window = authority.tick() + window(authority);
        for key in self
            .oracle
            .promised
            .drain(..)
            .filter(|_| window(authority) > 0 && !self.oracle.has_disk_failed)
        {
            assert!(
                authority.roster().get(&key).is_some(),
                "{key}'s seat was lost in the restart"
            );
        }
        // Each seat has what the save that it came from gave it: a full window, or the time that it had left.
        let (last_run, saved_at) = (
            &self.oracle.history[self.oracle.history.len().saturating_sub(2)],
            authority.tick(),
        );
        let around = last_run
            .partition_point(|(from, _)| *from < saved_at)
            .saturating_sub(1);
        let held = authority
            .roster()
            .iter()
            .filter_map(|record| Some((record.key.clone(), record.held_until?)));
        self.oracle.expiries = held.collect();
        for (key, due) in &self.oracle.expiries {
            let was_due = |(_, roster): &(Tick, Roster)| {
                roster
                    .get(key)
                    .is_some_and(|record| record.held_until == Some(*due))
            };
            assert!(
                *due == full_window
                    || self.oracle.has_disk_failed
                    || last_run[around..].iter().take(3).any(was_due),
                "{key} is held until {due}"
            );
        }
        assert!(
            authority
                .roster()
                .iter()
                .all(|record| record.bot || !record.is_connected()),
            "somebody is connected already"
        );
        self.oracle.remember(authority);
    }

    pub fn check_client(&mut self, index: usize) {
        let Some(client) = self.players[index]
            .client
            .filter(|client| self.game.running(*client).is_some())
        else {
            return;
        };
        let events = self.game.events(client);
        let (player, mirror) = (&mut self.players[index], self.game[client].mirror());
        if mirror.is_synced()
            && self.game.running_host().is_some()
            && !self.is_stopping
            && events.contains(&Event::Synced)
        {
            player.is_excused = false;
        }
        let seat = self
            .game
            .running_host()
            .and_then(|host| host.roster().get(&player.key));
        let has_its_seat = mirror
            .me()
            .is_some_and(|me| me.peer.is_some() && seat.is_some_and(|seat| seat.peer == me.peer));
        if mirror.is_synced() && has_its_seat && !self.is_stopping {
            player.may_drop = false;
        }
        player
            .wait
            .note_state(self.game.net().now(), mirror.state());
        let resync = player.replay.resync_kind(&events);
        if player.replay.follow(&events, mirror) {
            let (key, tick) = (&player.key, mirror.roster_tick());
            assert!(
                self.oracle.had(tick, key, mirror.roster()),
                "{key} shows what the server never had at tick {tick}, after {events:?}"
            );
        }

        // A client gives up only on a seat that is gone.
        let is_own_seat = seat
            .zip(mirror.me())
            .is_some_and(|(seat, me)| seat.joined_tick == me.joined_tick);
        if let State::Closed(
            reason @ (Refusal::SeatExpired
            | Refusal::Unreachable
            | Refusal::TicketSpent
            | Refusal::Replaced),
        ) = mirror.state()
            && events
                .iter()
                .any(|event| matches!(event, Event::Closed { .. }))
        {
            assert!(
                !is_own_seat || player.is_excused,
                "{} closed with {reason:?}, and its seat is there",
                player.key
            );
        }
        assert!(
            !matches!(mirror.state(), State::Closed(Refusal::Malformed { .. })),
            "{:?}",
            mirror.state()
        );
        if let Some(kind) = resync {
            self.count(kind);
        }
    }
}

fn check_roster(authority: &Authority) {
    let (roster, seats) = (authority.roster(), &authority.settings().roster);
    assert_eq!(
        roster.keys().collect::<BTreeSet<_>>().len(),
        roster.iter().count(),
        "a key has two seats"
    );
    let counted = || {
        roster
            .iter()
            .filter(|record| record.is_connected() || record.stand_in || seats.held_seats_count)
    };
    assert!(
        counted().count() as u32
            <= seats.max_players + seats.priority_seats + seats.spectator_seats,
        "too many are seated"
    );
    assert!(
        counted()
            .filter(|record| record.is_player() && record.team.is_playing())
            .count() as u32
            <= seats.max_players + seats.priority_seats,
        "too many play"
    );
    for side in roster.teams().playing() {
        assert!(
            counted()
                .filter(|record| record.is_player() && record.team == side.id)
                .count() as u32
                <= side.capacity.unwrap_or(u32::MAX),
            "{} is over its capacity",
            side.id
        );
    }
    for viewer in roster.keys() {
        if let Some(target) = authority.target_of(viewer) {
            assert_eq!(
                authority.may_watch(viewer, target),
                Ok(()),
                "{viewer} watches {target}"
            );
        }
    }
}
