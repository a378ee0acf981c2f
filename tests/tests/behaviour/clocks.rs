//! A host whose wall clock is wrong, and then is put right.

use muster_server::Refusal;
use muster_tests::MemoryStorage;

use crate::*;

const DAYS: i64 = 3 * 86_400;

#[test]
fn guests_and_returns_get_in_whatever_the_clock_does() {
    let mut game = harness(|settings| settings.net.guests = true);
    let ada = game.join("ada");
    for error in [40, 0, 3600, 0, DAYS, -DAYS, -1_800_000_000, 0] {
        game.host_node().set_clock_error(error);
        game.run_for(seconds(2));
        let newcomer = guest(&mut game, "Guest");
        game.restart(ada);
        assert_eq!(
            (game.outcome(newcomer), game.outcome(ada)),
            (Ok(()), Ok(())),
            "{error} s"
        );
    }
}

#[test]
fn a_backends_ticket_works_as_soon_as_the_clock_is_right_again() {
    let mut game = harness(defaults);
    let ticket = game.host().ticket("ada").unwrap();
    game.host_node().set_clock_error(3600);
    game.run_for(seconds(2));
    let ada = game.connect_with(|client| client.ticket(ticket.clone()));
    assert_eq!(game.closed(ada), Refusal::TicketExpired);
    assert_eq!(game.host().bad_tickets(), 1);

    game.host_node().set_clock_error(0);
    game.restart_with(ada, |client| client.ticket(ticket))
        .unwrap();
    assert_eq!(game.outcome(ada), Ok(()));
}

#[test]
fn a_jump_and_a_restart_forget_no_spent_ticket() {
    let mut game = Harness::new(
        Net::simulated(1),
        settings(defaults),
        Some(MemoryStorage::default()),
        None,
    );
    let ticket = game.host().ticket("ada").unwrap();
    game.connect_with(|client| client.ticket(ticket.clone()));
    game.settle();
    game.host_node().set_clock_error(DAYS);
    game.run_for(seconds(2));
    game.join("bob");
    game.host_node().set_clock_error(0);
    game.start_host(false);
    let thief = game.connect_with(|client| client.ticket(ticket));
    assert_eq!(game.closed(thief), Refusal::TicketSpent);
}
