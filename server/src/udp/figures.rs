//! What a host counts, for an operator.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_shared::udp::Traffic;

use super::Host;

/// How a host is doing. The counts are since it started, and none holds a player's text.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Figures {
    /// Seats of people who are not held.
    pub connected: usize,
    /// Seats that are held.
    pub held: usize,
    /// Seats of bots that are not held.
    pub bots: usize,
    /// Seats that are reserved.
    pub reserved: usize,
    /// Clients that wait for a seat.
    pub queued: usize,
    /// Clients that were seated with a ticket, or as guests.
    pub joins: u64,
    /// Clients that came back with their seat's secret.
    pub returns: u64,
    /// Refusals of a seat, by [`Refusal::code`](crate::Refusal::code).
    pub refused_joins: BTreeMap<&'static str, u64>,
    /// Refusals of a client's request, likewise.
    pub refused_requests: BTreeMap<&'static str, u64>,
    /// Calls of [`Host::receive`].
    pub ticks: u64,
    /// The time spent in [`Host::receive`] and [`Host::send`].
    pub tick_time: Duration,
    /// What has been sent.
    pub sent: Traffic,
    /// What has been read.
    pub received: Traffic,
    /// See [`Host::junk_datagrams`].
    pub junk_datagrams: u64,
    /// The mean of the connections' loss, from 0 to 1.
    pub loss: f32,
    /// Saves that have worked.
    pub saves: u64,
    /// Saves that have failed.
    pub failed_saves: u64,
}

/// The figures that nothing else keeps.
#[derive(Default)]
pub(super) struct Tally {
    pub joins: u64,
    pub returns: u64,
    pub ticks: u64,
    pub tick_time: Duration,
    pub junk: u64,
    pub bad_tickets: u64,
}

impl Host {
    /// The figures for a dashboard. It walks the roster, so call it when they are wanted.
    pub fn figures(&self) -> Figures {
        let refusals = self.replicator.refusals();
        let mut figures = Figures {
            reserved: self.authority().reserved_seats(),
            queued: self.replicator.queued(),
            joins: self.tally.joins,
            returns: self.tally.returns,
            refused_joins: refusals.joins.clone(),
            refused_requests: refusals.requests.clone(),
            ticks: self.tally.ticks,
            tick_time: self.tally.tick_time,
            sent: self.outlet.port.sent(),
            received: self.outlet.port.received(),
            junk_datagrams: self.tally.junk,
            ..Figures::default()
        };
        if let Some(saver) = &self.saver {
            figures.saves = saver.successes;
            figures.failed_saves = saver.failures;
        }
        let mut links = 0;
        for record in self.roster().iter() {
            match (record.is_connected(), record.bot) {
                (false, _) => figures.held += 1,
                (true, false) => figures.connected += 1,
                (true, true) => figures.bots += 1,
            }
            if let Some(link) = self.link_stats(&record.key) {
                figures.loss += link.loss;
                links += 1;
            }
        }
        figures.loss /= links.max(1) as f32;
        figures
    }

    /// How many datagrams have been dropped as junk. They are counted, and never logged.
    pub fn junk_datagrams(&self) -> u64 {
        self.tally.junk
    }

    /// How many requests had a ticket that was expired, for another key or address, or minted wrongly.
    /// One in ten seconds is logged too.
    pub fn bad_tickets(&self) -> u64 {
        self.tally.bad_tickets
    }
}
