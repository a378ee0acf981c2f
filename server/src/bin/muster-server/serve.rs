//! The server's loop: ticks on time, and commands between them.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{io, iter};

use clap::Args;
use muster_console::{self as console, Failure, Input, Output};
use muster_server::{Agones, Authority, Event, Host, HostError, Settings};
use muster_shared::udp::files;
use serde_json::json;

use crate::attach::Listener;
use crate::commands::Context;
use crate::config::Config;
use crate::metrics::Metrics;
use crate::session::Session;
use crate::{Common, Exit};

/// Consoles that may be attached at once.
const CONSOLES: usize = 16;

#[derive(Args)]
#[group(skip)]
pub struct Flags {
    #[command(flatten)]
    common: Common,
    /// Where to listen; the same as --set net.bind=ADDR
    #[arg(long, value_name = "ADDR")]
    bind: Option<SocketAddr>,
    /// Start a new match with the old key and bans
    #[arg(long)]
    fresh: bool,
    /// Take over the match that another server has exported
    #[arg(long, value_name = "FILE")]
    import: Option<PathBuf>,
    /// Serve figures for Prometheus on this address
    #[arg(long, value_name = "ADDR")]
    metrics: Option<SocketAddr>,
    /// Run as an Agones GameServer
    #[arg(long)]
    agones: bool,
    /// Speak JSON Lines, and stop when the input ends
    #[arg(long)]
    json: bool,
}

struct Server {
    context: Context,
    /// Standard input and output.
    own: Session,
    attached: Vec<Session>,
    listener: Option<Listener>,
    metrics: Option<Metrics>,
    agones: Option<Agones>,
}

pub fn run(flags: &Flags) -> Result<(), Exit> {
    let mut config = flags.common.config()?;
    if let Some(bind) = flags.bind {
        config
            .set("net.bind", bind, "--bind")
            .map_err(Exit::Usage)?;
    }
    let settings = config.settings().map_err(Exit::Usage)?;
    let is_signalled = console::stop_signal().map_err(Exit::failed)?;
    let _logging = console::start_logging();
    let tick_length = settings.tick_length();
    let mut server = Server::start(flags, config, settings)?;

    let mut last_tick = Instant::now();
    let mut next_tick = last_tick;
    while !server.context.host.is_stopped() {
        // A server that has fallen behind still leaves some time for commands.
        next_tick = (next_tick + tick_length).max(Instant::now() + tick_length / 8);
        server.obey_until(next_tick);
        if is_signalled() {
            server.context.quit("as signalled");
        } else if flags.json && server.own.output.is_closed() {
            server.context.quit("standard output is closed");
        } else if flags.json && server.own.input.has_ended() {
            server.context.quit("standard input has ended");
        }
        let now = Instant::now();
        server.tick(now - last_tick);
        last_tick = now;
    }
    server.finish()
}

fn bind(
    flags: &Flags,
    config: &Config,
    settings: Settings,
) -> Result<(Host, Option<Agones>), Exit> {
    let mut builder = Host::builder(settings)
        .state_dir(&flags.common.state.state_dir)
        .fresh(flags.fresh);
    if let Some(key) = flags.common.given_key()? {
        builder = builder.private_key(key);
    }
    if let Some(file) = &flags.import {
        let export = files::read(file).map_err(Exit::usage)?;
        builder = builder
            .import(export.ok_or_else(|| Exit::usage(files::at(file, io::ErrorKind::NotFound)))?);
    }
    let bound = if flags.agones {
        Agones::start(builder).map(|(host, agones)| (host, Some(agones)))
    } else {
        builder.bind().map(|host| (host, None))
    };
    bound.map_err(|error| match (error, &flags.import) {
        (HostError::Settings(error), _) => Exit::Usage(config.explain(&error)),
        (error @ (HostError::Import(_) | HostError::NotAnExport), Some(file)) => {
            Exit::Failed(format!("{}: {error}", file.display()))
        }
        (error, _) => Exit::failed(error),
    })
}

impl Server {
    fn start(flags: &Flags, config: Config, settings: Settings) -> Result<Self, Exit> {
        if !config.ignored_variables.is_empty() {
            tracing::info!(variables = ?config.ignored_variables, "these name no setting, and are ignored");
        }
        let start_metrics = |addr| {
            Metrics::start(addr)
                .map_err(|error| Exit::Failed(format!("cannot serve metrics on {addr}: {error}")))
        };
        let metrics = flags.metrics.map(start_metrics).transpose()?;
        let (host, agones) = bind(flags, &config, settings)?;
        let listener = Listener::start(&flags.common.state.state_dir);
        if let Err(error) = &listener {
            tracing::warn!(%error, "no console can attach to this server");
        }

        let mut own = Session::new(Input::start(), Output::start(flags.json), flags.json);
        let mut ready = json!({ "event": "ready", "addr": host.local_addr() });
        if let Some(metrics) = &metrics {
            ready["metrics"] = json!(metrics.addr());
        }
        own.output.write(&ready);
        Ok(Self {
            context: Context {
                host,
                config,
                is_quitting: false,
            },
            own,
            attached: Vec::new(),
            listener: listener.ok(),
            metrics,
            agones,
        })
    }

    fn obey_until(&mut self, deadline: Instant) {
        loop {
            let sessions = iter::once(&self.own).chain(&self.attached);
            let heard =
                sessions.filter(|session| !self.context.is_quitting && session.takes_commands());
            if !Input::wait_for_any(heard.map(|session| &session.input), deadline) {
                return;
            }
            for session in iter::once(&mut self.own).chain(&mut self.attached) {
                if !self.context.is_quitting && session.takes_commands() {
                    session.obey(&mut self.context);
                }
            }
            self.report();
        }
    }

    fn tick(&mut self, dt: Duration) {
        let start = Instant::now();
        let host = &mut self.context.host;

        host.update(dt);
        if let Some(agones) = &mut self.agones {
            agones.update(host);
        }
        if let Some(metrics) = &self.metrics {
            metrics.note_tick(start.elapsed(), host);
        }
        self.report();
        self.attached.retain(|session| !session.is_over());
        if let Some(session) = self.listener.as_ref().and_then(Listener::accept) {
            self.attach(session);
        }
    }

    fn attach(&mut self, mut session: Session) {
        if self.attached.len() < CONSOLES {
            session
                .output
                .write(&json!({ "event": "ready", "addr": self.context.host.local_addr() }));
            self.attached.push(session);
        } else {
            let message = format_args!("At most {CONSOLES} consoles can be attached.");
            session
                .output
                .reply(Err(Failure::new("over_limit", message)));
        }
    }

    fn report(&mut self) {
        let host = &mut self.context.host;
        let events: Vec<Event> = iter::from_fn(|| next_event(host.authority_mut())).collect();
        for session in iter::once(&mut self.own).chain(&mut self.attached) {
            session.send_replies(host);
            session.output.events(&events);
        }
    }

    fn finish(self) -> Result<(), Exit> {
        // While the directory is still locked, or it could remove the next server's socket.
        drop(self.listener);
        for session in iter::once(self.own).chain(self.attached) {
            session.output.finish();
        }
        self.context.host.stop().map_err(Exit::failed)
    }
}

/// A game's request is CBOR, which can say more than JSON. One that cannot be shown is refused.
fn next_event(game: &mut Authority) -> Option<Event> {
    loop {
        let event = game.poll_event()?;
        if let Event::Asked { id, value, .. } = &event
            && let Err(refusal) = value.decode::<serde_json::Value>()
        {
            // It may be overdue already.
            let _ = game.answer(*id, Err(refusal));
            continue;
        }
        return Some(event);
    }
}
