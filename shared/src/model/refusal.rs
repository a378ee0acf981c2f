//! Every way in which Muster says no.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::{TeamId, limits};

/// Why a call, a request or a connection was refused or ended. It displays as a sentence for a
/// player.
#[derive(Clone, Debug, PartialEq, Eq, Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Refusal {
    /// The two ends speak different versions of Muster's protocol.
    #[error(
        "The server speaks version {server} of the Muster protocol, and this client version {client}."
    )]
    WrongProtocol {
        /// The server's version.
        server: u32,
        /// The client's version.
        client: u32,
    },
    /// The two ends run different versions of the game.
    #[error("The server runs game version {server:?}, and this client {client:?}.")]
    WrongGameVersion {
        /// The server's version.
        server: String,
        /// The client's version.
        client: String,
    },
    /// The game said no, through its join gate or in answer to a request.
    #[error("{reason}")]
    Refused {
        /// The game's own sentence.
        reason: String,
    },
    /// Every seat is taken, held or reserved.
    #[error("The server is full: all {seats} seats are taken.")]
    Full {
        /// How many there are.
        seats: u32,
    },
    /// `roster.max_bots` is reached.
    #[error("There is no room for another bot: the limit is {max_bots}.")]
    TooManyBots {
        /// The limit.
        max_bots: u32,
    },
    /// The key, or the peer, is seated and connected.
    #[error("That player has already joined.")]
    AlreadyJoined,
    /// No record has that key.
    #[error("There is no player {key:?}.")]
    UnknownPlayer {
        /// The key.
        key: String,
    },
    /// No side has that id.
    #[error("There is no side {team:?}.")]
    UnknownTeam {
        /// The id.
        team: String,
    },
    /// No request with that id waits for an answer.
    #[error("No such request is waiting for an answer.")]
    UnknownRequest,
    /// The seat that a client came back for is gone.
    #[error("Your seat is no longer held.")]
    SeatExpired,
    /// The player was kicked.
    #[error("You were kicked{}", after_colon(reason))]
    Kicked {
        /// The operator's reason, or empty.
        reason: String,
    },
    /// The key is banned.
    #[error("You are banned{}", after_colon(reason))]
    Banned {
        /// The operator's reason, or empty.
        reason: String,
    },
    /// The game removed the player's record.
    #[error("The game removed you from the match.")]
    Removed,
    /// A newer connection has the seat.
    #[error("Another connection has taken over your seat.")]
    Replaced,
    /// The player gave up the seat.
    #[error("You left the match.")]
    Left,
    /// This client closed its connection. Its seat, if it had one, is held.
    #[error("You closed the connection.")]
    Quit,
    /// The player was sent to another host, and the seat here is gone.
    #[error("You were sent to another server.")]
    Transferred,
    /// The match is between two hosts. It admits nobody, and nothing in it changes.
    #[error("The match is frozen while it moves to another server.")]
    Frozen,
    /// The match runs on another host now. A `Connection` follows it there.
    #[error("The match has moved to another server.")]
    Moved {
        /// That host's addresses.
        addrs: Vec<SocketAddr>,
    },
    /// The server stopped.
    #[error("The server has shut down.")]
    Shutdown {
        /// Whether it saved its seats, so that coming back is worth a try.
        seats_saved: bool,
    },
    /// There is no connection.
    #[error("The connection to the server was lost.")]
    Disconnected,
    /// The server never answered.
    #[error("The server did not answer.")]
    Unreachable,
    /// The ticket has been used before.
    #[error("That ticket has already been used.")]
    TicketSpent,
    /// The ticket's time has run out, by the server's clock.
    #[error("That ticket has expired, or the server's clock is ahead.")]
    TicketExpired,
    /// The ticket has the right key, but what it says cannot be used.
    #[error("That ticket was not minted correctly: {problem}.")]
    TicketUnreadable {
        /// What is wrong with it.
        problem: String,
    },
    /// A guest did not give `net.guest_password`.
    #[error("That is not this server's password.")]
    WrongPassword,
    /// The server could not decrypt the ticket, or is not named in it.
    #[error("The server does not accept that ticket: it is for another key or address.")]
    TicketInvalid,
    /// `net.guests` is off.
    #[error("This server does not admit guests.")]
    NoGuests,
    /// The other end sent something that cannot be read.
    #[error("The connection was closed over a malformed message: {problem}.")]
    Malformed {
        /// What was wrong with it.
        problem: String,
    },
    /// One of the [`limits`](crate::limits) was passed.
    #[error("That is over the limit of {limit} {what}.")]
    OverLimit {
        /// What the limit counts.
        what: String,
        /// The limit.
        limit: u64,
    },
    /// The value makes no sense.
    #[error("That is not valid: {problem}.")]
    Invalid {
        /// What is wrong with it.
        problem: String,
    },
    /// The game did not answer within [`ANSWER_TIME`](crate::limits::ANSWER_TIME).
    #[error("The server did not answer that request in time.")]
    Unanswered,
    /// The seat is held, so there is nobody to act.
    #[error("That player is not connected.")]
    SeatHeld,
    /// A spectator cannot be in the world.
    #[error("A spectator cannot be alive.")]
    Spectating,
    /// `policy.allow_switch` is off.
    #[error("Switching sides is turned off.")]
    SwitchingOff,
    /// `policy.allow_choice` is off.
    #[error("The server chooses the sides.")]
    ChoiceOff,
    /// Sides are locked, or the player has just watched this round.
    #[error("You cannot change sides in this round, or until a while after you stop watching it.")]
    RoundLive,
    /// The living may not switch.
    #[error("You cannot switch sides while you are alive.")]
    Alive,
    /// The last switch was too recent.
    #[error("You can switch sides in {seconds_left} s.")]
    Cooldown {
        /// Rounded up.
        seconds_left: u64,
    },
    /// The side is at its capacity.
    #[error("Side {team} is full: it takes {capacity}.")]
    TeamFull {
        /// The side.
        team: TeamId,
        /// Its capacity.
        capacity: u32,
    },
    /// The switch would leave the sides uneven.
    #[error("Joining {team} would leave the sides uneven, with {members} on it.")]
    Unbalanced {
        /// The side.
        team: TeamId,
        /// How many it would have.
        members: u32,
    },
    /// `roster.locked` is on.
    #[error("The server is locked.")]
    Locked,
    /// The side has been closed.
    #[error("Side {team} is closed.")]
    TeamClosed {
        /// The side.
        team: TeamId,
    },
    /// An observer or a coach asked for what only a player can.
    #[error("An observer or a coach does not play or change sides.")]
    NotAPlayer,
    /// The viewer may not watch that target.
    #[error(transparent)]
    Forbidden(#[from] WatchRefusal),
}

/// Why a viewer may not watch a target, in the order in which it is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum WatchRefusal {
    /// The viewer or the target has no record.
    #[error("There is no such player.")]
    UnknownPlayer,
    /// The viewer is alive, unassigned or not connected.
    #[error("Only spectators, and players who are not alive, can watch.")]
    NotAViewer,
    /// The target is the viewer, is not alive or does not play.
    #[error("Only somebody else who is alive and playing can be watched.")]
    NotATarget,
    /// `force_camera` is `nobody`.
    #[error("Watching is turned off on this server.")]
    CameraOff,
    /// `force_camera` is `own_side`, or the viewer is a coach.
    #[error("This server lets you watch only your own side.")]
    OwnSideOnly,
    /// `spectators_see_everybody` is off.
    #[error("Spectators may not watch the players now.")]
    HiddenFromSpectators,
    /// `dead_see_enemies` is off.
    #[error("You may not watch an enemy now.")]
    Enemy,
}

fn after_colon(reason: &str) -> String {
    if reason.is_empty() {
        ".".into()
    } else {
        format!(": {reason}")
    }
}

fn clipped(text: impl ToString) -> String {
    let mut text = text.to_string();
    text.truncate(text.floor_char_boundary(limits::REASON_BYTES));
    text
}

impl Refusal {
    /// The game's own refusal, with a sentence for the player. It is cut at
    /// [`REASON_BYTES`](limits::REASON_BYTES).
    pub fn because(reason: impl ToString) -> Self {
        Self::Refused {
            reason: clipped(reason),
        }
    }

    /// A [`Refusal::Invalid`].
    pub fn invalid(problem: impl ToString) -> Self {
        Self::Invalid {
            problem: clipped(problem),
        }
    }

    /// A stable name for scripts, such as `cooldown`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::WrongProtocol { .. } | Self::WrongGameVersion { .. } => "wrong_version",
            Self::Refused { .. } => "refused",
            Self::Full { .. } | Self::TooManyBots { .. } => "full",
            Self::AlreadyJoined => "already_joined",
            Self::UnknownPlayer { .. } | Self::Forbidden(WatchRefusal::UnknownPlayer) => {
                "unknown_player"
            }
            Self::UnknownTeam { .. } => "unknown_team",
            Self::UnknownRequest => "unknown_request",
            Self::SeatExpired => "seat_expired",
            Self::Kicked { .. } => "kicked",
            Self::Banned { .. } => "banned",
            Self::Removed => "removed",
            Self::Replaced => "replaced",
            Self::Left => "left",
            Self::Quit => "quit",
            Self::Transferred => "transferred",
            Self::Frozen => "frozen",
            Self::Moved { .. } => "moved",
            Self::Shutdown { .. } => "shutdown",
            Self::Disconnected => "disconnected",
            Self::Unreachable => "unreachable",
            Self::TicketSpent => "ticket_spent",
            Self::TicketInvalid | Self::TicketExpired | Self::TicketUnreadable { .. } => {
                "ticket_invalid"
            }
            Self::WrongPassword => "wrong_password",
            Self::NoGuests => "no_guests",
            Self::Malformed { .. } => "malformed",
            Self::OverLimit { .. } => "over_limit",
            Self::Invalid { .. } => "invalid",
            Self::Unanswered => "unanswered",
            Self::SeatHeld => "seat_held",
            Self::Spectating | Self::NotAPlayer => "spectating",
            Self::Locked => "locked",
            Self::TeamClosed { .. } => "team_closed",
            Self::SwitchingOff => "switching_off",
            Self::ChoiceOff => "choice_off",
            Self::RoundLive => "round_live",
            Self::Alive => "alive",
            Self::Cooldown { .. } => "cooldown",
            Self::TeamFull { .. } => "team_full",
            Self::Unbalanced { .. } => "unbalanced",
            Self::Forbidden(_) => "forbidden",
        }
    }
}

/// Bytes or a change that no sound peer would have sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

impl From<Malformed> for Refusal {
    fn from(malformed: Malformed) -> Self {
        Refusal::Malformed {
            problem: malformed.0.into(),
        }
    }
}
