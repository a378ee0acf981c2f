use muster_server::{Event, Tick, limits};

use crate::*;

#[test]
fn another_thread_can_subscribe() {
    let mut game = authority(|settings| settings.policy.auto_assign = false);
    let events = game.subscribe(16);
    let reader = std::thread::spawn(move || events.iter().collect::<Vec<_>>());
    game.join("ada").unwrap();
    drop(game);
    assert_eq!(reader.join().unwrap(), [Event::Joined { key: key("ada") }]);
}

#[test]
fn a_subscriber_that_stops_reading_is_told_what_it_missed() {
    let mut game = seated("ada", defaults);
    let events = game.subscribe(2);
    (1..=10).for_each(|score| game.set_score("ada", score).unwrap());
    assert_eq!(events.try_iter().count(), 2);
    game.advance(Tick(1));
    assert_eq!(
        events.try_iter().collect::<Vec<_>>(),
        [Event::Missed { count: 8 }]
    );
}

#[test]
fn events_that_nobody_polls_do_not_pile_up() {
    let mut game = seated("ada", defaults);
    (1..=limits::QUEUED_EVENTS as i64 + 5).for_each(|score| game.set_score("ada", score).unwrap());
    let events = drain(&mut game);
    assert_eq!(
        (&events[0], events.len()),
        (&Event::Missed { count: 5 }, limits::QUEUED_EVENTS + 1)
    );
}
