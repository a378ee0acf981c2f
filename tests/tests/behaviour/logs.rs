//! What a game's own logger is told.

use std::cell::RefCell;

use muster_tests::Faults;

use crate::*;

thread_local! {
    static LINES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() <= log::Level::Warn
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            LINES.with_borrow_mut(|lines| lines.push(record.args().to_string()));
        }
    }

    fn flush(&self) {}
}

/// The warnings and errors of this thread while it runs `story`.
fn logged(story: impl FnOnce()) -> Vec<String> {
    // Another test may have set it already.
    let _ = log::set_logger(&Logger);
    log::set_max_level(log::LevelFilter::Warn);
    LINES.take();
    story();
    LINES.take()
}

#[test]
fn duplicated_and_reordered_packets_put_nothing_in_the_log() {
    let lines = logged(|| {
        for seed in 0..10 {
            let mut game = Harness::new(
                Net::simulated(seed),
                settings(defaults),
                None,
                Some(Default::default()),
            );
            game.net().set_faults(Faults {
                duplication: 0.5,
                jitter: seconds(1),
                ..Faults::loss(0.1)
            });
            let ada = game.join("ada");
            for score in 0..300 {
                game.authority().set_score("ada", score).unwrap();
                game.host()
                    .broadcast_message(RELIABLE, vec![0; 2000])
                    .unwrap();
                game.step();
            }
            game.authority().note_disconnected("ada").unwrap();
            game.settle();
            game.authority().kick("ada", "").unwrap();
            game.closed(ada);
            game.run_for(seconds(5));
        }
    });
    assert_eq!(lines, [""; 0]);
}

#[test]
fn a_step_of_the_clock_is_logged_and_so_are_bad_tickets_now_and_then() {
    let mut game = harness(defaults);
    let tickets: Vec<_> = (0..5).map(|_| game.host().ticket("ada").unwrap()).collect();
    let lines = logged(|| {
        game.host_node().set_clock_error(3600);
        game.run_for(seconds(2));
        for ticket in tickets {
            let late = game.connect_with(|client| client.ticket(ticket));
            game.closed(late);
        }
    });
    let expected = [
        "the wall clock has stepped, and a backend's tickets expire by it seconds=3600.0",
        "a ticket was refused: That ticket has expired, or the server's clock is ahead. so_far=1",
    ];
    assert_eq!(lines, expected);
    assert_eq!(game.host().bad_tickets(), 5);
}
