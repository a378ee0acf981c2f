use serde_json::json;

use crate::process::Place;

#[test]
fn a_client_mirrors_what_the_server_is_told() {
    let place = Place::new();
    let (mut server, _) = place.serve("");
    let mut ada = place.join("ada");
    server.ok(json!({ "cmd": "join", "key": "bot", "name": "Ada", "bot": true, "party": "duo" }));
    server.ok(
        json!({ "cmd": "set", "key": "bot", "alive": true, "class": "medic", "party": null, "score": -3 }),
    );
    server.ok(
        json!({ "cmd": "meta", "key": "bot", "field": "hand", "value": 1, "audience": "owner" }),
    );
    server.ok(json!({ "cmd": "meta", "key": "bot", "field": "blob", "value": [1, 2] }));
    server.ok(json!({ "cmd": "meta", "field": "clock", "value": 1.5 }));

    let mut row =
        ada.status_when(|status| status["meta"] == json!({ "clock": 1.5 }))["players"][1].take();
    assert!(row["joined_tick"].take().is_u64());
    let expected = json!({
        "key": "bot", "name": "Ada (2)", "peer": null, "connected": true, "held_until": null, "team": "red", "class": "medic",
        "character": null, "party": null, "alive": true, "bot": true, "joined_tick": null, "spawns": 1, "deaths": 0,
        "role": "player", "stand_in": false, "score": -3, "meta": { "blob": [1, 2] },
    });
    assert_eq!(row, expected);
    let assigned = json!({ "event": "team_changed", "key": "bot", "from": "unassigned", "to": "red", "reason": "assigned" });
    assert_eq!(ada.event("team_changed"), assigned);
    assert_eq!(
        server.event("changed"),
        json!({ "event": "changed", "key": "bot", "fields": ["alive", "spawns"] })
    );
    assert_eq!(
        server.ok(json!({ "cmd": "status" }))["connections"][0]["key"],
        "ada"
    );
}

#[test]
fn replies_come_in_the_order_of_their_commands() {
    let place = Place::new();
    let (mut server, _) = place.serve("");
    let mut ada = place.join("ada");
    ada.type_in("{\"cmd\":\"ask\",\"value\":{\"class\":\"medic\"}}\n{\"cmd\":\"ask\",\"value\":2}\n{\"cmd\":\"status\"}\n");
    let (first, second) = (server.event("asked"), server.event("asked"));
    assert_eq!(
        (&first["key"], &first["value"]),
        (&json!("ada"), &json!({ "class": "medic" }))
    );
    server.ok(json!({ "cmd": "answer", "id": second["id"], "refusal": "No." }));
    server.ok(json!({ "cmd": "set", "key": "ada", "class": "medic" }));
    server.ok(json!({ "cmd": "answer", "id": first["id"] }));
    assert_eq!(
        [ada.reply(), ada.reply()],
        [
            json!({ "ok": true }),
            json!({ "ok": false, "code": "refused", "message": "No." })
        ]
    );
    assert_eq!(ada.reply()["players"][0]["class"], "medic");
}

#[test]
fn sides_spawns_and_cameras_work_through_the_programs() {
    let place = Place::new();
    place.write(
        "game.toml",
        "[spawn]\noffset = [0, 0.1, 0]\n[[spawn.points]]\nteam = 'blue'\nposition = [1, 2, 3]\ngroup = 'docks'\n",
    );
    let (mut server, _) = place.serve("--config game.toml");
    let mut ada = place.join("ada");
    for key in ["a", "b", "c"] {
        server.ok(json!({ "cmd": "join", "key": key, "team": "blue" }));
    }
    assert_eq!(
        server.ask(json!({ "cmd": "spawn", "key": "c" })),
        json!({ "ok": true, "position": [1.0, 2.1, 3.0], "rotation": [0.0, 0.0, 0.0, 1.0] })
    );
    assert_eq!(
        server.ok(json!({ "cmd": "can_damage", "attacker": { "faction": "blue" }, "victim": "c" }))
            ["allowed"],
        false
    );
    let moves = server.ok(json!({ "cmd": "rebalance" }))["moves"].take();
    assert_eq!(
        (&moves[0]["key"], &moves[1]["key"], &moves[1]["to"]),
        (&json!("b"), &json!("a"), &json!("red"))
    );
    assert_eq!(
        server.ask(
            json!({ "cmd": "request", "key": "a", "request": { "cmd": "switch", "team": "blue" } })
        )["code"],
        "cooldown"
    );
    assert_eq!(
        ada.ask(json!({ "cmd": "switch", "team": "red" }))["code"],
        "unbalanced"
    );

    server.ok(json!({ "cmd": "spawns", "group": "docks", "active": false }));
    server.ok(json!({ "cmd": "configure", "name": "spawn.offset", "value": [0, 1, 0] }));
    assert_eq!(
        server.ok(json!({ "cmd": "spawn", "key": "c" }))["position"],
        json!(null)
    );

    ada.ok(json!({ "cmd": "spectate" }));
    server
        .ok(json!({ "cmd": "pose", "key": "c", "position": [4, 5, 6], "rotation": [0, 0, 0, 1] }));
    assert_eq!(
        ada.status_when(|status| status["camera"]["position"] == json!([4.0, 5.0, 6.0]))["target"],
        "c"
    );
    assert_eq!(
        server.ok(json!({ "cmd": "watching", "key": "ada" }))["target"],
        "c"
    );
    server.ok(json!({ "cmd": "configure", "name": "spectate.force_camera", "value": "nobody" }));
    assert_eq!(
        ada.ask(json!({ "cmd": "watch", "key": "c" }))["code"],
        "forbidden"
    );
}

#[test]
fn each_bad_line_gets_one_reply_and_changes_nothing() {
    let place = Place::new();
    let (mut server, _) = place.serve("");
    server.ok(json!({ "cmd": "join", "key": "ada" }));
    let too_long = "x".repeat(300_000);
    let too_deep =
        json!({ "cmd": "configure", "name": "a.".repeat(100_000), "value": 1 }).to_string();
    for (line, code, cause) in [
        (&b"hello"[..], "bad_command", "expected value"),
        (b"", "bad_command", "EOF"),
        (b"\xff", "bad_command", "not UTF-8"),
        (too_long.as_bytes(), "bad_command", "limit of 262144 bytes"),
        (too_deep.as_bytes(), "bad_setting", "no setting's name"),
        (
            br#"{"cmd":"dance"}"#,
            "bad_command",
            "unknown variant `dance`",
        ),
        (
            br#"{"cmd":"set","key":"ada","scroe":1}"#,
            "bad_command",
            "unknown field `scroe`",
        ),
        (br#"{"cmd":"round","state":"lvie"}"#, "bad_command", "lvie"),
        (
            br#"{"cmd":"set","key":"ada","score":1,"class":"\n"}"#,
            "invalid",
            "control characters",
        ),
        (br#"{"cmd":"kick","key":"bob"}"#, "unknown_player", "bob"),
        (
            br#"{"cmd":"reserve","key":"bob","seconds":-1}"#,
            "bad_command",
            "negative",
        ),
        (
            br#"{"cmd":"configure","name":"tick_rate","value":30}"#,
            "bad_setting",
            "cannot change",
        ),
        (
            br#"{"cmd":"configure","name":"roster.max","value":30}"#,
            "bad_setting",
            "roster.max",
        ),
    ] {
        server.type_in([line, b"\r\n"].concat());
        let reply = server.reply();
        assert!(
            reply["code"] == code && reply["message"].as_str().unwrap().contains(cause),
            "{reply}"
        );
    }
    assert_eq!(
        server.ok(json!({ "cmd": "status" }))["players"][0]["score"],
        0
    );
}

#[test]
fn words_work_as_people_type_them_and_players_text_stays_text() {
    let place = Place::new();
    let mut server =
        place.start("muster-server serve --bind 127.0.0.1:0 --set policy.auto_assign=false");
    assert!(server.line().starts_with("ready addr=127.0.0.1:"));
    server.type_in("\u{feff}  join ada  --name \"山田 太郎\" \r\n\r\nset ada --score -5\nban troll \"\u{1b}[2J\u{9b}\u{202e}\"\nbans\nkik\nstatus\n");
    let lines: Vec<String> = (0..10).map(|_| server.line()).collect();
    assert_eq!(
        lines[..5],
        [
            "ok",
            "joined key=ada",
            "ok",
            "changed key=ada fields=[\"score\"]",
            r#"ok seated=false: Nobody here has that key or name, so only the key "troll" is banned."#
        ]
    );
    assert_eq!(
        lines[5],
        r#"ok bans=[{"key":"troll","reason":"\u001b[2J\u009b\u202e"}]"#
    );
    assert_eq!(
        lines[6],
        "error code=bad_command: unrecognized subcommand 'kik' (try `help`)"
    );
    assert_eq!(
        lines[8],
        "NAME       STATE    SCORE  DEATHS  RTT  LOSS  SIDE        KEY"
    );
    assert_eq!(
        lines[9],
        "山田 太郎  waiting  -5     0       -    -     unassigned  ada"
    );

    server.type_in("help\n");
    assert_eq!(server.line(), "Commands:");
    drop(server.child.stdin.take());
    assert_eq!(
        place.join("bob").ask(json!({ "cmd": "status" }))["state"],
        "synced",
        "it runs on when its input ends"
    );
}

#[test]
fn the_console_takes_structs_large_integers_and_sides_fields() {
    let place = Place::new();
    let (mut server, _) = place.serve("--set fields.role.audience=server");
    let mut ada = place.join("ada");
    let kit = json!({ "weapon": "rifle", "perks": ["a", 300], "seed": u64::MAX });
    server.ok(json!({ "cmd": "join", "key": "bot", "bot": true }));
    server.ok(json!({ "cmd": "meta", "key": "bot", "field": "kit", "value": kit }));
    server.ok(json!({ "cmd": "meta", "key": "bot", "field": "role", "value": "spy" }));
    server.ok(json!({ "cmd": "meta", "key": "bot", "field": "gone", "value": "1\" 99999999999999999999" }));
    server.ok(json!({ "cmd": "clear_meta", "field": "gone" }));
    server.ok(json!({ "cmd": "meta", "team": "red", "field": "won", "value": u64::MAX }));
    let status = ada.status_when(|status| status["teams"][1]["meta"] == json!({ "won": u64::MAX }));
    assert_eq!(status["players"][1]["meta"], json!({ "kit": kit }));

    server.type_in("{\"cmd\":\"meta\",\"field\":\"huge\",\"value\":[18446744073709551616]}\n");
    assert_eq!(server.reply()["code"], "bad_command");
    server.ok(json!({ "cmd": "remove", "key": "bot" }));
    assert_eq!(ada.event("removed")["row"]["meta"]["kit"], kit);
}

#[test]
fn the_console_runs_a_queue_roles_stand_ins_and_sides() {
    let place = Place::new();
    let (mut server, _) = place
        .serve("--set roster.max_players=3 --set roster.queue=1 --set roster.spectator_seats=1");
    let group =
        server.ok(json!({ "cmd": "reserve", "keys": ["a", "b"], "party": "duo", "seconds": 600 }));
    assert_eq!(group["team"], "blue");
    server.ok(json!({ "cmd": "join", "key": "ada" }));
    server.ok(json!({ "cmd": "join", "key": "coach", "role": "coach", "team": "red" }));
    let mut bob = place.connect("bob");
    assert_eq!(
        bob.event("queued"),
        json!({ "event": "queued", "position": 1 })
    );
    let status = bob.ok(json!({ "cmd": "status" }));
    assert_eq!(
        (&status["state"], &status["position"], &status["players"]),
        (&json!("queued"), &json!(1), &json!([]))
    );

    let captured = server.ok(json!({ "cmd": "capture", "key": "ada" }))["subject"].take();
    server.ok(json!({ "cmd": "disconnect", "key": "ada" }));
    server.ok(json!({ "cmd": "stand_in", "key": "ada" }));
    assert_eq!(
        server.ok(json!({ "cmd": "ban", "key": "ada", "seconds": 5 }))["seated"],
        true
    );
    bob.event("ready");
    let left = server.ok(json!({ "cmd": "departed" }))["players"][0].take();
    assert_eq!(
        (&left["stand_in"], &left["reason"]),
        (&json!(true), &json!("banned"))
    );

    let hit = json!({ "cmd": "can_damage", "attacker": captured, "victim": "bob" });
    assert_eq!(server.ok(hit.clone())["allowed"], false);
    server.ok(json!({ "cmd": "side", "team": "red", "open": false, "friendly_fire": true }));
    assert_eq!(server.ok(hit)["allowed"], true);
    let status = bob.status_when(|status| status["teams"][1]["open"] == false);
    assert_eq!(status["players"][0]["role"], "coach");
    server.ok(json!({ "cmd": "new_match" }));
    assert_eq!(
        server.ok(json!({ "cmd": "departed" }))["players"],
        json!([])
    );
}
