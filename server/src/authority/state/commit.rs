//! Applying a step, with the index, the revision and the outbox kept in step with it.

use muster_shared::{
    Ask, Change, Edit, Event, Field, Key, Refusal, Removal, RequestId, Role, Round, Slot, TeamId,
    TeamReason, Tick, limits,
};

use super::asks::OpenAsk;
use super::departed::Departures;
use super::effects::{indexed_slot, may_make_room};
use super::index::Tally;
use super::{Departed, RULES_CHECKED, Reservation, State};
use crate::authority::outbox::{Answer, Before, EndedSeat, Parting, Progress};
use crate::authority::step::{Newcomer, Numbering, Step};
use crate::authority::{SavedSeat, SeatKind};

/// Keys that are remembered as having spectated in one round. Past this, those who left are forgotten.
const REMEMBERED_LOCKOUTS: usize = 4 * limits::RECORDS;

impl State {
    pub fn progress(&self) -> Progress {
        Progress {
            revision: self.revision,
            asks: self.asks.asked_so_far(),
            joins: self.joins_so_far,
        }
    }

    pub fn commit(&mut self, step: Step) {
        self.openings += u64::from(may_make_room(&step));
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
            Step::Advance { to, needs_save } => {
                self.tick = to;
                self.revision += u64::from(needs_save);
                // A lockout may have ended.
                self.openings +=
                    u64::from(self.last_lockout.is_some() && !self.index.waiting.is_empty());
            }
            Step::Reconfigured => {
                self.revision += 1;

                self.cameras.mark_all_stale();
            }
            Step::TakeOver(after) => {
                self.revision = self.revision.max(after.revision) + 1;
                self.asks.skip_ids(after.asks);
                self.joins_so_far += after.joins;
            }
            Step::Announce(event) => self.outbox.push_event(*event),
            Step::SetLocal(key) => self.roster.set_local(Some(key)),
            Step::SetWorld(bytes) => {
                self.world = Some(bytes);
                self.revision += 1;
            }

            Step::Seat(slot, newcomer) => self.seat_newcomer(slot, *newcomer),
            Step::Hold {
                slot,
                until,
                farewell,
            } => {
                let was_alive = self.record(slot).alive;
                self.edit_saved_seat(slot).dropped_alive = was_alive;
                self.part_with(slot, farewell);
                self.change(Change::Drop {
                    slot,
                    until,
                    was_alive,
                });
            }
            Step::Return { slot, peer } => {
                self.edit_saved_seat(slot).dropped_alive = false;
                self.change(Change::Rejoin(slot, peer));
                self.edit(slot, [Edit::StandIn(false)]);
            }
            Step::Unseat {
                slot,
                reason,
                farewell,
            } => self.unseat(slot, reason, farewell),
            Step::SetSeatKind(slot, kind) => self.edit_saved_seat(slot).kind = kind,
            Step::StandIn(slot) => {
                let alive = std::mem::take(&mut self.edit_saved_seat(slot).dropped_alive);
                self.edit(slot, [Edit::StandIn(true), Edit::Alive(alive)]);
            }
            Step::SetTransferring(slot, is_on) => {
                self.edit_saved_seat(slot).is_transferring = is_on
            }
            Step::Remember(departed) => self.departed.push(*departed),
            Step::ForgetDeparted => {
                self.departed = Departures::default();
                self.revision += 1;
            }

            Step::Ban(key, ban) => {
                self.cancel_reservation(&key);
                self.bans.insert(key, ban);
                self.revision += 1;
            }
            Step::Unban(key) => {
                self.bans.remove(&key);
                self.revision += 1;
            }
            Step::Reserve(key, reservation) => self.reserve(key, reservation),
            Step::CancelReservation(key) => self.cancel_reservation(&key),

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
            Step::Despawn(slot) => self.despawn(slot),
            Step::ResetCounters(slot) => {
                self.edit(slot, [Edit::Spawns(0), Edit::Deaths(0), Edit::Score(0)]);
            }
            Step::Declare(namespace, name, declaration) => {
                self.declarations.declare(namespace, name, declaration);
                self.revision += 1;
            }

            Step::Move { slot, side, reason } => self.move_to(slot, side, reason),
            Step::WaitForSide(slot) => self.edit_saved_seat(slot).is_waiting = true,
            Step::SetLastSide(slot, side) => self.edit_saved_seat(slot).last_side = Some(side),
            Step::StartCooldown(slot) => self.edit_saved_seat(slot).cooldown_from = Some(self.tick),
            Step::SwapDeparted(a, b) => {
                self.departed.swap_sides(&a, &b);
                self.revision += 1;
            }
            Step::SetRules(side, rules) => self.change(Change::Rules(side, rules)),
            Step::PlaceObject(object, side) => self.change(Change::Object(object, side)),
            Step::SetRound(round) => {
                self.change(Change::Round(round));
                self.locked_out.clear();
                self.last_lockout = None;
                self.cameras.mark_all_stale();
            }
            Step::LockOut(key, tick) => self.lock_out(key, tick),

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
            Step::UseSpawnPoint(point) => self.spawn_points.note_used(point, self.tick),
            Step::SwitchSpawnGroup { group, active } => {
                self.spawn_points.switched_groups.insert(group, active);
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
        } = newcomer;
        self.cancel_reservation(&record.key);
        self.joins_so_far += 1;
        self.seats.take(slot, seat);
        self.cameras.reset(slot);
        self.cameras.get_mut(slot).is_hidden = record.role == Role::Observer;
        record.name = self.take_name(slot, record.name, numbering);
        self.change(Change::Join(slot, Box::new(record)));
    }

    fn take_name(&mut self, slot: Slot, name: String, numbering: Numbering) -> String {
        match numbering {
            Numbering::Off => self.names.take(slot, name, false, usize::MAX),
            Numbering::Within(max_chars) => self.names.take(slot, name, true, max_chars),
        }
    }

    fn reserve(&mut self, key: Key, reservation: Reservation) {
        self.cancel_reservation(&key);
        self.index
            .tally_reservation(Tally::Add, &self.roster, &reservation);
        self.reservations.insert(key, reservation);
        self.revision += 1;
    }

    fn cancel_reservation(&mut self, key: &str) {
        let Some(reservation) = self.reservations.remove(key) else {
            return;
        };
        self.index
            .tally_reservation(Tally::Remove, &self.roster, &reservation);
        self.revision += 1;
    }

    fn despawn(&mut self, slot: Slot) {
        if self.seats[slot].saved.dropped_alive {
            self.edit_saved_seat(slot).dropped_alive = false;
        }
        self.edit(slot, [Edit::Alive(false)]);
    }

    fn unseat(&mut self, slot: Slot, reason: Removal, farewell: Refusal) {
        self.note_end_of_watching(slot);
        let seat = &self.seats[slot].saved;
        self.departed.push(Departed {
            record: self.record(slot).clone(),
            reason,
            tick: self.tick,
            last_side: seat.last_side.clone(),
            cooldown_from: seat.cooldown_from,
            saved_row: Default::default(),
        });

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
            let seat = self.edit_saved_seat(slot);
            seat.is_benched = true;
            seat.is_waiting = false;
        }
        let side_left = self.record(slot).team.clone();
        if side_left == side {
            return;
        }
        if let Some(journal) = self.outbox.journal() {
            journal.note_side_left(slot, side_left);
        }
        self.note_end_of_watching(slot);
        self.edit_saved_seat(slot).is_waiting = false;
        if side.is_spectator() {
            self.despawn(slot);
            self.cameras.get_mut(slot).wish = None;
            if self.roster.round() == Round::Live {
                self.lock_out(self.record(slot).key.clone(), self.tick);
            }
        } else if side.is_playing() {
            let is_player = self.record(slot).is_player();
            let seat = self.edit_saved_seat(slot);
            seat.last_side = Some(side.clone());
            if is_player && seat.kind == SeatKind::Spectator {
                seat.kind = SeatKind::Ordinary;
            }
            seat.is_benched = false;
            seat.was_rebalanced |= reason == TeamReason::Balanced;
        }
        self.change(Change::Team(slot, side, reason));
    }

    /// A spectator's lockout runs from when they stop watching.
    fn note_end_of_watching(&mut self, slot: Slot) {
        if self.is_watching_live(slot) {
            self.lock_out(self.record(slot).key.clone(), self.tick);
        }
    }

    fn lock_out(&mut self, key: Key, tick: Tick) {
        if self.locked_out.len() >= REMEMBERED_LOCKOUTS {
            self.locked_out
                .retain(|key, _| self.roster.get(key).is_some());
        }
        self.locked_out.insert(key, tick);
        self.last_lockout = self.last_lockout.max(Some(tick));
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
        if target.is_none() {
            self.note_end_of_watching(viewer);
        }
        self.cameras.aim(viewer, order, target);
        if let Some(journal) = self.outbox.journal() {
            journal.views.insert(viewer);
            if !self.cameras[viewer].is_hidden {
                journal.views.extend(old.into_iter().chain(target));
            }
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
        let watchers: Vec<Slot> = self.cameras[slot].watchers.values().copied().collect();
        for watcher in watchers {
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
