//! The sidecar's REST interface. Every call blocks.

use std::io::{self, BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::time::Duration;

use serde::Deserialize;
use ureq::Agent;

use super::game_server::{Counter, GameServer, SEATS};

const CALL_TIME: Duration = Duration::from_secs(3);
/// A watch has no heartbeat, so one that has died looks like a quiet one until it is opened afresh.
const WATCH_TIME: Duration = Duration::from_secs(60);
/// Kubernetes stores no larger object.
const OBJECT_BYTES: u64 = 2 * 1024 * 1024;

#[derive(Clone)]
pub(super) struct Sidecar {
    agent: Agent,
    addr: SocketAddr,
}

#[derive(Deserialize)]
struct WatchLine {
    result: GameServer,
}

impl Sidecar {
    pub fn new(addr: SocketAddr) -> Self {
        let config = Agent::config_builder()
            // It is in this pod, whatever proxy the environment names.
            .proxy(None)
            .max_redirects(0)
            .timeout_global(Some(CALL_TIME))
            .build();
        Self {
            agent: config.into(),
            addr,
        }
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}/{path}", self.addr)
    }

    /// `ready`, `health` or `shutdown`. The sidecar refuses one without a body.
    pub fn post(&self, path: &str) -> io::Result<()> {
        let request = self
            .agent
            .post(self.url(path))
            .content_type("application/json");
        request.send("{}").map(drop).map_err(ureq::Error::into_io)
    }

    pub fn set_seats(&self, counter: Counter) -> io::Result<()> {
        let request = self
            .agent
            .patch(self.url(&format!("v1beta1/counters/{SEATS}")))
            .content_type("application/json");
        request
            .send(serde_json::to_string(&counter)?)
            .map(drop)
            .map_err(ureq::Error::into_io)
    }

    pub fn game_server(&self) -> io::Result<GameServer> {
        let response = self
            .agent
            .get(self.url("gameserver"))
            .call()
            .map_err(ureq::Error::into_io)?;
        Ok(serde_json::from_reader(BufReader::new(
            response.into_body().into_reader().take(OBJECT_BYTES),
        ))?)
    }

    /// Opens a watch, which gives the present state and then each new one.
    pub fn watch(&self) -> io::Result<Watch> {
        let request = self
            .agent
            .get(self.url("watch/gameserver"))
            .config()
            .timeout_global(Some(WATCH_TIME))
            .build();
        let response = request.call().map_err(ureq::Error::into_io)?;
        Ok(Watch(BufReader::new(response.into_body().into_reader())))
    }
}

pub(super) struct Watch(BufReader<ureq::BodyReader<'static>>);

impl Watch {
    /// `None` once the watch has ended, in whatever way.
    pub fn next(&mut self) -> Option<io::Result<GameServer>> {
        let mut line = Vec::new();
        let len = self
            .0
            .by_ref()
            .take(OBJECT_BYTES)
            .read_until(b'\n', &mut line)
            .ok()?;
        (len > 0).then(|| Ok(serde_json::from_slice::<WatchLine>(&line)?.result))
    }
}
