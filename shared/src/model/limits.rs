//! Every size, count and rate that Muster bounds. Going past one is a [`Refusal`] that names it.

use std::time::Duration;

use crate::Refusal;

/// Bytes in a key.
pub const KEY_BYTES: usize = 64;
/// Bytes in a class, a character, a party or the name of a metadata field.
pub const LABEL_BYTES: usize = 64;
/// Bytes in a side's id.
pub const TEAM_ID_BYTES: usize = 32;
/// The most that `roster.max_name_length` may be, in code points.
pub const NAME_CHARS: usize = 128;
/// Bytes in the reason for a kick, a ban or a refusal.
pub const REASON_BYTES: usize = 1024;
/// Bytes in the value of a field.
pub const VALUE_BYTES: usize = 16 * 1024;
/// Levels of nesting in the value of a field.
pub const VALUE_DEPTH: usize = 32;
/// Milliseconds for which a field's change may wait.
pub const WITHIN_MS: u32 = 10_000;
/// Names of private or delayed fields in one match.
pub const DECLARED_FIELDS: usize = 4096;
/// Metadata fields on one record, on one side, and on the match.
pub const META_FIELDS: usize = 128;
/// Records in a roster, bots included.
pub const RECORDS: usize = 16_384;
/// Playing sides.
pub const SIDES: usize = 256;
/// Objects that are on a side.
pub const OBJECTS: usize = 16_384;
/// Bytes in a whole roster, as [`Roster::weight`](crate::Roster::weight) counts them.
pub const ROSTER_BYTES: usize = 8 * 1024 * 1024;
/// Bytes in a snapshot or a frame, once inflated. Any roster fits.
pub const UPDATE_BYTES: usize = ROSTER_BYTES + 1024 * 1024;
/// Joins, drops, removals and changes of side in one frame. More are sent as a snapshot.
pub const CHANGES_PER_TICK: usize = 65_536;
/// Bytes in a game's own request.
pub const ASK_BYTES: usize = 8 * 1024;
/// Levels of nesting in a game's own request.
pub const ASK_DEPTH: usize = 32;
/// Bytes in the guests' password.
pub const PASSWORD_BYTES: usize = 256;
/// Addresses of one host.
pub const HOST_ADDRS: usize = 8;
/// Requests a second from one client, which may also save up two seconds' worth.
pub const REQUESTS_PER_SECOND: u32 = 100;
/// Requests from one player that may wait for an answer.
pub const OPEN_REQUESTS: usize = 256;
/// How long the game has to answer a request before it is refused for it.
pub const ANSWER_TIME: Duration = Duration::from_secs(30);
/// Datagrams a second from one client, which may also save up two seconds' worth.
pub const DATAGRAMS_PER_SECOND: u32 = 2000;
/// Connections to one host, with those being greeted or closed. That lets a thousand players return
/// before their old connections have timed out.
pub const CONNECTIONS: usize = 4096;
/// Handshakes that have begun and not finished.
pub const HALF_OPEN_JOINS: usize = 2048;
/// Backend tickets that have been used and have not expired.
pub const SPENT_TICKETS: usize = 65_536;
/// Clients that wait for a seat.
pub const QUEUE: usize = 1024;
/// Leavers who are remembered. Past this, or past [`DEPARTED_BYTES`], the earliest is forgotten.
pub const DEPARTED: usize = 1024;
/// Bytes in the leavers' records.
pub const DEPARTED_BYTES: usize = 1024 * 1024;
/// Bytes of the game's own in a save.
pub const WORLD_BYTES: usize = 64 * 1024 * 1024;
/// Game versions that a host accepts beside its own.
pub const OTHER_GAME_VERSIONS: usize = 64;
/// How long a player's seat is kept for the outcome of a transfer, not counting time in which their
/// client is silent. The client gives up on the other host ten seconds earlier.
pub const TRANSFER_TIME: Duration = Duration::from_secs(30);
/// Banned keys.
pub const BANS: usize = 65_536;
/// Events that wait to be polled, a game's request or a removed record's metadata counting once more
/// for each 128 bytes. Older ones give way to [`Event::Missed`](crate::Event::Missed).
pub const QUEUED_EVENTS: usize = 65_536;
/// Bytes in a line typed or piped into a program.
pub const LINE_BYTES: usize = 256 * 1024;

/// Refuses an `amount` of `what` that is over `limit`.
pub fn check(what: &str, amount: usize, limit: usize) -> Result<(), Refusal> {
    if amount > limit {
        return Err(Refusal::OverLimit {
            what: what.into(),
            limit: limit as u64,
        });
    }
    Ok(())
}
