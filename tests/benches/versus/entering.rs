//! A whole join, from the first datagram until the mirror is whole.

use crate::contenders::Contender;
use crate::figures::{Figures, Measure};
use crate::game::Game;
use crate::relay::Conditions;
use crate::session::Session;
use crate::workload::Script;

pub fn run(contender: Contender, others: usize, seed: u64) -> Figures {
    let script = Script::new(seed, others + 1);
    let mut session = Session::start(contender, script.rows(), Game::Silent, seed);
    session.relay.conditions = Conditions::FAR;
    session.connect(&script.rows()[others..]);
    session.verify(script.rows());
    let (down, up) = session.relay.take_traffic();
    // The first datagram leaves at the end of the first tick.
    let round_trips = (session.tick - 1) as f64 / Conditions::FAR.round_trip_ticks() as f64;
    Figures::from([
        (Measure::JoinDown, down.bytes as f64),
        (Measure::JoinUp, up.bytes as f64),
        (Measure::Join, (down.bytes + up.bytes) as f64),
        (Measure::RoundTrips, round_trips),
    ])
}
