//! Somebody who gives commands: standard input, or a console that has attached.

use std::collections::VecDeque;

use muster_console::{self as console, Input, Output};
use muster_server::Host;

use crate::commands::{Context, PendingReply};

/// Replies that may wait behind a save before no more commands are taken.
const WAITING_REPLIES: usize = 256;

pub struct Session {
    pub input: Input,
    pub output: Output,
    is_json: bool,
    /// In the order of their commands.
    replies: VecDeque<PendingReply>,
}

impl Session {
    pub fn new(input: Input, output: Output, is_json: bool) -> Self {
        Self {
            input,
            output,
            is_json,
            replies: VecDeque::new(),
        }
    }

    pub fn takes_commands(&self) -> bool {
        self.output.has_room()
            && self.replies.len() < WAITING_REPLIES
            && !self
                .replies
                .back()
                .is_some_and(PendingReply::holds_up_commands)
    }

    /// Obeys one line, if one has come.
    pub fn obey(&mut self, context: &mut Context) {
        let Some(line) = self.input.try_line() else {
            return;
        };
        match console::parse(line, self.is_json) {
            Ok(command) => self.replies.push_back(context.obey(command, self.is_json)),
            Err(Some(reply)) => self.replies.push_back(PendingReply::Ready(reply)),
            Err(None) => {}
        }
    }

    pub fn send_replies(&mut self, host: &mut Host) {
        while let Some(pending) = self.replies.pop_front() {
            match pending.poll(host) {
                PendingReply::Ready(reply) => self.output.reply(reply),
                PendingReply::Line(line) => self.output.write_line(line),
                // Later replies wait behind this one.
                waiting => return self.replies.push_front(waiting),
            }
        }
    }

    /// Whether nothing more can come of it.
    pub fn is_over(&self) -> bool {
        self.input.has_ended() && self.replies.is_empty() && self.output.is_drained()
    }
}
