//! There is always a way back, and it leads to the right seat.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::{fs, io};

use muster_client::ResumeStore;
use muster_server::Refusal;
use muster_tests::{MemoryStorage, RawClient};

use crate::*;

fn my_key(game: &mut Harness, client: ClientId) -> String {
    game.outcome(client).unwrap();
    game[client].mirror().me().unwrap().key.to_string()
}

fn save_failures(events: Vec<Event>) -> Vec<String> {
    let messages = events.into_iter().filter_map(|event| match event {
        Event::SaveFailed { message } => Some(message),
        _ => None,
    });
    messages.collect()
}

#[test]
fn any_number_of_cut_off_returns_leaves_the_way_back() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    for attempt in 0..200 {
        game.restart(ada);
        for _ in 0..attempt % 7 {
            game.step();
        }
    }
    game.run_for(seconds(1));
    game.restart(ada);
    assert_eq!(game.outcome(ada), Ok(()));
}

#[test]
fn replayed_returns_keep_nobody_out() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    let mut copies = Vec::new();
    for _ in 0..5 {
        game.restart(ada);
        game.node(ada).tap();
        game.settle();
        copies.push(game.node(ada).tap().remove(0));
    }
    let mut eavesdropper = RawClient::new(&mut game, "unused");
    let mut replay_for = |game: &mut Harness, ticks| {
        for _ in 0..ticks {
            for copy in &copies {
                eavesdropper.send_datagram(copy);
            }
            game.step();
        }
    };
    replay_for(&mut game, 300);
    game.restart(ada);
    replay_for(&mut game, 10);
    assert!(game.is_current(ada));
}

#[test]
fn a_full_disk_on_both_ends_is_reported_and_keeps_nobody_from_coming_back() {
    let full = MemoryStorage::default();
    full.set_full(true);
    let mut game = Harness::new(
        Net::simulated(1),
        settings(defaults),
        Some(full.clone()),
        None,
    );
    let ticket = game.host().ticket("ada").unwrap();
    let ada = game.connect_with(|client| client.ticket(ticket).resume_store(full));
    game.settle();
    for _ in 0..10 {
        game.authority().note_disconnected("ada").unwrap();
        game.settle();
        assert!(game.is_current(ada));
    }
    assert_eq!(save_failures(game.events(ada)), ["no storage space"]);
}

#[test]
fn after_connecting_the_store_is_used_only_on_another_thread() {
    #[derive(Clone, Default)]
    struct Spy(Arc<Mutex<Vec<ThreadId>>>);

    impl ResumeStore for Spy {
        fn load(&mut self) -> io::Result<Option<Vec<u8>>> {
            self.save(&[]).map(|()| None)
        }

        fn save(&mut self, _: &[u8]) -> io::Result<()> {
            self.0.lock().unwrap().push(thread::current().id());
            Ok(())
        }
    }

    let mut game = harness(defaults);
    let spy = Spy::default();
    let ticket = game.host().ticket("ada").unwrap();
    let ada = game.connect_with(|client| client.ticket(ticket).resume_store(spy.clone()));
    spy.0.lock().unwrap().clear();
    game.settle();
    game.crash(ada);
    let threads = spy.0.lock().unwrap();
    assert_eq!(threads.len(), 2);
    assert!(!threads.contains(&thread::current().id()));
}

#[test]
fn a_slow_disk_delays_a_join_by_two_seconds_in_all_and_is_reported() {
    for ticks_a_save in [70, 120, 240] {
        let disk = MemoryStorage::default();
        disk.set_latency(ticks_a_save);
        let mut game = Harness::new(Net::simulated(1), settings(defaults), Some(disk), None);
        let ada = game.connect("ada");
        assert!(game.run_until(|game| game.is_current(ada)) < Duration::from_millis(2100));
        assert_eq!(
            save_failures(game.host_events()),
            ["the save has not finished after 2 s"]
        );
    }
}

#[test]
fn the_ticket_decides_who_plays_and_each_finds_their_seat_in_one_file() {
    let mut game = harness(defaults);
    let [alice, bob] = ["alice", "bob"].map(|key| game.host().ticket(key).unwrap());
    let pc = game.connect_with(|client| client.ticket(alice.clone()));
    assert_eq!(my_key(&mut game, pc), "alice");
    for (ticket, expected) in [(&bob, "bob"), (&alice, "alice"), (&bob, "bob")] {
        game.restart_with(pc, |client| client.ticket(ticket.clone()))
            .unwrap();
        assert_eq!(my_key(&mut game, pc), expected);
    }
    game.restart(pc);
    assert_eq!(
        my_key(&mut game, pc),
        "bob",
        "alone, the file gives the last seat"
    );
}

#[test]
fn a_ticket_for_another_match_never_leads_to_this_one_and_loses_nothing() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    let elsewhere = game
        .host()
        .ticket("ada")
        .unwrap()
        .via("127.0.0.9:9".parse().unwrap());
    game.restart_with(ada, |client| client.ticket(elsewhere))
        .unwrap();
    assert_eq!(game.closed(ada), Refusal::Unreachable);
    game.restart(ada);
    assert_eq!(game.outcome(ada), Ok(()));
}

#[test]
fn a_client_that_is_refused_gains_nothing() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    let ticket = game.host().ticket("ada").unwrap();
    let refused = game.connect_with(|client| client.ticket(ticket).game_version("wrong"));
    assert_eq!(game.closed(refused).code(), "wrong_version");
    game.restart(refused);
    assert_eq!(game.closed(refused), Refusal::Disconnected);
    assert!(game.is_current(ada));
}

#[test]
fn why_a_seat_ended_survives_a_restart_of_the_host() {
    let mut game = Harness::new(
        Net::simulated(1),
        settings(defaults),
        Some(MemoryStorage::default()),
        None,
    );
    let ada = game.join("ada");
    game.crash(ada);
    game.authority().kick("ada", "idle").unwrap();
    game.run_for(seconds(1));
    game.start_host(false);
    game.restart(ada);
    assert_eq!(
        game.closed(ada),
        Refusal::Kicked {
            reason: "idle".into()
        }
    );
}

#[test]
fn a_return_never_makes_a_seat() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.restart(ada);
    // By now it has its ticket, and has not greeted.
    for _ in 0..2 {
        game.step();
    }
    game.authority().remove("ada").unwrap();
    assert_eq!(game.closed(ada), Refusal::SeatExpired);
    assert!(game.roster().is_empty());
}

#[test]
fn a_thousand_players_come_back_within_two_seconds() {
    let mut game = harness(|settings| settings.roster.max_players = 1000);
    let clients: Vec<_> = (0..1000).map(|key| game.connect(key.to_string())).collect();
    let all_synced = |game: &mut Harness| {
        clients
            .iter()
            .all(|client| game[*client].mirror().is_synced())
    };
    game.run_until(all_synced);
    for client in &clients {
        game.restart(*client);
    }
    assert!(game.run_until(all_synced) < seconds(2));
}

#[test]
fn a_damaged_file_beside_a_good_ticket_is_set_aside_and_a_newer_one_is_not() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("ada.resume");
    let mut game = harness(defaults);
    let ada = game.join("ada");
    let start = |game: &mut Harness, bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        let ticket = game.host().ticket("ada").unwrap();
        game.restart_with(ada, |client| client.ticket(ticket).resume_file(&path))
    };

    let newer = muster_shared::protocol::stored::Format {
        magic: b"MUSTERRS",
        version: 3,
    }
    .seal(b"");
    assert!(
        start(&mut game, &newer)
            .unwrap_err()
            .to_string()
            .contains("newer release")
    );
    assert_eq!(fs::read(&path).unwrap(), newer);

    start(&mut game, b"MUSTERRS cut sho").unwrap();
    assert_eq!(game.outcome(ada), Ok(()));
    let warning = format!("{}: it was damaged, and has been set aside", path.display());
    assert_eq!(save_failures(game.events(ada)), [warning]);
    assert_eq!(
        fs::read(directory.path().join("ada.resume.damaged")).unwrap(),
        b"MUSTERRS cut sho"
    );
    game.restart_with(ada, |client| client.resume_file(&path))
        .unwrap();
    assert_eq!(game.outcome(ada), Ok(()));
}
