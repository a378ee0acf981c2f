//! What a backend's ticket says.

use muster_shared::protocol::wire;
use muster_shared::{Key, Label, Refusal, Role, TeamId, limits};
use renetcode::NETCODE_USER_DATA_BYTES;
use serde::{Deserialize, Serialize};

use super::passes::Pass;
use super::seating::{Applicant, Proof};
use crate::{Join, names};

/// A request starts with its type, netcode's version and Muster's protocol id.
const PREAMBLE: &[u8] = b"\0NETCODE 1.02\0MUSTER\0\0";

/// netcode's user data. Backends outlive servers, so fields are only ever added at the end, where an
/// older ticket has zeros.
#[derive(Serialize, Deserialize)]
struct Claims<'a> {
    /// netcode takes the client id and the user data from different packets, so this must match.
    client_id: u64,
    key: &'a str,
    source: Source,
    party: Option<&'a str>,
    side: Option<&'a str>,
    name: &'a str,
    role: Role,
    priority: bool,
}

#[derive(Serialize, Deserialize)]
enum Source {
    Backend,
    /// From protocol 1's guest handshake, and good no longer.
    Guest,
    Resume(Pass),
}

/// Whether a connection request is meant for a Muster server.
pub(super) fn is_for_muster(request: &[u8]) -> bool {
    request.starts_with(PREAMBLE)
}

/// When the ticket in a connection request expires, in seconds of Unix time. It is in clear, and
/// netcode refuses a ticket in which it has been changed.
pub(super) fn expiry(request: &[u8]) -> u64 {
    let bytes = request.get(PREAMBLE.len()..).and_then(<[u8]>::first_chunk);
    bytes.map_or(0, |bytes| u64::from_le_bytes(*bytes))
}

pub(super) fn write(join: &Join, client_id: u64) -> Result<[u8; NETCODE_USER_DATA_BYTES], Refusal> {
    let ids = join.ids()?;
    if join.role == Role::Coach && !ids.side.is_some_and(|side| side.is_playing()) {
        return Err(Refusal::invalid("a coach needs a playing side"));
    }
    let mut claims = Claims {
        client_id,
        key: &join.key,
        source: Source::Backend,
        party: join.party.as_deref(),
        side: join.team.as_deref(),
        name: "",
        role: join.role,
        priority: join.priority,
    };
    // The name gets whatever room is left, which is over 80 bytes.
    let room = NETCODE_USER_DATA_BYTES - wire::encode(&claims).len();
    let name = names::clean(&join.name, limits::NAME_CHARS);
    claims.name = names::cut(&name, usize::MAX, room);

    Ok(padded(&wire::encode(&claims)))
}

/// The user data of a ticket that the host issues. As claims it has an empty key, and is refused.
pub(super) fn of_issued(client_id: u64) -> [u8; NETCODE_USER_DATA_BYTES] {
    padded(&wire::encode(&client_id))
}

fn padded(encoded: &[u8]) -> [u8; NETCODE_USER_DATA_BYTES] {
    let mut user_data = [0; NETCODE_USER_DATA_BYTES];
    user_data[..encoded.len()].copy_from_slice(encoded);
    user_data
}

/// An older ticket's name may reach to the very end, and leave no zeros for the fields after it.
fn with_later_fields(user_data: &[u8]) -> Vec<u8> {
    [user_data, &[0; 2]].concat()
}

/// Whether a ticket's user data names this key.
pub(super) fn is_for(user_data: &[u8], key: &str) -> bool {
    wire::decode(&with_later_fields(user_data)).is_ok_and(|claims: Claims| claims.key == key)
}

pub(super) fn read(user_data: &[u8], client_id: u64) -> Result<Applicant, Refusal> {
    let unreadable = |problem: &str| Refusal::TicketUnreadable {
        problem: problem.into(),
    };
    let user_data = with_later_fields(user_data);
    let claims: Claims =
        wire::decode(&user_data).map_err(|_| unreadable("its user data cannot be read"))?;
    if claims.client_id != client_id {
        return Err(unreadable(
            "its user data does not start with its client id",
        ));
    }
    if Key::new(claims.key).is_err() {
        return Err(unreadable(
            "its key is empty, too long or has a control character",
        ));
    }
    if claims.party.is_some_and(|party| Label::new(party).is_err())
        || claims.side.is_some_and(|side| TeamId::new(side).is_err())
    {
        return Err(unreadable(
            "its party or side is empty, too long or has a control character",
        ));
    }
    let proof = match claims.source {
        Source::Backend if claims.key.starts_with(Key::GUEST_PREFIX) => {
            return Err(unreadable("its key is a guest's"));
        }
        Source::Backend => Proof::Ticket,
        Source::Guest => return Err(unreadable("its source is not 0")),
        Source::Resume(pass) => Proof::Pass(pass),
    };
    let mut join = Join::new(claims.key).name(claims.name);
    join.party = claims.party.map(Into::into);
    join.team = claims.side.map(Into::into);
    join.role = claims.role;
    join.priority = claims.priority;
    Ok(Applicant { join, proof })
}
