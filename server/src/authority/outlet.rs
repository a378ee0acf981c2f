//! Hands events to the game and to subscribers on other threads, without ever waiting for either.

use crossbeam_channel::{Receiver, Sender, TrySendError};
use muster_shared::{Event, EventQueue, limits};

struct Subscriber {
    sender: Sender<Event>,
    missed: u64,
}

impl Subscriber {
    /// Says whether the subscriber is still there.
    fn offer(&mut self, event: Option<&Event>) -> bool {
        if self.missed > 0 {
            match self.sender.try_send(Event::Missed { count: self.missed }) {
                Ok(()) => self.missed = 0,
                Err(TrySendError::Full(_)) => {}
                Err(TrySendError::Disconnected(_)) => return false,
            }
        }
        let Some(event) = event else { return true };
        let sent = if self.missed == 0 {
            self.sender.try_send(event.clone()).is_ok()
        } else {
            false
        };
        self.missed += u64::from(!sent);
        true
    }
}

#[derive(Default)]
pub(super) struct Outlet {
    pub queue: EventQueue,
    subscribers: Vec<Subscriber>,
}

impl Outlet {
    pub fn subscribe(&mut self, capacity: usize) -> Receiver<Event> {
        let (sender, receiver) =
            crossbeam_channel::bounded(capacity.clamp(1, limits::QUEUED_EVENTS));
        self.subscribers.push(Subscriber { sender, missed: 0 });
        receiver
    }

    pub fn emit(&mut self, event: Event) {
        self.subscribers
            .retain_mut(|subscriber| subscriber.offer(Some(&event)));
        self.queue.push(event);
    }

    /// Tells those who have caught up what they missed, even if nothing else happens.
    pub fn report_missed(&mut self) {
        self.subscribers
            .retain_mut(|subscriber| subscriber.offer(None));
    }
}
