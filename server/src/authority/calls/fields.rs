//! The setters.

use muster_shared::{Edit, Pose, Refusal, Slot};

use crate::authority::rules::{fields, spawns};
use crate::authority::{Authority, Patch, Step};

impl Authority {
    /// Renames a player. The name is cleaned like a joiner's.
    ///
    /// # Errors
    /// If there is no such player, or the roster would pass its byte limit.
    pub fn set_name(&mut self, key: &str, name: &str) -> Result<(), Refusal> {
        self.patch(
            key,
            &Patch {
                name: Some(name.into()),
                ..Patch::default()
            },
        )
    }

    /// Sets a player's class, or clears it with `None` or empty text.
    ///
    /// # Errors
    /// If there is no such player, or the text has a control character or passes a
    /// [limit](crate::limits).
    pub fn set_class<'a>(
        &mut self,
        key: &str,
        class: impl Into<Option<&'a str>>,
    ) -> Result<(), Refusal> {
        let slot = self.state().find(key)?;
        self.edit(slot, Edit::Class(fields::label(class.into())?))
    }

    /// Sets a player's character, or clears it with `None` or empty text.
    ///
    /// # Errors
    /// If there is no such player, or the text has a control character or passes a
    /// [limit](crate::limits).
    pub fn set_character<'a>(
        &mut self,
        key: &str,
        character: impl Into<Option<&'a str>>,
    ) -> Result<(), Refusal> {
        let slot = self.state().find(key)?;
        self.edit(slot, Edit::Character(fields::label(character.into())?))
    }

    /// Sets a player's party, or clears it with `None` or empty text. It moves nobody.
    ///
    /// # Errors
    /// If there is no such player, or the text has a control character or passes a
    /// [limit](crate::limits).
    pub fn set_party<'a>(
        &mut self,
        key: &str,
        party: impl Into<Option<&'a str>>,
    ) -> Result<(), Refusal> {
        let slot = self.state().find(key)?;
        self.edit(slot, Edit::Party(fields::label(party.into())?))
    }

    /// Sets a player's score.
    ///
    /// # Errors
    /// If there is no such player.
    pub fn set_score(&mut self, key: &str, score: i64) -> Result<(), Refusal> {
        self.edit(self.state().find(key)?, Edit::Score(score))
    }

    /// Adds to a player's score, or takes from it.
    ///
    /// # Errors
    /// If there is no such player.
    pub fn add_score(&mut self, key: &str, points: i64) -> Result<(), Refusal> {
        let slot = self.state().find(key)?;
        let score = self.state().record(slot).score.saturating_add(points);
        self.edit(slot, Edit::Score(score))
    }

    /// Sets several fields of a record. If any of them is refused, none is set.
    ///
    /// # Errors
    /// As the setter of each field.
    pub fn patch(&mut self, key: &str, patch: &Patch) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| fields::patch(state, settings, key, patch))
    }

    fn edit(&mut self, slot: Slot, edit: Edit) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| fields::edit(state, settings, slot, edit))
    }

    /// Brings a player to life and counts a spawn, or kills them and counts a death. A spectator, a coach
    /// and a held seat without a stand-in cannot be alive.
    ///
    /// # Errors
    /// If there is no such player, or they cannot come alive: their seat is held, they spectate, they are
    /// no player, or they have just watched this live round.
    pub fn set_alive(&mut self, key: &str, alive: bool) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| fields::set_alive(state, settings, key, alive))
    }

    /// Marks a player alive, and picks one of their side's active points by the seed. A point used in the last
    /// five seconds is picked only if all are, and then the one used longest ago.
    /// With `None` there is no point, and the game
    /// places the player.
    ///
    /// # Errors
    /// If there is no such player, or they cannot come alive: their seat is held, they spectate, they are
    /// no player, or they have just watched this live round.
    pub fn spawn(&mut self, key: &str) -> Result<Option<Pose>, Refusal> {
        self.set_alive(key, true)?;
        let slot = self.state().find(key)?;
        let placement = spawns::place(
            self.engine.state(),
            self.engine.settings(),
            &mut self.dice,
            slot,
        );
        self.engine.commit(placement.steps);
        Ok(placement.pose)
    }

    /// Switches every point of a group on or off, and says how many there are.
    pub fn set_spawns_active(&mut self, group: &str, active: bool) -> usize {
        if self.is_frozen() {
            return 0;
        }
        let mut settings = self.settings().clone();
        let mut points = 0;
        for point in &mut settings.spawn.points {
            if point.group.as_deref() == Some(group) {
                point.active = active;
                points += 1;
            }
        }
        self.engine.replace_settings(settings);
        if points > 0 {
            self.engine.commit([Step::SwitchSpawnGroup {
                group: group.into(),
                active,
            }]);
        }
        points
    }

    /// Takes a player out of the world without a death.
    ///
    /// # Errors
    /// If there is no such player.
    pub fn despawn(&mut self, key: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| Ok([Step::Despawn(state.find(key)?)]))
    }

    /// Takes everybody out of the world without a death, as between rounds.
    pub fn despawn_all(&mut self) {
        self.commit_for_everybody(Step::Despawn);
    }

    /// Sets a player's spawns, deaths and score to 0.
    ///
    /// # Errors
    /// If there is no such player.
    pub fn reset_counters(&mut self, key: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| Ok([Step::ResetCounters(state.find(key)?)]))
    }

    /// Sets everybody's spawns, deaths and score to 0, as after a warm-up.
    pub fn reset_all_counters(&mut self) {
        self.commit_for_everybody(Step::ResetCounters);
    }

    fn commit_for_everybody(&mut self, step: fn(Slot) -> Step) {
        let steps: Vec<Step> = self
            .state()
            .roster()
            .slots()
            .map(|(slot, _)| step(slot))
            .collect();
        self.engine.commit_unless_frozen(steps);
    }
}
