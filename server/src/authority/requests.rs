//! Requests: the built-in ones are decided at once, and the game's own wait for its answer.

use std::collections::BTreeMap;

use muster_shared::{Ask, Event, Refusal, Removal, Request, RequestId, Slot, Tick, limits};

use super::Authority;
use super::seats::Order;

#[derive(Debug)]
struct OpenAsk {
    asker: (Slot, Order),
    overdue_at: Tick,
}

#[derive(Debug, Default)]
pub(super) struct Asks {
    /// Ids rise with time, so the first is the first to be overdue.
    open: BTreeMap<RequestId, OpenAsk>,
    asked_so_far: u64,
}

impl Authority {
    /// Takes a request as if that player had sent it. For one of the game's own this gives the id of
    /// the [`Event::Asked`], whose answer comes later as an [`Event::Answered`].
    pub fn request(&mut self, key: &str, request: Request) -> Result<Option<RequestId>, Refusal> {
        let slot = self.find_connected(key)?;
        match request {
            Request::Ask(value) => return self.open_ask(slot, value).map(Some),
            Request::Leave => self.unseat(slot, Removal::Left, Refusal::Left),
            Request::Switch(team) => self.request_switch(key, &team)?,
            Request::Spectate => self.join_spectators(key)?,
            Request::Play => self.leave_spectators(key)?,
            Request::Watch(target) => self.watch(key, &target)?,
            Request::Next => self.watch_next(key)?,
            Request::Previous => self.watch_previous(key)?,
            Request::Stop => self.stop_watching(key)?,
            _ => return Err(Refusal::invalid("this server does not know that request")),
        }
        Ok(None)
    }

    /// Accepts or refuses a request of the game's own. The client sees what was changed before it sees
    /// the answer. [`Refusal::because`] makes a refusal from the game's own sentence.
    pub fn answer(&mut self, id: RequestId, outcome: Result<(), Refusal>) -> Result<(), Refusal> {
        self.close_ask(id, outcome.err())
    }

    fn open_ask(&mut self, slot: Slot, value: Ask) -> Result<RequestId, Refusal> {
        value.check_size()?;
        let seat = &mut self.seats[slot];
        limits::check(
            "requests that wait for an answer",
            seat.open_asks + 1,
            limits::OPEN_REQUESTS,
        )?;
        seat.open_asks += 1;
        self.asks.asked_so_far += 1;
        let id = RequestId(self.asks.asked_so_far);
        let overdue_at = self.tick + self.settings.ticks(limits::ANSWER_TIME.as_secs_f64());
        self.asks.open.insert(
            id,
            OpenAsk {
                asker: (slot, seat.order),
                overdue_at,
            },
        );
        self.emit(Event::Asked {
            id,
            key: self.record(slot).key.clone(),
            value,
        });
        Ok(id)
    }

    /// An ask stays open when its player goes, so that answering it is no error in the game's loop.
    fn close_ask(&mut self, id: RequestId, refusal: Option<Refusal>) -> Result<(), Refusal> {
        let (slot, order) = self
            .asks
            .open
            .remove(&id)
            .ok_or(Refusal::UnknownRequest)?
            .asker;
        let seat = &mut self.seats[slot];
        seat.open_asks -= usize::from(seat.order == order);
        if let Some(journal) = &mut self.journal {
            journal.answers.push((id, refusal.clone()));
        }
        self.emit(Event::Answered { id, refusal });
        Ok(())
    }

    pub(super) fn refuse_overdue_asks(&mut self) {
        while let Some((&id, _)) = self
            .asks
            .open
            .first_key_value()
            .filter(|(_, ask)| ask.overdue_at <= self.tick)
        {
            self.close_ask(id, Some(Refusal::Unanswered))
                .expect("it is open");
        }
    }
}
