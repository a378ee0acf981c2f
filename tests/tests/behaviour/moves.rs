//! Moving a live match to another host.

use muster_client::State;
use muster_server::{Audience, HostBuilder, HostError, MoveStage, Refusal, Request, Round};
use muster_tests::{HostId, MemoryStorage};

use crate::*;

const OLD: HostId = HostId::FIRST;

fn saving(change: impl FnOnce(&mut Settings)) -> Harness {
    Harness::new(
        Net::simulated(1),
        settings(change),
        Some(MemoryStorage::default()),
        None,
    )
}

fn export_and_import(game: &mut Harness) -> HostId {
    let export = game.host().export();
    let settings = game.authority().settings().clone();
    game.add_host_with(settings, |host| host.import(export))
        .unwrap()
}

fn redirect(game: &mut Harness, to: HostId) {
    let addr = game.host_at(to).local_addr();
    game.host().redirect(addr).unwrap();
    game.run_until(|game| game.host_at(OLD).move_stage() != MoveStage::Redirecting);
}

#[test]
fn nobody_loses_anything_and_mirrors_report_no_difference() {
    let mut game = saving(defaults);
    let clients = ["ada", "bob", "cy", "dee"].map(|key| game.join(key));
    let old = game.authority();
    old.request_switch("dee", "spectator").unwrap();
    for key in ["ada", "bob", "cy"] {
        old.set_alive(key, true).unwrap();
    }
    old.set_meta_for("ada", "plan", "rush", Audience::Side)
        .unwrap();
    old.set_round(Round::Live);
    old.watch("dee", "cy").unwrap();
    old.set_world(*b"grenade in the air").unwrap();
    game.settle();
    game.run_for(seconds(1));
    for client in clients {
        game.events(client);
    }
    game.host_events();

    let new = export_and_import(&mut game);
    redirect(&mut game, new);
    game.run_for(seconds(30));
    assert_eq!(game.host_at(new).roster(), game.roster());
    assert_eq!(
        game.host_at(new).authority().world(),
        Some(&b"grenade in the air"[..])
    );
    assert_eq!(
        game.host_at(new).authority().target_of("dee"),
        Some(&key("cy"))
    );
    assert_eq!(game.host_events(), []);
    let reason = Refusal::Moved {
        addrs: vec![game.host_at(new).local_addr()],
    };
    for client in clients {
        assert_eq!(
            game.events(client),
            [
                Event::Reconnecting {
                    reason: reason.clone()
                },
                Event::Synced
            ]
        );
    }
}

#[test]
fn no_clock_runs_while_the_match_is_frozen() {
    let mut game = saving(defaults);
    let [ada, bob] = ["ada", "bob"].map(|key| game.join(Join::new(key).team("blue")));
    assert_eq!(game.request(ada, Request::switch("red").unwrap()), Ok(()));
    game[bob].disconnect();
    game.run_for(seconds(10));

    let new = export_and_import(&mut game);
    game.run_for(seconds(100));
    assert!(game[ada].mirror().is_synced());
    redirect(&mut game, new);
    game.settle();
    let refusal = game.request(ada, Request::switch("blue").unwrap());
    assert_eq!(refusal, Err(Refusal::Cooldown { seconds_left: 20 }));

    game.run_for(seconds(45));
    game.restart(bob);
    assert_eq!(
        game.outcome(bob),
        Ok(()),
        "the old host leads a held seat to the new one"
    );
    game.settle();
    game.crash_host();
    for client in [ada, bob] {
        game.restart(client);
        assert_eq!(game.outcome(client), Ok(()), "the new address is stored");
    }
}

#[test]
fn a_frozen_match_changes_nothing_and_admits_nobody_until_it_thaws() {
    let mut game = saving(|settings| settings.net.guests = true);
    let ada = game.join("ada");
    let ticket = game.host().ticket("bob").unwrap();
    let export = game.host().export();

    assert_eq!(game.authority().set_score("ada", 1), Err(Refusal::Frozen));
    assert_eq!(game.authority().join("cy"), Err(Refusal::Frozen));
    assert_eq!(game.request(ada, Request::Leave), Err(Refusal::Frozen));
    game.authority().set_round(Round::Live);
    let joiners = [
        game.connect_with(|client| client.ticket(ticket.clone())),
        guest(&mut game, "Gus"),
    ];
    assert_eq!(
        joiners.map(|joiner| game.closed(joiner)),
        [Refusal::Frozen, Refusal::Frozen]
    );
    assert_eq!(
        Authority::restore(settings(defaults), &export)
            .unwrap()
            .save(),
        Authority::restore(settings(defaults), &game.host().export())
            .unwrap()
            .save()
    );

    game.host().thaw().unwrap();
    let bob = game.connect_with(|client| client.ticket(ticket));
    assert_eq!(game.outcome(bob), Ok(()), "the ticket was not spent");
    assert_eq!(game.request(ada, Request::Spectate), Ok(()));
}

#[test]
fn a_restart_keeps_a_match_frozen_and_its_players_in_the_world() {
    let mut game = saving(defaults);
    let ada = game.join("ada");
    game.authority().set_alive("ada", true).unwrap();
    game.host().export();
    game.run_for(seconds(1));
    game.start_host(false);
    game.run_for(seconds(100));
    assert_eq!(game.host().move_stage(), MoveStage::Exported);
    assert_eq!(*game[ada].mirror().state(), State::Reconnecting);

    game.host().thaw().unwrap();
    game.settle();
    assert!(game[ada].mirror().me().unwrap().alive);
}

#[test]
fn after_a_redirect_the_old_host_never_runs_the_match_again() {
    let mut game = saving(defaults);
    game.join("ada");
    let new = export_and_import(&mut game);
    redirect(&mut game, new);
    for _ in 0..2 {
        assert_eq!(game.host().thaw().unwrap_err().code(), "invalid");
        assert_eq!(game.host().move_stage(), MoveStage::Redirected);
        assert!(game.authority().is_frozen());
        game.start_host(false);
    }
}

#[test]
fn a_redirect_that_cannot_be_saved_tells_nobody() {
    let mut game = saving(defaults);
    let ada = game.join("ada");
    let new = export_and_import(&mut game);
    game.machine(OLD).storage().unwrap().set_full(true);
    redirect(&mut game, new);
    game.run_for(seconds(1));
    assert_eq!(
        [OLD, new].map(|host| game.host_at(host).move_stage()),
        [MoveStage::Exported, MoveStage::Imported]
    );
    game.host().thaw().unwrap();
    assert_eq!(game.request(ada, Request::Spectate), Ok(()));
}

#[test]
fn a_redirect_needs_an_export_and_another_hosts_address() {
    let mut game = saving(defaults);
    let own = game.host().local_addr();
    assert_eq!(
        game.host().redirect("127.0.0.1:9").unwrap_err().code(),
        "invalid"
    );
    game.host().export();
    for addr in [
        own.to_string().as_str(),
        "0.0.0.0:9",
        "127.0.0.1:0",
        "127.0.0.1",
    ] {
        assert_eq!(game.host().redirect(addr).unwrap_err().code(), "invalid");
    }
    assert_eq!(game.host().move_stage(), MoveStage::Exported);
}

#[test]
fn only_a_player_who_misses_the_timeout_leaves_the_world() {
    let mut game = saving(defaults);
    let [_, bob] = ["ada", "bob"].map(|key| game.join(key));
    game.authority().set_alive("bob", true).unwrap();
    let new = export_and_import(&mut game);
    game.crash(bob);
    redirect(&mut game, new);
    game.run_until(|game| game.host_at(new).move_stage() == MoveStage::Running);
    let silence = game.run_until(|game| !record(game.host_at(new).authority(), "bob").alive);
    assert_eq!(silence.as_secs_f32().round(), 10.0);
    assert!(!record(game.host_at(new).authority(), "bob").is_connected());
}

#[test]
fn a_stranger_does_not_thaw_the_new_host() {
    let mut game = saving(defaults);
    let new = export_and_import(&mut game);
    let ticket = game.host_at(new).ticket("early").unwrap();
    let early = game.connect_with(|client| client.ticket(ticket));
    assert_eq!(game.closed(early), Refusal::Frozen);
    assert_eq!(game.host_at(new).move_stage(), MoveStage::Imported);
}

#[test]
fn a_match_moves_to_another_process_on_the_same_address_and_a_spent_ticket_stays_spent() {
    let mut game = harness(defaults);
    let ticket = game.host().ticket("ada").unwrap();
    let ada = game.connect_with(|client| client.ticket(ticket.clone()));
    game.settle();
    game.authority().set_alive("ada", true).unwrap();
    let export = game.host().export();
    game.host().shut_down();
    game.run_until(|game| game.host().is_stopped());
    game.machine(OLD)
        .restart_with(|host| host.import(export))
        .unwrap();
    game.settle();
    assert!(game[ada].mirror().me().unwrap().alive);

    let thief = game.connect_with(|client| client.ticket(ticket));
    assert_eq!(game.closed(thief), Refusal::TicketSpent);
}

#[test]
fn importing_again_after_a_crash_goes_on_from_the_save() {
    let mut game = saving(defaults);
    game.join("ada");
    let new = export_and_import(&mut game);
    let export = game.host().export();
    redirect(&mut game, new);
    game.settle();
    game.host_at_mut(new)
        .authority_mut()
        .set_score("ada", 7)
        .unwrap();
    game.run_for(seconds(1));
    game.machine(new)
        .restart_with(|host| host.import(export))
        .unwrap();
    assert_eq!(record(game.host_at(new).authority(), "ada").score, 7);
}

#[test]
fn an_import_takes_only_an_export_and_replaces_no_match_unasked() {
    let mut game = saving(defaults);
    let other = game.add_host(settings(defaults));
    game.host_at_mut(other).authority_mut().join("bob").unwrap();
    game.run_for(seconds(1));
    let save = game.host().save();
    let export = game.host().export();
    let mut import = |bytes: &[u8], fresh| {
        game.machine(other)
            .restart_with(|host| host.import(bytes).fresh(fresh))
    };
    assert!(matches!(import(&save, true), Err(HostError::NotAnExport)));
    assert!(matches!(
        import(&export[..20], true),
        Err(HostError::Import(_))
    ));
    assert!(matches!(
        import(&export, false),
        Err(HostError::HasAnotherMatch)
    ));
    assert!(import(&export, true).is_ok());
}

#[test]
fn a_guest_follows_two_moves_and_finds_its_seat_from_the_first_address() {
    let mut game = saving(|settings| settings.net.guests = true);
    let first = game.host().local_addr();
    let gus = guest(&mut game, "Gus");
    game.settle();
    let second = export_and_import(&mut game);
    redirect(&mut game, second);
    game.settle();
    let export = game.host_at_mut(second).export();
    let third = game
        .add_host_with(settings(defaults), |host| host.import(export))
        .unwrap();
    let addr = game.host_at(third).local_addr();
    game.host_at_mut(second).redirect(addr).unwrap();
    game.run_for(seconds(1));

    game.crash_host();
    game.machine(second).crash();
    game.restart_with(gus, |client| client.guest(first, "Gus"))
        .unwrap();
    assert_eq!(game.outcome(gus), Ok(()));
    assert_eq!(game[gus].server_addrs(), [addr]);
}

#[test]
fn a_newer_build_takes_over_the_clients_of_an_older_one() {
    let mut game = saving(|settings| settings.game_version = "1.9".into());
    let ada = game.join("ada");
    let export = game.host().export();
    let newer = settings(|settings| {
        settings.game_version = "1.10".into();
        settings.other_game_versions = vec!["1.9".into()];
    });
    let new = game
        .add_host_with(newer, |host| host.import(export))
        .unwrap();
    redirect(&mut game, new);
    game.run_for(seconds(1));
    assert!(game.is_current(ada));

    let ticket = game.host_at(new).ticket("old").unwrap();
    let oldest = game.connect_with(|client| client.ticket(ticket).game_version("1.8"));
    assert_eq!(game.closed(oldest).code(), "wrong_version");
}

#[test]
fn a_build_that_would_refuse_the_players_does_not_start() {
    let mut game = saving(|settings| settings.game_version = "1.9".into());
    game.join("ada");
    let export = game.host().export();
    let newer = settings(|settings| settings.game_version = "1.10".into());
    let error = game
        .add_host_with(newer, |host| host.import(export))
        .unwrap_err();
    assert!(matches!(error, HostError::ExportsGameVersion(version) if version == "1.9"));
}

#[test]
fn a_host_that_cannot_save_the_import_does_not_start() {
    let mut game = saving(defaults);
    let export = game.host().export();
    let disk = MemoryStorage::default();
    disk.set_latency(3);
    disk.set_full(true);
    let import = |host: HostBuilder| host.storage(disk.clone()).import(export.clone());
    assert!(matches!(
        game.add_host_with(settings(defaults), import),
        Err(HostError::Storage(_))
    ));
    disk.set_full(false);
    game.add_host_with(settings(defaults), import).unwrap();
    assert!(disk.bytes().is_some());
}

#[test]
fn a_host_cannot_take_a_redirected_match_back_by_importing_it() {
    let mut game = saving(defaults);
    game.join("ada");
    let new = export_and_import(&mut game);
    let export = game.host().export();
    redirect(&mut game, new);
    let restarted = game
        .machine(OLD)
        .restart_with(|host| host.import(export).fresh(true));
    assert!(matches!(restarted, Err(HostError::AlreadyRedirected)));
}

#[test]
fn an_import_does_not_replace_another_match_that_is_frozen() {
    let mut game = saving(defaults);
    game.authority().join("ada").unwrap();
    let new = export_and_import(&mut game);
    let other = game.add_host(settings(defaults));
    let export = game.host_at_mut(other).export();
    let restarted = game.machine(new).restart_with(|host| host.import(export));
    assert!(matches!(restarted, Err(HostError::HasAnotherMatch)));
}

#[test]
fn a_player_who_is_loading_stays_in_the_world() {
    let mut game = saving(defaults);
    let [ada, _] = ["ada", "bob"].map(|key| game.join(key));
    game.authority().set_alive("ada", true).unwrap();
    game.request(ada, Request::Pause(seconds(25))).unwrap();
    game.stall(ada, seconds(20));
    let new = export_and_import(&mut game);
    redirect(&mut game, new);
    game.run_for(seconds(60));
    assert!(game.host_at(new).roster().get("ada").unwrap().alive);
    assert!(game.is_current(ada));
}

#[test]
fn a_guest_that_finds_both_hosts_silent_goes_on_calling_the_one_with_its_seat() {
    let mut game = saving(|settings| settings.net.guests = true);
    let old_addr = game.host().local_addr();
    let gus = guest(&mut game, "Gus");
    game.settle();
    let new = export_and_import(&mut game);
    redirect(&mut game, new);
    game.run_for(seconds(2));
    game.crash_host();
    game.machine(new).crash();
    game.restart_with(gus, |client| client.guest(old_addr, "Gus"))
        .unwrap();
    game.run_for(seconds(5));
    game.machine(new).restart();
    assert_eq!(game.outcome(gus), Ok(()));
}
