//! Lines from standard input, and the commands in them.

use std::io::{self, BufRead, BufReader, Read};
use std::thread;
use std::time::Instant;

use clap::error::ErrorKind;
use clap::{Command, Subcommand};
use crossbeam_channel::{Receiver, RecvTimeoutError};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::{Failure, Reply};
use muster_shared::limits;

/// A line, or why it could not be read.
pub type Line = Result<String, Failure>;

/// Standard input, read on a thread of its own.
pub struct Input {
    lines: Receiver<Line>,
    has_ended: bool,
}

impl Input {
    /// Starts reading.
    pub fn start() -> Self {
        let (sender, lines) = crossbeam_channel::bounded(64);
        thread::spawn(move || {
            let mut stdin = BufReader::new(super::decoded(io::stdin()));
            std::iter::from_fn(|| read_line(&mut stdin)).try_for_each(|line| sender.send(line))
        });
        Self {
            lines,
            has_ended: false,
        }
    }

    /// The next line, unless `deadline` comes first. With `is_wanted` off, it only waits.
    pub fn line_before(&mut self, deadline: Instant, is_wanted: bool) -> Option<Line> {
        if is_wanted && Instant::now() < deadline {
            match self.lines.recv_deadline(deadline) {
                Ok(line) => return Some(line),
                Err(error) => self.has_ended = error == RecvTimeoutError::Disconnected,
            }
        }
        thread::sleep(deadline.saturating_duration_since(Instant::now()));
        None
    }

    /// Whether every line has been handed out, and there will be no more.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }
}

fn read_line(input: &mut impl BufRead) -> Option<Line> {
    let mut line = Vec::new();
    input
        .take(limits::LINE_BYTES as u64 + 1)
        .read_until(b'\n', &mut line)
        .ok()
        .filter(|len| *len > 0)?;
    if line.len() > limits::LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
        return Some(Err(Failure::bad_command(format_args!(
            "The line is over the limit of {} bytes.",
            limits::LINE_BYTES
        ))));
    }
    Some(String::from_utf8(line).map_err(|_| Failure::bad_command("The line is not UTF-8.")))
}

/// A line's command, or the reply to a line that holds none. Only a blank line of words gets neither.
pub fn parse<C: Subcommand + DeserializeOwned>(
    line: Line,
    is_json: bool,
) -> Result<C, Option<Reply>> {
    let refuse = |problem: &dyn std::fmt::Display| Some(Err(Failure::bad_command(problem)));
    let line = line.map_err(|failure| Some(Err(failure)))?;
    if is_json {
        // Through an object, because serde would also take a command from an array.
        let object = serde_json::from_str::<serde_json::Map<_, _>>(line.trim());
        return object
            .and_then(|object| serde_json::from_value(object.into()))
            .map_err(|error| refuse(&error));
    }
    let words =
        shlex::split(line.trim()).ok_or_else(|| refuse(&"A quotation mark is not closed."))?;
    if words.is_empty() {
        return Err(None);
    }
    let grammar = C::augment_subcommands(Command::new("console"))
        .multicall(true)
        .about("")
        .help_template("{all-args}");
    grammar
        .try_get_matches_from(words)
        .and_then(|matches| C::from_arg_matches(&matches))
        .map_err(|error| match error.kind() {
            ErrorKind::DisplayHelp => Some(Ok(json!({ "text": error.to_string() }))),
            _ => {
                let message = error.to_string();
                let cause = message
                    .trim_start_matches("error: ")
                    .split("\n\n")
                    .next()
                    .unwrap_or_default();
                refuse(&format_args!(
                    "{} (try `help`)",
                    cause.split_whitespace().collect::<Vec<_>>().join(" ")
                ))
            }
        })
}

/// A typed word as a value: `3` is a number, `null` is null, and `medic` is text.
pub fn json_or_text(word: &str) -> Result<Json, std::convert::Infallible> {
    Ok(serde_json::from_str(word).unwrap_or_else(|_| word.into()))
}
