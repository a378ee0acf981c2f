//! Going on from a save.

use muster_shared::{Record, Slot, TeamId, Tick};

use super::{Newcomer, Numbering, Step};
use crate::Settings;
use crate::authority::{SavedMatch, SavedSeat};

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
pub fn resume(settings: &Settings, saved: SavedMatch) -> Vec<Step> {
    let time = Rescale {
        now: saved.tick,
        saved_rate: saved.tick_rate,
        rate: settings.tick_rate,
    };
    let roster = &saved.roster;
    let mut steps = vec![
        Step::Advance {
            to: saved.tick,
            has_countdown: false,
        },
        Step::SetRound(roster.round()),
    ];
    for (key, reason) in saved.bans.into_owned() {
        steps.push(Step::Ban { key, reason });
    }
    for (key, until) in saved.reservations {
        steps.push(Step::Reserve {
            key,
            until: time.future(until),
        });
    }

    steps.extend(saved.locked_out.into_iter().map(Step::LockOut));
    for (name, entry) in roster.meta().iter() {
        steps.push(Step::MatchField(name.clone(), Some(entry.clone())));
    }
    for (object, side) in roster.objects() {
        steps.push(Step::PlaceObject(object, known_side(settings, side)));
    }

    let end_of_window = saved.tick + settings.window_ticks().max(time.span(saved.window));
    for (position, (record, seat)) in roster.iter().zip(saved.seats).enumerate() {
        let newcomer = Newcomer {
            record: resume_record(settings, &time, end_of_window, record),
            // Names stay as they were, whatever the settings now say.
            numbering: Numbering::Off,
            seat: resume_seat(settings, &time, seat),
            wanted_side: None,
        };
        steps.push(Step::Seat(Slot(position as u16), Box::new(newcomer)));
    }
    steps
}

fn known_side(settings: &Settings, side: &str) -> Option<TeamId> {
    settings.teams.get(side).map(|side| side.id.clone())
}

fn resume_record(
    settings: &Settings,
    time: &Rescale,
    end_of_window: Tick,
    saved: &Record,
) -> Record {
    let mut record = saved.clone();
    record.team = known_side(settings, &saved.team).unwrap_or_else(TeamId::unassigned);
    record.peer = None;
    record.held_until = match saved.held_until {
        Some(until) => Some(time.future(until)),
        None if saved.bot => None,
        None => Some(end_of_window),
    };
    record.alive &= record.is_connected();
    record
}

fn resume_seat(settings: &Settings, time: &Rescale, mut seat: SavedSeat) -> SavedSeat {
    seat.last_side
        .take_if(|side| settings.teams.playing_position(side).is_none());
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
