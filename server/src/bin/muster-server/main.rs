//! A dedicated roster server, driven through its standard input and output.

mod attach;
mod commands;
mod config;
mod metrics;
mod serve;
mod session;
mod ticket;

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use muster_console as console;
use muster_server::PrivateKey;

use crate::config::Config;

/// The authoritative player roster of a multiplayer game
#[derive(Parser)]
#[command(name = "muster-server", version)]
enum Cli {
    /// Run a match
    Serve(serve::Flags),
    /// Print a ticket for one player, whether or not a server runs
    Ticket(ticket::Flags),
    /// Give commands to a running server, and see its events
    Console {
        #[command(flatten)]
        state: State,
        /// Speak JSON Lines
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args)]
struct State {
    /// Where the private key and the saved seats are kept
    #[arg(long, value_name = "DIR", default_value = "muster-state")]
    state_dir: PathBuf,
}

#[derive(Args)]
struct Common {
    /// A TOML settings file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Set one setting, such as roster.max_players=64
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    state: State,
    /// A file with the private key in base64, in place of the state directory's
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
}

impl Common {
    fn config(&self) -> Result<Config, Exit> {
        Config::load(self.config.as_deref(), &self.set).map_err(Exit::Usage)
    }

    fn given_key(&self) -> Result<Option<PrivateKey>, Exit> {
        let Some(path) = &self.key_file else {
            return Ok(None);
        };
        let text = console::read_text(path).map_err(Exit::usage)?;
        let key = text
            .parse()
            .map_err(|error| Exit::Usage(format!("{}: {error}", path.display())))?;
        Ok(Some(key))
    }
}

/// Why the program ends early.
enum Exit {
    /// Bad flags or settings.
    Usage(String),
    Failed(String),
}

impl Exit {
    fn usage(error: impl Display) -> Self {
        Self::Usage(error.to_string())
    }

    fn failed(error: impl Display) -> Self {
        Self::Failed(error.to_string())
    }
}

fn main() -> ExitCode {
    let (code, message) = match run(Cli::parse()) {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Exit::Usage(message)) => (2, message),
        Err(Exit::Failed(message)) => (1, message),
    };
    let lines: Vec<_> = message.lines().map(console::printable).collect();
    let _ = writeln!(std::io::stderr(), "error: {}", lines.join("\n"));
    code.into()
}

fn run(cli: Cli) -> Result<(), Exit> {
    match cli {
        Cli::Serve(flags) => serve::run(&flags),
        Cli::Ticket(flags) => ticket::run(flags),
        Cli::Console { state, json } => attach::run(&state.state_dir, json).map_err(Exit::failed),
    }
}
