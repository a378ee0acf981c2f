//! A stand-in for Agones's sidecar, as awkward as the real one: it is late to start, queues its writes,
//! gives numbers as text, answers every counter error with 500, and ends each watch after two lines.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde_json::{Value as Json, json};

const WRITE_DELAY: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq)]
pub enum Mood {
    /// Hangs up on everybody.
    Absent,
    /// Never answers.
    Hung,
    Working,
}

pub struct State {
    pub mood: Mood,
    pub object: Json,
    /// What the controller fills in on the step to Ready.
    pub late_address: Option<SocketAddr>,
    /// The path of each call that has worked.
    calls: Vec<String>,
    allocations: u32,
}

#[derive(Clone)]
pub struct Sidecar {
    pub addr: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Sidecar {
    /// It is absent until its mood is changed.
    pub fn start(name: &str, state: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let object = json!({
            "object_meta": { "name": name, "generation": "1", "deletion_timestamp": "0", "annotations": {} },
            "status": {
                "state": state, "address": "", "addresses": [], "ports": [], "players": null,
                "counters": { "seats": { "count": "0", "capacity": "1" } },
            },
        });
        let state = State {
            mood: Mood::Absent,
            object,
            late_address: None,
            calls: Vec::new(),
            allocations: 0,
        };
        let sidecar = Self {
            addr: listener.local_addr().unwrap(),
            state: Arc::new(Mutex::new(state)),
        };
        let shared = sidecar.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let sidecar = shared.clone();
                thread::spawn(move || sidecar.serve(stream));
            }
        });
        sidecar
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn calls(&self, path: &str) -> usize {
        self.state()
            .calls
            .iter()
            .filter(|call| *call == path)
            .count()
    }

    pub fn is(&self, state: &str) -> bool {
        self.state().object["status"]["state"] == state
    }

    pub fn counts(&self, count: u32, capacity: u32) -> bool {
        let expected = json!({ "count": count.to_string(), "capacity": capacity.to_string() });
        self.state().object["status"]["counters"]["seats"] == expected
    }

    pub fn allocate(&self, seats: &str) {
        self.allocate_each(&[("muster/seats", seats)]);
    }

    /// Several allocations that the watch shows as one change. Their annotations stay, as in Agones.
    pub fn allocate_each(&self, annotations: &[(&str, &str)]) {
        let mut state = self.state();
        state.allocations += 1;
        let at = format!("2027-01-01T00:00:{:02}Z", state.allocations);
        for (name, value) in annotations
            .iter()
            .chain(&[("agones.dev/last-allocated", at.as_str())])
        {
            state.object["object_meta"]["annotations"][name] = json!(value);
        }
        state.object["status"]["state"] = json!("Allocated");
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let (call, body) = read_request(&stream)?;
        while self.state().mood == Mood::Hung {
            thread::sleep(WRITE_DELAY);
        }
        if self.state().mood == Mood::Absent {
            return Ok(());
        }
        let (status, reply) = match (call.as_str(), serde_json::from_slice::<Json>(&body)) {
            ("GET /watch/gameserver", _) => return self.watch(stream),
            ("GET /gameserver", _) => (200, self.state().object.clone()),
            (_, Err(_)) => (400, json!({ "code": 3, "message": "EOF", "details": [] })),
            ("POST /health", _) => (200, json!({})),
            ("POST /ready", _) => self.queue(State::become_ready),
            ("POST /shutdown", _) => {
                self.queue(|state| state.object["status"]["state"] = json!("Shutdown"))
            }
            ("PATCH /v1beta1/counters/seats", Ok(counter))
                if counter["count"].as_i64() <= counter["capacity"].as_i64() =>
            {
                let counter = json!({ "count": counter["count"].to_string(), "capacity": counter["capacity"].to_string() });
                self.queue(move |state| state.object["status"]["counters"]["seats"] = counter)
            }
            _ => (
                500,
                json!({ "code": 2, "message": "out of range", "details": [] }),
            ),
        };
        if status == 200 {
            self.state().calls.push(call);
        }
        let reply = reply.to_string();
        write!(
            stream,
            "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{reply}",
            reply.len()
        )
    }

    fn queue(&self, write: impl FnOnce(&mut State) + Send + 'static) -> (u16, Json) {
        let sidecar = self.clone();
        thread::spawn(move || {
            thread::sleep(WRITE_DELAY);
            write(&mut sidecar.state());
        });
        (200, json!({}))
    }

    fn watch(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.write_all(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n",
        )?;
        let mut sent = Json::Null;
        for _ in 0..2 {
            while self.state().object == sent {
                thread::sleep(Duration::from_millis(10));
            }
            sent = self.state().object.clone();
            let line = format!("{}\n", json!({ "result": sent }));
            write!(stream, "{:x}\r\n{line}\r\n", line.len())?;
        }
        Ok(())
    }
}

impl State {
    fn become_ready(&mut self) {
        self.object["status"]["state"] = json!("Ready");
        if let Some(addr) = self.late_address {
            self.set_address(addr);
        }
    }

    pub fn set_address(&mut self, addr: SocketAddr) {
        self.object["status"]["address"] = json!(addr.ip());
        self.object["status"]["ports"] = json!([{ "name": "game", "port": addr.port() }]);
    }
}

/// Gives the method with the path, and the body.
fn read_request(stream: &TcpStream) -> io::Result<(String, Vec<u8>)> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let call = head
        .first()
        .and_then(|line| line.strip_suffix(" HTTP/1.1"))
        .unwrap_or_default();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok((call.into(), body))
}
