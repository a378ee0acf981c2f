//! How long a client may be silent.

use std::time::Duration;

use muster_shared::Refusal;
use muster_shared::protocol::link::Link;

/// How long a connection may take to earn a seat, and how long it may then be silent until it has
/// acknowledged its first snapshot. A game often loads its level just then.
pub(super) const JOIN_TIME: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct Liveness {
    /// One that the client is known to beat fast enough for.
    timeout: Duration,
    proposal: Option<Proposal>,
    /// How much silence the client's own pauses have excused, less the time that it has talked since.
    /// It stops a client from chaining pauses.
    pause_debt: Duration,
    paused_until: Duration,
}

/// A timeout that holds once the client has acknowledged the stream this far.
#[derive(Debug)]
struct Proposal {
    timeout: Duration,
    position: u64,
}

impl Liveness {
    pub fn new(link: &mut Link, timeout: Duration) -> Self {
        link.set_timeout(timeout);
        Self {
            timeout: timeout.max(JOIN_TIME),
            proposal: None,
            pause_debt: Duration::ZERO,
            paused_until: Duration::ZERO,
        }
    }

    /// The client will know this timeout when it has read what is in the link. Until then it may go
    /// by either, so this end beats for the shorter and waits for the longer.
    pub fn propose(&mut self, link: &mut Link, timeout: Duration) {
        link.set_timeout(link.timeout().min(timeout));
        self.timeout = self.timeout.max(timeout);
        self.proposal = Some(Proposal {
            timeout,
            position: link.queued_position(),
        });
    }

    /// The link has taken in a packet, after this much silence.
    pub fn note_heard(&mut self, link: &mut Link, silence: Duration) {
        self.pause_debt = match silence.checked_sub(self.timeout) {
            Some(excused) => self.pause_debt + excused,
            None => self.pause_debt.saturating_sub(silence),
        };
        if let Some(agreed) = self
            .proposal
            .take_if(|proposal| proposal.position <= link.acked_position())
        {
            self.timeout = agreed.timeout;
            link.set_timeout(agreed.timeout);
        }
    }

    /// Grants as much of a pause as the client has left.
    pub fn pause(
        &mut self,
        now: Duration,
        wanted: Duration,
        longest: Duration,
    ) -> Result<(), Refusal> {
        let left = longest.saturating_sub(self.pause_debt);
        if left.is_zero() {
            return Err(Refusal::OverLimit {
                what: "seconds of pause".into(),
                limit: longest.as_secs(),
            });
        }
        self.paused_until = now + wanted.min(left);
        Ok(())
    }

    pub fn paused_until(&self) -> Duration {
        self.paused_until
    }

    pub fn has_timed_out(&self, link: &Link, now: Duration) -> bool {
        link.silence(now) > self.timeout && now > self.paused_until + self.timeout
    }
}
