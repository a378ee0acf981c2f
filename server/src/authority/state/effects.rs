//! What else a step may change.

use muster_shared::{Edit, Slot};

use crate::authority::step::Step;

/// The record whose entries in the index a step may change. Every step is named, so that a new one
/// cannot be left out by mistake.
pub(super) fn indexed_slot(step: &Step) -> Option<Slot> {
    match *step {
        Step::Seat(slot, _)
        | Step::Hold { slot, .. }
        | Step::Return { slot, .. }
        | Step::Unseat { slot, .. }
        | Step::SetSeatKind(slot, _)
        | Step::StandIn(slot)
        | Step::Edit(slot, Edit::Party(_) | Edit::Alive(_))
        | Step::Spawn(slot)
        | Step::Die(slot)
        | Step::Despawn(slot)
        | Step::Move { slot, .. }
        | Step::WaitForSide(slot)
        | Step::SetLastSide(slot, _)
        | Step::StartCooldown(slot) => Some(slot),
        Step::Advance { .. }
        | Step::Reconfigured
        | Step::TakeOver(_)
        | Step::Announce(_)
        | Step::SetLocal(_)
        | Step::SetWorld(_)
        | Step::SetTransferring(..)
        | Step::Remember(_)
        | Step::ForgetDeparted
        | Step::Ban(..)
        | Step::Unban(_)
        | Step::Reserve(..)
        | Step::CancelReservation(_)
        | Step::Edit(
            _,
            Edit::Name(_)
            | Edit::Class(_)
            | Edit::Character(_)
            | Edit::Spawns(_)
            | Edit::Deaths(_)
            | Edit::Score(_)
            | Edit::StandIn(_)
            | Edit::Meta(..)
            | Edit::Amend(..),
        )
        | Step::Rename { .. }
        | Step::ResetCounters(_)
        | Step::Declare(..)
        | Step::SwapDeparted(..)
        | Step::SetRules(..)
        | Step::PlaceObject(..)
        | Step::SetRound(_)
        | Step::LockOut(..)
        | Step::Aim { .. }
        | Step::SetWish { .. }
        | Step::SetEye(..)
        | Step::Jump(_)
        | Step::UseSpawnPoint(_)
        | Step::SwitchSpawnGroup { .. }
        | Step::OpenAsk { .. }
        | Step::CloseAsk { .. } => None,
    }
}

/// Whether somebody who waits for a seat or a side could get another answer after it.
pub(super) fn may_make_room(step: &Step) -> bool {
    matches!(
        step,
        Step::Reconfigured
            | Step::TakeOver(_)
            | Step::Seat(..)
            | Step::Hold { .. }
            | Step::Return { .. }
            | Step::Unseat { .. }
            | Step::SetSeatKind(..)
            | Step::Ban(..)
            | Step::Reserve(..)
            | Step::CancelReservation(_)
            | Step::Move { .. }
            | Step::SetRules(..)
            | Step::SetRound(_)
    )
}
