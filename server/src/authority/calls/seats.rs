//! Taking, holding and ending seats, and keeping people out.

use std::time::Duration;

use muster_shared::{Key, Refusal, Roster, Slot, TeamId};

use crate::Join;
use crate::authority::rules::seats::{self, Origin, Seating};
use crate::authority::rules::{bans, reservations};
use crate::authority::{Authority, Departed, Step};

pub(in crate::authority) type JoinGate =
    dyn FnMut(&Join, &Roster) -> Result<(), String> + Send + Sync;

impl Authority {
    /// Seats a player or a bot, or gives a held seat back to its key with nothing lost. A person who is
    /// seated without a connection has the seat until they arrive with one.
    ///
    /// # Errors
    /// If the key or peer is connected already, the key is banned or is seated in another role,
    /// the roster is locked or full, the join gate refuses, or
    /// the key, party or side is not valid.
    pub fn join(&mut self, join: impl Into<Join>) -> Result<(), Refusal> {
        self.engine.check_thawed()?;
        let join = join.into();
        let seating = seats::join(self.state(), self.settings(), &join)?;
        self.seat(&join, seating)?;
        Ok(())
    }

    /// Seats a connection whose key has been proved, in place of any connection that the key has.
    pub(crate) fn admit(&mut self, join: &Join, origin: Origin) -> Result<Slot, Refusal> {
        self.engine.check_thawed()?;
        let seating = seats::admit(self.state(), self.settings(), join, origin)?;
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
    ///
    /// # Errors
    /// If there is no such player.
    pub fn note_disconnected(&mut self, key: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| seats::disconnect(state, settings, key))
    }

    /// As a [`Request::Leave`](crate::Request::Leave) that no gate is asked about.
    pub(crate) fn leave(&mut self, key: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| Ok(seats::leave(state, state.find(key)?)))
    }

    /// Removes a record at once, held or not.
    ///
    /// # Errors
    /// If there is no such player.
    pub fn remove(&mut self, key: &str) -> Result<(), Refusal> {
        self.engine.decide(|state, _| seats::remove(state, key))
    }

    /// Removes a record, held or not, and tells its player why. They may join again.
    ///
    /// # Errors
    /// If there is no such player, or the reason is too long.
    pub fn kick(&mut self, key: &str, reason: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| bans::kick(state, key, reason))
    }

    /// Keeps a key out until [`Self::unban`], and removes its record if it has one.
    ///
    /// # Errors
    /// If the key is not valid, or the reason or the number of bans passes a [limit](crate::limits).
    pub fn ban(&mut self, key: &str, reason: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| bans::ban(state, settings, key, reason, None))
    }

    /// As [`Self::ban`], for a time. Only time for which the server runs counts.
    ///
    /// # Errors
    /// If the key is not valid, or the reason or the number of bans passes a [limit](crate::limits).
    pub fn ban_for(&mut self, key: &str, reason: &str, time: Duration) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| bans::ban(state, settings, key, reason, Some(time)))
    }

    /// Lifts a ban, and says whether there was one.
    pub fn unban(&mut self, key: &str) -> bool {
        let ban = self.state().bans().by_key().get_key_value(key);
        let Some((key, _)) = ban.filter(|_| !self.is_frozen()) else {
            return false;
        };
        self.engine.commit([Step::Unban(key.clone())]);
        true
    }

    /// Every banned key with its reason.
    pub fn bans(&self) -> impl Iterator<Item = (&Key, &str)> {
        self.state()
            .bans()
            .by_key()
            .iter()
            .map(|(key, ban)| (key, ban.reason.as_str()))
    }

    /// Keeps a seat for a key that is expected, until it joins or the time runs out. Reserving again
    /// sets a new time, and a time of zero cancels. A key that is seated is refused.
    ///
    /// # Errors
    /// If the key is seated, banned or not valid, or no seat is free.
    pub fn reserve(&mut self, key: &str, time: Duration) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| reservations::reserve(state, settings, key, time))
    }

    /// Keeps seats for all of these keys or for none, with room on one side, and says which. Without a
    /// `team` that is the party's, or the least loaded that takes them all. It follows a swap.
    ///
    /// # Errors
    /// As [`Self::reserve`] for any key, or if no side has room for them all.
    pub fn reserve_group(
        &mut self,
        keys: &[impl AsRef<str>],
        party: Option<&str>,
        team: Option<&str>,
        time: Duration,
    ) -> Result<TeamId, Refusal> {
        self.engine.check_thawed()?;
        let (side, steps) =
            reservations::reserve_group(self.state(), self.settings(), keys, party, team, time)?;
        self.engine.commit(steps);
        Ok(side)
    }

    pub(crate) fn reserved_seats(&self) -> usize {
        self.state().reservations().by_key().len()
    }

    /// Lets the game play a held seat. If it was alive when its owner dropped, it is alive again without
    /// a spawn. The window runs on, and an owner who comes back takes over in place.
    ///
    /// ```
    /// # use muster_server::*;
    /// # let mut game = Authority::new(Settings::default())?;
    /// game.join("ada")?;
    /// game.spawn("ada")?;
    /// game.note_disconnected("ada")?;
    /// game.stand_in("ada")?;
    /// assert!(game.roster().find("ada")?.alive);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Unless the seat is a held one of a player who does not spectate, and its room has not gone to a
    /// substitute.
    pub fn stand_in(&mut self, key: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| seats::stand_in(state, settings, key))
    }

    /// The last departure of each key that has left this match, the earliest first. One who has joined
    /// again is still among them.
    pub fn departed(&self) -> impl DoubleEndedIterator<Item = &Departed> {
        self.state().departed().iter()
    }
}
