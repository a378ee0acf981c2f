//! Lines for people and for terminals. Nothing that a player wrote gets through here as an escape.

use std::fmt::Write;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value as Json;
use unicode_width::UnicodeWidthStr;

use muster_shared::{LinkStats, Record, Roster, Tick};

/// Text with control characters, line separators and direction overrides spelled out as `\u001b`.
pub fn printable(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            let _ = write!(safe, "\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// A line of JSON Lines. JSON leaves most of what is not [`printable`] as it is, and spells the rest
/// the same way.
pub fn json_line(value: &impl Serialize) -> String {
    printable(&serde_json::to_string(value).expect("every key is text")) + "\n"
}

/// An event as `joined key=ada`, and a reply as `ok`, its sentence, or its `text`.
pub(super) fn plain_line(value: &Json) -> String {
    if let Some(text) = value["text"].as_str() {
        return text.lines().map(|line| printable(line) + "\n").collect();
    }
    let word = |value: &Json| match value.as_str() {
        Some(text) if !text.is_empty() && !text.contains([' ', '"']) => text.to_owned(),
        _ => value.to_string(),
    };
    let mut line = String::new();
    for (name, value) in value.as_object().into_iter().flatten() {
        let _ = match (name.as_str(), value) {
            ("ok", Json::Bool(ok)) => write!(line, "{}", if *ok { "ok" } else { "error" }),
            ("event", _) => write!(line, "{}", word(value)),
            ("message", Json::String(message)) => write!(line, ": {message}"),
            ("seconds_left", _) => Ok(()),
            _ => write!(line, " {name}={}", word(value)),
        };
    }
    printable(&line) + "\n"
}

/// `alive`, `dead`, `waiting`, `held 42 s` or `stand-in 42 s`. It always starts with a Latin letter: placed after a name,
/// that keeps a terminal from drawing the numbers that follow into a right-to-left run.
pub fn seat_state(record: &Record, time_until: impl Fn(Tick) -> Duration) -> String {
    match record.held_until {
        Some(until) => {
            let held = if record.stand_in { "stand-in" } else { "held" };
            format!("{held} {} s", time_until(until).as_secs_f32().ceil())
        }
        None if record.alive => "alive".into(),
        None if record.team.is_playing() && record.deaths > 0 => "dead".into(),
        None => "waiting".into(),
    }
}

/// The roster in straight columns.
pub fn roster_table(
    roster: &Roster,
    time_until: impl Fn(Tick) -> Duration,
    link: impl Fn(&Record) -> Option<LinkStats>,
) -> String {
    let header = [
        "NAME", "STATE", "SCORE", "DEATHS", "RTT", "LOSS", "SIDE", "KEY",
    ]
    .map(String::from);
    let mut rows = vec![header];
    for record in roster.iter() {
        let (rtt, loss) = match link(record) {
            Some(link) => (
                format!("{} ms", link.rtt.as_millis()),
                format!("{:.0}%", link.loss * 100.0),
            ),
            None if record.bot => ("bot".into(), "-".into()),
            None => ("-".into(), "-".into()),
        };
        rows.push([
            printable(&record.name),
            seat_state(record, &time_until),
            record.score.to_string(),
            record.deaths.to_string(),
            rtt,
            loss,
            printable(&record.team),
            printable(&record.key),
        ]);
    }
    aligned(&rows)
}

/// Pads by width on the screen, which `format!` does not know.
fn aligned<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> String {
    let mut widths = [0; COLUMNS];
    for row in rows {
        for (column, cell) in row.iter().enumerate() {
            widths[column] = widths[column].max(cell.width());
        }
    }
    let mut table = String::new();
    for row in rows {
        let mut line = String::new();
        for (column, cell) in row.iter().enumerate() {
            line.push_str(cell);
            line.push_str(&" ".repeat(widths[column] - cell.width() + 2));
        }
        table.push_str(line.trim_end());
        table.push('\n');
    }
    table
}
