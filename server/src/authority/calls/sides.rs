//! Sides and rounds.

use std::any::Any;

use muster_shared::{Event, ObjectId, Refusal, Round, SideRules, Slot, TeamId};

use crate::Settings;
use crate::authority::dice::Dice;
use crate::authority::engine::Stages;
use crate::authority::rules::{overrides, rebalance, round, scramble, switching, waiting};
use crate::authority::{Authority, BalanceMove, Match, Rebalance, State, Step};

impl Authority {
    /// Moves a player as they ask, if the policy allows. A refusal is also an event.
    ///
    /// A playing side is refused for the first of these that holds: not a player, switching off, choice off, unknown
    /// side, round live, alive, cooldown, no player's seat, side closed or full, uneven sides. It is judged from the player's last
    /// playing side, so that no detour helps. `spectator` and `unassigned` are refused only to the living
    /// under `lock_when_live`.
    ///
    /// ```
    /// # use muster_server::*;
    /// # let mut game = Authority::new(Settings::default())?;
    /// game.join(Join::new("ada").team("blue"))?;
    /// game.request_switch("ada", "red")?;
    /// assert_eq!(game.request_switch("ada", "blue"), Err(Refusal::Cooldown { seconds_left: 30 }));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such player, their seat is held, or the policy refuses as above.
    pub fn request_switch(&mut self, key: &str, team: &str) -> Result<(), Refusal> {
        self.switch_by(key, |state, settings, slot| {
            switching::switch(state, settings, slot, team)
        })
    }

    /// Makes a player a spectator, takes them out of the world and starts their camera. It works
    /// with switching locked or cooling down.
    ///
    /// # Errors
    /// If there is no such player, or their seat is held.
    pub fn join_spectators(&mut self, key: &str) -> Result<(), Refusal> {
        self.switch_by(key, |state, _, slot| {
            Ok(switching::stand_aside(
                state,
                slot,
                state.find_side(TeamId::SPECTATOR)?,
            ))
        })
    }

    /// Sends a spectator or an unassigned player back to their last side through the switch policy, or
    /// to the emptiest if they have had none or, with `auto_assign`, if it cannot take them.
    ///
    /// # Errors
    /// As [`Self::request_switch`].
    pub fn leave_spectators(&mut self, key: &str) -> Result<(), Refusal> {
        self.switch_by(key, switching::play)
    }

    fn switch_by(
        &mut self,
        key: &str,
        rule: impl FnOnce(&State, &Settings, Slot) -> Result<Vec<Step>, Refusal>,
    ) -> Result<(), Refusal> {
        let slot = self.state().find_connected(key)?;
        let outcome = self
            .engine
            .decide(|state, settings| rule(state, settings, slot));
        if let Err(refusal) = &outcome {
            let key = self.state().record(slot).key.clone();
            self.announce(Event::SwitchRefused {
                key,
                refusal: refusal.clone(),
            });
        }
        outcome
    }

    /// Puts a player on a side, whatever the policy and the side's capacity say. Somebody in one of
    /// the `spectator_seats` is refused with [`Refusal::Full`] if no player's seat can be had.
    ///
    /// # Errors
    /// If there is no such player or side, the side plays and they are an observer, or no seat can be had.
    pub fn force_team(&mut self, key: &str, team: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| overrides::force_side(state, settings, key, team))
    }

    /// Takes a player off their side.
    ///
    /// # Errors
    /// If there is no such player.
    pub fn unassign(&mut self, key: &str) -> Result<(), Refusal> {
        self.force_team(key, TeamId::UNASSIGNED)
    }

    /// Puts a whole party on one side as [`Self::force_team`] would, and says how many are in it.
    ///
    /// # Errors
    /// If there is no such side, or no seat can be had for one of them.
    pub fn force_party(&mut self, party: &str, team: &str) -> Result<usize, Refusal> {
        self.engine.check_thawed()?;
        let (members, steps) = overrides::force_party(self.state(), self.settings(), party, team)?;
        self.engine.commit(steps);
        Ok(members)
    }

    /// Makes two playing sides change places, as at half-time. Held seats go along, and so does the
    /// side that a spectator would come back to. Objects stay, and capacities are overridden.
    ///
    /// # Errors
    /// Unless both are playing sides.
    pub fn swap_sides(&mut self, a: &str, b: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| overrides::swap_sides(state, a, b))
    }

    /// Puts a turret or the like on a playing side, or with `None` on no side. Mirrors learn of it.
    ///
    /// # Errors
    /// Unless it is a playing side, or if there are too many objects.
    pub fn set_object_team<'a>(
        &mut self,
        object: ObjectId,
        team: impl Into<Option<&'a str>>,
    ) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| overrides::place_object(state, object, team.into()))
    }

    /// Evens the sides with the fewest moves. Where there are bots it also
    /// spreads the people.
    ///
    /// It moves no held seat, and nobody alive unless `move_alive` is on. It prefers bots, then players
    /// without a party mate on their side, then those whom it has not moved before, and then follows
    /// the victim rule. Whoever is moved starts a cooldown.
    ///
    /// ```
    /// # use muster_server::*;
    /// # let mut game = Authority::new(Settings::default())?;
    /// for key in ["ada", "bob", "cy"] {
    ///     game.join(Join::new(key).team("blue"))?;
    /// }
    /// assert_eq!(game.rebalance().moves[0].key, "cy");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn rebalance(&mut self) -> Rebalance {
        if self.is_frozen() {
            return Rebalance::default();
        }
        self.engine
            .in_stages(|stages| even_sides(stages, &mut self.dice))
    }

    /// Deals everybody who plays onto even sides with close scores, or a close `policy.skill_field`,
    /// keeping parties together where
    /// even sides allow it. Those whom a rebalance could not move stay where they are.
    pub fn scramble(&mut self) -> Vec<BalanceMove> {
        if self.is_frozen() {
            return Vec::new();
        }
        let moves = scramble::scramble(self.state(), self.settings());
        self.engine.commit(moves.steps);
        moves.report
    }

    /// Starts or ends a round. With `autobalance` on, a round that becomes `over` evens the sides, and
    /// this gives that report.
    pub fn set_round(&mut self, round: Round) -> Rebalance {
        if round == self.roster().round() || self.is_frozen() {
            return Rebalance::default();
        }

        self.engine.in_stages(|stages| {
            stages.commit(round::change(stages.state(), round));
            // Before the sides are judged, since a new round ends every lockout.
            while let Some(steps) = waiting::place_first(stages.state(), stages.settings()) {
                stages.commit(steps);
            }
            if round == Round::Over && stages.settings().policy.autobalance {
                even_sides(stages, &mut self.dice)
            } else {
                Rebalance::default()
            }
        })
    }

    /// Starts the next match with everybody who is seated. It forgets the [`Self::departed`], takes
    /// everybody out of the world, and resets the counters and the round. Sides and fields stay.
    pub fn new_match(&mut self) {
        self.engine
            .commit_unless_frozen(round::new_match(self.state()));
    }

    /// Opens or closes a playing side, or changes its capacity or friendly fire. Nobody is moved off it.
    ///
    /// # Errors
    /// Unless it is a playing side, or if the capacity is not valid.
    pub fn configure_side(
        &mut self,
        team: &str,
        change: impl FnOnce(&mut SideRules),
    ) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| overrides::configure_side(state, team, change))
    }

    /// Tells a game mode of every assignment from now on, starting with those already made.
    pub fn bind_match(&mut self, mut game: impl Match) {
        let roster = self.roster();
        for record in roster
            .iter()
            .filter(|record| record.is_player() && record.team.is_playing())
        {
            game.assign(&record.key, roster.teams().team_index(&record.team));
        }
        self.engine.events().bound_match = Some(Box::new(game));
    }

    /// The game mode that is bound, if it is of this type.
    pub fn bound_match_mut<T: Match>(&mut self) -> Option<&mut T> {
        let game: &mut dyn Any = self.engine.events().bound_match.as_deref_mut()?;
        game.downcast_mut()
    }
}

fn even_sides(stages: &mut Stages, dice: &mut Dice) -> Rebalance {
    let moves = rebalance::rebalance(stages.state(), stages.settings(), dice);
    stages.commit(moves.steps);
    for moved in &moves.report.moves {
        // Quoted, because it holds a player's name.
        tracing::info!("{:?}", moved.explain());
    }
    moves.report
}
