//! A seat whose player has been sent to another host.

use muster_shared::Refusal;

use crate::authority::Authority;
use crate::authority::rules::transfers;

impl Authority {
    pub(crate) fn begin_transfer(&mut self, key: &str) -> Result<(), Refusal> {
        self.engine.decide(|state, _| transfers::begin(state, key))
    }

    pub(crate) fn end_transfer(
        &mut self,
        key: &str,
        outcome: Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| transfers::end(state, key, outcome))
    }
}
