//! The only way to the state's `commit`. Whatever follows from a change is settled here, so that no
//! call has to remember to.

use muster_shared::{Audience, Refusal, Slot};

use super::events::EventSink;
use super::outbox::Outbox;
use super::rules::{admission, cameras, metadata, time, waiting};
use super::state::State;
use super::step::Step;
use crate::Settings;

pub(super) struct Engine {
    settings: Settings,
    state: State,
    events: EventSink,
    /// While it is, the game's changes are refused and time stands still.
    pub is_frozen: bool,
    /// The openings for which those who wait for a side have been considered.
    openings_seen: u64,
    /// Kept only for its allocation.
    stale_cameras: Vec<Slot>,
}

/// A change in several stages, each of which is decided on the outcome of the last.
pub(super) struct Stages<'a> {
    state: &'a mut State,
    settings: &'a Settings,
}

impl Stages<'_> {
    pub fn state(&self) -> &State {
        self.state
    }

    pub fn settings(&self) -> &Settings {
        self.settings
    }

    pub fn commit(&mut self, steps: impl IntoIterator<Item = Step>) {
        for step in steps {
            self.state.commit(step);
        }
    }
}

impl Engine {
    pub fn new(settings: Settings) -> Self {
        let mut engine = Self {
            state: State::new(settings.teams.clone()),
            settings,
            events: EventSink::default(),
            is_frozen: false,
            openings_seen: 0,
            stale_cameras: Vec::new(),
        };
        engine.commit(metadata::declared_in(&engine.settings));
        engine
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn events(&mut self) -> &mut EventSink {
        &mut self.events
    }

    pub fn outbox(&mut self) -> &mut Outbox {
        self.state.outbox()
    }

    pub fn check_thawed(&self) -> Result<(), Refusal> {
        if self.is_frozen {
            Err(Refusal::Frozen)
        } else {
            Ok(())
        }
    }

    /// For a call of the game's that cannot fail, and so does nothing to a frozen match.
    pub fn commit_unless_frozen(&mut self, steps: impl IntoIterator<Item = Step>) {
        if !self.is_frozen {
            self.commit(steps);
        }
    }

    /// Asks a rule, and commits its steps unless it refuses.
    pub fn decide<Steps: IntoIterator<Item = Step>>(
        &mut self,
        rule: impl FnOnce(&State, &Settings) -> Result<Steps, Refusal>,
    ) -> Result<(), Refusal> {
        self.check_thawed()?;
        let steps = rule(&self.state, &self.settings)?;
        self.commit(steps);
        Ok(())
    }

    /// Commits steps as one change: cameras and seats move only for how things stand after the last.
    pub fn commit(&mut self, steps: impl IntoIterator<Item = Step>) {
        self.in_stages(|stages| stages.commit(steps));
    }

    /// As [`Self::commit`], for a change that asks more than one rule.
    pub fn in_stages<T>(&mut self, change: impl FnOnce(&mut Stages) -> T) -> T {
        let outcome = change(&mut Stages {
            state: &mut self.state,
            settings: &self.settings,
        });
        self.settle();
        let progress = self.state.progress();
        self.state.outbox().note_progress(progress);
        while let Some(event) = self.state.outbox().next_event() {
            self.events.deliver(event, self.state.roster());
        }
        outcome
    }

    pub fn replace_settings(&mut self, settings: Settings) {
        if settings != self.settings {
            let known = |name: &str| {
                self.settings
                    .fields
                    .get(name)
                    .map_or(Audience::Everybody, |field| field.audience)
            };
            let mut steps = metadata::narrow_to_settings(&self.state, &settings, known);
            steps.extend(metadata::declared_in(&settings));
            steps.push(Step::Reconfigured);
            self.settings = settings;
            self.commit(steps);
        }
    }

    fn place_waiting(&mut self) -> Option<Vec<Step>> {
        if self.openings_seen == self.state.openings() {
            return None;
        }
        self.openings_seen = self.state.openings();
        waiting::place_first(&self.state, &self.settings)
    }

    /// Brings everything that is derived up to date, until nothing more follows.
    fn settle(&mut self) {
        loop {
            self.state.drain_stale_cameras(&mut self.stale_cameras);
            for viewer in self.stale_cameras.drain(..) {
                self.state
                    .commit(cameras::review(&self.state, &self.settings, viewer));
            }
            let next = admission::fill_spectator_seat(&self.state, &self.settings)
                .or_else(|| time::end_overdue(&self.state));
            if let Some(step) = next {
                self.state.commit(step);
            } else if let Some(steps) = self.place_waiting() {
                for step in steps {
                    self.state.commit(step);
                }
            } else {
                return;
            }
        }
    }
}
