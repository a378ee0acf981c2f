use muster_client::State;
use muster_server::{Audience, Event, Join, Refusal, Request, Round, Side, TeamSet, Tick};
use muster_tests::{Harness, MemoryStorage, Net};

use crate::*;

fn saving() -> (Harness, MemoryStorage) {
    let disk = MemoryStorage::default();
    disk.set_latency(5);
    (
        Harness::new(
            Net::simulated(1),
            settings(defaults),
            Some(disk.clone()),
            None,
        ),
        disk,
    )
}

#[test]
fn running_clients_return_by_themselves_after_a_crash() {
    let (mut game, _) = saving();
    let (ada, bob) = (game.join("ada"), game.join("bob"));
    game.authority().request_switch("ada", "spectator").unwrap();
    game.authority().set_score("bob", 9).unwrap();
    game.run_for(seconds(1));
    game.crash_host();
    game.run_for(seconds(30));
    game.start_host(false);
    let full_window = Some(game.authority().tick() + 3600);
    assert!(
        game.roster()
            .iter()
            .all(|record| record.held_until == full_window)
    );

    assert!(game.settle() < seconds(2));
    assert_eq!(game[ada].mirror().me().unwrap().team, "spectator");
    assert_eq!(game[bob].mirror().me().unwrap().score, 9);
}

#[test]
fn a_seat_and_a_spent_ticket_survive_a_crash_at_any_moment() {
    for steps in 0..30 {
        let (mut game, _) = saving();
        let ticket = game.host().ticket("ada").unwrap();
        let ada = game.connect_with(|client| client.ticket(ticket.clone()));
        game.host_node().tap();
        (0..steps).for_each(|_| game.step());
        let (was_answered, was_welcomed) = (
            !game.host_node().tap().is_empty(),
            game[ada].mirror().is_synced(),
        );
        game.crash(ada);
        game.start_host(false);
        assert!(game.roster().get("ada").is_some() || !was_welcomed);
        assert!(was_welcomed || steps < 29, "the loop covers the whole join");
        if was_answered {
            let again = game.connect_with(|client| client.ticket(ticket));
            assert_eq!(game.closed(again), Refusal::TicketSpent);
        }
    }
}

#[test]
fn saves_follow_changes_and_not_the_clock() {
    let (mut game, disk) = saving();
    let ada = game.join("ada");
    let saves_in = |game: &mut Harness, time| {
        let before = disk.saves();
        game.run_for(time);
        disk.saves() - before
    };
    saves_in(&mut game, seconds(2));
    assert_eq!(saves_in(&mut game, seconds(600)), 0);
    game[ada].disconnect();
    assert_eq!(saves_in(&mut game, seconds(59)), 1, "the drop");
    assert_eq!(saves_in(&mut game, seconds(600)), 1, "the expiry");
}

#[test]
fn a_crash_takes_no_time_from_a_held_seat() {
    let (mut game, _) = saving();
    let ada = game.join("ada");
    game[ada].disconnect();
    game.run_for(seconds(50));
    game.start_host(false);
    game.run_for(seconds(59));
    assert!(game.roster().get("ada").is_some());
    game.run_for(seconds(2));
    assert!(game.roster().get("ada").is_none());
}

#[test]
fn a_crash_does_not_bring_back_a_cooldown_that_has_ended() {
    let (mut game, _) = saving();
    let ada = game.join(Join::new("ada").team("blue"));
    game.request(ada, Request::switch("red").unwrap()).unwrap();
    game.run_for(seconds(31));
    game.start_host(false);
    game.settle();
    assert_eq!(game.request(ada, Request::switch("blue").unwrap()), Ok(()));
}

#[test]
fn after_a_clean_stop_clients_retry_for_one_window() {
    let (mut game, _) = saving();
    let (ada, saved) = (game.join("ada"), Refusal::Shutdown { seats_saved: true });
    let stop = |game: &mut Harness| {
        game.host().shut_down();
        game.run_until(|game| game.host().is_stopped());
        game.crash_host();
    };
    game.authority().set_score("ada", 4).unwrap();
    stop(&mut game);
    assert_eq!(
        game.events(ada).last(),
        Some(&Event::Reconnecting {
            reason: saved.clone()
        })
    );
    game.run_for(seconds(55));
    game.start_host(false);
    game.settle();
    assert_eq!(game[ada].mirror().me().unwrap().score, 4);

    stop(&mut game);
    game.run_for(seconds(60));
    assert_eq!(game[ada].mirror().state(), &State::Closed(saved));
}

#[test]
fn a_fresh_start_keeps_only_the_bans() {
    let (mut game, _) = saving();
    let ada = game.join("ada");
    game.authority().ban("troll", "spam").unwrap();
    let mark = game.host().request_save();
    assert_eq!(game.host().save_outcome(mark), None);
    game.run_until(|game| game.host().save_outcome(mark) == Some(true));
    game.start_host(true);
    assert_eq!(game.closed(ada), Refusal::SeatExpired);
    assert_eq!(
        game.authority().join("troll"),
        Err(Refusal::Banned {
            reason: "spam".into()
        })
    );
    assert!(game.roster().is_empty());
}

#[test]
fn a_full_or_hung_disk_is_reported_once_and_the_match_goes_on() {
    for hangs in [false, true] {
        let (mut game, disk) = saving();
        if hangs {
            disk.set_latency(u32::MAX)
        } else {
            disk.set_full(true)
        }
        let ada = game.join("ada");
        game.run_for(seconds(10));
        assert_eq!(
            game.host_events()
                .iter()
                .filter(|event| matches!(event, Event::SaveFailed { .. }))
                .count(),
            1
        );
        game.host().shut_down();
        assert_eq!(game.closed(ada), Refusal::Shutdown { seats_saved: false });
    }
}

#[test]
fn bytes_restore_everything_and_countdowns_keep_their_seconds() {
    let mut game = seated("ada held fan:spectator", |settings| {
        settings.roster.max_players = 5
    });
    game.join(Join::new("bot").bot()).unwrap();
    game.set_alive("bot", true).unwrap();
    game.set_meta_for("ada", "suspect", true, Audience::Server)
        .unwrap();
    game.force_team("held", "blue").unwrap();
    game.request_switch("ada", "red").unwrap();
    game.note_disconnected("held").unwrap();
    game.reserve("late", seconds(20)).unwrap();
    game.set_round(Round::Live);
    game.advance(Tick(600));

    let mut restored = Authority::restore(
        settings(|settings| (settings.tick_rate, settings.roster.max_players) = (30, 5)),
        &game.save(),
    )
    .unwrap();
    assert!(
        drain(&mut restored)
            .iter()
            .all(|event| matches!(event, Event::Restored { .. }))
    );
    assert_eq!(
        record(&restored, "held").held_until,
        Some(Tick(600 + 50 * 30))
    );
    assert_eq!(
        (record(&restored, "bot"), &record(&restored, "ada").meta),
        (record(&game, "bot"), &record(&game, "ada").meta)
    );
    ["ada", "fan"]
        .into_iter()
        .for_each(|key| restored.join(key).unwrap());
    assert_eq!(
        restored.request_switch("ada", "blue"),
        Err(Refusal::Cooldown { seconds_left: 20 })
    );
    assert_eq!(restored.leave_spectators("fan"), Err(Refusal::RoundLive));
    restored
        .configure(|settings| settings.roster.bots_yield = false)
        .unwrap();
    restored.advance(Tick(600 + 10 * 30 - 1));
    assert_eq!(restored.join("other"), Err(Refusal::Full { seats: 5 }));
    restored.advance(Tick(600 + 10 * 30));
    assert_eq!(restored.join("other"), Ok(()));
}

#[test]
fn members_of_a_side_that_is_gone_keep_their_seats() {
    let other_sides = settings(|settings| {
        settings.teams = TeamSet::new([Side::new("red"), Side::new("green")]).unwrap()
    });
    let restored =
        Authority::restore(other_sides, &seated("ada:blue bob:red", defaults).save()).unwrap();
    assert_eq!(
        (members(&restored, "unassigned"), members(&restored, "red")),
        (vec!["ada"], vec!["bob"])
    );
}

#[test]
fn a_stop_keeps_what_changed_during_its_save_and_the_window_that_it_promised() {
    let (mut game, disk) = saving();
    game.join("ada");
    game.host().shut_down();
    (0..3).for_each(|_| game.step());
    game.authority().set_score("ada", 9).unwrap();
    game.run_until(|game| game.host().is_stopped());
    let no_window = settings(|settings| settings.roster.reconnect_window_sec = 0.0);
    let restored = Authority::restore(no_window, &disk.bytes().unwrap()).unwrap();
    assert_eq!(
        (
            record(&restored, "ada").score,
            record(&restored, "ada").held_until
        ),
        (9, Some(restored.tick() + 3600))
    );
}

#[test]
fn the_revision_tells_a_game_with_its_own_storage_when_to_save() {
    let mut game = seated("ada", defaults);
    let mut saved_at = game.revision();
    let mut needs_saving =
        |game: &Authority| std::mem::replace(&mut saved_at, game.revision()) != game.revision();

    game.advance(Tick(100));
    game.set_score("ada", 0).unwrap();
    assert!(!needs_saving(&game));
    game.ban("troll", "").unwrap();
    assert!(needs_saving(&game));
    game.note_disconnected("ada").unwrap();
    assert!(needs_saving(&game));
    game.advance(Tick(101));
    assert!(!needs_saving(&game), "time that only runs is no change");
    game.advance(Tick(3700));
    assert!(needs_saving(&game), "the seat has expired");
}
