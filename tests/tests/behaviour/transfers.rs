//! Sending a player to another host.

use muster_server::{Refusal, Removal, Request, Round, limits};
use muster_shared::protocol::link::Link;
use muster_tests::{Faults, HostId, RawClient};

use crate::*;

const LOBBY: HostId = HostId::FIRST;

/// Ada in a lobby, and a match server.
fn lobby(match_settings: impl FnOnce(&mut Settings)) -> (Harness, ClientId, HostId) {
    let mut game = with_channels();
    let ada = game.join("ada");
    let arena = game.add_host(settings(match_settings));
    game.events(ada);
    game.host_events();
    (game, ada, arena)
}

fn send_ada(game: &mut Harness, to: HostId) {
    let ticket = game.host_at(to).ticket("ada").unwrap();
    game.host_at_mut(LOBBY).transfer("ada", ticket).unwrap();
}

fn removal(game: &Harness) -> Option<Removal> {
    Some(game.host_at(LOBBY).authority().departed().next()?.reason)
}

fn wait_for_failure(game: &mut Harness, ada: ClientId) -> Refusal {
    let mut heard = Vec::new();
    game.run_until(|game| {
        heard = game.host_events();
        !heard.is_empty()
    });
    assert_eq!(game.events(ada), heard);
    match heard.as_slice() {
        [Event::TransferFailed { refusal, .. }] => refusal.clone(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_same_connection_follows_and_nothing_of_the_old_roster_stays() {
    let (mut game, ada, arena) = lobby(defaults);
    game.authority().join("bob").unwrap();
    game.authority().set_match_meta("map", "lobby").unwrap();
    game.authority().set_round(Round::Live);
    game.settle();
    game.events(ada);
    let old_seat = game[ada].roster().seat_number("ada");

    send_ada(&mut game, arena);
    game.run_until(|game| removal(game).is_some());
    assert_eq!(removal(&game), Some(Removal::Transferred));
    assert_eq!(
        *game[ada].roster(),
        game.host_at(arena).roster().as_seen_by("ada")
    );
    assert_ne!(game[ada].roster().seat_number("ada"), old_seat);

    let events = game.events(ada);
    let addr = game.host_at(arena).local_addr();
    assert_eq!(events[..2], [Event::Transferred { addr }, Event::Synced]);
    let is_gone = |event: &Event| {
        matches!(
            event,
            Event::Removed {
                reason: Removal::Transferred,
                ..
            }
        )
    };
    assert!(events[2..4].iter().all(is_gone));
    assert_eq!(
        events[4..6],
        [
            Event::Joined { key: key("ada") },
            Event::RoundChanged { round: Round::None }
        ]
    );
    assert_eq!(game.request(ada, Request::Spectate), Ok(()));
    assert_eq!(
        members(game.host_at(arena).authority(), "spectator"),
        ["ada"]
    );
}

#[test]
fn a_refused_ticket_leaves_the_player_in_place_with_the_reason() {
    let (mut game, ada, arena) = lobby(|settings| settings.roster.locked = true);
    send_ada(&mut game, arena);
    assert_eq!(wait_for_failure(&mut game, ada), Refusal::Locked);
    game.run_for(limits::TRANSFER_TIME * 2);
    assert!(game.is_current(ada));

    game.host_at_mut(arena)
        .authority_mut()
        .reserve("ada", seconds(9))
        .unwrap();
    send_ada(&mut game, arena);
    game.run_until(|game| removal(game).is_some());
}

#[test]
fn a_host_that_is_down_or_only_queues_fails_the_transfer_in_time() {
    let (mut game, ada, arena) = lobby(|settings| {
        settings.roster.max_players = 1;
        settings.roster.queue = 1;
    });
    game.host_at_mut(arena).authority_mut().join("bob").unwrap();
    send_ada(&mut game, arena);
    assert_eq!(wait_for_failure(&mut game, ada).code(), "over_limit");

    send_ada(&mut game, arena);
    game.machine(arena).crash();
    assert_eq!(wait_for_failure(&mut game, ada), Refusal::Unreachable);
}

#[test]
fn a_lobby_may_stop_as_soon_as_it_has_sent_its_players() {
    let (mut game, ada, arena) = lobby(defaults);
    send_ada(&mut game, arena);
    game.host().shut_down();
    game.run_for(seconds(2));
    assert_eq!(
        *game[ada].roster(),
        game.host_at(arena).roster().as_seen_by("ada")
    );
    assert!(game[ada].mirror().is_synced());
}

#[test]
fn a_failed_transfer_from_a_lobby_that_has_stopped_closes_with_that() {
    let (mut game, ada, arena) = lobby(|settings| settings.roster.locked = true);
    send_ada(&mut game, arena);
    game.host().shut_down();
    assert_eq!(game.closed(ada), Refusal::Shutdown { seats_saved: false });
}

#[test]
fn a_reliable_message_arrives_before_the_transfer() {
    for seed in 0..10 {
        let mut game = Harness::new(
            Net::simulated(seed),
            settings(defaults),
            None,
            Some(Default::default()),
        );
        let ada = game.join("ada");
        let arena = game.add_host(settings(defaults));
        game.net().set_faults(Faults::loss(0.2));
        game.host()
            .send_message("ada", RELIABLE, "load dust")
            .unwrap();
        send_ada(&mut game, arena);
        game.run_until(|game| game[ada].receive_message(RELIABLE).is_some());
    }
}

#[test]
fn a_client_that_crashes_at_any_step_resumes_on_one_host_and_the_other_seat_goes() {
    for (steps, with_first_ticket) in (0..24).flat_map(|steps| [(steps, false), (steps, true)]) {
        let mut game = harness(defaults);
        let first_ticket = game.host().ticket("ada").unwrap();
        let ada = game.connect_with(|client| client.ticket(first_ticket.clone()));
        game.settle();
        let arena = game.add_host(settings(defaults));
        send_ada(&mut game, arena);
        for _ in 0..steps {
            game.step();
        }
        game.restart_with(ada, |client| {
            if with_first_ticket {
                client.ticket(first_ticket)
            } else {
                client
            }
        })
        .unwrap();
        assert_eq!(game.outcome(ada), Ok(()), "after {steps} steps");

        game.run_for(seconds(75));
        assert!(game.is_current(ada));
        assert_eq!(game.roster().len() + game.host_at(arena).roster().len(), 1);
        assert_ne!(removal(&game), Some(Removal::SeatExpired));
    }
}

#[test]
fn the_seat_goes_at_the_deadline_if_the_client_talks_and_gives_no_outcome() {
    let mut game = harness(defaults);
    let arena = game.add_host(settings(defaults));
    let mut ada = RawClient::connect(&mut game, "ada");
    ada.greet();
    game.run_until(|game| game.roster().get("ada").is_some());
    send_ada(&mut game, arena);
    let mut link = Link::new(game.net().now(), limits::UPDATE_BYTES);
    let mut packet = Vec::new();
    let waited = game.run_until(|game| {
        ada.receive();
        for payload in std::mem::take(&mut ada.payloads) {
            // The path challenge is none of the link's.
            let _ = link.receive(game.net().now(), &payload);
        }
        while link.poll_packet(game.net().now(), &mut packet) {
            ada.send_payload(&packet);
        }
        removal(game).is_some()
    });
    assert_eq!(
        (waited.as_secs_f32().round(), removal(&game)),
        (30.0, Some(Removal::Transferred))
    );
}

#[test]
fn only_a_connected_player_can_be_sent_and_only_elsewhere_and_once() {
    let (mut game, _, arena) = lobby(defaults);
    game.authority().join(Join::new("bot").bot()).unwrap();
    let mut transfer = |key, to: HostId| {
        let ticket = game.host_at(to).ticket("ada").unwrap();
        game.host_at_mut(LOBBY)
            .transfer(key, ticket)
            .map_err(|refusal| refusal.code())
    };
    assert_eq!(transfer("nobody", arena), Err("unknown_player"));
    assert_eq!(transfer("bot", arena), Err("invalid"));
    assert_eq!(transfer("ada", LOBBY), Err("invalid"));
    assert_eq!(transfer("ada", arena), Ok(()));
    assert_eq!(transfer("ada", arena), Err("invalid"));
}

#[test]
fn a_transfer_outlasts_the_start_of_the_next_match() {
    for ticks_between in [0, 2] {
        let (mut game, ada, arena) = lobby(defaults);
        send_ada(&mut game, arena);
        game.run_for(game.tick_length() * ticks_between);
        *game.authority() = authority(defaults);
        game.run_for(seconds(2));
        assert_eq!(removal(&game), Some(Removal::Transferred));
        assert_eq!(game[ada].server_addrs(), [game.host_at(arena).local_addr()]);
    }
}

#[test]
fn a_stop_sends_the_ticket_that_was_waiting_for_the_games_messages() {
    let (mut game, ada, arena) = lobby(defaults);
    game.net().set_faults(Faults {
        delay: Duration::from_millis(25),
        ..Faults::default()
    });
    game.host()
        .send_message("ada", RELIABLE, "load dust")
        .unwrap();
    send_ada(&mut game, arena);
    game.host().shut_down();
    game.run_for(seconds(3));
    assert_eq!(game[ada].server_addrs(), [game.host_at(arena).local_addr()]);
    assert!(game.is_current(ada));
}

#[test]
fn a_stop_sends_the_ticket_of_somebody_who_has_only_just_joined() {
    let mut game = harness(defaults);
    let arena = game.add_host(settings(defaults));
    game.connect("ada");
    game.run_until(|game| game.roster().get("ada").is_some());
    send_ada(&mut game, arena);
    game.host().shut_down();
    game.run_for(seconds(3));
    assert_eq!(keys(game.host_at(arena).roster()), ["ada"]);
}

#[test]
fn a_load_during_a_transfer_that_fails_costs_no_seat() {
    let (mut game, ada, arena) = lobby(defaults);
    game.request(ada, Request::Pause(seconds(20))).unwrap();
    send_ada(&mut game, arena);
    game.machine(arena).crash();
    game.stall(ada, seconds(12));
    game.run_for(seconds(60));
    assert_eq!(removal(&game), None);
    assert!(game.is_current(ada));
}

#[test]
fn short_outages_during_a_transfer_that_fails_cost_no_seat() {
    let (mut game, ada, arena) = lobby(defaults);
    send_ada(&mut game, arena);
    game.machine(arena).crash();
    for (outage, calm) in [(8, 19), (8, 30)] {
        game.node(ada).partition();
        game.run_for(seconds(outage));
        game.node(ada).heal();
        game.run_for(seconds(calm));
    }
    assert_eq!(removal(&game), None);
    assert!(game.is_current(ada));
}

#[test]
fn a_ticket_that_never_arrives_costs_no_seat() {
    let (mut game, ada, arena) = lobby(defaults);
    game.node(ada).set_reach(true, false);
    send_ada(&mut game, arena);
    game.run_for(seconds(40));
    game.node(ada).heal();
    game.settle();
    assert_eq!(removal(&game), None);
    assert!(game.is_current(ada));
}
