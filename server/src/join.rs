//! Somebody who wants a seat.

use muster_shared::{Key, Label, PeerId, Record, Refusal, Role, TeamId};

/// Who joins, and with what. A key alone converts into one.
///
/// Somebody who comes back to their seat keeps its side and role. They get the name and the party
/// that are given.
///
/// ```
/// # use muster_server::*;
/// # let mut game = Authority::new(Settings::default())?;
/// game.join("ada")?;
/// game.join(Join::new("account-42").name("Bob").party("duo").team("red"))?;
/// assert_eq!(game.roster().find("account-42")?.team, "red");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Join {
    /// The player's stable, public identity.
    pub key: String,
    /// The name to clean and show; the key by default.
    pub name: String,
    /// The connection, if there is one.
    pub peer: Option<PeerId>,
    /// The party to keep together with.
    pub party: Option<String>,
    /// The side that a matchmaker picked. If it is full the joiner is assigned like any other.
    pub team: Option<String>,
    /// Whether the game plays this seat.
    pub bot: bool,
    /// A coach needs a playing side in `team`.
    pub role: Role,
    /// Whether they pass the lock, go first in the queue, and may take one of the `priority_seats`.
    pub priority: bool,
}

impl Join {
    /// A player with this key.
    pub fn new(key: impl Into<String>) -> Self {
        let key = key.into();
        Self {
            name: key.clone(),
            key,
            peer: None,
            party: None,
            team: None,
            bot: false,
            role: Role::Player,
            priority: false,
        }
    }

    /// Sets the name.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// Sets the connection.
    pub fn peer(self, peer: PeerId) -> Self {
        Self {
            peer: Some(peer),
            ..self
        }
    }

    /// Sets the party.
    pub fn party(self, party: impl Into<String>) -> Self {
        Self {
            party: Some(party.into()),
            ..self
        }
    }

    /// Sets the side, which may be `spectator`.
    pub fn team(self, team: impl Into<String>) -> Self {
        Self {
            team: Some(team.into()),
            ..self
        }
    }

    /// Makes it a bot.
    pub fn bot(self) -> Self {
        Self { bot: true, ..self }
    }

    /// Sets the role.
    pub fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// Gives them priority, as for staff.
    pub fn priority(self) -> Self {
        Self {
            priority: true,
            ..self
        }
    }

    /// The name, unless it is the default.
    pub(crate) fn given_name(&self) -> Option<&str> {
        (self.name != self.key && !self.name.is_empty()).then_some(&self.name)
    }

    pub(crate) fn ids(&self) -> Result<JoinIds, Refusal> {
        Ok(JoinIds {
            party: self.party.as_deref().map(Label::new).transpose()?,
            key: Key::new(&self.key)?,
            side: self.team.as_deref().map(TeamId::new).transpose()?,
        })
    }
}

/// A joiner's names, once they are known to be valid.
pub(crate) struct JoinIds {
    pub key: Key,
    pub party: Option<Label>,
    pub side: Option<TeamId>,
}

/// The same player for another host, with their name, party, role and side.
impl From<&Record> for Join {
    fn from(record: &Record) -> Self {
        let has_side = record.team.is_playing() || record.team.is_spectator();
        Self {
            name: record.name.clone(),
            party: record.party.as_deref().map(Into::into),
            team: has_side.then(|| record.team.to_string()),
            bot: record.bot,
            role: record.role,
            ..Self::new(&record.key)
        }
    }
}

impl From<&str> for Join {
    fn from(key: &str) -> Self {
        Self::new(key)
    }
}

impl From<&String> for Join {
    fn from(key: &String) -> Self {
        Self::new(key)
    }
}

impl From<&Key> for Join {
    fn from(key: &Key) -> Self {
        Self::new(key)
    }
}

impl From<Key> for Join {
    fn from(key: Key) -> Self {
        Self::new(key)
    }
}

impl From<String> for Join {
    fn from(key: String) -> Self {
        Self::new(key)
    }
}
