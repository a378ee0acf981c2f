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

    /// Gives the ticket if this datagram has it.
    pub fn receive(&mut self, datagram: &[u8]) -> Result<Option<ConnectToken>, Failure> {
        match datagram::classify(datagram) {
            Some(Datagram::Guest | Datagram::Return) => self
                .noise
                .finish(datagram)
                .transpose()
                .map_err(Failure::Refused),
            Some(Datagram::Notice(notice, tag)) if tag == datagram::tag(self.noise.request()) => {
                match notice {
                    Notice::NoGuests => Err(Failure::Refused(Refusal::NoGuests)),
                    Notice::UnknownSecret => Err(Failure::UnknownSecret),
                    _ => Ok(None),
                }
            }
            _ => Ok(None),
        }
    }
}
