//! A client for a Muster server: a live scoreboard on a terminal, and lines anywhere else.

mod lines;
mod scoreboard;
mod terminal;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{ArgGroup, Parser};
use muster_client::{ConnectError, Connection, ConnectionBuilder, Event, Refusal, State, Ticket};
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
    /// Where to keep what takes the seat back after a restart; it is tried first
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    /// The game's version, which must equal the server's
    #[arg(long, value_name = "VERSION")]
    game_version: Option<String>,
    /// Speak JSON Lines
    #[arg(long)]
    json: bool,
}

/// An exit code, and why.
type Exit = (u8, String);

fn main() -> ExitCode {
    let Err((code, message)) = run(&Cli::parse()) else {
        return ExitCode::SUCCESS;
    };
    let _ = writeln!(io::stderr(), "error: {}", console::printable(&message));
    code.into()
}

fn run(cli: &Cli) -> Result<(), Exit> {
    let failed = |error: io::Error| (1, error.to_string());
    let is_signalled = console::stop_signal().map_err(failed)?;
    let connection = connect(cli).inspect_err(|(_, message)| {
        if cli.json {
            let mut output = console::Output::start(true);
            output.write(&console::event(&Event::Closed {
                reason: Refusal::invalid(message),
            }));
            output.finish();
        }
    })?;
    let mut client = Client {
        connection,
        updated_at: Instant::now(),
    };
    if !cli.json && io::stdout().is_terminal() && io::stdin().is_terminal() {
        terminal::run(&mut client, is_signalled).map_err(failed)?;
    } else {
        let _logging = console::start_logging();
        lines::run(&mut client, cli.json, is_signalled);
    }
    match client.closed() {
        None | Some(Refusal::Left | Refusal::Quit) => Ok(()),
        Some(reason) => Err((1, reason.to_string())),
    }
}

fn connect(cli: &Cli) -> Result<Connection, Exit> {
    let mut builder =
        Connection::builder().game_version(cli.game_version.as_deref().unwrap_or_default());
    // The resume file may do without the ticket, which a careful script deletes after use.
    let (ticket, ticket_error) = match cli.ticket.as_deref().map(read_ticket).transpose() {
        Ok(ticket) => (ticket, None),
        Err(message) if cli.guest.is_none() => (None, Some((2, message))),
        Err(message) => return Err((2, message)),
    };
    builder = ticket.into_iter().fold(builder, ConnectionBuilder::ticket);
    if let Some(host) = &cli.guest {
        builder = builder.guest(host.trim(), cli.name.as_deref().unwrap_or_default());
    }
    if let Some(path) = &cli.resume {
        builder = builder.resume_file(path);
    }
    builder
        .connect()
        .map_err(|error| match (&error, ticket_error, &cli.resume) {
            (ConnectError::NoWayIn, Some(exit), _) => exit,
            (ConnectError::NoWayIn, _, Some(path)) => (1, format!("{}: {error}", path.display())),
            (ConnectError::Resolve(_), ..) => (
                2,
                format!(
                    "--guest {}: {error}",
                    cli.guest.as_deref().unwrap_or_default()
                ),
            ),
            _ => (1, error.to_string()),
        })
}

fn read_ticket(path: &Path) -> Result<Ticket, String> {
    let text = console::read_text(path).map_err(|error| error.to_string())?;
    text.parse()
        .map_err(|error| format!("{}: {error}", path.display()))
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
