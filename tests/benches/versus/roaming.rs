//! One client's address changes in mid-match.

use crate::common::{TICK, TICK_RATE};
use crate::figures::{Figures, Measure};
use crate::playing::Match;
use crate::relay::Conditions;
use crate::workload::Lag;

const ROAMER: usize = 0;

struct Outcome {
    bytes: u64,
    /// From the first datagram on the new address until the mirror is no further behind than the delay.
    ticks_until_current: Option<u64>,
}

pub fn run(game: Match) -> Figures {
    // Each seed roams at another point between two heartbeats.
    let roams_at = game.ticks() / 2 + game.seed as u32 * 13 % TICK_RATE;
    let roamed = play(game, Some(roams_at));
    let ticks = roamed.ticks_until_current.expect("the mirror catches up");
    Figures::from([
        (
            Measure::RoundTrips,
            ticks as f64 / Conditions::FAR.round_trip_ticks() as f64,
        ),
        (
            Measure::RoamBytes,
            roamed.bytes as f64 - play(game, None).bytes as f64,
        ),
        (Measure::RoamMillis, ticks as f64 * TICK.as_secs_f64() * 1e3),
    ])
}

fn play(game: Match, roams_at: Option<u32>) -> Outcome {
    let (mut script, mut session) = game.warm_up();
    let mut lag = Lag::new(ROAMER + 1);
    let mut ticks_until_current = None;
    for tick in 0..game.ticks() {
        if roams_at == Some(tick) {
            session.relay.roam(ROAMER);
        }
        let changes = script.next_tick();
        session.step(&changes);
        lag.note_tick(&changes, |client, key| session.row_in(client, key));
        // The last to be lost may be young, so a mirror that seems current must stay so.
        if lag.behind(ROAMER) >= Conditions::FAR.delay_ticks {
            ticks_until_current = session
                .relay
                .roamed_at
                .map(|roamed_at| session.tick - roamed_at);
        }
    }
    let (down, up) = session.relay.take_traffic();
    for _ in 0..Conditions::FAR.delay_ticks {
        session.step(&[]);
    }
    session.verify(script.rows());
    Outcome {
        bytes: down.bytes + up.bytes,
        ticks_until_current,
    }
}
