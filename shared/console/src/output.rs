//! Standard output or a socket, written on a thread of its own so that a reader who stops cannot stop the match.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use serde_json::Value as Json;

use super::{Reply, text};
use muster_shared::Event;

/// Unread output past which events are dropped and no command is taken.
const BACKLOG_BYTES: usize = 8 * 1024 * 1024;
/// How long the end of the program waits for a reader that takes nothing.
const STALLED_READER_TIMEOUT: Duration = Duration::from_secs(3);

/// Replies and events, as JSON Lines or as plain lines.
pub struct Output {
    is_json: bool,
    lines: Sender<String>,
    backlog: Arc<AtomicUsize>,
    writer: JoinHandle<io::Result<()>>,
    missed: u64,
}

impl Output {
    /// Starts writing to standard output.
    pub fn start(is_json: bool) -> Self {
        Self::writing(io::stdout(), is_json)
    }

    /// Starts writing to something else, which is dropped after the last line.
    pub fn writing(mut sink: impl Write + Send + 'static, is_json: bool) -> Self {
        let (lines, to_write) = crossbeam_channel::unbounded::<String>();
        let backlog = Arc::new(AtomicUsize::new(0));
        let writer_backlog = backlog.clone();
        let writer = thread::spawn(move || {
            for line in to_write {
                sink.write_all(line.as_bytes())?;
                sink.flush()?;
                writer_backlog.fetch_sub(line.len(), Ordering::Relaxed);
            }
            Ok(())
        });
        Self {
            is_json,
            lines,
            backlog,
            writer,
            missed: 0,
        }
    }

    /// Whether the reader is keeping up, or has gone. Commands must not wait for one that has.
    pub fn has_room(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) < BACKLOG_BYTES || self.is_closed()
    }

    /// Whether everything has been written that can be.
    pub fn is_drained(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) == 0 || self.is_closed()
    }

    /// Whether the reader has closed its end.
    pub fn is_closed(&self) -> bool {
        self.writer.is_finished()
    }

    /// Writes a reply. None is ever dropped.
    pub fn reply(&mut self, reply: Reply) {
        self.write(&super::reply(reply));
    }

    /// Writes events while the reader keeps up, and afterwards how many it has missed.
    pub fn events(&mut self, events: &[Event]) {
        if self.missed > 0 && self.has_room() {
            let count = std::mem::take(&mut self.missed);
            self.write(&super::event(&Event::Missed { count }));
        }
        for event in events {
            if self.missed == 0 && self.has_room() {
                self.write(&super::event(event));
                continue;
            }
            if self.missed == 0 {
                tracing::warn!(
                    "the output is not being read: events are dropped and commands wait"
                );
            }
            self.missed += 1;
        }
    }

    /// Writes a line, whatever the backlog.
    pub fn write(&mut self, value: &Json) {
        let line = if self.is_json {
            text::json_line(value)
        } else {
            text::plain_line(value)
        };
        self.write_line(line);
    }

    /// As [`Self::write`], for a line that is ready.
    pub fn write_line(&mut self, line: String) {
        self.backlog.fetch_add(line.len(), Ordering::Relaxed);
        // It fails only if the reader has gone.
        let _ = self.lines.send(line);
    }

    /// Waits until everything is written, for as long as the reader is taking some of it.
    pub fn finish(self) {
        drop(self.lines);
        let mut least_backlog = usize::MAX;
        let mut progressed_at = Instant::now();
        while !self.writer.is_finished() {
            let backlog = self.backlog.load(Ordering::Relaxed);
            if backlog < least_backlog {
                least_backlog = backlog;
                progressed_at = Instant::now();
            } else if progressed_at.elapsed() > STALLED_READER_TIMEOUT {
                tracing::warn!("the output is not being read: {backlog} bytes of it are lost");
                return;
            }
            thread::sleep(Duration::from_millis(2));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_that_goes_with_a_full_backlog_holds_up_no_command() {
        let (reader, writer) = io::pipe().unwrap();
        let mut output = Output::writing(writer, true);
        output.write(&Json::from("x".repeat(BACKLOG_BYTES)));
        assert!(!output.has_room());
        drop(reader);
        while !output.is_closed() {
            thread::yield_now();
        }
        assert!(output.has_room() && output.is_drained());
    }
}
