//! The game's own requests, which wait for its answer.

use muster_shared::{Ask, Refusal, RequestId, Slot, limits};

use super::{State, Step};
use crate::Settings;

pub fn ask(
    state: &State,
    settings: &Settings,
    slot: Slot,
    value: Ask,
) -> Result<[Step; 1], Refusal> {
    value.check()?;
    let waiting = state.seat(slot).open_asks + 1;
    limits::check(
        "requests that wait for an answer",
        waiting,
        limits::OPEN_REQUESTS,
    )?;
    let overdue_at = state.tick() + settings.ticks(limits::ANSWER_TIME.as_secs_f64());
    Ok([Step::OpenAsk {
        slot,
        value,
        overdue_at,
    }])
}

pub fn answer(
    state: &State,
    id: RequestId,
    refusal: Option<Refusal>,
) -> Result<[Step; 1], Refusal> {
    if !state.asks().contains(id) {
        return Err(Refusal::UnknownRequest);
    }
    Ok([Step::CloseAsk { id, refusal }])
}

#[cfg(test)]
mod tests {
    use muster_shared::Request;

    use super::super::fixture::*;
    use super::*;

    #[test]
    fn a_request_can_be_answered_once() {
        let mut game = seated("ada", defaults);
        let id = game
            .request("ada", Request::ask(&1).unwrap())
            .unwrap()
            .unwrap();
        assert_eq!(
            answer(game.state(), id, None),
            Ok([Step::CloseAsk { id, refusal: None }])
        );
        game.answer(id, Ok(())).unwrap();
        assert_eq!(answer(game.state(), id, None), Err(Refusal::UnknownRequest));
    }
}
