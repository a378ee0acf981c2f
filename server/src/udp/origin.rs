//! Which match a host starts with: a new one, the saved one, or another host's export.

use muster_shared::protocol::stored::StoredError;

use super::moving::Move;
use super::{HostError, HostPart, MoveStage, Storage};
use crate::authority::{Resumption, SavedMatch};
use crate::saved::Contents;
use crate::{Authority, RestoreError, Settings};

/// What the builder was told.
#[derive(Default)]
pub(super) struct Origin {
    pub is_fresh: bool,
    pub export: Option<Vec<u8>>,
}

struct Saved<'a> {
    game: SavedMatch<'a>,
    host: HostPart,
}

impl<'a> Saved<'a> {
    fn open(bytes: &'a [u8]) -> Result<Self, RestoreError> {
        let Contents { game, host_part } = Contents::open(bytes)?;
        Ok(Self {
            game,
            host: HostPart::decode(&host_part)?,
        })
    }

    /// Whether replacing it would lose seats that no other host has.
    fn has_own_seats(&self) -> bool {
        self.host.moving.stage() != MoveStage::Redirected && !self.game.roster.is_empty()
    }
}

impl Origin {
    pub fn load(
        &self,
        settings: Settings,
        storage: &mut Option<Box<dyn Storage>>,
    ) -> Result<(Authority, HostPart), HostError> {
        // Before the storage is touched, so that a bad export changes nothing.
        let export = self
            .export
            .as_deref()
            .map(Saved::open)
            .transpose()
            .map_err(HostError::Import)?;
        let bytes = match storage {
            Some(storage) => storage.load()?,
            None => None,
        };
        let saved = match (bytes.as_deref().map(Saved::open), storage) {
            (
                Some(Err(RestoreError::Stored(StoredError::Damaged | StoredError::Foreign))),
                Some(storage),
            ) if self.is_fresh => {
                storage.set_aside()?;
                tracing::warn!(
                    "the saved state is damaged, so its bans and spent tickets are lost"
                );
                None
            }
            (saved, _) => saved.transpose()?,
        };
        let chosen = match (export, saved) {
            (Some(export), saved) => self.import(export, saved, &settings)?,
            (None, Some(Saved { game, host })) if self.is_fresh => Saved {
                game: game.only_bans(),
                host: host.only_spent_tickets(),
            },
            (None, Some(saved)) => saved,
            (None, None) => return Ok((Authority::new(settings)?, HostPart::default())),
        };
        let resumption = match chosen.host.moving.stage() {
            MoveStage::Running => Resumption::Held,
            _ => Resumption::Frozen,
        };
        Ok((
            Authority::from_saved(settings, chosen.game, resumption)?,
            chosen.host,
        ))
    }

    fn import<'a>(
        &self,
        mut export: Saved<'a>,
        saved: Option<Saved<'a>>,
        settings: &Settings,
    ) -> Result<Saved<'a>, HostError> {
        let id = export.host.moving.export().ok_or(HostError::NotAnExport)?;
        if let Some(saved) = saved {
            if saved.host.moving.imported == Some(id) {
                return Ok(saved);
            }
            let is_own_export = saved.host.moving.export() == Some(id);
            if is_own_export && saved.host.moving.stage() == MoveStage::Redirected {
                return Err(HostError::AlreadyRedirected);
            }
            if saved.has_own_seats() && !is_own_export && !self.is_fresh {
                return Err(HostError::HasAnotherMatch);
            }
            export.host.spent.absorb(saved.host.spent);
        }
        // After the redirect it would be too late to find that its players are refused.
        let handover = export.host.moving.handover;
        if let Some(version) = handover
            .game_versions
            .iter()
            .find(|version| !settings.accepts_game_version(version))
        {
            return Err(HostError::ExportsGameVersion(version.clone()));
        }
        export.host.moving = Move::arriving(id, handover);
        Ok(export)
    }
}
