//! Whether a connection that has greeted gets its seat.

use std::net::IpAddr;
use std::time::Duration;

use muster_shared::protocol::wire;
use muster_shared::udp::noise::{Credentials, Fingerprint, ResumeCredentials, Secret};
use muster_shared::udp::{datagram, ticket};
use muster_shared::{Key, Malformed, PeerId, Refusal};

use super::Host;
use super::claims;
use super::passes::Pass;
use super::saving::Waiting;
use super::secrets::Holder;
use crate::{Greeting, Join, MoveStage};

/// Who a ticket is for.
pub(super) struct Applicant {
    pub join: Join,
    pub proof: Proof,
}

/// What the ticket was given for.
pub(super) enum Proof {
    /// A backend's word.
    Ticket,
    /// A guest handshake from this address.
    Guest(IpAddr),
    /// The secret with this name.
    Secret(Fingerprint),
    /// A seat in format 1.
    Pass(Pass),
}

/// An applicant with a connection.
pub(super) struct Candidate {
    pub applicant: Applicant,
    /// How many connections the host had opened before this one.
    pub opened_after: u64,
    /// How much longer its join may wait for the disk.
    pub save_time_left: Duration,
}

/// A candidate whose greeting is in order, and who lacks only the seat.
pub(super) struct Approved {
    candidate: Box<Candidate>,
    secret: Secret,
    run: u64,
}

impl Host {
    pub(super) fn judge_greeting(&mut self, greeting: &Greeting) {
        let peer = greeting.peer;
        let Some(candidate) = self
            .clients
            .get_mut(&peer)
            .and_then(|client| client.candidate.take())
        else {
            return;
        };
        // Its lane and its address have been taken on trust, only to tell it of a wrong version.
        if !self.clients[&peer].id.is_marked() {
            return self.replicator.dismiss(
                peer,
                Malformed("a client of protocol 2 has a connection id").into(),
            );
        }
        let Applicant { join, proof } = &candidate.applicant;
        let credentials: Credentials = match wire::decode(&greeting.credentials) {
            Ok(credentials) => credentials,
            Err(malformed) => return self.replicator.refuse(peer, malformed.into()),
        };
        if matches!(proof, Proof::Pass(_))
            && let Err(reason) = self.check_ticket_behind_pass(&join.key, &greeting.credentials)
        {
            return self.replicator.dismiss(peer, reason);
        }
        // Somebody whose seat is gone is not asking for one, so the game is not told.
        if let Err(reason) = self.check_claim_to_seat(&candidate, &credentials) {
            return self.replicator.dismiss(peer, reason);
        }
        if let Err(refusal) = self.check_credentials(&candidate.applicant, &credentials) {
            return self.replicator.refuse(peer, refusal);
        }
        // Only a client that has been told of the move brings its secret here.
        if self.move_stage() == MoveStage::Imported && matches!(proof, Proof::Secret(_)) {
            self.run_here();
        }
        let approved = Approved {
            candidate,
            secret: credentials.secret,
            run: credentials.run,
        };
        self.clients[&peer].approved = Some(Box::new(approved));
        let is_seated = self.replicator.seat(peer);
        self.welcome_from_queue();
        if is_seated {
            self.secure_seat(peer);
        }
    }

    pub(super) fn welcome_from_queue(&mut self) {
        while let Some(peer) = self.replicator.poll_seated() {
            self.secure_seat(peer);
        }
    }

    /// Gives a seat its secret, and welcomes its client once that is saved. It comes only now, so that
    /// a client that is refused gains nothing that could take a seat later.
    fn secure_seat(&mut self, peer: PeerId) {
        let approved = self
            .clients
            .get_mut(&peer)
            .and_then(|client| client.approved.take());
        let (Some(approved), Some(record)) = (approved, self.roster().by_peer(peer)) else {
            return;
        };
        let key = record.key.clone();
        let Approved {
            candidate,
            secret,
            run,
        } = *approved;
        self.note_ended_seats();
        if matches!(candidate.applicant.proof, Proof::Secret(_)) {
            self.tally.returns += 1;
        } else {
            self.tally.joins += 1;
            let saved_by = self.request_save();
            self.saved.passes.by_key.remove(&key);
            self.saved.secrets.install(key.clone(), secret, saved_by);
        }
        if let Some(seat) = self.saved.secrets.seat_mut(&key) {
            seat.holder = Some(Holder {
                run,
                opened_after: candidate.opened_after,
            });
            let saved_by = seat.saved_by;
            self.wait_for_save(saved_by, candidate.save_time_left, Waiting::Welcome(peer));
        }
    }

    /// A client whose ticket is spent or expired tries its file of format 1, which may be another
    /// player's. It is then told what is wrong with the ticket.
    fn check_ticket_behind_pass(&self, key: &str, credentials: &[u8]) -> Result<(), Refusal> {
        let ResumeCredentials { asked_with, .. } = wire::decode(credentials)?;
        let Some(token) = asked_with.map(ticket::into_token) else {
            return Ok(());
        };
        let is_spent = self
            .saved
            .spent
            .contains(&datagram::tag(&token.private_data));
        match self.outlet.shards.read_ticket(token) {
            Some(user_data) if claims::is_for(user_data.as_slice(), key) => Ok(()),
            Some(_) if is_spent => Err(Refusal::TicketSpent),
            Some(_) => Err(Refusal::TicketExpired),
            None => Err(Refusal::TicketInvalid),
        }
    }

    fn check_claim_to_seat(
        &self,
        candidate: &Candidate,
        credentials: &Credentials,
    ) -> Result<(), Refusal> {
        let key = &candidate.applicant.join.key;
        let is_return = match &candidate.applicant.proof {
            Proof::Ticket | Proof::Guest(_) => false,
            Proof::Secret(name) => {
                self.saved.secrets.key_of(name)?;
                true
            }
            Proof::Pass(pass) => {
                self.saved.passes.check(key, *pass)?;
                true
            }
        };
        // A return never makes a seat.
        if is_return && self.roster().get(key).is_none() {
            return Err(Refusal::SeatExpired);
        }
        if let Some(holder) = self.saved.secrets.seat(key).and_then(|seat| seat.holder) {
            // Or two clients would take the seat from each other for ever.
            let was_succeeded = credentials.was_seated && credentials.run != holder.run;
            // A greeting that was slow on its way, from a client that may be long gone.
            let was_overtaken = candidate.opened_after < holder.opened_after;
            if was_succeeded || was_overtaken {
                return Err(Refusal::Replaced);
            }
        }
        Ok(())
    }

    fn check_credentials(
        &mut self,
        applicant: &Applicant,
        credentials: &Credentials,
    ) -> Result<(), Refusal> {
        let owner = self.saved.secrets.key_of(&credentials.secret.name());
        if owner.is_ok_and(|owner| *owner != *applicant.join.key) {
            return Err(Malformed("that secret is another seat's").into());
        }
        if let Proof::Guest(from) = applicant.proof {
            let net = &self.replicator.authority().settings().net;
            self.guests
                .check(net, from, credentials.password, self.replicator.now())?;
        }
        Ok(())
    }

    /// Must come before a secret is looked up or saved.
    pub(super) fn note_ended_seats(&mut self) {
        for seat in self.replicator.take_ended_seats() {
            self.saved.note_seat_ended(&seat.key, &seat.reason);
            if seat.reason == Refusal::Left {
                self.keep_last_words(&seat);
            }
        }
    }

    /// A game that replaces its authority ends every seat in it without a word.
    pub(super) fn end_secrets_without_seats(&mut self) {
        let keys = self
            .saved
            .secrets
            .keys()
            .chain(self.saved.passes.by_key.keys());
        let orphans: Vec<Key> = keys
            .filter(|key| self.roster().get(key).is_none())
            .cloned()
            .collect();
        for key in orphans {
            self.saved.note_seat_ended(&key, &Refusal::SeatExpired);
        }
    }
}
