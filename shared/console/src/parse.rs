//! The command in a line.

use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Command, Subcommand};
use muster_shared::Refusal;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::{Failure, Line, Reply, words};

/// A line's command, or the reply to a line that holds none. Only a blank line of words gets neither.
pub fn parse<C: Subcommand + DeserializeOwned>(
    line: Line,
    is_json: bool,
) -> Result<C, Option<Reply>> {
    let line = line.map_err(|failure| Some(Err(failure)))?;
    if is_json {
        return parse_json(line.trim()).map_err(|error| Some(Err(Failure::bad_command(error))));
    }
    let words = words::split(&line).map_err(|problem| Some(Err(Failure::bad_command(problem))))?;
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

/// A typed word as a value: `3` is a number, `null` is null, and `medic` is text. A number that would
/// not read back as it was typed, such as `1.10`, may have been meant as either, and is refused.
pub fn json_or_text(word: &str) -> Result<Json, String> {
    let Ok(json) = serde_json::from_str::<Json>(word) else {
        return Ok(word.into());
    };
    check_integers(word)?;
    let read_back = json.to_string();
    // A float is printed with an exponent when it is very large or small, and typed without.
    let is_as_typed = read_back == word
        || json
            .as_f64()
            .is_some_and(|number| number.to_string() == word);
    if json.is_number() && !is_as_typed {
        return Err(format!(
            "write {read_back} for the number, or '\"{word}\"' for the text"
        ));
    }
    Ok(json)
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
