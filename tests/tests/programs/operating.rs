//! What an operator meets: the attached console, metrics, variables, typed words and damaged state.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::process::{Place, outcome};

#[test]
fn a_console_attaches_with_the_same_commands_and_events_even_under_a_long_path() {
    let place = Place::new();
    let state = format!("--state-dir {}", "deep/".repeat(30));
    let (code, _, error) = place.run(&format!("muster-server console {state}"));
    assert_eq!(code, 1);
    assert!(error.contains("no server is running"), "{error}");

    let (mut server, _) = place.serve(&state);
    let mut scripted = place.start(&format!("muster-server console --json {state}"));
    scripted.event("ready");
    let mut typed = place.start(&format!("muster-server console {state}"));
    typed.type_in("join ada\nban ada\n");
    drop(typed.child.stdin.take());
    let lines: Vec<String> = (0..6).map(|_| typed.line()).collect();
    assert_eq!(lines[1..3], ["ok", "joined key=ada"]);
    assert!(lines.contains(&"ok seated=true".into()), "{lines:?}");
    assert_eq!(typed.exit_code(), 0);
    for other in [&mut server, &mut scripted] {
        assert_eq!(other.event("removed")["reason"], "banned");
    }

    scripted.ok(json!({ "cmd": "quit" }));
    assert_eq!([server.exit_code(), scripted.exit_code()], [0, 0]);
}

#[test]
#[cfg(unix)]
fn only_its_owner_can_open_the_socket_and_a_crash_leaves_nothing_in_the_way() {
    use std::os::unix::fs::PermissionsExt;

    let place = Place::new();
    drop(place.serve(""));
    place.write("muster-state/.muster-tmpAb12Cd", "half a save");
    let _server = place.serve("");
    let mode = |name| fs::metadata(place.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["muster-state/console", "muster-state/console/socket"].map(mode),
        [0o700, 0o600]
    );
    assert!(!place.path("muster-state/.muster-tmpAb12Cd").exists());
    assert_eq!(place.run("muster-server console").0, 0);
}

#[test]
#[cfg(unix)]
fn a_server_that_is_off_the_terminal_outlives_a_hangup() {
    let place = Place::new();
    let (mut server, _) = place.serve("");
    server.signal("HUP");
    place.join("ada");
    server.signal("TERM");
    assert_eq!(server.exit_code(), 0);
}

#[test]
fn metrics_count_seats_and_refusals_and_hold_no_players_text() {
    let place = Place::new();
    let mut server = place.start("muster-server serve --json --bind 127.0.0.1:0 --metrics 127.0.0.1:0 --set roster.max_players=2");
    let addr = server.json()["metrics"].take();
    let _ada = place.join("ada");
    server.ok(json!({ "cmd": "reserve", "key": "bob", "seconds": 600 }));
    assert_eq!(place.connect("mallory").closed().0, "full");

    let mut scrape = TcpStream::connect(addr.as_str().unwrap()).unwrap();
    scrape
        .write_all(b"GET /metrics HTTP/1.1\r\nHost: muster\r\nConnection: close\r\n\r\n")
        .unwrap();
    let mut page = String::new();
    scrape.read_to_string(&mut page).unwrap();
    for line in [
        r#"muster_seats{state="connected"} 1"#,
        r#"muster_seats{state="reserved"} 1"#,
        r#"muster_refusals_total{code="full"} 1"#,
        r#"muster_saves_total{outcome="failed"} 0"#,
        "muster_joins_total 1",
        "# TYPE muster_tick_seconds histogram",
    ] {
        assert!(
            page.lines().any(|found| found == line),
            "{line} is not in {page}"
        );
    }
    assert!(!page.contains("mallory"));
}

#[test]
fn only_a_variable_that_is_meant_as_a_setting_can_be_wrong() {
    let place = Place::new();
    let with = |variable| {
        outcome(
            place
                .command("muster-server serve --json --bind 127.0.0.1:0")
                .env(variable, "tcp://10.0.0.1:80"),
        )
        .0
    };
    assert_eq!(
        [
            "MUSTER_PORT",
            "MUSTER_AGONES",
            "MUSTER_FIELDS_PORT",
            "MUSTER_SERVICE_HOST",
            "MUSTER_NET_PORT_5000_UDP",
            "MUSTER_"
        ]
        .map(with),
        [0; 6]
    );
    assert_eq!(
        ["MUSTER_ROSTER__MAX_PLAYRES", "MUSTER_ROSTER_MAX_PLAYERS"].map(with),
        [2; 2]
    );
}

#[test]
fn a_ticket_needs_a_servers_key_and_makes_none() {
    let place = Place::new();
    let (code, ticket, error) = place.run("muster-server ticket ada");
    assert_eq!((code, ticket.as_str()), (1, ""));
    assert!(error.contains("muster-state has no private.key"), "{error}");
    assert!(!place.path("muster-state").exists());
}

#[test]
fn words_are_taken_as_typed_or_refused() {
    let place = Place::new();
    let mut server = place.start("muster-server serve --bind 127.0.0.1:0");
    server.say("join ada");
    assert!(
        server
            .say("reset_counters #7")
            .starts_with("error code=unknown_player")
    );
    assert!(
        server
            .say("meta build 1.10")
            .contains(r#"write 1.1 for the number, or '"1.10"' for the text"#)
    );
    for words in [
        r"meta map C:\maps\dust",
        r#"meta build '"1.10"'"#,
        "meta speed 1.5",
        "configure game_version 1.10",
        "configure other_game_versions 1.9,1.90",
        "configure net.timeout_sec 5.50",
    ] {
        assert_eq!(server.say(words), "ok", "{words}");
    }
    let mut scripted = place.start("muster-server console --json");
    let meta = scripted.ok(json!({ "cmd": "status" }))["meta"].take();
    assert_eq!(
        meta,
        json!({ "build": "1.10", "map": r"C:\maps\dust", "speed": 1.5 })
    );

    for (version, first_event) in [("1.10", "ready"), ("1.90", "ready"), ("1.1", "closed")] {
        place.write("ticket", place.run("muster-server ticket bob").1);
        let mut bob = place.start(&format!(
            "muster-client --json --ticket ticket --game-version {version}"
        ));
        assert_eq!(bob.json()["event"], first_event);
    }
}

#[test]
fn in_words_a_name_does_for_a_key_and_the_reply_says_who_was_meant() {
    let place = Place::new();
    let mut server =
        place.start("muster-server serve --bind 127.0.0.1:0 --set roster.unique_names=false");
    for player in [
        "7 --name Gus",
        "8 --name Twin",
        "9 --name Twin",
        "10 --name 9",
    ] {
        server.say(&format!("join {player}"));
    }
    assert_eq!(server.say("ban gus"), "ok seated=true key=7");
    assert!(
        server
            .say("ban Gus")
            .contains("Nobody here has that key or name")
    );
    assert!(server.say("kick Twin").contains("2 players are named"));
    assert_eq!(
        server.say("kick 9"),
        r#"ok: "9" is taken as the key of "Twin", and not as another player's name."#
    );
}

#[test]
fn a_fresh_start_gets_past_a_damaged_state_file_and_keeps_it() {
    let place = Place::new();
    place.run("muster-server serve --json --bind 127.0.0.1:0");
    place.write("muster-state/seats.state", "damaged");
    let (code, _, error) = place.run("muster-server serve --json --bind 127.0.0.1:0");
    assert_eq!(code, 1);
    assert!(error.contains("--fresh"), "{error}");
    assert_eq!(
        place
            .run("muster-server serve --json --bind 127.0.0.1:0 --fresh")
            .0,
        0
    );
    assert_eq!(
        fs::read(place.path("muster-state/seats.state.damaged")).unwrap(),
        b"damaged"
    );
}

#[test]
fn a_ticket_is_refused_under_a_key_that_the_last_server_did_not_use() {
    let place = Place::new();
    drop(place.serve(""));
    place.write(
        "other.key",
        muster_server::PrivateKey::generate().to_base64(),
    );
    drop(place.serve("--key-file other.key"));
    let (code, _, error) = place.run("muster-server ticket ada");
    assert!(code == 1 && error.contains("--key-file"), "{error}");
    assert_eq!(
        place.run("muster-server ticket ada --key-file other.key").0,
        0
    );
    drop(place.serve(""));
    assert_eq!(place.run("muster-server ticket ada").0, 0);
}

#[test]
fn unban_takes_the_name_that_was_banned_and_says_when_nobody_was_meant() {
    let place = Place::new();
    let mut server = place.start("muster-server serve --bind 127.0.0.1:0");
    server.say("join id-7 --name Gus");
    server.say("ban Gus");
    assert_eq!(server.say("unban Gus"), "ok was_banned=true key=id-7");
    assert!(
        server
            .say("unban Gus")
            .contains("Nobody with that key or name is banned.")
    );
}

#[test]
fn a_console_that_is_turned_away_fails() {
    let place = Place::new();
    let _server = place.serve("");
    let _attached = [(); 16].map(|()| {
        let mut console = place.start("muster-server console --json");
        console.event("ready");
        console
    });
    let (code, _, error) = place.run("muster-server console");
    assert!(code == 1 && error.contains("At most 16"), "{error}");
}
