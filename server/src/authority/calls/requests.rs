//! Requests: the built-in ones are decided at once, and the game's own wait for its answer.

use muster_shared::{Record, Refusal, Request, RequestId, Roster, TeamId};

use crate::authority::Authority;
use crate::authority::rules::requests;

pub(in crate::authority) type RequestGate =
    dyn FnMut(&Record, &Request, &Roster) -> Result<(), String> + Send + Sync;

impl Authority {
    /// Takes a request as if that player had sent it. For one of the game's own this gives the id of
    /// the [`Event::Asked`](crate::Event::Asked), whose answer comes later as an
    /// [`Event::Answered`](crate::Event::Answered).
    ///
    /// # Errors
    /// With whatever that player's client would be answered.
    pub fn request(&mut self, key: &str, request: Request) -> Result<Option<RequestId>, Refusal> {
        self.engine.check_thawed()?;
        let slot = self.state().find_connected(key)?;
        self.check_request(key, &request)?;
        match request {
            Request::Ask(value) => {
                let id = self.state().asks().next_id();
                self.engine
                    .decide(|state, settings| requests::ask(state, settings, slot, value))?;
                return Ok(Some(id));
            }
            Request::Leave => self.leave(key)?,
            Request::Switch(side) => self.request_switch(key, &side)?,
            Request::Spectate => self.request_switch(key, TeamId::SPECTATOR)?,
            Request::Play => self.leave_spectators(key)?,
            Request::Watch(target) => self.watch(key, &target)?,
            Request::Next => self.watch_next(key)?,
            Request::Previous => self.watch_previous(key)?,
            Request::Stop => self.stop_watching(key)?,
            Request::Pause(_) => return Err(Refusal::invalid("only a connection can pause")),
            _ => return Err(Refusal::invalid("this server does not know that request")),
        }
        Ok(None)
    }

    /// Lets the game refuse any built-in request with a sentence of its own. The gate is asked first, and
    /// never about the game's own requests or calls.
    pub fn set_request_gate(
        &mut self,
        gate: impl FnMut(&Record, &Request, &Roster) -> Result<(), String> + Send + Sync + 'static,
    ) {
        self.request_gate = Some(Box::new(gate));
    }

    pub(crate) fn check_request(&mut self, key: &str, request: &Request) -> Result<(), Refusal> {
        let state = self.engine.state();
        match &mut self.request_gate {
            Some(gate) if !matches!(request, Request::Ask(_)) => {
                gate(state.record(state.find(key)?), request, state.roster())
                    .map_err(Refusal::because)
            }
            _ => Ok(()),
        }
    }

    /// Accepts or refuses a request of the game's own. The client sees what was changed before it sees
    /// the answer. [`Refusal::because`] makes a refusal from the game's own sentence.
    ///
    /// ```
    /// # use muster_server::*;
    /// # let mut game = Authority::new(Settings::default())?;
    /// # game.join("ada")?;
    /// # game.request("ada", Request::ask(&"medic")?)?;
    /// while let Some(event) = game.poll_event() {
    ///     if let Event::Asked { id, key, value } = event {
    ///         let outcome = value.decode().and_then(|class: String| game.set_class(&key, class.as_str()));
    ///         game.answer(id, outcome)?;
    ///     }
    /// }
    /// # assert_eq!(game.roster().find("ada")?.class.as_deref(), Some("medic"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If no such request waits: it has been answered, or is overdue.
    pub fn answer(&mut self, id: RequestId, outcome: Result<(), Refusal>) -> Result<(), Refusal> {
        // It changes nothing that an export holds, so it works on a frozen match too.
        self.engine
            .commit(requests::answer(self.state(), id, outcome.err())?);
        Ok(())
    }
}
