//! One of a harness's clients, with all that outlasts its crash.

use std::time::Duration;

use muster_client::{Connection, Event, Refusal, RequestId};

use crate::pace::Pace;
use crate::{MemoryStorage, Node};

type ClientCode = Box<dyn FnMut(&mut Connection, Duration) + Send>;

pub(super) struct Client {
    /// `None` after a crash.
    pub connection: Option<Connection>,
    pub node: Node,
    pub resume: MemoryStorage,
    pub pace: Pace,
    pub code: Option<ClientCode>,
    /// The request that the harness itself waits for.
    pub awaited: Option<RequestId>,
    pub answer: Option<Result<(), Refusal>>,
}

impl Client {
    pub fn new(node: Node) -> Self {
        Self {
            connection: None,
            node,
            resume: MemoryStorage::default(),
            pace: Pace::default(),
            code: None,
            awaited: None,
            answer: None,
        }
    }

    pub fn step(&mut self, dt: Duration, now: Duration) {
        let Some(connection) = &mut self.connection else {
            return;
        };
        let Some(dt) = self.pace.step(dt, now) else {
            return;
        };
        connection.receive(dt);
        // Before the game's code takes the events.
        if let Some(answer) = self.awaited.and_then(|id| answer_to(id, connection)) {
            self.answer = Some(answer);
        }
        if let Some(code) = &mut self.code {
            code(connection, dt);
        }
        connection.send();
    }
}

fn answer_to(request: RequestId, connection: &Connection) -> Option<Result<(), Refusal>> {
    connection
        .mirror()
        .peek_events()
        .rev()
        .find_map(|event| match event {
            Event::Answered { id, refusal } if *id == request => {
                Some(refusal.clone().map_or(Ok(()), Err))
            }
            _ => None,
        })
}
