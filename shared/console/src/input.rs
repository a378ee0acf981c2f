//! Lines from standard input or a socket.

use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Select, TryRecvError};
use muster_shared::limits;

use super::Failure;
use super::text_file::decoded;

/// A line, or why it could not be read.
pub type Line = Result<String, Failure>;

/// Lines that are read on a thread of their own.
pub struct Input {
    lines: Receiver<Line>,
    has_ended: bool,
}

impl Input {
    /// Starts reading standard input.
    pub fn start() -> Self {
        Self::reading(Stdin)
    }

    /// Starts reading something else.
    pub fn reading(source: impl Read + Send + 'static) -> Self {
        let (sender, lines) = crossbeam_channel::bounded(64);
        thread::spawn(move || {
            let mut source = BufReader::new(decoded(source));
            while let Some(line) = read_line(&mut source) {
                if sender.send(line).is_err() {
                    break;
                }
            }
        });
        Self {
            lines,
            has_ended: false,
        }
    }

    /// The next line, if one has come.
    pub fn try_line(&mut self) -> Option<Line> {
        let line = self.lines.try_recv();
        self.has_ended = matches!(line, Err(TryRecvError::Disconnected));
        line.ok()
    }

    /// Waits until one of these may have a line or has ended, and says whether that was before `deadline`.
    pub fn wait_for_any<'a>(inputs: impl IntoIterator<Item = &'a Self>, deadline: Instant) -> bool {
        let mut select = Select::new();
        for input in inputs.into_iter().filter(|input| !input.has_ended) {
            select.recv(&input.lines);
        }
        Instant::now() < deadline && select.ready_deadline(deadline).is_ok()
    }

    /// The next line, unless `deadline` comes first. With `is_wanted` off, it only waits.
    pub fn line_before(&mut self, deadline: Instant, is_wanted: bool) -> Option<Line> {
        while Self::wait_for_any(is_wanted.then_some(&*self), deadline) {
            if let Some(line) = self.try_line() {
                return Some(line);
            }
        }
        None
    }

    /// Whether every line has been handed out, and there will be no more.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }
}

/// A job in the background gets an error from its terminal, until it is brought to the foreground.
struct Stdin;

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match io::stdin().read(buffer) {
                Err(_) if io::stdin().is_terminal() => thread::sleep(Duration::from_millis(200)),
                outcome => return outcome,
            }
        }
    }
}

fn read_line(input: &mut impl BufRead) -> Option<Line> {
    let mut line = Vec::new();
    let mut limited = input.take(limits::LINE_BYTES as u64 + 1);
    let len = limited.read_until(b'\n', &mut line).ok()?;
    if len == 0 {
        return None;
    }
    if line.len() > limits::LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
        return Some(Err(Failure::bad_command(format_args!(
            "The line is over the limit of {} bytes.",
            limits::LINE_BYTES
        ))));
    }
    Some(String::from_utf8(line).map_err(|_| Failure::bad_command("The line is not UTF-8.")))
}
