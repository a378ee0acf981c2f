//! Putting players on sides: first assignments and the game's overrides.

use std::any::Any;

use muster_shared::balance;
use muster_shared::{Change, Key, Label, ObjectId, Refusal, Slot, TeamId, TeamReason, limits};

use super::Authority;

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

impl Authority {
    /// Puts a player on a side, whatever the policy and the side's capacity say.
    pub fn force_team(&mut self, key: &str, team: &str) -> Result<(), Refusal> {
        let (slot, team) = (self.find(key)?, self.team_id(team)?);
        self.move_to(slot, team, TeamReason::Forced);
        Ok(())
    }

    /// Takes a player off their side.
    pub fn unassign(&mut self, key: &str) -> Result<(), Refusal> {
        self.force_team(key, TeamId::UNASSIGNED)
    }

    /// Puts a whole party on one side as [`Self::force_team`] would, and says how many are in it.
    pub fn force_party(&mut self, party: &str, team: &str) -> Result<usize, Refusal> {
        let team = self.team_id(team)?;
        let members = self
            .roster
            .slots()
            .filter(|(_, record)| record.party.as_deref() == Some(party));
        let moves: Vec<_> = members.map(|(slot, _)| (slot, team.clone())).collect();
        let size = moves.len();
        self.move_all(moves, TeamReason::Forced);
        Ok(size)
    }

    /// Makes two playing sides change places, as at half-time. Held seats go along, and so does the
    /// side that a spectator would come back to. Objects stay, and capacities are overridden.
    pub fn swap_sides(&mut self, a: &str, b: &str) -> Result<(), Refusal> {
        let (a, b) = (self.playing_id(a)?, self.playing_id(b)?);
        let mut moves = Vec::new();
        for (slot, record) in self.roster.slots() {
            let last_side = &mut self.seats[slot].kept.last_side;
            let Some(side) = last_side.as_mut().filter(|side| **side == a || **side == b) else {
                continue;
            };
            *side = if *side == a { b.clone() } else { a.clone() };
            moves.extend(record.team.is_playing().then(|| (slot, side.clone())));
        }
        self.revision += 1;
        self.move_all(moves, TeamReason::Swapped);
        Ok(())
    }

    /// Puts a turret or the like on a playing side, or with `None` on no side. Mirrors learn of it.
    pub fn set_object_team<'a>(
        &mut self,
        object: ObjectId,
        team: impl Into<Option<&'a str>>,
    ) -> Result<(), Refusal> {
        let team = team.into().map(|team| self.playing_id(team)).transpose()?;
        let is_new = team.is_some() && self.roster.team_of(object).is_none();
        limits::check(
            "objects",
            self.roster.objects().len() + usize::from(is_new),
            limits::OBJECTS,
        )?;
        self.change(Change::Object(object, team));
        Ok(())
    }

    /// Tells a game mode of every assignment from now on, starting with those already made.
    pub fn bind_match(&mut self, mut game: impl Match) {
        for record in self.roster.iter().filter(|record| record.team.is_playing()) {
            game.assign(&record.key, self.roster.teams().team_index(&record.team));
        }
        self.bound_match = Some(Box::new(game));
    }

    /// The game mode that is bound, if it is of this type.
    pub fn bound_match_mut<T: Match>(&mut self) -> Option<&mut T> {
        (self.bound_match.as_deref_mut()? as &mut dyn Any).downcast_mut()
    }

    pub(super) fn tell_match(&mut self, key: &Key, team_index: usize) {
        if let Some(game) = &mut self.bound_match {
            game.assign(key, team_index);
        }
    }

    pub(super) fn team_id(&self, team: &str) -> Result<TeamId, Refusal> {
        let known = self.roster.teams().get(team);
        known
            .map(|team| team.id.clone())
            .ok_or_else(|| Refusal::UnknownTeam { team: team.into() })
    }

    fn playing_id(&self, team: &str) -> Result<TeamId, Refusal> {
        let id = self.team_id(team)?;
        if id.is_playing() {
            Ok(id)
        } else {
            Err(Refusal::invalid(format_args!("{id} is not a playing side")))
        }
    }

    /// The id of the playing side at this position.
    pub(super) fn side_id(&self, side: usize) -> TeamId {
        self.roster.teams()[side].id.clone()
    }

    /// Where a newcomer goes: the side named for them, their party's, or the emptiest.
    pub(super) fn first_side(
        &self,
        key: &Key,
        wanted: Option<TeamId>,
        party: Option<&Label>,
    ) -> Result<TeamId, Refusal> {
        let wanted = wanted.map(|team| self.team_id(&team)).transpose()?;
        if let Some(team) = wanted.as_ref().filter(|team| !team.is_playing()) {
            return Ok(team.clone());
        }
        let counts = self.roster.counts();
        let has_room = |side: &usize| counts[*side].has_room();
        let keeps_even = |side: &usize| {
            balance::may_join(&counts, None, *side, self.settings.policy.max_difference)
        };
        let named = wanted
            .and_then(|team| self.roster.teams().playing_position(&team))
            .filter(has_room);
        let automatic = || {
            let sides = party
                .and_then(|party| self.census.parties.get(party))
                .into_iter()
                .flatten();
            let with_most = sides.max_by_key(|&(side, members)| (members, std::cmp::Reverse(side)));
            with_most
                .map(|(side, _)| *side)
                .filter(has_room)
                .filter(keeps_even)
                .or_else(|| balance::emptiest(&counts))
        };
        let side = named.or_else(|| automatic().filter(|_| self.settings.policy.auto_assign));
        Ok(side
            .filter(|_| !self.spectated.contains_key(key))
            .map_or_else(TeamId::unassigned, |side| self.side_id(side)))
    }

    pub(super) fn move_all(
        &mut self,
        moves: impl IntoIterator<Item = (Slot, TeamId)>,
        reason: TeamReason,
    ) {
        self.together(|authority| {
            moves
                .into_iter()
                .for_each(|(slot, team)| authority.move_to(slot, team, reason))
        });
    }

    /// Every change of side passes here.
    pub(super) fn move_to(&mut self, slot: Slot, team: TeamId, reason: TeamReason) {
        if reason == TeamReason::Forced && !team.is_playing() {
            self.recounting(slot, |authority| {
                authority.seats[slot].kept.is_benched = true
            });
            self.revision += 1;
        }
        if self.record(slot).team == team {
            return;
        }
        let (key, team_index) = (
            self.record(slot).key.clone(),
            self.roster.teams().team_index(&team),
        );
        self.together(|authority| {
            if team.is_spectator() {
                authority.leave_world(slot);
                authority.note_spectator(slot);
                authority.seats[slot].camera.wish = None;
            }
            authority.recounting(slot, |authority| {
                if team.is_playing() {
                    let kept = &mut authority.seats[slot].kept;
                    (kept.last_side, kept.is_spectator_seat, kept.is_benched) =
                        (Some(team.clone()), false, false);
                }
                authority.change(Change::Team(slot, team, reason));
            });
        });
        self.tell_match(&key, team_index);
        self.fill_spectator_seats();
    }
}
