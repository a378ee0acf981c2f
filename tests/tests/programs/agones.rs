//! A server as a GameServer, beside a stand-in for the sidecar.

use std::net::SocketAddr;
use std::thread::sleep;
use std::time::Duration;

use muster_server::{Agones, Host, PrivateKey, Settings};
use serde_json::json;

use crate::process::{Place, Process, wait_until};
use crate::sidecar::{Mood, Sidecar};

const FLEET_KEY: &str = "AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eHyA=";

fn serve(place: &Place, sidecar: &Sidecar, flags: &str) -> (Process, SocketAddr) {
    place.write("fleet.key", FLEET_KEY);
    let mut command = place.command(&format!(
        "muster-server serve --json --agones --key-file fleet.key --bind 127.0.0.1:0 {flags}"
    ));
    let mut server =
        place.spawn(command.env("AGONES_SDK_HTTP_PORT", sidecar.addr.port().to_string()));
    let addr = server.json()["addr"].as_str().unwrap().parse().unwrap();
    (server, addr)
}

/// One that is in the pool, and learnt its address only on the step to Ready.
fn ready(place: &Place, flags: &str) -> (Sidecar, Process, SocketAddr) {
    let sidecar = Sidecar::start("match-1", "Scheduled");
    let (server, addr) = serve(place, &sidecar, flags);
    sidecar.state().late_address = Some(addr);
    sidecar.state().mood = Mood::Working;
    wait_until(|| sidecar.is("Ready"));
    (sidecar, server, addr)
}

fn connect(place: &Place, key: &str, name: &str, addr: SocketAddr) -> Process {
    let mint = format!(
        "muster-server ticket {key} --key-file fleet.key --match {name} --set net.public_addr={addr}"
    );
    place.write(key, place.run(&mint).1);
    place.start(&format!("muster-client --json --ticket {key}"))
}

#[test]
fn an_allocation_and_a_backfill_reserve_their_sides_and_the_counter_follows() {
    let place = Place::new();
    let (sidecar, mut server, addr) = ready(
        &place,
        "--set roster.max_players=6 --set roster.locked=true --set agones.reserve_sec=600",
    );
    wait_until(|| sidecar.counts(0, 6));
    sidecar.allocate(r#"[{"key":"ada","party":"duo","team":"red"},{"key":"bob","party":"duo","team":"red"},{"key":"cy"}]"#);
    assert_eq!(
        server.event("allocated")["keys"],
        json!(["ada", "bob", "cy"])
    );
    wait_until(|| sidecar.counts(3, 6));

    assert_eq!(
        connect(&place, "bob", "match-0", addr).closed().0,
        "ticket_invalid"
    );
    let mut ada = connect(&place, "ada", "match-1", addr);
    ada.event("ready");
    let me = ada.ok(json!({ "cmd": "status" }))["players"][0].take();
    assert_eq!([&me["team"], &me["party"]], ["red", "duo"]);

    server.ok(json!({ "cmd": "disconnect", "key": "ada" }));
    sidecar.allocate(r#"[{"key":"ada"},{"key":"dee","team":"blue"}]"#);
    assert_eq!(server.event("allocated")["keys"], json!(["dee"]));
    wait_until(|| sidecar.counts(4, 6));
    assert!(sidecar.is("Allocated"));
}

#[test]
fn a_bad_allocation_is_reported_and_reserves_nothing() {
    let place = Place::new();
    let (sidecar, mut server, _) = ready(
        &place,
        "--set roster.max_players=2 --set roster.locked=true --set agones.empty_sec=600",
    );
    for (seats, code) in [
        ("ada, bob", "invalid"),
        (r#"[{"key":"ada","side":"red"}]"#, "invalid"),
        (r#"[{"key":"ada"},{"key":"ada"}]"#, "invalid"),
        (
            r#"[{"key":"ada","team":"blue"},{"key":"bob","team":"green"}]"#,
            "unknown_team",
        ),
        (
            r#"[{"key":"ada","team":"blue"},{"key":"bob"},{"key":"cy"}]"#,
            "full",
        ),
    ] {
        sidecar.allocate(seats);
        assert_eq!(server.event("allocation_refused")["code"], code, "{seats}");
        assert_eq!(
            server.ask(json!({ "cmd": "join", "key": "ada" }))["code"],
            "locked"
        );
    }
}

#[test]
fn an_allocated_match_ends_once_it_is_empty_and_one_in_the_pool_does_not() {
    let place = Place::new();
    let (sidecar, mut server, _) = ready(
        &place,
        "--set agones.empty_sec=0.1 --set agones.reserve_sec=600",
    );
    let ticks_later = |server: &mut Process| {
        let now = server.ok(json!({ "cmd": "status" }))["tick"]
            .as_u64()
            .unwrap();
        server.status_when(|status| status["tick"].as_u64().unwrap() > now + 20);
    };
    ticks_later(&mut server);
    sidecar.allocate(r#"[{"key":"ada"}]"#);
    server.event("allocated");
    ticks_later(&mut server);
    server.ok(json!({ "cmd": "join", "key": "bot", "bot": true }));
    server.ok(json!({ "cmd": "reserve", "key": "ada", "seconds": 0 }));
    assert_eq!(server.exit_code(), 0);
    assert_eq!(sidecar.calls("POST /shutdown"), 1);
}

#[test]
#[cfg(unix)]
fn a_server_that_starts_allocated_never_says_ready_and_stops_cleanly_on_sigterm() {
    let place = Place::new();
    let sidecar = Sidecar::start("match-1", "Allocated");
    sidecar.state().mood = Mood::Working;
    let (mut server, _) = serve(&place, &sidecar, "--set agones.empty_sec=600");
    wait_until(|| sidecar.calls("GET /gameserver") > 0 && sidecar.calls("POST /health") > 1);
    server.signal("TERM");
    assert_eq!(server.exit_code(), 0);
    assert_eq!(
        [
            sidecar.calls("POST /ready"),
            sidecar.calls("POST /shutdown")
        ],
        [0, 1]
    );
}

#[test]
fn a_match_plays_on_beside_a_sidecar_that_is_absent_or_hung() {
    let place = Place::new();
    let sidecar = Sidecar::start("match-1", "Scheduled");
    let (mut server, addr) = serve(&place, &sidecar, "--set net.guests=true");
    for (mood, name) in [(Mood::Absent, "Ada"), (Mood::Hung, "Bob")] {
        sidecar.state().mood = mood;
        place
            .start(&format!(
                "muster-client --json --guest {addr} --name {name}"
            ))
            .event("ready");
        assert_eq!(
            server.ask(json!({ "cmd": "ticket", "key": "cy" }))["code"],
            "invalid"
        );
    }
    let mut early = connect(&place, "cy", "match-1", addr);
    sidecar.state().set_address(addr);
    sidecar.state().mood = Mood::Working;
    early.event("ready");
    wait_until(|| sidecar.counts(3, 32));
}

#[test]
fn health_is_reported_only_while_ticks_run_or_a_pause_has_been_announced() {
    let sidecar = Sidecar::start("match-1", "Scheduled");
    sidecar.state().mood = Mood::Working;
    let mut settings = Settings::default();
    settings.net.bind.set_port(0);
    let (mut host, _agones) = Agones::start_at(Host::builder(settings), sidecar.addr).unwrap();
    let pings = || sidecar.calls("POST /health");
    sleep(Duration::from_millis(500));
    assert_eq!(pings(), 0);

    wait_until(|| {
        host.update(Duration::ZERO);
        pings() > 0
    });
    let before = pings();
    sleep(Duration::from_secs(5));
    assert!(
        pings() <= before + 3,
        "a tick is good for two seconds of pings, and one may be on its way"
    );

    let before = pings();
    host.pause(Duration::from_secs(60));
    wait_until(|| pings() > before + 3);
}

#[test]
fn a_matchs_key_is_keyed_blake2s_of_its_name() {
    let key: PrivateKey = FLEET_KEY.parse().unwrap();
    assert_eq!(
        key.for_match("match-1").to_base64(),
        "Np500be0uueHfbq5nVOlc3RxmZS+/Qbtfu4JXpcEEXQ="
    );
}

#[test]
fn five_duos_fill_ten_seats_however_close_together_they_are_allocated() {
    let place = Place::new();
    let (sidecar, mut server, _) = ready(
        &place,
        "--set roster.max_players=10 --set agones.reserve_sec=600",
    );
    let duos = ["a", "b", "c", "d", "e"].map(|duo| {
        let seats = json!([{ "key": format!("{duo}1"), "party": duo }, { "key": format!("{duo}2"), "party": duo }]);
        (format!("muster/seats-{duo}"), seats.to_string())
    });
    let duos = duos
        .each_ref()
        .map(|(name, seats)| (name.as_str(), seats.as_str()));
    for together in duos.chunks(3) {
        sidecar.allocate_each(together);
        for (name, _) in together {
            let duo = name.trim_start_matches("muster/seats-");
            assert_eq!(
                server.event("allocated")["keys"],
                json!([format!("{duo}1"), format!("{duo}2")])
            );
        }
    }
    wait_until(|| sidecar.counts(10, 10));
}

#[test]
fn a_frozen_match_counts_as_full_and_reserves_after_the_thaw_for_all_but_the_banned() {
    let place = Place::new();
    let (sidecar, mut server, _) = ready(&place, "--set agones.reserve_sec=600");
    server.ok(json!({ "cmd": "ban", "key": "eve" }));
    server.ok(json!({ "cmd": "export", "file": "match.export" }));
    wait_until(|| sidecar.counts(32, 32));
    sidecar.allocate(r#"[{"key":"ada"},{"key":"eve"}]"#);
    server.ok(json!({ "cmd": "thaw" }));
    assert_eq!(server.event("allocated")["keys"], json!(["ada"]));
    wait_until(|| sidecar.counts(1, 32));
}
