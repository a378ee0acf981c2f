//! A JSON command, from the pipe of a real `muster-server` to its reply.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use divan::{Bencher, bench};
use serde_json::{Value as Json, json};

use crate::fixture::{SIZES, in_turn, rows};

fn time_command(bencher: Bencher, size: usize, command: impl Fn(&str, u64) -> Json) {
    let program = escargot::CargoBuild::new()
        .package("muster-server")
        .bin("muster-server")
        .release()
        .run()
        .unwrap();
    let (directory, seats) = (
        tempfile::tempdir().unwrap(),
        format!("roster.max_players={size}"),
    );
    let mut server = program.command();
    server
        .args(["serve", "--json", "--bind", "127.0.0.1:0", "--set", &seats])
        .current_dir(&directory);
    let mut server = server
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut input, mut lines) = (
        server.stdin.take().unwrap(),
        BufReader::new(server.stdout.take().unwrap()).lines(),
    );
    let mut ask = move |command: Json| {
        input.write_all(format!("{command}\n").as_bytes()).unwrap();
        let reply = lines
            .by_ref()
            .map(Result::unwrap)
            .find(|line| line.starts_with(r#"{"ok""#));
        assert!(reply.unwrap().starts_with(r#"{"ok":true"#));
    };

    let rows = rows(size);
    rows.iter().for_each(|row| {
        ask(json!({ "cmd": "join", "key": row.key, "name": row.name, "bot": true }))
    });
    let (mut next_row, mut turn) = (in_turn(&rows), 0);
    bencher.bench_local(move || {
        turn += 1;
        ask(command(&next_row().key, turn));
    });
    // Its input has ended with the closure.
    server.wait().unwrap();
}

#[bench(args = SIZES)]
fn set(bencher: Bencher, size: usize) {
    time_command(
        bencher,
        size,
        |key, turn| json!({ "cmd": "set", "key": key, "score": turn }),
    );
}

#[bench(args = SIZES, sample_size = 1)]
fn status(bencher: Bencher, size: usize) {
    time_command(bencher, size, |_, _| json!({ "cmd": "status" }));
}
