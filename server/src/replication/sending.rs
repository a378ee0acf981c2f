//! From the authority's outbox to packets.

use std::time::Duration;

use muster_shared::protocol::wire::Aside;
use muster_shared::{PeerId, Refusal};

use super::Replicator;
use super::sections::{FrameSections, SnapshotSections};
use super::session::Session;
use crate::Authority;
use crate::authority::Journal;

/// Packets that one client may get in one flush. The snapshot of a thousand players fits.
const PACKETS_PER_CLIENT: usize = 32;
/// Packets in one flush beyond each client's first. It bounds the tick when everybody needs a snapshot.
const EXTRA_PACKETS: usize = 256;
/// After a snapshot the next waits this long for each byte, so that a storm of joiners shares a few.
const SNAPSHOT_PAUSE_PER_BYTE: Duration = Duration::from_micros(2);

impl Replicator {
    /// Sends what has changed, and whatever needs repair, by handing each packet to `send`.
    pub fn flush(&mut self, send: impl FnMut(PeerId, &[u8])) {
        self.follow_authority();
        drop(self.take_ended_seats());
        self.follow_terms();
        self.close_overdue_sessions();
        self.collect_partings();
        let journal = self.authority.drain_journal();

        self.withhold_frame_from_dropped();
        self.queue_frame(&journal);
        self.queue_answers(journal);
        self.part_sessions();
        self.send_transfers();
        self.tell_positions();
        self.queue_snapshots();
        self.transmit(send);
    }

    /// After a flush, hands over a packet of the changes that could still wait, if there are any. Call
    /// it when the transport is sending that client a datagram of its own.
    pub fn flush_waiting(&mut self, peer: PeerId, send: impl FnOnce(&[u8])) {
        if let Some(session) = self.sessions.get_mut(&peer)
            && session.link.hurry()
            && session.link.poll_packet(self.now, &mut self.packet)
        {
            send(&self.packet);
        }
    }

    fn follow_terms(&mut self) {
        let terms = self.authority.settings().terms();
        if terms == self.terms {
            return;
        }
        self.terms = terms;
        for session in self.sessions.values_mut() {
            // The others are told with their welcome.
            if session.welcomed_slot().is_some() {
                session.tell_terms(terms);
            }
        }
    }

    fn close_overdue_sessions(&mut self) {
        let overdue = self
            .sessions
            .iter()
            .filter(|(_, session)| session.is_over(self.now));
        let overdue: Vec<PeerId> = overdue.map(|(peer, _)| *peer).collect();
        for peer in overdue {
            if !self.local_peers.contains(&peer) {
                self.closed.push(peer);
            }
            self.close(peer);
        }
    }

    /// A seat that goes on without its connection has private fields that the connection is no longer
    /// sent, so that mirror stays at the last whole state.
    fn withhold_frame_from_dropped(&mut self) {
        for parting in &self.partings {
            if matches!(parting.farewell, Refusal::Replaced | Refusal::Disconnected)
                && let Some(session) = self.sessions.get_mut(&parting.peer)
            {
                session.fall_behind();
            }
        }
    }

    fn queue_frame(&mut self, journal: &Journal) {
        if !journal.has_roster_news()
            || self
                .sessions
                .values()
                .all(|session| session.live_slot().is_none())
        {
            return;
        }
        let mut sections = FrameSections::new(&self.authority, journal, &mut self.frames);
        for (peer, session) in &mut self.sessions {
            let Some(slot) = session.live_slot() else {
                continue;
            };
            let Some(sections) = &mut sections else {
                session.fall_behind();
                continue;
            };
            if let Some(frame) = sections.for_client(slot, *peer) {
                session.queue_frame(frame, self.now);
            }
        }
    }

    fn queue_answers(&mut self, journal: Journal) {
        for answer in journal.answers {
            if let Some(asker) = self.askers.remove(&answer.id) {
                self.answer(asker, answer.refusal);
            }
        }
    }

    fn queue_snapshots(&mut self) {
        if self.now < self.next_snapshot
            || self
                .sessions
                .values()
                .all(|session| session.slot_due_snapshot().is_none())
        {
            return;
        }
        let mut sections = SnapshotSections::new(&self.authority);
        self.next_snapshot = self.now + SNAPSHOT_PAUSE_PER_BYTE * sections.public_len() as u32;
        self.frames.forget_labels();
        for session in self.sessions.values_mut() {
            if let Some(slot) = session.slot_due_snapshot() {
                session.queue_snapshot(sections.for_client(slot), self.terms);
            }
        }
    }

    /// Whether this flush is one of the `pose_rate` in a second that carry poses.
    fn take_pose_turn(&mut self) -> bool {
        let ticks = self.authority.tick().0;
        let turn =
            ticks.wrapping_mul(self.terms.pose_rate.into()) / u64::from(self.terms.tick_rate);
        let is_new_turn = turn != self.last_pose_turn;
        self.last_pose_turn = turn;
        is_new_turn
    }

    fn transmit(&mut self, mut send: impl FnMut(PeerId, &[u8])) {
        let now = self.now;
        let sends_poses = self.take_pose_turn();
        let mut extra_packets = EXTRA_PACKETS;
        // From after the last to get an extra packet, so that those go round.
        let first = self.last_served + 1;
        let count = self.sessions.len();
        for index in (first..first + count).map(|index| index % count) {
            let Some((&peer, session)) = self.sessions.get_index_mut(index) else {
                continue;
            };
            session.feed_link();
            session.say_goodbye_if_due(now);
            if let Some(aside) = choose_aside(&self.authority, session, now, sends_poses) {
                session.link.set_aside(aside);
            }
            for sent in 0..PACKETS_PER_CLIENT {
                let is_extra = sent > 0;
                if (is_extra && extra_packets == 0)
                    || !session.link.poll_packet(now, &mut self.packet)
                {
                    break;
                }
                match &session.pipe {
                    Some(pipe) => pipe.send(&self.packet),
                    None => send(peer, &self.packet),
                }
                if is_extra {
                    extra_packets -= 1;
                    self.last_served = index;
                }
                session.feed_link();
            }
        }
    }
}

/// The pose that a client watches when it is their turn, or else the clock when a heartbeat is due.
fn choose_aside(
    authority: &Authority,
    session: &Session,
    now: Duration,
    sends_poses: bool,
) -> Option<Aside> {
    let slot = session.welcomed_slot()?;
    let tick = authority.tick();
    if sends_poses && let Some((cut, pose)) = authority.watched_pose(slot) {
        return Some(Aside::Pose {
            cut,
            tick: tick.0 as u16,
            pose,
        });
    }
    session
        .link
        .is_heartbeat_due(now)
        .then_some(Aside::Clock(tick))
}
