//! Hands events to the game, without ever waiting for it.

use std::any::Any;

use crossbeam_channel::{Receiver, Sender, TrySendError};
use muster_shared::{Event, EventQueue, Key, Record, Roster, limits};

/// A game mode that wants to know who is on which side. It is told, and never decides.
pub trait Match: Any + Send + Sync {
    /// A player is now on the side with this [`team_index`](muster_shared::TeamSet::team_index): 0 if
    /// they have stopped playing or have left.
    fn assign(&mut self, key: &Key, team_index: usize);
}

impl<F: FnMut(&Key, usize) + Send + Sync + 'static> Match for F {
    fn assign(&mut self, key: &Key, team_index: usize) {
        self(key, team_index);
    }
}

#[derive(Default)]
pub(super) struct EventSink {
    queue: EventQueue,
    subscribers: Vec<Subscriber>,
    pub bound_match: Option<Box<dyn Match>>,
}

impl EventSink {
    pub fn poll(&mut self) -> Option<Event> {
        self.queue.pop()
    }

    pub fn subscribe(&mut self, capacity: usize) -> Receiver<Event> {
        let capacity = capacity.clamp(1, limits::QUEUED_EVENTS);
        let (sender, receiver) = crossbeam_channel::bounded(capacity);
        self.subscribers.push(Subscriber { sender, missed: 0 });
        receiver
    }

    pub fn deliver(&mut self, event: Event, roster: &Roster) {
        if let Some(game) = &mut self.bound_match {
            match &event {
                Event::TeamChanged { key, to, .. }
                    if roster.get(key).is_none_or(Record::is_player) =>
                {
                    game.assign(key, roster.teams().team_index(to))
                }
                Event::Removed { key, .. } => game.assign(key, 0),
                _ => {}
            }
        }
        self.report_missed();
        for subscriber in &mut self.subscribers {
            // Nothing may overtake the report of what was missed before it.
            if subscriber.missed > 0 || subscriber.sender.try_send(event.clone()).is_err() {
                subscriber.missed += 1;
            }
        }
        self.queue.push(event);
    }

    /// Tells those who have caught up what they missed, and forgets those who have gone.
    pub fn report_missed(&mut self) {
        self.subscribers.retain_mut(|subscriber| {
            let count = subscriber.missed;
            if count == 0 {
                return true;
            }
            match subscriber.sender.try_send(Event::Missed { count }) {
                Ok(()) => subscriber.missed = 0,
                Err(TrySendError::Full(_)) => {}
                Err(TrySendError::Disconnected(_)) => return false,
            }
            true
        });
    }
}

struct Subscriber {
    sender: Sender<Event>,
    missed: u64,
}
