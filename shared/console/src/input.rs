//! Lines from standard input, and the commands in them.

use std::io::{self, BufRead, BufReader, Read};
use std::thread;
use std::time::{Duration, Instant};

use clap::error::ErrorKind;
use clap::{Command, Subcommand};
use crossbeam_channel::{Receiver, RecvTimeoutError};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::text_file::decoded;
use super::{Failure, Reply};
use muster_shared::{Refusal, limits};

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
            let mut stdin = BufReader::new(decoded(io::stdin()));
            while let Some(line) = read_line(&mut stdin) {
                if sender.send(line).is_err() {
                    break;
                }
            }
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
    let mut limited = input.take(limits::LINE_BYTES as u64 + 1);
    let len = limited.read_until(b'\n', &mut line).ok()?;
    if len == 0 {
        return None;
    }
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
    let line = line.map_err(|failure| Some(Err(failure)))?;
    if is_json {
        return parse_json(line.trim()).map_err(|error| Some(Err(Failure::bad_command(error))));
    }
    let Some(words) = shlex::split(line.trim()) else {
        let failure = Failure::bad_command("A quotation mark is not closed.");
        return Err(Some(Err(failure)));
    };
    if words.is_empty() {
        return Err(None);
    }
    parse_words(words).map_err(|error| Some(help_or_failure(&error)))
}

fn parse_json<C: DeserializeOwned>(line: &str) -> serde_json::Result<C> {
    // Through an object, because serde would also take a command from an array.
    let object: serde_json::Map<_, _> = serde_json::from_str(line)?;
    check_integers(line).map_err(serde::de::Error::custom)?;
    serde_json::from_value(object.into())
}

fn parse_words<C: Subcommand>(words: Vec<String>) -> Result<C, clap::Error> {
    let grammar = C::augment_subcommands(Command::new("console"))
        .multicall(true)
        .about("")
        .help_template("{all-args}");
    let matches = grammar.try_get_matches_from(words)?;
    C::from_arg_matches(&matches)
}

/// clap hands over the help that was asked for as an error too.
fn help_or_failure(error: &clap::Error) -> Reply {
    let message = error.to_string();
    if error.kind() == ErrorKind::DisplayHelp {
        return Ok(json!({ "text": message }));
    }
    // The first paragraph is the cause. The others are tips and usage.
    let mut paragraphs = message.trim_start_matches("error: ").split("\n\n");
    let cause = paragraphs.next().unwrap_or_default();
    let one_line = cause.split_whitespace().collect::<Vec<_>>().join(" ");
    Err(Failure::bad_command(format!("{one_line} (try `help`)")))
}

/// A command's `seconds`.
pub fn seconds(seconds: f64) -> Result<Duration, Refusal> {
    Duration::try_from_secs_f64(seconds)
        .map_err(|_| Refusal::invalid("`seconds` is a number, 0 or more"))
}

/// A typed word as a value: `3` is a number, `null` is null, and `medic` is text.
pub fn json_or_text(word: &str) -> Result<Json, String> {
    match serde_json::from_str(word) {
        Ok(json) => check_integers(word).map(|()| json),
        Err(_) => Ok(word.into()),
    }
}

/// Refuses valid JSON that has an integer beyond 64 bits, which serde_json would round to a float.
fn check_integers(json: &str) -> Result<(), String> {
    let unescaped = json.replace("\\\\", "").replace("\\\"", "");
    let outside_strings = unescaped.split('"').step_by(2);
    let is_part_of_number = |c: char| c.is_ascii_digit() || "+-.eE".contains(c);
    for number in outside_strings.flat_map(|text| text.split(|c| !is_part_of_number(c))) {
        let is_integer = !number.is_empty() && !number.contains(['.', 'e', 'E']);
        if is_integer && number.parse::<i64>().is_err() && number.parse::<u64>().is_err() {
            return Err("an integer does not fit in 64 bits".into());
        }
    }
    Ok(())
}
