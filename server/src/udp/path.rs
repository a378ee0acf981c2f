//! Where a connection's client is.
//!
//! An address is proved by the echo of a number that was sent only there. Until then it is sent
//! nothing but those challenges, and at most three times the bytes that came from it.

use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::udp::Network;

const AMPLIFICATION: usize = 3;
/// A challenge, sealed.
const CHALLENGE_BYTES: usize = 33;
/// Longer than an ordinary round trip, so that one challenge is usually enough.
const CHALLENGE_INTERVAL: Duration = Duration::from_millis(200);
/// After the old address has won, no other is probed for this long.
const REST: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Challenge {
    pub to: SocketAddr,
    pub number: u64,
}

#[derive(Debug)]
struct Probe {
    challenge: Challenge,
    allowance: usize,
    due_at: Duration,
}

#[derive(Debug, Default)]
pub(super) struct Path {
    proved: Option<SocketAddr>,
    probe: Option<Probe>,
    /// For the address that was proved when the last probe began. A copy of a datagram can outrun its
    /// original, so that address wins if it answers, even after the other has.
    incumbent: Option<Challenge>,
    rests_until: Duration,
}

impl Path {
    pub fn proved(addr: SocketAddr) -> Self {
        Self {
            proved: Some(addr),
            ..Self::default()
        }
    }

    /// Where the connection's packets go.
    pub fn addr(&self) -> Option<SocketAddr> {
        self.proved
    }

    /// A datagram of the connection's has decrypted. Only the newest so far starts a probe, so that a
    /// late one or a copy moves nothing.
    pub fn note_datagram(
        &mut self,
        from: SocketAddr,
        len: usize,
        is_newest: bool,
        now: Duration,
        network: &dyn Network,
    ) {
        if self.proved == Some(from) {
            return;
        }
        if let Some(probe) = &mut self.probe
            && probe.challenge.to == from
        {
            probe.allowance += AMPLIFICATION * len;
        } else if is_newest && now >= self.rests_until {
            let challenge = |to| Challenge {
                to,
                number: network.random(),
            };
            self.probe = Some(Probe {
                challenge: challenge(from),
                allowance: AMPLIFICATION * len,
                due_at: now,
            });
            self.incumbent = self.proved.map(challenge);
        }
    }

    /// The challenges to send now.
    pub fn poll_challenges(&mut self, now: Duration) -> Vec<Challenge> {
        match &mut self.probe {
            Some(probe) if now >= probe.due_at && probe.allowance >= CHALLENGE_BYTES => {
                probe.allowance -= CHALLENGE_BYTES;
                probe.due_at = now + CHALLENGE_INTERVAL;
                self.incumbent
                    .into_iter()
                    .chain([probe.challenge])
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Takes an echo, from whatever address, and says whether the path has moved.
    pub fn note_response(&mut self, number: u64, now: Duration) -> bool {
        let winner = if let Some(incumbent) = self
            .incumbent
            .take_if(|incumbent| incumbent.number == number)
        {
            self.probe = None;
            self.rests_until = now + REST;
            incumbent.to
        } else if let Some(probe) = self.probe.take_if(|probe| probe.challenge.number == number) {
            probe.challenge.to
        } else {
            return false;
        };
        self.proved.replace(winner) != Some(winner)
    }
}

#[cfg(test)]
mod tests {
    use muster_shared::udp::Udp;

    use super::*;

    const NOW: Duration = Duration::ZERO;

    fn addr(port: u16) -> SocketAddr {
        ([127, 0, 0, 1], port).into()
    }

    fn probing() -> (Path, [Challenge; 2]) {
        let mut path = Path::proved(addr(1));
        path.note_datagram(addr(2), 30, true, NOW, &Udp);
        let challenges = path.poll_challenges(NOW).try_into().unwrap();
        (path, challenges)
    }

    #[test]
    fn a_new_address_wins_by_its_echo_and_the_old_one_wins_it_back() {
        let (mut path, [old, new]) = probing();
        assert_eq!(
            (old.to, new.to, path.addr()),
            (addr(1), addr(2), Some(addr(1)))
        );
        assert!(!path.note_response(new.number ^ 1, NOW));
        assert!(path.note_response(new.number, NOW));
        assert_eq!(path.addr(), Some(addr(2)));
        assert!(path.note_response(old.number, NOW));
        assert_eq!(path.addr(), Some(addr(1)));
    }

    #[test]
    fn the_old_address_ends_the_probe_if_it_answers_first() {
        let (mut path, [old, new]) = probing();
        assert!(!path.note_response(old.number, NOW));
        assert!(!path.note_response(new.number, NOW));
        assert_eq!(path.addr(), Some(addr(1)));
    }

    #[test]
    fn an_address_that_does_not_answer_gets_at_most_three_times_its_bytes() {
        let (mut path, _) = probing();
        let later = (1..100).filter(|second| {
            !path
                .poll_challenges(Duration::from_secs(*second))
                .is_empty()
        });
        assert_eq!(1 + later.count(), 3 * 30 / CHALLENGE_BYTES);
    }

    #[test]
    fn a_late_datagram_starts_no_probe() {
        let mut path = Path::proved(addr(1));
        path.note_datagram(addr(2), 30, false, NOW, &Udp);
        assert_eq!(path.poll_challenges(NOW), []);
    }
}
