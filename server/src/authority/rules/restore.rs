//! Going on from a save.

use muster_shared::{Audience, Edit, HashMap, Key, Record, Roster, Slot, TeamId, Tick};

use super::{Declaration, Namespace, Newcomer, Numbering, Step, metadata};
use crate::Settings;
use crate::authority::saved::SavedCamera;
use crate::authority::{Resumption, SavedMatch, SavedSeat};

/// Turns the saved match's ticks into this one's, so that a countdown keeps its seconds if the tick
/// rate has changed.
struct Rescale {
    now: Tick,
    saved_rate: u32,
    rate: u32,
}

impl Rescale {
    fn span(&self, ticks: u64) -> u64 {
        ticks
            .saturating_mul(self.rate.into())
            .div_ceil(self.saved_rate.into())
    }

    fn future(&self, tick: Tick) -> Tick {
        self.now + self.span(tick.since(self.now))
    }

    fn past(&self, tick: Tick) -> Tick {
        Tick(self.now.0.saturating_sub(self.span(self.now.since(tick))))
    }
}

/// The steps that turn an empty match into the saved one.
pub fn resume(settings: &Settings, saved: SavedMatch, resumption: Resumption) -> Vec<Step> {
    let SavedMatch {
        roster,
        departed,
        rest: saved,
        world,
    } = saved;
    let roster = &roster;
    let time = Rescale {
        now: saved.tick,
        saved_rate: saved.tick_rate,
        rate: settings.tick_rate,
    };
    let mut steps = vec![
        Step::Advance {
            to: saved.tick,
            needs_save: false,
        },
        Step::SetRound(roster.round()),
    ];
    steps.extend(world.map(|bytes| Step::SetWorld(bytes.to_vec())));
    for (key, mut ban) in saved.bans.into_owned() {
        ban.until = ban.until.map(|until| time.future(until));
        steps.push(Step::Ban(key, ban));
    }
    for (key, mut reservation) in saved.reservations {
        reservation.until = time.future(reservation.until);
        reservation.side.take_if(|side| is_gone(settings, side));
        steps.push(Step::Reserve(key, reservation));
    }
    for (key, tick) in saved.locked_out {
        steps.push(Step::LockOut(key, time.past(tick)));
    }
    for (side, rules) in saved.side_rules {
        let position = settings
            .teams
            .playing_position(&side)
            .filter(|_| rules.capacity != Some(0));
        steps.extend(position.map(|position| Step::SetRules(position, rules)));
    }
    for departed in departed {
        let mut departed = departed.into_owned();
        departed.tick = time.past(departed.tick);
        departed.cooldown_from = departed.cooldown_from.map(|from| time.past(from));
        departed.last_side.take_if(|side| is_gone(settings, side));
        steps.push(Step::Remember(Box::new(departed)));
    }

    steps.extend(resume_shared_fields(settings, roster));
    steps.extend(declared_by_entries(roster));
    for (namespace, name, declaration) in saved.declarations {
        steps.push(Step::Declare(namespace, name, declaration));
    }
    steps.extend(metadata::declared_in(settings));
    for (object, side) in roster.objects() {
        steps.push(Step::PlaceObject(object, known_side(settings, side)));
    }

    let end_of_window = saved.tick + settings.window_ticks().max(time.span(saved.window));
    for (position, (record, seat)) in roster.iter().zip(saved.seats).enumerate() {
        let mut newcomer = Newcomer {
            record: resume_record(settings, &time, record),
            // Names stay as they were, whatever the settings now say.
            numbering: Numbering::Off,
            seat: resume_seat(settings, &time, seat),
        };
        if resumption == Resumption::Held {
            hold(&mut newcomer, end_of_window);
        }
        steps.push(Step::Seat(Slot(position as u16), Box::new(newcomer)));
    }
    if resumption == Resumption::Frozen {
        steps.extend(resume_cameras(roster, saved.cameras));
    }
    steps
}

/// A bot has no connection to lose.
fn hold(Newcomer { record, seat, .. }: &mut Newcomer, until: Tick) {
    record.peer = None;
    if record.is_connected() && !record.bot {
        record.held_until = Some(until);
        seat.dropped_alive |= std::mem::take(&mut record.alive);
    }
}

/// Each is reviewed afterwards, as the new settings may forbid its target.
fn resume_cameras(roster: &Roster, cameras: Vec<SavedCamera>) -> Vec<Step> {
    let slots: HashMap<&Key, Slot> = roster.keys().zip((0..).map(Slot)).collect();
    let mut steps = Vec::new();
    for (viewer, camera) in (0..roster.len() as u16).map(Slot).zip(cameras) {
        if let Some(wants_to_watch) = camera.wish {
            steps.push(Step::SetWish {
                viewer,
                wants_to_watch,
            });
        }
        if let Some(&target) = camera.target.and_then(|target| slots.get(&target)) {
            steps.push(Step::Aim {
                viewer,
                is_on: true,
                target: Some(target),
            });
        }
    }
    steps
}

/// The match's fields, and those of each side that the settings still have.
fn resume_shared_fields(settings: &Settings, roster: &Roster) -> Vec<Step> {
    let mut owners = vec![(Slot::MATCH, roster.meta())];
    for (position, side) in settings.teams.playing().enumerate() {
        owners.extend(
            roster
                .side_meta(&side.id)
                .map(|meta| (Slot::of_side(position), meta)),
        );
    }
    let mut steps = Vec::new();
    for (owner, meta) in owners {
        for (name, entry) in meta.iter() {
            steps.push(Step::Edit(
                owner,
                Edit::Meta(name.clone(), Some(entry.clone())),
            ));
        }
    }
    steps
}

/// A save of format 1 has no declarations, and its private entries stand in for them.
fn declared_by_entries(roster: &Roster) -> Vec<Step> {
    let players = roster
        .iter()
        .map(|record| (Namespace::Player, &record.meta));
    let mut steps = Vec::new();
    for (namespace, meta) in players.chain([(Namespace::Match, roster.meta())]) {
        for (name, entry) in meta.iter() {
            if entry.audience != Audience::Everybody {
                steps.push(Step::Declare(
                    namespace,
                    name.clone(),
                    Declaration {
                        audience: entry.audience,
                        within_ms: 0,
                    },
                ));
            }
        }
    }
    steps
}

fn is_gone(settings: &Settings, side: &str) -> bool {
    settings.teams.playing_position(side).is_none()
}

fn known_side(settings: &Settings, side: &str) -> Option<TeamId> {
    settings.teams.get(side).map(|side| side.id.clone())
}

fn resume_record(settings: &Settings, time: &Rescale, saved: &Record) -> Record {
    let mut record = saved.clone();
    record.team = known_side(settings, &saved.team).unwrap_or_else(TeamId::unassigned);
    record.held_until = saved.held_until.map(|until| time.future(until));
    record.alive &= record.is_connected() || record.stand_in;
    record
}

fn resume_seat(settings: &Settings, time: &Rescale, mut seat: SavedSeat) -> SavedSeat {
    seat.last_side.take_if(|side| is_gone(settings, side));
    seat.cooldown_from = seat.cooldown_from.map(|from| time.past(from));
    seat
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn countdowns_keep_their_seconds_at_another_tick_rate() {
        let time = Rescale {
            now: Tick(600),
            saved_rate: 60,
            rate: 20,
        };
        assert_eq!(time.future(Tick(720)), Tick(640));
        assert_eq!(time.past(Tick(540)), Tick(580));
        assert_eq!(
            time.future(Tick(601)),
            Tick(601),
            "rounded up, so that no seat goes early"
        );
    }
}
