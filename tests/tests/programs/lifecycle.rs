use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::process::Place;

#[test]
fn a_killed_client_takes_its_seat_back_from_its_resume_file_alone() {
    let place = Place::new();
    let (mut server, _) = place.serve("--set roster.max_players=1");
    drop(place.join("ada"));
    assert_eq!(place.connect("bob").closed(), (json!("full"), 1));
    let mut ada = place.start("muster-client --json --resume ada.resume");
    assert_eq!(ada.json()["event"], "ready");
    assert_eq!(
        [
            server.event("disconnected")["key"].take(),
            server.event("rejoined")["key"].take()
        ],
        ["ada", "ada"]
    );

    let mut twin = place.start("muster-client --json --resume ada.resume --ticket deleted.ticket");
    assert_eq!(ada.closed(), (json!("replaced"), 1));
    twin.ok(json!({ "cmd": "leave" }));
    assert_eq!(twin.closed(), (json!("left"), 0));
    assert_eq!(
        place
            .start("muster-client --json --resume ada.resume")
            .closed(),
        (json!("seat_expired"), 1)
    );
}

#[test]
fn the_end_of_input_holds_a_clients_seat_and_stops_a_server() {
    let place = Place::new();
    let (mut server, _) = place.serve("");
    let mut ada = place.connect("ada");
    ada.type_in("{\"cmd\":\"switch\",\"team\":\"red\"}\n");
    assert_eq!(ada.reply(), json!({ "ok": true }));
    drop(ada.child.stdin.take());
    assert_eq!(ada.closed(), (json!("quit"), 0));
    server.status_when(|status| status["players"][0]["connected"] == false);
    drop(server.child.stdin.take());
    assert_eq!(server.exit_code(), 0);
}

#[test]
fn seats_and_bans_survive_kill_9() {
    let place = Place::new();
    let (mut server, addr) = place.serve("");
    let mut ada = place.join("ada");
    assert!(
        place
            .run("muster-server serve --bind 127.0.0.1:0")
            .2
            .contains("another server is using this state directory")
    );
    server.ok(json!({ "cmd": "set", "key": "ada", "score": 7 }));
    server.ok(json!({ "cmd": "ban", "key": "troll", "reason": "spam" }));
    drop(server);

    let (mut server, _) = place.serve(&format!("--bind {addr}"));
    ada.event("synced");
    assert_eq!(ada.ok(json!({ "cmd": "status" }))["players"][0]["score"], 7);
    assert_eq!(
        place
            .start("muster-client --json --ticket ada.ticket")
            .closed(),
        (json!("ticket_spent"), 1)
    );
    server.ok(json!({ "cmd": "quit" }));
    assert_eq!(
        (server.exit_code(), ada.event("reconnecting")["code"].take()),
        (0, json!("shutdown"))
    );

    let _fresh = place.serve(&format!("--bind {addr} --fresh"));
    assert_eq!(ada.closed(), (json!("seat_expired"), 1));
    assert_eq!(place.connect("troll").closed(), (json!("banned"), 1));
}

#[cfg(unix)]
#[test]
fn a_signal_tells_the_clients_and_exits_cleanly() {
    for signal in ["INT", "TERM"] {
        let place = Place::new();
        let (mut server, _) = place.serve("--set roster.reconnect_window_sec=0");
        let mut ada = place.join("ada");
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", server.child.id())])
            .status()
            .unwrap();
        assert_eq!(
            (ada.closed(), server.exit_code()),
            ((json!("shutdown"), 1), 0)
        );
    }
}

#[test]
fn a_guest_joins_without_a_ticket() {
    let place = Place::new();
    let (_server, addr) = place.serve("--set net.guests=true");
    let guest = || {
        place.start(&format!(
            "muster-client --json --guest {addr} --name Ada --resume me"
        ))
    };
    let mut first = guest();
    let key = first.event("ready")["me"].take();
    first.ok(json!({ "cmd": "leave" }));
    assert_eq!(guest().event("ready")["me"], key);
}

#[test]
fn a_match_goes_on_while_nobody_reads_the_servers_output() {
    let place = Place::new();
    let mut command = place.command("muster-server serve --json --bind 127.0.0.1:0");
    let mut server = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // Far more replies than a pipe holds. The write ends only once the server has taken nearly all.
    let commands = "{\"cmd\":\"status\"}\n".repeat(10_000);
    server
        .stdin
        .as_mut()
        .unwrap()
        .write_all(commands.as_bytes())
        .unwrap();
    assert_eq!(
        place.join("ada").ask(json!({ "cmd": "spectate" })),
        json!({ "ok": true })
    );
    server.kill().and_then(|()| server.wait()).unwrap();
}

#[test]
fn false_requests_leave_the_players_seated_and_the_log_small() {
    let place = Place::new();
    let (mut server, addr) = place.serve("");
    let mut ada = place.join("ada");
    let flooder = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut request = [&b"\0NETCODE 1.02\0MUSTER\0\0"[..], &[0x7f; 1056]].concat();
    for number in 0..20_000u32 {
        request[1074..].copy_from_slice(&number.to_le_bytes());
        flooder.send_to(&request, &addr).unwrap();
    }
    ada.ok(json!({ "cmd": "spectate" }));
    assert_eq!(
        server.status_when(|status| status["junk_datagrams"] != 0)["players"][0]["connected"],
        true
    );
    server.ok(json!({ "cmd": "quit" }));
    assert_eq!(
        (server.exit_code(), place.log().lines().count()),
        (0, 3),
        "one line on starting, one on the tickets and one on stopping"
    );
}

#[test]
fn a_guest_that_is_run_again_takes_its_own_seat_back() {
    let place = Place::new();
    let (mut server, addr) = place.serve("--set net.guests=true --set net.guest_password=0042");
    let guest = |flags: &str| place.start(&format!("muster-client --json --guest {addr} {flags}"));
    assert_eq!(
        guest("--name Ada --password 42").closed(),
        (json!("wrong_password"), 1)
    );
    for name in ["Ada", "Ada", "Bob", "Ada"] {
        assert_eq!(
            guest(&format!("--name {name} --password 0042")).json()["event"],
            "ready"
        );
    }
    let status = server.ok(json!({ "cmd": "status" }));
    let names: Vec<_> = status["players"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| &row["name"])
        .collect();
    assert_eq!(names, ["Ada", "Bob"]);
}

#[test]
fn either_program_can_announce_a_pause() {
    let place = Place::new();
    let (mut server, _) = place.serve("--set net.public_addr=localhost");
    let mut ada = place.join("ada");
    ada.ok(json!({ "cmd": "pause", "seconds": 30 }));
    server.ok(json!({ "cmd": "pause", "seconds": 0.5 }));
    assert_eq!(
        ada.ask(json!({ "cmd": "pause", "seconds": -1 }))["code"],
        "invalid"
    );
}
