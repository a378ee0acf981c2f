//! Taking, holding and ending seats, and keeping people out.

use std::time::Duration;

use muster_shared::{Key, Refusal, Roster, Slot};

use crate::Join;
use crate::authority::rules::admission;
use crate::authority::rules::seats::{self, Seating};
use crate::authority::{Authority, Step};

pub(in crate::authority) type JoinGate =
    dyn FnMut(&Join, &Roster) -> Result<(), String> + Send + Sync;

impl Authority {
    /// Seats a player or a bot, or gives a held seat back to its key with nothing lost.
    pub fn join(&mut self, join: impl Into<Join>) -> Result<(), Refusal> {
        let join = join.into();
        let seating = seats::join(self.state(), self.settings(), &join)?;
        self.seat(&join, seating)?;
        Ok(())
    }

    /// Seats a connection whose key has been proved, in place of any connection that the key has.
    pub(crate) fn admit(&mut self, join: &Join) -> Result<Slot, Refusal> {
        let seating = seats::admit(self.state(), self.settings(), join)?;
        self.seat(join, seating)
    }

    fn seat(&mut self, join: &Join, seating: Seating) -> Result<Slot, Refusal> {
        if seating.is_new
            && let Some(gate) = &mut self.join_gate
        {
            gate(join, self.engine.state().roster()).map_err(Refusal::because)?;
        }
        self.engine.commit(seating.steps);
        Ok(seating.slot)
    }

    /// Lets the game refuse a newcomer with a sentence of its own. The gate is asked last, and never
    /// about somebody who comes back to their seat.
    pub fn set_join_gate(
        &mut self,
        gate: impl FnMut(&Join, &Roster) -> Result<(), String> + Send + Sync + 'static,
    ) {
        self.join_gate = Some(Box::new(gate));
    }

    /// Holds a player's seat for the reconnect window. They leave the world without a death, and a
    /// connection that is still open is closed. A seat that is already held keeps its time.
    pub fn note_disconnected(&mut self, key: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| seats::disconnect(state, settings, key))
    }

    /// Removes a record at once, held or not.
    pub fn remove(&mut self, key: &str) -> Result<(), Refusal> {
        self.engine.decide(|state, _| seats::remove(state, key))
    }

    /// Removes a record, held or not, and tells its player why. They may join again.
    pub fn kick(&mut self, key: &str, reason: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| seats::kick(state, key, reason))
    }

    /// Keeps a key out until [`Self::unban`], and removes its record if it has one.
    pub fn ban(&mut self, key: &str, reason: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| seats::ban(state, key, reason))
    }

    /// Lifts a ban, and says whether there was one.
    pub fn unban(&mut self, key: &str) -> bool {
        let Some((key, _)) = self.state().bans().get_key_value(key) else {
            return false;
        };
        self.engine.commit([Step::Unban(key.clone())]);
        true
    }

    /// Every banned key with its reason.
    pub fn bans(&self) -> impl Iterator<Item = (&Key, &str)> {
        self.state()
            .bans()
            .iter()
            .map(|(key, reason)| (key, reason.as_str()))
    }

    /// Keeps a seat for a key that is expected, until it joins or the time runs out. Reserving again
    /// sets a new time, and a time of zero cancels.
    pub fn reserve(&mut self, key: &str, time: Duration) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| admission::reserve(state, settings, key, time))
    }
}
