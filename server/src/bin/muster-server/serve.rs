//! The server's loop: ticks on time, and commands between them.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Instant;

use muster_console::{self as console, Input, Line, Output, Reply};
use muster_server::{Authority, Event, Host, HostError, SaveMark};
use serde_json::json;

use crate::Exit;
use crate::commands::{Command, Context};
use crate::config::Config;

/// Replies that may wait behind a save before no more commands are taken.
const WAITING_REPLIES: usize = 256;

struct PendingReply {
    reply: Reply,
    /// The save that it waits for.
    save: Option<SaveMark>,
}

struct Server {
    context: Context,
    output: Output,
    /// In the order of their commands.
    replies: VecDeque<PendingReply>,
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
    let mut input = Input::start();
    let mut last_tick = Instant::now();
    let mut next_tick = last_tick;
    while !server.context.host.is_stopped() {
        // A server that has fallen behind still leaves some time for commands.
        next_tick = (next_tick + tick_length).max(Instant::now() + tick_length / 8);
        while let Some(line) = input.line_before(next_tick, server.takes_commands()) {
            server.obey(line);
        }
        if is_signalled() || (is_json && (input.has_ended() || server.output.is_closed())) {
            server.quit();
        }
        let now = Instant::now();
        server.context.host.update(now - last_tick);
        last_tick = now;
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
                let quits = matches!(command, Command::Quit);
                let must_save = command.must_survive_a_crash();
                let reply = self.context.run(command);
                let save = if must_save && reply.is_ok() {
                    Some(self.context.host.request_save())
                } else {
                    None
                };
                self.replies.push_back(PendingReply { reply, save });
                if quits {
                    self.quit();
                }
            }
            Err(Some(reply)) => self.replies.push_back(PendingReply { reply, save: None }),
            Err(None) => {}
        }
        self.report();
    }

    fn quit(&mut self) {
        if !self.is_quitting {
            self.is_quitting = true;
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
        while let Some(pending) = self.replies.pop_front() {
            let is_saved = match pending.save {
                Some(mark) => host.save_outcome(mark),
                None => Some(true),
            };
            match is_saved {
                Some(true) => self.output.reply(pending.reply),
                Some(false) => self.output.reply(Ok(json!({ "saved": false }))),
                None => {
                    // The save is still under way, and later replies wait behind this one.
                    self.replies.push_front(pending);
                    break;
                }
            }
        }
        let game = host.authority_mut();
        self.output.events(std::iter::from_fn(|| next_event(game)));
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
