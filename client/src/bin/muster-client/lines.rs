//! The client as a filter: commands in, replies and events out.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use muster_client::{Event, Mirror, RequestId, State, limits};
use muster_console::{self as console, ClientCommand, Input, Line, Output, Reply};
use serde_json::{Value as Json, json};

use crate::Client;

/// How long quitting waits for the join, or for the next answer that is still owed.
const QUIT_PATIENCE: Duration = Duration::from_secs(2);

/// A command's place in the line of replies.
enum Owed {
    Ready(Reply),
    /// Worked out when its turn comes, so that it shows the effect of the requests before it.
    Status,
    Answer(RequestId),
}

struct Session {
    output: Output,
    is_json: bool,
    owed: VecDeque<Owed>,
    was_ready: bool,
    /// When quitting stops waiting.
    quit_by: Option<Instant>,
}

pub fn run(client: &mut Client, is_json: bool, is_signalled: impl Fn() -> bool) {
    let mut input = Input::start();
    let mut session = Session {
        output: Output::start(is_json),
        is_json,
        owed: VecDeque::new(),
        was_ready: false,
        quit_by: None,
    };
    while client.closed().is_none() {
        let next_frame = client.next_frame();
        while let Some(line) = input.line_before(next_frame, session.takes_commands()) {
            session.obey(line, client.connection.mirror_mut());
        }
        if input.has_ended() {
            session.quit();
        }
        client.update();
        session.report(client.connection.mirror_mut());
        let is_done =
            session.owed.is_empty() && *client.connection.mirror().state() != State::Connecting;
        if is_signalled()
            || session.output.is_closed()
            || session
                .quit_by
                .is_some_and(|by| is_done || Instant::now() >= by)
        {
            client.connection.disconnect();
            session.report(client.connection.mirror_mut());
        }
    }
    if let Some(reason) = client.closed().cloned() {
        session
            .output
            .write(&console::event(&Event::Closed { reason }));
    }
    session.output.finish();
}

impl Session {
    fn takes_commands(&self) -> bool {
        self.quit_by.is_none() && self.output.has_room() && self.owed.len() < limits::OPEN_REQUESTS
    }

    fn quit(&mut self) {
        self.quit_by
            .get_or_insert_with(|| Instant::now() + QUIT_PATIENCE);
    }

    fn obey(&mut self, line: Line, mirror: &mut Mirror) {
        let owed = match console::parse(line, self.is_json) {
            Ok(ClientCommand::Status) => Some(Owed::Status),
            Ok(ClientCommand::Quit) => {
                self.quit();
                Some(Owed::Ready(Ok(json!({}))))
            }
            Ok(command) => {
                let sent = command
                    .request()
                    .and_then(|request| mirror.request(request));
                Some(sent.map_or_else(|refusal| Owed::Ready(Err(refusal.into())), Owed::Answer))
            }
            Err(reply) => reply.map(Owed::Ready),
        };
        self.owed.extend(owed);
        self.report(mirror);
    }

    fn report(&mut self, mirror: &mut Mirror) {
        let mut events = Vec::new();
        while let Some(event) = mirror.poll_event() {
            match event {
                Event::Answered { id, refusal } => {
                    if let Some(owed) = self
                        .owed
                        .iter_mut()
                        .find(|owed| matches!(owed, Owed::Answer(sent) if *sent == id))
                    {
                        *owed = Owed::Ready(
                            refusal.map_or(Ok(json!({})), |refusal| Err(refusal.into())),
                        );
                    }
                    self.quit_by = self.quit_by.map(|_| Instant::now() + QUIT_PATIENCE);
                }
                Event::Synced if !std::mem::replace(&mut self.was_ready, true) => {
                    self.output
                        .write(&json!({ "event": "ready", "me": mirror.me().map(|me| &me.key) }));
                }
                // It is written last, after the replies that it settles.
                Event::Closed { .. } => {}
                event => events.push(event),
            }
        }
        self.output.events(events.into_iter());
        while let Some(owed) = self
            .owed
            .pop_front_if(|owed| !matches!(owed, Owed::Answer(_)))
        {
            self.output.reply(if let Owed::Ready(reply) = owed {
                reply
            } else {
                Ok(status(mirror, self.is_json))
            });
        }
    }
}

fn status(mirror: &Mirror, is_json: bool) -> Json {
    let (state, me, link) = (
        mirror.state().name(),
        mirror.me().map(|me| &me.key),
        mirror.link_stats(),
    );
    if !is_json {
        let table = console::roster_table(
            mirror.roster(),
            |tick| mirror.time_until(tick),
            |record| (Some(&record.key) == me).then_some(link),
        );
        let watching = mirror
            .target()
            .map(|target| format!(", watching {target}"))
            .unwrap_or_default();
        return json!({ "text": format!("{state}{watching}\n{table}") });
    }
    let own = json!({
        "state": state,
        "me": me,
        "tick": mirror.server_tick(),
        "rtt_ms": link.rtt.as_millis() as u64,
        "loss": link.loss,
        "target": mirror.target(),
        "watchers": mirror.watchers(),
        "camera": mirror.camera().map(|camera| console::pose(Some(camera))),
    });
    console::describe(mirror.roster(), own)
}
