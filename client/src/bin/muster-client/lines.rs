//! The client as a filter: commands in, replies and events out.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use muster_client::{Event, Mirror, Refusal, RequestId, State, limits};
use muster_console::{self as console, ClientCommand, Input, Line, Output, Reply};
use serde_json::{Value as Json, json};

use crate::Client;

/// How long quitting waits for the join, or for the next answer that is still owed.
const QUIT_TIMEOUT: Duration = Duration::from_secs(2);

/// A command's place in the line of replies.
enum PendingReply {
    Ready(Reply),
    /// Worked out when its turn comes, so that it shows the effect of the requests before it.
    Status,
    Answer(RequestId),
}

struct Session {
    output: Output,
    is_json: bool,
    replies: VecDeque<PendingReply>,
    was_ready: bool,
    /// When quitting stops waiting.
    quit_by: Option<Instant>,
}

pub fn run(client: &mut Client, is_json: bool, is_signalled: impl Fn() -> bool) {
    let mut input = Input::start();
    let mut session = Session {
        output: Output::start(is_json),
        is_json,
        replies: VecDeque::new(),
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
            session.replies.is_empty() && *client.connection.mirror().state() != State::Connecting;
        let has_quit = session
            .quit_by
            .is_some_and(|by| is_done || Instant::now() >= by);
        if is_signalled() || session.output.is_closed() || has_quit {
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
        self.quit_by.is_none()
            && self.output.has_room()
            && self.replies.len() < limits::OPEN_REQUESTS
    }

    fn quit(&mut self) {
        if self.quit_by.is_none() {
            self.quit_by = Some(Instant::now() + QUIT_TIMEOUT);
        }
    }

    fn obey(&mut self, line: Line, mirror: &mut Mirror) {
        match console::parse(line, self.is_json) {
            Ok(ClientCommand::Status) => self.replies.push_back(PendingReply::Status),
            Ok(ClientCommand::Quit) => {
                self.quit();
                self.replies.push_back(PendingReply::Ready(Ok(json!({}))));
            }
            Ok(ClientCommand::Request(request)) => {
                let reply = match request.and_then(|request| mirror.request(request)) {
                    Ok(id) => PendingReply::Answer(id),
                    Err(refusal) => PendingReply::Ready(Err(refusal.into())),
                };
                self.replies.push_back(reply);
            }
            Err(Some(reply)) => self.replies.push_back(PendingReply::Ready(reply)),
            Err(None) => {}
        }
        self.report(mirror);
    }

    fn report(&mut self, mirror: &mut Mirror) {
        let mut events = Vec::new();
        while let Some(event) = mirror.poll_event() {
            match event {
                Event::Answered { id, refusal } => self.note_answer(id, refusal),
                Event::Synced if !self.was_ready => {
                    self.was_ready = true;
                    self.output
                        .write(&json!({ "event": "ready", "me": mirror.me().map(|me| &me.key) }));
                }
                // It is written last, after the replies that it settles.
                Event::Closed { .. } => {}
                event => events.push(event),
            }
        }
        self.output.events(&events);
        while let Some(pending) = self.replies.pop_front() {
            match pending {
                PendingReply::Ready(reply) => self.output.reply(reply),
                PendingReply::Status => self.output.reply(Ok(status(mirror, self.is_json))),
                PendingReply::Answer(_) => {
                    // Replies keep the order of their commands, so the rest wait too.
                    self.replies.push_front(pending);
                    break;
                }
            }
        }
    }

    fn note_answer(&mut self, id: RequestId, refusal: Option<Refusal>) {
        let is_its_place =
            |pending: &PendingReply| matches!(pending, PendingReply::Answer(sent) if *sent == id);
        if let Some(place) = self.replies.iter().position(is_its_place) {
            let reply = match refusal {
                Some(refusal) => Err(refusal.into()),
                None => Ok(json!({})),
            };
            self.replies[place] = PendingReply::Ready(reply);
        }
        if self.quit_by.is_some() {
            self.quit_by = Some(Instant::now() + QUIT_TIMEOUT);
        }
    }
}

fn status(mirror: &Mirror, is_json: bool) -> Json {
    let state = mirror.state().name();
    let me = mirror.me().map(|me| &me.key);
    let link = mirror.link_stats();
    if !is_json {
        let table = console::roster_table(
            mirror.roster(),
            |tick| mirror.time_until(tick),
            |record| (Some(&record.key) == me).then_some(link),
        );
        let detail = match (mirror.state(), mirror.target()) {
            (State::Queued { position }, _) => format!(" at position {position}"),
            (_, Some(target)) => format!(", watching {target}"),
            (_, None) => String::new(),
        };
        return json!({ "text": format!("{state}{detail}\n{table}") });
    }
    let mut own = json!({
        "state": state,
        "me": me,
        "tick": mirror.server_tick(),
        "rtt_ms": link.rtt.as_millis() as u64,
        "loss": link.loss,
        "target": mirror.target(),
        "watchers": mirror.watchers(),
        "camera": mirror.camera().map(|camera| console::pose(Some(camera))),
    });
    if let State::Queued { position } = mirror.state() {
        own["position"] = json!(position);
    }
    json!(console::describe(mirror.roster(), own))
}
