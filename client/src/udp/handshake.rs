//! Asking a host for a ticket, as a guest or with a seat's secret.

use std::time::Duration;

use muster_shared::Refusal;
use muster_shared::udp::Network;
use muster_shared::udp::datagram::{self, Datagram, Notice};
use muster_shared::udp::noise::Initiator;
use renetcode::ConnectToken;

use super::backoff::Backoff;
use super::routes::{Aim, Routes};
use super::ways::Failure;

/// What a datagram says about the handshake.
pub(super) enum Reply {
    /// The host's own answer.
    Answer(Result<Box<ConnectToken>, Refusal>),
    /// A notice, which any server at that address could have sent.
    Notice(Failure),
}

pub(super) struct Handshake {
    noise: Initiator,
    backoff: Backoff,
}

impl Handshake {
    pub fn new(noise: Initiator) -> Self {
        Self {
            noise,
            backoff: Backoff::default(),
        }
    }

    pub fn send(&mut self, routes: &mut Routes, now: Duration, network: &dyn Network) {
        if self.backoff.is_due(now, network) {
            routes.send(self.noise.request(), Aim::All);
        }
    }

    pub fn receive(&mut self, datagram: &[u8]) -> Option<Reply> {
        match datagram::classify(datagram)? {
            Datagram::Guest | Datagram::Return => {
                Some(Reply::Answer(self.noise.finish(datagram)?.map(Box::new)))
            }
            Datagram::Notice(notice, tag) if tag == datagram::tag(self.noise.request()) => {
                match notice {
                    Notice::NoGuests => Some(Reply::Notice(Failure::Refused(Refusal::NoGuests))),
                    Notice::UnknownSecret => Some(Reply::Notice(Failure::UnknownSecret)),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
