//! A client for a Muster server: a live scoreboard on a terminal, and lines anywhere else.

mod connect;
mod lines;
mod scoreboard;
mod terminal;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{ArgGroup, Parser};
use muster_client::{Connection, Event, Refusal, State};
use muster_console as console;

const FRAME: Duration = Duration::from_micros(16_667);

/// Joins a Muster server, and shows its roster
#[derive(Parser)]
#[command(name = "muster-client", version)]
#[command(group = ArgGroup::new("way_in").args(["ticket", "guest", "resume"]).required(true).multiple(true))]
struct Cli {
    /// A file that holds a ticket
    #[arg(long, value_name = "FILE")]
    ticket: Option<PathBuf>,
    /// Join a server that admits guests
    #[arg(long, value_name = "HOST:PORT")]
    guest: Option<String>,
    /// A guest's name
    #[arg(long)]
    name: Option<String>,
    /// The server's password for guests
    #[arg(long, value_name = "TEXT", requires = "guest")]
    password: Option<String>,
    /// Where to keep what takes the seat back after a restart [a guest's default: one file for each server and name]
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    /// The game's version, which must equal the server's
    #[arg(long, value_name = "VERSION")]
    game_version: Option<String>,
    /// Speak JSON Lines
    #[arg(long)]
    json: bool,
}

/// Why the program ends early.
struct Exit {
    code: u8,
    message: String,
}

impl Exit {
    /// Bad flags, or a bad ticket file.
    fn usage(error: impl ToString) -> Self {
        Self {
            code: 2,
            message: error.to_string(),
        }
    }

    fn failed(error: impl ToString) -> Self {
        Self {
            code: 1,
            message: error.to_string(),
        }
    }
}

fn main() -> ExitCode {
    let Err(Exit { code, message }) = run(&Cli::parse()) else {
        return ExitCode::SUCCESS;
    };
    let _ = writeln!(io::stderr(), "error: {}", console::printable(&message));
    code.into()
}

fn run(cli: &Cli) -> Result<(), Exit> {
    let is_signalled = console::stop_signal().map_err(Exit::failed)?;
    let connection = connect::connect(cli).inspect_err(|exit| {
        if cli.json {
            let mut output = console::Output::start(true);
            output.write(&console::event(&Event::Closed {
                reason: Refusal::invalid(&exit.message),
            }));
            output.finish();
        }
    })?;
    let mut client = Client {
        connection,
        updated_at: Instant::now(),
    };
    if !cli.json && io::stdout().is_terminal() && io::stdin().is_terminal() {
        terminal::run(&mut client, is_signalled).map_err(Exit::failed)?;
    } else {
        let _logging = console::start_logging();
        lines::run(&mut client, cli.json, is_signalled);
    }
    match client.closed() {
        None | Some(Refusal::Left | Refusal::Quit) => Ok(()),
        Some(reason) => Err(Exit::failed(reason)),
    }
}

/// A connection on the wall clock.
struct Client {
    connection: Connection,
    updated_at: Instant,
}

impl Client {
    fn update(&mut self) {
        let now = Instant::now();
        self.connection.update(now - self.updated_at);
        self.updated_at = now;
    }

    fn next_frame(&self) -> Instant {
        (self.updated_at + FRAME).max(Instant::now() + FRAME / 8)
    }

    fn closed(&self) -> Option<&Refusal> {
        if let State::Closed(reason) = self.connection.mirror().state() {
            Some(reason)
        } else {
            None
        }
    }
}
