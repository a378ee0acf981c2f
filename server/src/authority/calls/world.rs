//! The game's own bytes, which are saved along with the roster.

use muster_shared::{Refusal, limits};

use crate::authority::{Authority, Step};

impl Authority {
    /// Gives the game's own state, for every later save and export to hold. Call it after each tick's
    /// changes, or only when [`Host::wants_world`](crate::Host::wants_world), and the two are restored as
    /// of the same tick. No client is sent it.
    ///
    /// # Errors
    /// Past [`limits::WORLD_BYTES`], or if the match is frozen and the bytes differ.
    pub fn set_world(&mut self, bytes: impl Into<Vec<u8>>) -> Result<(), Refusal> {
        let bytes = bytes.into();
        limits::check("bytes of the world", bytes.len(), limits::WORLD_BYTES)?;
        if self.world() == Some(&bytes) {
            return Ok(());
        }
        self.engine.decide(|_, _| Ok([Step::SetWorld(bytes)]))
    }

    /// What [`Self::set_world`] was last given, here or before a restore or an import.
    pub fn world(&self) -> Option<&[u8]> {
        self.state().world()
    }
}
