//! Replies that wait for the disk.

use std::path::PathBuf;
use std::time::Duration;
use std::{io, thread};

use crossbeam_channel::Receiver;
use muster_console::{Failure, Reply};
use muster_server::{Host, MoveStage, SaveMark};
use muster_shared::udp::files;
use serde_json::{Value as Json, json};

pub enum PendingReply {
    Ready(Reply),
    /// A long reply that was written straight from the roster, since a tree of it would stall the tick.
    Line(String),
    /// What to say once this save has ended.
    Save(SaveMark, Json),
    Export {
        written: Receiver<io::Result<()>>,
        /// The save that has the freeze.
        save: SaveMark,
        was_running: bool,
    },
    Redirect,
}

impl PendingReply {
    pub fn export(host: &mut Host, file: PathBuf) -> Self {
        let was_running = host.move_stage() == MoveStage::Running;
        let bytes = host.export();
        let (report, written) = crossbeam_channel::bounded(1);
        thread::spawn(move || {
            files::remove_unfinished(&file, Duration::from_secs(60));
            report.send(files::write(&file, &bytes))
        });
        Self::Export {
            written,
            save: host.request_save(),
            was_running,
        }
    }

    /// A script's next step of a move must not be taken before it is known how this one went.
    pub fn holds_up_commands(&self) -> bool {
        matches!(self, Self::Export { .. } | Self::Redirect)
    }

    pub fn poll(self, host: &mut Host) -> Self {
        match self {
            Self::Ready(_) | Self::Line(_) => self,
            Self::Save(mark, mut reply) => match host.save_outcome(mark) {
                Some(is_saved) => {
                    if !is_saved {
                        reply["saved"] = json!(false);
                    }
                    Self::Ready(Ok(reply))
                }
                None => Self::Save(mark, reply),
            },
            Self::Export {
                ref written,
                save,
                was_running,
            } => match written.try_recv() {
                Ok(Ok(())) => Self::Save(save, json!({})).poll(host),
                Ok(Err(error)) => {
                    if was_running {
                        // Refused only if another console has redirected it meanwhile.
                        let _ = host.thaw();
                    }
                    Self::Ready(Err(Failure::new("save_failed", error)))
                }
                Err(_) => self,
            },
            Self::Redirect => match host.move_stage() {
                MoveStage::Redirecting => self,
                MoveStage::Redirected => Self::Ready(Ok(json!({}))),
                _ => Self::Ready(Err(Failure::new(
                    "save_failed",
                    "The redirect could not be saved, so nobody was told of it.",
                ))),
            },
        }
    }
}
