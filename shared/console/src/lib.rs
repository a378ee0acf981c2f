//! What the two programs share: commands in, as JSON Lines or as words, and replies and events out.
//! Games have no use for it.

mod input;
mod json;
mod output;
mod text;

use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Subcommand;
use serde::Deserialize;
use serde_json::Value as Json;
use tracing_subscriber::EnvFilter;

pub use self::input::{Input, Line, json_or_text, parse};
pub use self::json::{Failure, Reply, describe, event, pose, reply};
pub use self::output::Output;
pub use self::text::{printable, roster_table, seat_state};
use muster_shared::udp::files;
use muster_shared::{Refusal, Request};

/// The most that is read of a settings file or a ticket file.
const TEXT_FILE_BYTES: u64 = 8 * 1024 * 1024;

/// A client's commands, which the server's `request` takes too.
#[derive(Clone, Debug, Subcommand, Deserialize)]
#[serde(tag = "cmd", rename_all = "snake_case", deny_unknown_fields)]
pub enum ClientCommand {
    /// Show the roster
    Status,
    /// Send a request that the game defines
    Ask {
        /// JSON, or plain text
        #[arg(value_parser = json_or_text, allow_hyphen_values = true)]
        value: Json,
    },
    /// Ask to go to a side
    Switch {
        /// The side's id
        team: String,
    },
    /// Become a spectator
    Spectate,
    /// Stop spectating
    Play,
    /// Watch a player
    Watch {
        /// Their key
        key: String,
    },
    /// Watch the next player
    Next,
    /// Watch the previous player
    Previous,
    /// Watch nobody
    Stop,
    /// Give up the seat
    Leave,
    /// Disconnect, and leave the seat held
    Quit,
}

impl ClientCommand {
    /// The request that it stands for. `status` and `quit` are none.
    pub fn request(&self) -> Result<Request, Refusal> {
        match self {
            Self::Ask { value } => Request::ask(value),
            Self::Switch { team } => Request::switch(team),
            Self::Watch { key } => Request::watch(key),
            Self::Spectate => Ok(Request::Spectate),
            Self::Play => Ok(Request::Play),
            Self::Next => Ok(Request::Next),
            Self::Previous => Ok(Request::Previous),
            Self::Stop => Ok(Request::Stop),
            Self::Leave => Ok(Request::Leave),
            Self::Status | Self::Quit => {
                Err(Refusal::invalid("`status` and `quit` are not requests"))
            }
        }
    }
}

/// A text file, in UTF-8 or in whatever its byte-order mark says. An error names the path.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    let read = |file| {
        decoded(file)
            .take(TEXT_FILE_BYTES + 1)
            .read_to_string(&mut text)
    };
    match std::fs::File::open(path).and_then(read) {
        Ok(len) if len as u64 <= TEXT_FILE_BYTES => Ok(text),
        Ok(_) => Err(files::at(
            path,
            io::Error::other(format!("it is over the limit of {TEXT_FILE_BYTES} bytes")),
        )),
        Err(error) => Err(files::at(path, error)),
    }
}

fn decoded(reader: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytes::new(reader)
}

/// Logs to standard error as `RUST_LOG` says, until the guard is dropped. Lines that nobody reads are
/// dropped rather than waited for.
pub fn start_logging() -> impl Sized {
    let (writer, guard) = tracing_appender::non_blocking::NonBlockingBuilder::default()
        .buffered_lines_limit(4096)
        .finish(io::stderr());
    let wanted = std::env::var("RUST_LOG").unwrap_or_else(|_| "info".into());
    // renet and renetcode log an error for each bad packet, which would let anybody fill the disk.
    let filter = EnvFilter::new(format!("renet=off,renetcode=off,{wanted}"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(writer)
        .with_ansi(io::stderr().is_terminal())
        .init();
    guard
}

/// Gives a function that says whether Ctrl-C or SIGTERM has come.
pub fn stop_signal() -> io::Result<impl Fn() -> bool> {
    let stopping = Arc::new(AtomicBool::new(false));
    let flag = stopping.clone();
    ctrlc::set_handler(move || flag.store(true, Ordering::Relaxed)).map_err(io::Error::other)?;
    Ok(move || stopping.load(Ordering::Relaxed))
}
