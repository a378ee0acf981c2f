//! Applying a step, with the index, the revision and the outbox kept in step with it.

use muster_shared::{
    Ask, Change, Edit, Event, Field, Key, Refusal, Removal, RequestId, Round, Slot, TeamId,
    TeamReason, Tick, limits,
};

use super::asks::OpenAsk;
use super::index::Tally;
use super::{RULES_CHECKED, State};
use crate::authority::SavedSeat;
use crate::authority::outbox::{Answer, Before, EndedSeat, Parting, Progress};
use crate::authority::step::{Newcomer, Numbering, Step};

/// Keys that are remembered as having spectated in one round. Past this, those who left are forgotten.
const REMEMBERED_LOCKOUTS: usize = 4 * limits::RECORDS;

impl State {
    pub fn progress(&self) -> Progress {
        Progress {
            revision: self.revision,
            asks: self.asks.asked_so_far(),
        }
    }

    pub fn commit(&mut self, step: Step) {
        let Some(slot) = indexed_slot(&step) else {
            return self.apply(step);
        };
        let alive_side_before = self
            .index
            .tally(Tally::Remove, &self.roster, &self.seats, slot);
        self.apply(step);
        let alive_side_after = self
            .index
            .tally(Tally::Add, &self.roster, &self.seats, slot);
        self.mark_cameras_stale(slot, alive_side_before, alive_side_after);
    }

    fn apply(&mut self, step: Step) {
        match step {
            Step::Advance { to, has_countdown } => {
                self.tick = to;
                self.revision += u64::from(has_countdown);
                self.spawn_points.note_new_tick();
            }
            Step::Reconfigured => {
                self.revision += 1;
                self.spawn_points.note_new_points();
                self.cameras.mark_all_stale();
            }
            Step::TakeOver(after) => {
                self.revision = self.revision.max(after.revision) + 1;
                self.asks.skip_ids(after.asks);
            }
            Step::Announce(event) => self.outbox.push_event(*event),
            Step::SetLocal(key) => self.roster.set_local(Some(key)),

            Step::Seat(slot, newcomer) => self.seat_newcomer(slot, *newcomer),
            Step::Hold {
                slot,
                until,
                farewell,
            } => {
                let was_alive = self.record(slot).alive;
                self.part_with(slot, farewell);
                self.change(Change::Drop {
                    slot,
                    until,
                    was_alive,
                });
            }
            Step::Return { slot, peer } => self.change(Change::Rejoin(slot, peer)),
            Step::Unseat {
                slot,
                reason,
                farewell,
            } => self.unseat(slot, reason, farewell),
            Step::SetSpectatorSeat {
                slot,
                is_spectator_seat,
            } => {
                self.edit_saved_seat(slot).is_spectator_seat = is_spectator_seat;
            }

            Step::Ban { key, reason } => {
                self.reservations.remove(&key);
                self.bans.insert(key, reason);
                self.revision += 1;
            }
            Step::Unban(key) => {
                self.bans.remove(&key);
                self.revision += 1;
            }
            Step::Reserve { key, until } => {
                self.reservations.insert(key, until);
                self.revision += 1;
            }
            Step::CancelReservation(key) => {
                self.reservations.remove(&key);
                self.revision += 1;
            }

            Step::Edit(slot, edit) => self.edit(slot, [edit]),
            Step::Rename {
                slot,
                name,
                numbering,
            } => {
                let name = self.take_name(slot, name, numbering);
                self.edit(slot, [Edit::Name(name)]);
            }
            Step::Spawn(slot) => {
                let spawns = self.record(slot).spawns.saturating_add(1);
                self.edit(slot, [Edit::Alive(true), Edit::Spawns(spawns)]);
            }
            Step::Die(slot) => {
                let deaths = self.record(slot).deaths.saturating_add(1);
                self.edit(slot, [Edit::Alive(false), Edit::Deaths(deaths)]);
            }
            Step::Despawn(slot) => self.edit(slot, [Edit::Alive(false)]),
            Step::ResetCounters(slot) => {
                self.edit(slot, [Edit::Spawns(0), Edit::Deaths(0), Edit::Score(0)]);
            }
            Step::Declare(namespace, name, declaration) => {
                self.declarations.declare(namespace, name, declaration);
                self.revision += 1;
            }

            Step::Move { slot, side, reason } => self.move_to(slot, side, reason),
            Step::SetLastSide(slot, side) => self.edit_saved_seat(slot).last_side = Some(side),
            Step::StartCooldown(slot) => self.edit_saved_seat(slot).cooldown_from = Some(self.tick),
            Step::PlaceObject(object, side) => self.change(Change::Object(object, side)),
            Step::SetRound(round) => {
                self.change(Change::Round(round));
                self.locked_out.clear();
                self.cameras.mark_all_stale();
            }
            Step::LockOut(key) => self.lock_out(key),

            Step::Aim {
                viewer,
                is_on,
                target,
            } => self.aim(viewer, is_on, target),
            Step::SetWish {
                viewer,
                wants_to_watch,
            } => {
                self.cameras.get_mut(viewer).wish = Some(wants_to_watch);
                self.cameras.mark_stale(viewer);
            }
            Step::SetEye(slot, pose) => self.cameras.get_mut(slot).eye = Some(pose),
            Step::Jump(slot) => self.jump(slot),
            Step::UseSpawnPoint {
                side,
                point,
                remaining,
            } => {
                self.spawn_points.note_used(side, point, remaining);
            }

            Step::OpenAsk {
                slot,
                value,
                overdue_at,
            } => self.open_ask(slot, value, overdue_at),
            Step::CloseAsk { id, refusal } => self.close_ask(id, refusal),
        }
    }

    fn change(&mut self, change: Change) {
        let Some(event) = self.roster.apply(change.clone()).expect(RULES_CHECKED) else {
            return;
        };
        if let Some(journal) = self.outbox.journal() {
            journal.note_change(change);
        }
        self.revision += 1;
        self.outbox.push_event(event);
    }

    /// A metadata field is only ever edited alone.
    fn edit<const N: usize>(&mut self, slot: Slot, edits: [Edit; N]) {
        let meta_mark = match edits.first() {
            Some(Edit::Meta(name, _)) => {
                let before = self
                    .meta(slot)
                    .entry(name)
                    .map(|(_, entry)| Before::of(entry));
                Some((Field::Meta(name.clone()), before))
            }
            _ => None,
        };
        let Some(event) = self.roster.edit(slot, edits).expect(RULES_CHECKED) else {
            return;
        };
        if let Some(journal) = self.outbox.journal() {
            if let Some((field, before)) = meta_mark {
                journal.note_field(slot, field, before);
            } else if let Event::Changed { fields, .. } = &event {
                for field in fields {
                    journal.note_field(slot, field.clone(), None);
                }
            }
        }
        self.revision += 1;
        self.outbox.push_event(event);
    }

    fn edit_saved_seat(&mut self, slot: Slot) -> &mut SavedSeat {
        self.revision += 1;
        &mut self.seats[slot].saved
    }

    fn seat_newcomer(&mut self, slot: Slot, newcomer: Newcomer) {
        let Newcomer {
            mut record,
            numbering,
            seat,
            wanted_side,
        } = newcomer;
        self.reservations.remove(&record.key);
        self.joins_so_far += 1;
        self.seats.take(slot, seat, wanted_side);
        self.cameras.reset(slot);
        record.name = self.take_name(slot, record.name, numbering);
        self.change(Change::Join(slot, Box::new(record)));
    }

    fn take_name(&mut self, slot: Slot, name: String, numbering: Numbering) -> String {
        match numbering {
            Numbering::Off => self.names.take(slot, name, false, usize::MAX),
            Numbering::Within(max_chars) => self.names.take(slot, name, true, max_chars),
        }
    }

    fn unseat(&mut self, slot: Slot, reason: Removal, farewell: Refusal) {
        let record = self.record(slot);
        self.outbox.push_ended_seat(EndedSeat {
            key: record.key.clone(),
            peer: record.peer,
            reason: farewell.clone(),
        });
        self.part_with(slot, farewell);
        self.names.release(slot);
        self.seats.release(slot);
        if let (Some(journal), Some(record)) = (self.outbox.journal(), self.roster.at(slot)) {
            journal.note_going(slot, record);
        }
        self.change(Change::Remove(slot, reason));
    }

    fn part_with(&mut self, slot: Slot, farewell: Refusal) {
        if let Some(peer) = self.record(slot).peer {
            self.outbox.push_parting(Parting { peer, farewell });
        }
    }

    fn move_to(&mut self, slot: Slot, side: TeamId, reason: TeamReason) {
        if reason == TeamReason::Forced && !side.is_playing() && !self.seats[slot].saved.is_benched
        {
            self.edit_saved_seat(slot).is_benched = true;
        }
        let side_left = self.record(slot).team.clone();
        if side_left == side {
            return;
        }
        if let Some(journal) = self.outbox.journal() {
            journal.note_side_left(slot, side_left);
        }
        if side.is_spectator() {
            self.edit(slot, [Edit::Alive(false)]);
            self.cameras.get_mut(slot).wish = None;
            if self.roster.round() == Round::Live {
                self.lock_out(self.record(slot).key.clone());
            }
        } else if side.is_playing() {
            let seat = self.edit_saved_seat(slot);
            seat.last_side = Some(side.clone());
            seat.is_spectator_seat = false;
            seat.is_benched = false;
            seat.was_rebalanced |= reason == TeamReason::Balanced;
        }
        self.change(Change::Team(slot, side, reason));
    }

    fn lock_out(&mut self, key: Key) {
        if self.locked_out.len() >= REMEMBERED_LOCKOUTS {
            self.locked_out
                .retain(|key, ()| self.roster.get(key).is_some());
        }
        self.locked_out.insert(key, ());
        self.revision += 1;
    }

    /// The sides are those on which the player was and is alive.
    fn mark_cameras_stale(
        &mut self,
        slot: Slot,
        alive_side_before: Option<usize>,
        alive_side_after: Option<usize>,
    ) {
        self.cameras.mark_stale(slot);
        if alive_side_before == alive_side_after {
            return;
        }
        let camera = self.cameras.get_mut(slot);
        camera.wish = None;
        if alive_side_after.is_none() {
            camera.eye = None;
        }
        // What others may watch changes only with a side's first or last living member.
        let living = &self.index.living;
        let was_last = alive_side_before.is_some_and(|side| living[side].is_empty());
        let is_first = alive_side_after.is_some_and(|side| living[side].len() == 1);
        if was_last || is_first {
            self.cameras.mark_all_stale();
        }
    }

    fn aim(&mut self, viewer: Slot, is_on: bool, target: Option<Slot>) {
        let order = self.seats[viewer].order;
        self.cameras.switch(viewer, order, is_on);
        let old = self.cameras[viewer].target;
        if old == target {
            return;
        }
        self.cameras.aim(viewer, order, target);
        if let Some(journal) = self.outbox.journal() {
            journal
                .views
                .extend([Some(viewer), old, target].into_iter().flatten());
        }
        // The viewer may just have been removed.
        if let Some(record) = self.roster.at(viewer) {
            let key = record.key.clone();
            let target = target.map(|target| self.record(target).key.clone());
            self.outbox.push_event(Event::TargetChanged { key, target });
        }
    }

    fn jump(&mut self, slot: Slot) {
        self.cameras.get_mut(slot).eye = None;
        for watcher in self.cameras[slot].view().watchers {
            self.cameras.cut(watcher);
            if let Some(journal) = self.outbox.journal() {
                journal.views.insert(watcher);
            }
        }
    }

    fn open_ask(&mut self, slot: Slot, value: Ask, overdue_at: Tick) {
        let seat = &mut self.seats[slot];
        seat.open_asks += 1;
        let id = self.asks.open(OpenAsk {
            slot,
            order: seat.order,
            overdue_at,
        });
        let key = self.record(slot).key.clone();
        self.outbox.push_event(Event::Asked { id, key, value });
    }

    /// An ask stays open when its player goes, so that answering it is no error in the game's loop.
    fn close_ask(&mut self, id: RequestId, refusal: Option<Refusal>) {
        let ask = self.asks.close(id).expect(RULES_CHECKED);
        let seat = &mut self.seats[ask.slot];
        if seat.order == ask.order {
            seat.open_asks -= 1;
        }
        if let Some(journal) = self.outbox.journal() {
            journal.answers.push(Answer {
                id,
                refusal: refusal.clone(),
            });
        }
        self.outbox.push_event(Event::Answered { id, refusal });
    }
}

/// The record whose entries in the index a step may change. Every step is named, so that a new one
/// cannot be left out by mistake.
fn indexed_slot(step: &Step) -> Option<Slot> {
    match *step {
        Step::Seat(slot, _)
        | Step::Hold { slot, .. }
        | Step::Return { slot, .. }
        | Step::Unseat { slot, .. }
        | Step::SetSpectatorSeat { slot, .. }
        | Step::Edit(slot, Edit::Party(_) | Edit::Alive(_))
        | Step::Spawn(slot)
        | Step::Die(slot)
        | Step::Despawn(slot)
        | Step::Move { slot, .. }
        | Step::SetLastSide(slot, _)
        | Step::StartCooldown(slot) => Some(slot),
        Step::Advance { .. }
        | Step::Reconfigured
        | Step::TakeOver(_)
        | Step::Announce(_)
        | Step::SetLocal(_)
        | Step::Ban { .. }
        | Step::Unban(_)
        | Step::Reserve { .. }
        | Step::CancelReservation(_)
        | Step::Edit(
            _,
            Edit::Name(_)
            | Edit::Class(_)
            | Edit::Character(_)
            | Edit::Spawns(_)
            | Edit::Deaths(_)
            | Edit::Score(_)
            | Edit::Meta(..)
            | Edit::Amend(..),
        )
        | Step::Rename { .. }
        | Step::ResetCounters(_)
        | Step::Declare(..)
        | Step::PlaceObject(..)
        | Step::SetRound(_)
        | Step::LockOut(_)
        | Step::Aim { .. }
        | Step::SetWish { .. }
        | Step::SetEye(..)
        | Step::Jump(_)
        | Step::UseSpawnPoint { .. }
        | Step::OpenAsk { .. }
        | Step::CloseAsk { .. } => None,
    }
}
