//! A seat whose player has been sent to another host.

use muster_shared::{Event, Refusal, Removal, Slot};

use super::{State, Step};

pub fn begin(state: &State, key: &str) -> Result<[Step; 1], Refusal> {
    let slot = state.find_connected(key)?;
    if state.seat(slot).saved.is_transferring {
        return Err(Refusal::invalid("that player is being transferred already"));
    }
    Ok([Step::SetTransferring(slot, true)])
}

pub fn end(state: &State, key: &str, outcome: Result<(), Refusal>) -> Result<Vec<Step>, Refusal> {
    let slot = state.find(key)?;
    Ok(match outcome {
        Ok(()) => Vec::from_iter(free(state, slot)),
        Err(refusal) => fail(state, slot, refusal),
    })
}

/// Frees a seat as transferred, if it is being transferred.
pub fn free(state: &State, slot: Slot) -> Option<Step> {
    state
        .seat(slot)
        .saved
        .is_transferring
        .then_some(Step::Unseat {
            slot,
            reason: Removal::Transferred,
            farewell: Refusal::Transferred,
        })
}

/// Calls off a seat's transfer, if it has one.
pub fn fail(state: &State, slot: Slot, refusal: Refusal) -> Vec<Step> {
    if !state.seat(slot).saved.is_transferring {
        return Vec::new();
    }
    let key = state.record(slot).key.clone();
    vec![
        Step::SetTransferring(slot, false),
        Step::Announce(Box::new(Event::TransferFailed { key, refusal })),
    ]
}
