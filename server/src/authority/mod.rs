//! The one place that decides.
//!
//! A call on [`Authority`] (in `calls`) asks one of the `rules`, which only read. The rule answers
//! with a refusal or with steps, and the `engine` commits those to the `state`. What came of them
//! waits in the `outbox`.

mod calls;
mod dice;
mod engine;
mod events;
mod hits;
mod outbox;
mod rules;
mod saved;
mod state;
mod step;

use std::fmt;

use crossbeam_channel::Receiver;
use muster_shared::{Event, Key, Refusal, Roster, Tick, limits};

#[cfg(feature = "agones")]
pub(crate) use self::calls::Group;
use self::calls::{JoinGate, RequestGate};
use self::dice::Dice;
use self::engine::Engine;
pub use self::events::Match;
use self::hits::HitGates;
pub use self::hits::{Gate, HandlerId, Hit, Verdict};
pub use self::outbox::EndedSeat;
pub(crate) use self::outbox::{Before, Journal, JournalKey, Parting, Progress, RowMarks};
pub use self::rules::fields::Patch;
pub use self::rules::report::{BalanceMove, BlockedMove, Obstacle, Pick, Rebalance};
pub(crate) use self::rules::seats::Origin;
pub(crate) use self::saved::{BesideRoster, Resumption, SavedMatch, SavedSeat, SeatKind};
pub use self::state::Departed;
use self::state::State;
pub(crate) use self::state::{Ban, Declaration, Namespace, Reservation};
use self::step::Step;
use crate::{Settings, SettingsError};

/// The server's roster, and every rule about it.
///
/// It has no clock or thread: time moves by [`Self::advance`], and the same settings and calls
/// always give the same match. A call that is refused changes nothing, and neither does setting
/// what is already set.
///
/// Beside the errors that each call lists, a change to the roster is refused while the match
/// [is frozen](Self::is_frozen).
pub struct Authority {
    engine: Engine,
    dice: Dice,
    hit_gates: HitGates,
    join_gate: Option<Box<JoinGate>>,
    request_gate: Option<Box<RequestGate>>,
}

impl Authority {
    /// An empty match at tick 0.
    ///
    /// # Errors
    /// If a setting cannot be used. The error names it.
    pub fn new(settings: Settings) -> Result<Self, SettingsError> {
        settings.check()?;
        Ok(Self {
            dice: Dice::new(settings.seed.unwrap_or(0)),
            engine: Engine::new(settings),
            hit_gates: HitGates::new(),
            join_gate: None,
            request_gate: None,
        })
    }

    /// The roster, with every private field.
    pub fn roster(&self) -> &Roster {
        self.state().roster()
    }

    /// The current tick.
    pub fn tick(&self) -> Tick {
        self.state().tick()
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        self.engine.settings()
    }

    /// A number that has grown whenever [`Self::save`] has something new to keep. A game that
    /// stores the match itself saves when this differs from what it was at the last save.
    pub fn revision(&self) -> u64 {
        self.state().revision()
    }

    /// Changes settings while the match runs. Nobody is evicted or renamed, and a seat that is held
    /// keeps the time that it was given. The tick rate, seed, addresses and sides cannot change;
    /// [`Self::configure_side`] changes a side's rules.
    ///
    /// # Errors
    /// If a setting cannot be used, or cannot change. The error names it, and nothing changes.
    pub fn configure(&mut self, change: impl FnOnce(&mut Settings)) -> Result<(), SettingsError> {
        let mut settings = self.settings().clone();
        change(&mut settings);
        settings.check_change_from(self.settings())?;
        if !rules::metadata::has_room_for(self.state(), &settings) {
            return Err(SettingsError {
                name: "fields",
                problem: format!(
                    "would take the match past {} names of private or delayed fields",
                    limits::DECLARED_FIELDS
                ),
            });
        }
        self.engine.replace_settings(settings);
        Ok(())
    }

    /// Moves time on, by one tick or many, and ends what has run out. It never moves back.
    pub fn advance(&mut self, tick: Tick) {
        self.engine.events().report_missed();
        let step = rules::time::advance(self.state(), self.settings(), tick);
        self.engine.commit_unless_frozen(step);
    }

    /// Whether the match is between two hosts; see [`Host::export`](crate::Host::export). Time stands
    /// still then. A change is refused with [`Refusal::Frozen`], or does nothing if it cannot fail.
    pub fn is_frozen(&self) -> bool {
        self.engine.is_frozen
    }

    pub(crate) fn set_frozen(&mut self, is_frozen: bool) {
        self.engine.is_frozen = is_frozen;
    }

    /// The oldest event that has not been polled.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.engine.events().poll()
    }

    /// A copy of every event from now on, for another thread. When `capacity` events are unread, new
    /// ones are dropped, and an [`Event::Missed`] takes their place as soon as there is room.
    pub fn subscribe(&mut self, capacity: usize) -> Receiver<Event> {
        self.engine.events().subscribe(capacity)
    }

    /// Says which record is the host's own player, for [`Roster::me`].
    ///
    /// # Errors
    /// If the key is not valid.
    pub fn set_local(&mut self, key: &str) -> Result<(), Refusal> {
        self.engine.commit([Step::SetLocal(Key::new(key)?)]);
        Ok(())
    }

    /// Gives the game an event from an outer layer, in order with the authority's own.
    pub(crate) fn announce(&mut self, event: Event) {
        self.engine.commit([Step::Announce(Box::new(event))]);
    }

    fn state(&self) -> &State {
        self.engine.state()
    }
}

impl fmt::Debug for Authority {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Authority")
            .field("tick", &self.tick())
            .field("roster", self.roster())
            .finish_non_exhaustive()
    }
}
