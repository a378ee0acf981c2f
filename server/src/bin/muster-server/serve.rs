//! The server's loop: ticks on time, and commands between them.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Instant;

use muster_console::{self as console, Input, Line, Output, Reply};
use muster_server::{Host, HostError, SaveMark};
use serde_json::json;

use crate::Exit;
use crate::commands::{Command, Context};
use crate::config::Config;

/// Replies that may wait behind a save before no more commands are taken.
const WAITING_REPLIES: usize = 256;

struct Server {
    context: Context,
    output: Output,
    /// In order, each with the save that it waits for.
    replies: VecDeque<(Reply, Option<SaveMark>)>,
    is_quitting: bool,
}

pub fn run(config: Config, state_dir: PathBuf, fresh: bool, is_json: bool) -> Result<(), Exit> {
    let settings = config.settings().map_err(Exit::Usage)?;
    let _logging = console::start_logging();
    let is_signalled = console::stop_signal().map_err(Exit::failed)?;
    let tick_length = settings.tick_length();
    let host = Host::builder(settings)
        .state_dir(state_dir)
        .fresh(fresh)
        .bind()
        .map_err(|error| match error {
            HostError::Settings(error) => Exit::Usage(config.explain(&error)),
            error => Exit::failed(error),
        })?;

    let mut output = Output::start(is_json);
    output.write(&json!({ "event": "ready", "addr": host.local_addr() }));
    let mut server = Server {
        context: Context {
            host,
            config,
            is_json,
        },
        output,
        replies: VecDeque::new(),
        is_quitting: false,
    };
    let (mut input, mut last_tick) = (Input::start(), Instant::now());
    let mut next_tick = last_tick;
    while !server.context.host.is_stopped() {
        next_tick = (next_tick + tick_length).max(Instant::now() + tick_length / 8);
        while let Some(line) = input.line_before(next_tick, server.takes_commands()) {
            server.obey(line);
        }
        if is_signalled() || (is_json && (input.has_ended() || server.output.is_closed())) {
            server.quit();
        }
        let now = Instant::now();
        server
            .context
            .host
            .update(now - std::mem::replace(&mut last_tick, now));
        server.report();
    }
    server.output.finish();
    server.context.host.stop().map_err(Exit::failed)
}

impl Server {
    fn takes_commands(&self) -> bool {
        !self.is_quitting && self.output.has_room() && self.replies.len() < WAITING_REPLIES
    }

    fn obey(&mut self, line: Line) {
        match console::parse::<Command>(line, self.context.is_json) {
            Ok(command) => {
                let (quits, must_last) = (
                    matches!(command, Command::Quit),
                    command.must_survive_a_crash(),
                );
                let reply = self.context.run(command);
                let mark = (must_last && reply.is_ok()).then(|| self.context.host.request_save());
                self.replies.push_back((reply, mark));
                if quits {
                    self.quit();
                }
            }
            Err(reply) => self.replies.extend(reply.map(|reply| (reply, None))),
        }
        self.report();
    }

    fn quit(&mut self) {
        if !std::mem::replace(&mut self.is_quitting, true) {
            let why = if self.output.is_closed() {
                "standard output is closed"
            } else {
                "as asked"
            };
            tracing::info!("stopping: {why}");
            self.context.host.shut_down();
        }
    }

    fn report(&mut self) {
        let host = &mut self.context.host;
        while let Some(is_saved) = self
            .replies
            .front()
            .and_then(|(_, mark)| mark.map_or(Some(true), |mark| host.save_outcome(mark)))
            && let Some((reply, _)) = self.replies.pop_front()
        {
            self.output.reply(if is_saved {
                reply
            } else {
                Ok(json!({ "saved": false }))
            });
        }
        self.output
            .events(std::iter::from_fn(|| host.authority_mut().poll_event()));
    }
}
