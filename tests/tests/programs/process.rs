//! Starting the programs, and talking to them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};
use tempfile::TempDir;

/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// `PROGRAM_SERVER` or `PROGRAM_CLIENT` names another build to test, such as one for Windows.
fn build(name: &str) -> PathBuf {
    if let Some(program) = std::env::var_os(name.replace("muster-", "PROGRAM_").to_uppercase()) {
        return program.into();
    }
    escargot::CargoBuild::new()
        .package(name)
        .bin(name)
        .current_release()
        .run()
        .unwrap()
        .path()
        .into()
}

/// A directory to run the programs in.
pub struct Place(TempDir);

impl Place {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// A command line that starts with `muster-server` or `muster-client`.
    pub fn command(&self, line: &str) -> Command {
        static PROGRAMS: LazyLock<[PathBuf; 2]> =
            LazyLock::new(|| ["muster-server", "muster-client"].map(build));
        let mut words = line.split_whitespace();
        let mut command =
            Command::new(&PROGRAMS[usize::from(words.next() == Some("muster-client"))]);
        command
            .args(words)
            .current_dir(&self.0)
            .env_remove("RUST_LOG");
        // Where a guest keeps its default resume file.
        command
            .env("HOME", self.0.path())
            .env_remove("XDG_STATE_HOME");
        command
    }

    /// The exit code, standard output and standard error of a program that ends by itself.
    pub fn run(&self, line: &str) -> (i32, String, String) {
        outcome(&mut self.command(line))
    }

    /// What the programs that were started have written to standard error.
    pub fn log(&self) -> String {
        fs::read_to_string(self.0.path().join("log")).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn start(&self, line: &str) -> Process {
        self.spawn(&mut self.command(line))
    }

    pub fn spawn(&self, command: &mut Command) -> Process {
        let log = fs::OpenOptions::new()
            .create(true)
            .append(true)
            .open(self.0.path().join("log"))
            .unwrap();
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log)
            .spawn()
            .unwrap();
        let ((sender, lines), stdout) = (
            mpsc::channel(),
            BufReader::new(child.stdout.take().unwrap()),
        );
        std::thread::spawn(move || {
            stdout
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Process {
            child,
            lines,
            events: Vec::new(),
        }
    }

    /// A server on a free port that speaks JSON, and its address.
    pub fn serve(&self, flags: &str) -> (Process, String) {
        let bind = if flags.contains("--bind") {
            ""
        } else {
            "--bind 127.0.0.1:0"
        };
        let mut server = self.start(&format!("muster-server serve --json {bind} {flags}"));
        let ready = server.json();
        assert_eq!(ready["event"], "ready");
        (server, ready["addr"].as_str().unwrap().into())
    }

    /// A client with a new ticket, and a resume file named after its key.
    pub fn connect(&self, key: &str) -> Process {
        self.write(
            &format!("{key}.ticket"),
            self.run(&format!("muster-server ticket {key}")).1,
        );
        self.start(&format!(
            "muster-client --json --ticket {key}.ticket --resume {key}.resume"
        ))
    }

    pub fn join(&self, key: &str) -> Process {
        let mut client = self.connect(key);
        assert_eq!(client.json(), json!({ "event": "ready", "me": key }));
        client
    }
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it did not happen in time");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn outcome(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

pub struct Process {
    pub child: Child,
    lines: Receiver<String>,
    /// Events that came while a reply was awaited.
    events: Vec<Json>,
}

impl Process {
    pub fn type_in(&mut self, bytes: impl AsRef<[u8]>) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
    }

    pub fn line(&mut self) -> String {
        self.lines.recv_timeout(PATIENCE).unwrap()
    }

    pub fn json(&mut self) -> Json {
        serde_json::from_str(&self.line()).unwrap()
    }

    pub fn reply(&mut self) -> Json {
        loop {
            match self.json() {
                event if event.get("event").is_some() => self.events.push(event),
                reply => return reply,
            }
        }
    }

    pub fn ask(&mut self, command: Json) -> Json {
        self.type_in(format!("{command}\n"));
        self.reply()
    }

    #[track_caller]
    pub fn ok(&mut self, command: Json) -> Json {
        let reply = self.ask(command);
        assert_eq!(reply["ok"], true, "{reply}");
        reply
    }

    /// The next event of this kind. Those before it are passed over.
    pub fn event(&mut self, kind: &str) -> Json {
        loop {
            let event = if self.events.is_empty() {
                self.json()
            } else {
                self.events.remove(0)
            };
            if event["event"] == kind {
                return event;
            }
        }
    }

    /// Asks for the status until something holds of it.
    pub fn status_when(&mut self, holds: impl Fn(&Json) -> bool) -> Json {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let status = self.ok(json!({ "cmd": "status" }));
            if holds(&status) {
                return status;
            }
            assert!(Instant::now() < deadline, "{status}");
        }
    }

    /// The reply to a line of words, which is the first line that is no event.
    pub fn say(&mut self, words: &str) -> String {
        self.type_in(format!("{words}\n"));
        loop {
            let line = self.line();
            if line.starts_with("ok") || line.starts_with("error") {
                return line;
            }
        }
    }

    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        let pid = self.child.id().to_string();
        let status = Command::new("sh")
            .args(["-c", "kill -s $0 $1", name, &pid])
            .status();
        assert!(status.unwrap().success());
    }

    pub fn exit_code(&mut self) -> i32 {
        while self.lines.recv_timeout(PATIENCE).is_ok() {}
        self.child.wait().unwrap().code().unwrap()
    }

    /// The code of a client's last line, and its exit code.
    pub fn closed(&mut self) -> (Json, i32) {
        (self.event("closed")["code"].take(), self.exit_code())
    }
}

/// As `kill -9`.
impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
