//! `muster-server ticket`.

use std::io::Write;
use std::net::SocketAddr;

use clap::Args;
use muster_server::{Issuer, Join, PrivateKey, Refusal, Settings, StateDir};

use crate::commands::Who;
use crate::config::Config;
use crate::{Common, Exit};

#[derive(Args)]
#[group(skip)]
pub struct Flags {
    #[command(flatten)]
    who: Who,
    #[command(flatten)]
    common: Common,
    /// The GameServer's name, for a server that runs with --agones
    #[arg(long = "match", value_name = "NAME")]
    match_name: Option<String>,
}

pub fn run(flags: Flags) -> Result<(), Exit> {
    let join = Join::from(flags.who);
    let config = flags.common.config()?;
    let settings = config.settings().map_err(Exit::Usage)?;
    // Without the server's settings file, its sides are not known here.
    if config.has_file
        && let Some(side) = &join.team
        && settings.teams.get(side).is_none()
    {
        return Err(Exit::usage(Refusal::UnknownTeam { team: side.clone() }));
    }
    let state = StateDir::existing(&flags.common.state.state_dir);
    let given = flags.common.given_key()?;
    let is_given = given.is_some();
    let mut key = private_key(given, &flags.common, state.as_ref())?;
    if let Some(name) = &flags.match_name {
        key = key.for_match(name);
    } else if !is_given && state.as_ref().is_some_and(StateDir::last_used_another_key) {
        return Err(Exit::failed(
            "the last server here did not use private.key as it is: give its --key-file, or its --match",
        ));
    }
    let addrs = public_addrs(&config, &settings, state.as_ref())?;
    let mut issuer = Issuer::new(key, addrs[0]);
    for &addr in &addrs[1..] {
        issuer = issuer.also_at(addr);
    }
    let ticket = issuer.mint(join).map_err(Exit::usage)?;
    writeln!(std::io::stdout(), "{}", ticket.to_base64()).map_err(Exit::failed)
}

/// It never makes one, since no server would have that.
fn private_key(
    given: Option<PrivateKey>,
    common: &Common,
    state: Option<&StateDir>,
) -> Result<PrivateKey, Exit> {
    let key = match (given, state) {
        (None, Some(state)) => state.existing_key().map_err(Exit::failed)?,
        (given, _) => given,
    };
    key.ok_or_else(|| {
        Exit::Failed(format!(
            "{} has no private.key: give the server's --state-dir or --key-file, or run `serve` here first",
            common.state.state_dir.display()
        ))
    })
}

/// What `net.public_addr` gives, else what `serve` last recorded, else a `net.bind` that is set. Never none.
fn public_addrs(
    config: &Config,
    settings: &Settings,
    state: Option<&StateDir>,
) -> Result<Vec<SocketAddr>, Exit> {
    let recorded = match state {
        Some(state) => state.recorded_addrs().map_err(Exit::failed)?,
        None => Vec::new(),
    };
    if !settings.net.has_public_addr() {
        if !recorded.is_empty() {
            return Ok(recorded);
        }
        if !config.is_set("net.bind") {
            return Err(Exit::usage(
                "no server has recorded its address here: give it with --set net.public_addr=ADDR",
            ));
        }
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
