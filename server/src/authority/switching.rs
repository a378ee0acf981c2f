//! A player's own wish to be on another side, judged by the policy.

use muster_shared::{Event, Refusal, Round, Slot, TeamId, TeamReason, balance};

use super::Authority;

impl Authority {
    /// Moves a player as they ask, if the policy allows. A refusal is also an event.
    ///
    /// A playing side is refused for the first of these that holds: switching off, choice off, unknown
    /// side, round live, alive, cooldown, side full, uneven sides. It is judged from the player's last
    /// playing side, so that no detour helps. `spectator` and `unassigned` are never refused.
    pub fn request_switch(&mut self, key: &str, team: &str) -> Result<(), Refusal> {
        let slot = self.find_connected(key)?;
        match self.team_id(team) {
            Ok(team) if !team.is_playing() => self.stand_aside(slot, team),
            Ok(team) if team == self.record(slot).team => {}
            _ => {
                let kept = &self.seats[slot].kept;
                self.switch(
                    slot,
                    team,
                    kept.is_benched || kept.last_side.as_deref() != Some(team),
                )?;
            }
        }
        Ok(())
    }

    /// Makes a player a spectator, takes them out of the world and starts their camera. It works
    /// with switching locked or cooling down.
    pub fn join_spectators(&mut self, key: &str) -> Result<(), Refusal> {
        self.request_switch(key, TeamId::SPECTATOR)
    }

    /// Sends a spectator or an unassigned player back to their last side through the switch policy, or
    /// to the emptiest if they have had none or, with `auto_assign`, if it cannot take them.
    pub fn leave_spectators(&mut self, key: &str) -> Result<(), Refusal> {
        let slot = self.find_connected(key)?;
        if self.record(slot).team.is_playing() {
            return Ok(());
        }
        let kept = &self.seats[slot].kept;
        let is_choice =
            kept.is_benched || (kept.last_side.is_none() && !self.settings.policy.auto_assign);
        let takes_them = |team: &TeamId| {
            !self.settings.policy.auto_assign
                || !matches!(
                    self.check_switch(slot, team, is_choice),
                    Err(Refusal::TeamFull { .. } | Refusal::Unbalanced { .. })
                )
        };
        let emptiest = || self.side_id(balance::emptiest(&self.roster.counts()).unwrap_or(0));
        self.switch(
            slot,
            &kept
                .last_side
                .clone()
                .filter(takes_them)
                .unwrap_or_else(emptiest),
            is_choice,
        )
    }

    fn stand_aside(&mut self, slot: Slot, team: TeamId) {
        if self.record(slot).alive {
            self.start_cooldown(slot);
        }
        self.together(|authority| {
            authority.leave_world(slot);
            authority.move_to(slot, team, TeamReason::Switched);
        });
        if self.record(slot).team.is_spectator() {
            self.start_camera(slot);
        }
    }

    fn switch(&mut self, slot: Slot, team: &str, is_choice: bool) -> Result<(), Refusal> {
        let team = self
            .check_switch(slot, team, is_choice)
            .inspect_err(|refusal| {
                self.emit(Event::SwitchRefused {
                    key: self.record(slot).key.clone(),
                    refusal: refusal.clone(),
                });
            })?;
        let is_first = self.seats[slot].kept.last_side.is_none();
        if self.seats[slot]
            .kept
            .last_side
            .as_ref()
            .is_some_and(|last| *last != team)
        {
            self.start_cooldown(slot);
        }
        self.move_to(
            slot,
            team,
            if is_first {
                TeamReason::Chosen
            } else {
                TeamReason::Switched
            },
        );
        Ok(())
    }

    /// For somebody who stood aside, going back to their own side or to whichever the server picks is no
    /// choice: the two settings that forbid choosing must not strand a spectator.
    fn check_switch(&self, slot: Slot, team: &str, is_choice: bool) -> Result<TeamId, Refusal> {
        let (record, kept, policy) = (
            self.record(slot),
            &self.seats[slot].kept,
            &self.settings.policy,
        );
        let refuse_if = |holds: bool, refusal| if holds { Err(refusal) } else { Ok(()) };
        let position = |team: &str| self.roster.teams().playing_position(team);
        let from = kept.last_side.as_deref().and_then(position);

        refuse_if(
            is_choice && from.is_some() && !policy.allow_switch,
            Refusal::SwitchingOff,
        )?;
        refuse_if(is_choice && !policy.allow_choice, Refusal::ChoiceOff)?;
        let to = position(team).ok_or_else(|| Refusal::UnknownTeam { team: team.into() })?;
        let is_locked = policy.lock_when_live && self.roster.round() == Round::Live;
        refuse_if(
            is_locked || self.spectated.contains_key(&record.key),
            Refusal::RoundLive,
        )?;
        refuse_if(record.alive && !policy.switch_while_alive, Refusal::Alive)?;
        let seconds_left = self
            .cooldown_left(slot)
            .div_ceil(self.settings.tick_rate.into());
        refuse_if(seconds_left > 0, Refusal::Cooldown { seconds_left })?;
        if kept.is_spectator_seat {
            self.check_ordinary_seat_free(&record.key)?;
        }

        let (team, mut others) = (self.side_id(to), self.roster.counts());
        if let Some(side) = position(&record.team) {
            others[side].members -= 1;
        }
        let capacity = others[to].capacity.unwrap_or(u32::MAX);
        refuse_if(
            !others[to].has_room(),
            Refusal::TeamFull {
                team: team.clone(),
                capacity,
            },
        )?;
        let stays_even = balance::may_join(&others, from, to, policy.max_difference);
        refuse_if(
            !stays_even,
            Refusal::Unbalanced {
                team: team.clone(),
                members: others[to].members + 1,
            },
        )?;
        Ok(team)
    }

    /// Somebody who has never had a playing side has nothing to cool down from.
    pub(super) fn start_cooldown(&mut self, slot: Slot) {
        let kept = &mut self.seats[slot].kept;
        kept.cooldown_from = kept.last_side.as_ref().map(|_| self.tick);
    }

    /// In ticks, by the policy as it is now.
    pub(super) fn cooldown_left(&self, slot: Slot) -> u64 {
        let length = self
            .settings
            .ticks(self.settings.policy.switch_cooldown_sec);
        self.seats[slot]
            .kept
            .cooldown_from
            .map_or(0, |from| (from + length).since(self.tick))
    }
}
