//! Rows, events and replies as JSON.

use std::fmt::Display;

use serde::Serialize;
use serde_json::{Value as Json, json};

use muster_shared::{Event, Refusal, Roster};

/// What a command adds to `"ok": true`, or why it failed.
pub type Reply = Result<Json, Failure>;

/// Why a command failed.
#[derive(Debug)]
pub struct Failure(Json);

impl Failure {
    /// A failure that is no [`Refusal`].
    pub fn new(code: &str, message: impl Display) -> Self {
        Self(json!({ "code": code, "message": message.to_string() }))
    }

    /// The line is not a command.
    pub fn bad_command(message: impl Display) -> Self {
        Self::new("bad_command", message)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let Self(failure) = Self::new(refusal.code(), &refusal);
        match refusal {
            Refusal::Cooldown { seconds_left } => {
                Self(merged(failure, json!({ "seconds_left": seconds_left })))
            }
            Refusal::Moved { addrs } => Self(merged(failure, json!({ "addrs": addrs }))),
            _ => Self(failure),
        }
    }
}

/// One object with the fields of both.
pub fn merged(mut first: Json, second: Json) -> Json {
    if let (Json::Object(first), Json::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

/// A reply as its line.
pub fn reply(reply: Reply) -> Json {
    match reply {
        Ok(fields) => merged(json!({ "ok": true }), fields),
        Err(Failure(fields)) => merged(json!({ "ok": false }), fields),
    }
}

/// An event as its line.
pub fn event(event: &Event) -> Json {
    let with = |line: Json, refusal: &Refusal| merged(line, Failure::from(refusal.clone()).0);
    match event {
        Event::Closed { reason } => with(json!({ "event": "closed" }), reason),
        Event::Reconnecting { reason } => with(json!({ "event": "reconnecting" }), reason),
        Event::SwitchRefused { key, refusal } => {
            with(json!({ "event": "switch_refused", "key": key }), refusal)
        }
        Event::JoinRefused { key, refusal } => {
            with(json!({ "event": "join_refused", "key": key }), refusal)
        }
        Event::TransferFailed { key, refusal } => {
            with(json!({ "event": "transfer_failed", "key": key }), refusal)
        }
        Event::AllocationRefused { refusal } => {
            with(json!({ "event": "allocation_refused" }), refusal)
        }
        Event::Answered { id, refusal } => {
            let line = json!({ "event": "answered", "id": id, "accepted": refusal.is_none() });
            match refusal {
                Some(refusal) => with(line, refusal),
                None => line,
            }
        }
        Event::Asked { id, key, value } => {
            json!({ "event": "asked", "id": id, "key": key, "value": value.decode::<Json>().unwrap_or_default() })
        }
        Event::Spawned { key, pose } => {
            merged(json!({ "event": "spawned", "key": key }), self::pose(*pose))
        }
        _ => json!(event),
    }
}

/// A pose's `position` and `rotation`, which are null without one.
pub fn pose(pose: Option<muster_shared::Pose>) -> Json {
    // Through text, so that 0.1 stays 0.1 and does not become the nearest f64 to its f32.
    let numbers = |numbers: &[f32]| {
        numbers
            .iter()
            .map(|number| number.to_string().parse().ok())
            .collect::<Vec<Option<f64>>>()
    };
    json!({
        "position": pose.map(|pose| numbers(&pose.position.to_array())),
        "rotation": pose.map(|pose| numbers(&pose.rotation.to_array())),
    })
}

/// What both ends' `status` has, after the fields of `own`.
pub fn describe(roster: &Roster, own: Json) -> impl Serialize {
    #[derive(Serialize)]
    struct Status<'a> {
        #[serde(flatten)]
        own: Json,
        #[serde(flatten)]
        roster: &'a Roster,
    }
    Status { own, roster }
}
