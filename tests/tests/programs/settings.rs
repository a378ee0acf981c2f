use serde_json::json;

use crate::process::{Place, outcome};

#[test]
fn a_bad_setting_is_named_with_where_it_came_from() {
    let place = Place::new();
    place.write("typo.toml", "[roster]\nmax_player = 4\n");
    place.write("broken.toml", "[roster\n");
    place.write(
        "sides.toml",
        "[[teams.sides]]\nid = 'a'\n[[teams.sides]]\nid = 'a'\n",
    );
    for (flags, cause) in [
        (
            "--config typo.toml",
            "setting `roster.max_player` (from typo.toml): unknown field",
        ),
        ("--config broken.toml", "broken.toml"),
        ("--config missing.toml", "missing.toml"),
        (
            "--config sides.toml",
            "setting `teams` (from sides.toml): the id \"a\" is used twice",
        ),
        (
            "--set policy.max_difference=0",
            "setting `policy.max_difference` (from --set) must be from 1 to",
        ),
        (
            "--set policy.victim=youngest",
            "setting `policy.victim` (from --set): unknown variant",
        ),
        ("--set tick_rate", "--set takes NAME=VALUE"),
        ("--bind 0.0.0.0:0", "setting `net.public_addr` is required"),
    ] {
        let (code, stdout, stderr) = place.run(&format!("muster-server serve {flags}"));
        assert!(
            (code, stdout.as_str()) == (2, "") && stderr.contains(cause),
            "{flags}: {stderr}"
        );
    }
    let (code, _, stderr) = outcome(
        place
            .command("muster-server serve")
            .env("MUSTER_ROSTER__MAX_PLAYERS", "many"),
    );
    assert!(
        code == 2
            && stderr
                .contains("`roster.max_players` (from the variable MUSTER_ROSTER__MAX_PLAYERS)"),
        "{stderr}"
    );
}

#[test]
fn later_layers_win_and_a_ticket_names_the_public_address() {
    let place = Place::new();
    place.write("key", muster_server::PrivateKey::generate().to_base64());
    place.write("game.toml", "[net]\npublic_addr = '127.0.0.1:1'\n");
    let port = |flags: &str, variable: Option<&str>| {
        let mut command =
            place.command(&format!("muster-server ticket ada --key-file key {flags}"));
        command.envs(variable.map(|addr| ("MUSTER_NET__PUBLIC_ADDR", addr)));
        outcome(&mut command)
            .1
            .parse::<muster_server::Ticket>()
            .unwrap()
            .server_addr()
            .port()
    };
    assert_eq!(port("--set net.bind=127.0.0.1:5000", None), 5000);
    assert_eq!(port("--config game.toml", None), 1);
    assert_eq!(port("--config game.toml", Some("127.0.0.1:2")), 2);
    assert_eq!(
        port(
            "--config game.toml --set net.public_addr=127.0.0.1:3",
            Some("127.0.0.1:2")
        ),
        3
    );
}

#[test]
fn single_settings_override_a_preset() {
    let place = Place::new();
    let (mut server, _) = place
        .serve("--set policy.switch_cooldown_sec=7 --set policy.preset=competitive --set game_version=1.10");
    let switch = |team| json!({ "cmd": "request", "key": "ada", "request": { "cmd": "switch", "team": team } });
    server.ok(json!({ "cmd": "join", "key": "ada" }));
    server.ok(switch("red"));
    assert!(
        server.ask(switch("blue"))["seconds_left"]
            .as_u64()
            .is_none_or(|left| left <= 7)
    );
    server.ok(json!({ "cmd": "round", "state": "live" }));
    assert_eq!(server.ask(switch("blue"))["code"], "round_live");
    assert_eq!(
        place.connect("bob").event("closed")["message"],
        r#"The server runs game version "1.10", and this client ""."#
    );
}

#[test]
fn files_work_as_windows_saves_them() {
    let place = Place::new();
    let utf16 = |text: &str| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>()
    };
    place.write(
        "game.toml",
        "\u{feff}[teams]\r\n  preset = \"free_for_all\"  \r\n",
    );
    let (mut server, _) = place.serve("--config game.toml");
    let ticket = server.ok(json!({ "cmd": "ticket", "key": "ada" }))["ticket"].take();
    place.write(
        "ticket.txt",
        utf16(&format!(" {} \r\n", ticket.as_str().unwrap())),
    );
    let mut ada = place.start("muster-client --json --ticket ticket.txt");
    ada.event("ready");
    assert_eq!(
        ada.ok(json!({ "cmd": "status" }))["players"][0]["team"],
        "players"
    );

    place.write("empty.txt", "");
    assert_eq!(
        place.run("muster-client --ticket empty.txt"),
        (
            2,
            String::new(),
            "error: empty.txt: the ticket is empty\n".into()
        )
    );
}
