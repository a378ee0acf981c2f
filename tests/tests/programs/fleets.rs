//! Transfers and moves between real servers.

use serde_json::json;

use crate::process::{Place, Process};

fn send_ada(from: &mut Process, to: &mut Process) {
    let ticket = to.ok(json!({ "cmd": "ticket", "key": "ada" }))["ticket"].take();
    from.ok(json!({ "cmd": "transfer", "key": "ada", "ticket": ticket }));
}

#[test]
fn a_client_follows_a_transfer_and_resumes_at_the_new_server() {
    let place = Place::new();
    let (mut lobby, _) = place.serve("");
    let (mut arena, addr) = place.serve("--state-dir arena --set roster.locked=true");
    let mut ada = place.join("ada");
    send_ada(&mut lobby, &mut arena);
    for end in [&mut lobby, &mut ada] {
        assert_eq!(end.event("transfer_failed")["code"], "locked");
    }

    arena.ok(json!({ "cmd": "reserve", "key": "ada", "seconds": 600 }));
    send_ada(&mut lobby, &mut arena);
    assert_eq!(ada.event("transferred")["addr"], addr);
    assert_eq!(lobby.event("removed")["reason"], "transferred");

    drop((ada, lobby));
    let mut ada = place.start("muster-client --json --ticket ada.ticket --resume ada.resume");
    assert_eq!(ada.event("ready")["me"], "ada");
}

#[test]
fn a_match_moves_and_the_old_server_stays_frozen_across_a_restart() {
    let place = Place::new();
    let (mut old, _) = place.serve("");
    let mut ada = place.join("ada");
    old.ok(json!({ "cmd": "set", "key": "ada", "alive": true, "score": 3 }));
    old.ok(json!({ "cmd": "export", "file": "match.export" }));
    for command in [
        json!({ "cmd": "kick", "key": "ada" }),
        json!({ "cmd": "round", "state": "live" }),
    ] {
        assert_eq!(old.ask(command)["code"], "frozen");
    }

    let (mut new, addr) = place.serve("--state-dir new --import match.export");
    assert_eq!(new.ok(json!({ "cmd": "status" }))["move"], "imported");
    old.ok(json!({ "cmd": "redirect", "addr": addr }));
    assert_eq!(ada.event("reconnecting")["code"], "moved");
    ada.event("synced");
    new.ok(json!({ "cmd": "set", "key": "ada", "class": "medic" }));
    let status = ada.status_when(|status| status["players"][0]["class"] == "medic");
    assert_eq!(
        [
            &status["players"][0]["alive"],
            &status["players"][0]["score"]
        ],
        [&json!(true), &json!(3)]
    );

    drop(old);
    let (mut old, _) = place.serve("");
    assert_eq!(old.ask(json!({ "cmd": "thaw" }))["code"], "invalid");
}

#[test]
fn an_export_that_cannot_be_written_leaves_the_match_running_and_stops_the_redirect_behind_it() {
    let place = Place::new();
    let (mut server, _) = place.serve("");
    server.type_in(format!(
        "{}\n{}\n",
        json!({ "cmd": "export", "file": "missing/match.export" }),
        json!({ "cmd": "redirect", "addr": "127.0.0.1:9" })
    ));
    assert_eq!(
        [server.reply()["code"].take(), server.reply()["code"].take()],
        ["save_failed", "invalid"]
    );
    assert_eq!(server.ok(json!({ "cmd": "status" }))["move"], "running");

    place.write("junk", "junk");
    let (code, _, error) =
        place.run("muster-server serve --bind 127.0.0.1:0 --state-dir new --import junk");
    assert_eq!(code, 1);
    assert!(
        error.contains("junk: the export cannot be imported"),
        "{error}"
    );
}
