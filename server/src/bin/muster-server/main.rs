//! A dedicated roster server, driven through its standard input and output.

mod commands;
mod config;
mod serve;

use std::fmt::Display;
use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use muster_console as console;
use muster_server::{Issuer, Join, Refusal, Settings, StateDir};

use crate::config::Config;

/// The authoritative player roster of a multiplayer game
#[derive(Parser)]
#[command(name = "muster-server", version)]
enum Cli {
    /// Run a match
    Serve {
        #[command(flatten)]
        common: Common,
        /// Where to listen; the same as --set net.bind=ADDR
        #[arg(long, value_name = "ADDR")]
        bind: Option<SocketAddr>,
        /// Start a new match with the old key and bans
        #[arg(long)]
        fresh: bool,
        /// Speak JSON Lines, and stop when the input ends
        #[arg(long)]
        json: bool,
    },
    /// Print a ticket for one player, whether or not a server runs
    Ticket {
        #[command(flatten)]
        who: commands::Who,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Args)]
struct Common {
    /// A TOML settings file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Set one setting, such as roster.max_players=64
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Where the private key and the saved seats are kept
    #[arg(long, value_name = "DIR", default_value = "muster-state")]
    state_dir: PathBuf,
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
        Cli::Serve {
            common,
            bind,
            fresh,
            json,
        } => {
            let mut config =
                Config::load(common.config.as_deref(), &common.set).map_err(Exit::Usage)?;
            if let Some(bind) = bind {
                config
                    .set("net.bind", bind, "--bind")
                    .map_err(Exit::Usage)?;
            }
            serve::run(config, common.state_dir, fresh, json)
        }
        Cli::Ticket { who, common } => ticket(who.into(), &common),
    }
}

fn ticket(join: Join, common: &Common) -> Result<(), Exit> {
    let config = Config::load(common.config.as_deref(), &common.set).map_err(Exit::Usage)?;
    let settings = config.settings().map_err(Exit::Usage)?;
    // Without the server's settings file, its sides are not known here.
    if config.has_file
        && let Some(side) = &join.team
        && settings.teams.get(side).is_none()
    {
        return Err(Exit::usage(Refusal::UnknownTeam { team: side.clone() }));
    }
    let state = StateDir::open(&common.state_dir).map_err(Exit::failed)?;
    state.check_key_is_there().map_err(Exit::failed)?;
    let addrs = public_addrs(&config, &settings, &state)?;
    let mut issuer = Issuer::new(state.private_key().map_err(Exit::failed)?, addrs[0]);
    for &addr in &addrs[1..] {
        issuer = issuer.also_at(addr);
    }
    let ticket = issuer.mint(join).map_err(Exit::usage)?;
    writeln!(std::io::stdout(), "{}", ticket.to_base64()).map_err(Exit::failed)
}

/// What `net.public_addr` gives, else what `serve` last recorded, else `net.bind`. Never none.
fn public_addrs(
    config: &Config,
    settings: &Settings,
    state: &StateDir,
) -> Result<Vec<SocketAddr>, Exit> {
    let recorded = state.recorded_addrs().map_err(Exit::failed)?;
    let is_set = settings.net.public_addr.is_some() || !settings.net.public_aliases.is_empty();
    if !is_set && !recorded.is_empty() {
        return Ok(recorded);
    }
    // A host name without a port gets the one that the server had.
    let bound = recorded.first().copied().unwrap_or(settings.net.bind);
    let addrs = settings
        .public_addrs(bound)
        .map_err(|error| Exit::Usage(config.explain(&error)))?;
    if addrs.iter().any(|addr| addr.port() == 0) {
        return Err(Exit::usage(
            "setting `net.bind` has port 0, and no server has recorded the port that it got",
        ));
    }
    Ok(addrs)
}
