//! Moving a live match to another host: export, import and redirect.
//!
//! Two hosts must never both run it. So the old one says where it has gone only once that is saved, and
//! the new one stays frozen until a client shows that it was told.

use std::net::{SocketAddr, ToSocketAddrs};

use muster_shared::{Refusal, limits};
use serde::{Deserialize, Serialize};

use super::saving::Phase;
use super::{Host, SaveMark};
use crate::replication::Handover;

/// How far a host has come in moving its match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MoveStage {
    /// The match runs here.
    Running,
    /// It is frozen, and waits for [`Host::redirect`] or [`Host::thaw`].
    Exported,
    /// The redirect is being saved. If that fails, the stage is `Exported` again.
    Redirecting,
    /// It has gone for good, and this host leads its players there.
    Redirected,
    /// It has come here, and is frozen until its first client arrives.
    Imported,
}

/// Tells one freeze from another.
pub(super) type ExportId = u64;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) enum Whereabouts {
    #[default]
    Here,
    Leaving(ExportId),
    Gone(ExportId, Vec<SocketAddr>),
    Arriving,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Move {
    whereabouts: Whereabouts,
    /// What this match came from, so that a restart does not import it over what has happened since.
    pub imported: Option<ExportId>,
    /// From the export until the match runs again.
    pub handover: Handover,
    /// Until this has worked, nobody hears that the match is `Gone`.
    #[serde(skip)]
    redirect_save: Option<SaveMark>,
    #[serde(skip)]
    pub revision: u64,
}

impl Move {
    pub fn arriving(export: ExportId, handover: Handover) -> Self {
        Self {
            handover,
            whereabouts: Whereabouts::Arriving,
            imported: Some(export),
            ..Self::default()
        }
    }

    pub fn stage(&self) -> MoveStage {
        match self.whereabouts {
            Whereabouts::Here => MoveStage::Running,
            Whereabouts::Leaving(_) => MoveStage::Exported,
            Whereabouts::Gone(..) if self.redirect_save.is_some() => MoveStage::Redirecting,
            Whereabouts::Gone(..) => MoveStage::Redirected,
            Whereabouts::Arriving => MoveStage::Imported,
        }
    }

    pub fn export(&self) -> Option<ExportId> {
        match self.whereabouts {
            Whereabouts::Leaving(export) | Whereabouts::Gone(export, _) => Some(export),
            Whereabouts::Here | Whereabouts::Arriving => None,
        }
    }

    /// Refuses whoever asks for a seat, unless the match runs here.
    pub fn check_running(&self) -> Result<(), Refusal> {
        match &self.whereabouts {
            Whereabouts::Here => Ok(()),
            Whereabouts::Gone(_, addrs) if self.redirect_save.is_none() => Err(Refusal::Moved {
                addrs: addrs.clone(),
            }),
            _ => Err(Refusal::Frozen),
        }
    }

    /// As [`Self::check_running`], for somebody who comes back with their seat's secret.
    pub fn check_return(&self) -> Result<(), Refusal> {
        match self.whereabouts {
            Whereabouts::Arriving => Ok(()),
            _ => self.check_running(),
        }
    }

    fn set(&mut self, whereabouts: Whereabouts) {
        self.whereabouts = whereabouts;
        self.revision += 1;
    }
}

impl Host {
    /// Freezes the match, and gives it as bytes for another host's
    /// [`import`](super::HostBuilder::import). They hold the seats' secrets and the
    /// [`world`](crate::Authority::set_world).
    ///
    /// Keep updating: connections stay open, and nobody is admitted. Then [`Self::redirect`] if the other
    /// host has started, or [`Self::thaw`] if it has not. A restart leaves the match frozen.
    ///
    /// ```
    /// use muster_server::{Host, MoveStage, Settings};
    ///
    /// let mut settings = Settings::default();
    /// settings.net.bind.set_port(0);
    /// let mut old = Host::bind(settings.clone())?;
    /// old.authority_mut().join("ada")?;
    ///
    /// match Host::builder(settings).import(old.export()).bind() {
    ///     Ok(new) => old.redirect(new.local_addr())?,
    ///     Err(_) => old.thaw()?,
    /// }
    /// assert_eq!(old.move_stage(), MoveStage::Redirected);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn export(&mut self) -> Vec<u8> {
        self.follow_replaced_authority();
        if self.saved.moving.export().is_none() {
            self.note_ended_seats();
            self.replicator.freeze();
            if self.move_stage() == MoveStage::Running {
                self.saved.moving.handover = self.replicator.handover();
            }
            self.saved
                .moving
                .set(Whereabouts::Leaving(self.network.random()));
            self.request_save();
        }
        self.save()
    }

    /// Sends every player to the host that has imported the match. Nobody is told until that is saved,
    /// which [`Self::move_stage`] shows. From then on this host never runs the match again, and leads
    /// those who come back late to the new one. A host name is resolved here, which blocks.
    ///
    /// # Errors
    /// If the match is not exported, or is redirected already, or no client could reach that address.
    pub fn redirect(&mut self, to: impl ToSocketAddrs) -> Result<(), Refusal> {
        self.follow_replaced_authority();
        let addrs = self.other_hosts_addrs(to)?;
        match self.saved.moving.whereabouts {
            Whereabouts::Leaving(export) if self.phase == Phase::Running => {
                self.saved.moving.set(Whereabouts::Gone(export, addrs));
                self.saved.moving.redirect_save = Some(self.request_save());
                self.drive_redirect();
                Ok(())
            }
            Whereabouts::Leaving(_) => Err(Refusal::invalid("the host is stopping")),
            Whereabouts::Gone(..) => Err(Refusal::invalid("the match has been redirected already")),
            Whereabouts::Here | Whereabouts::Arriving => {
                Err(Refusal::invalid("only an exported match can be redirected"))
            }
        }
    }

    /// Lets a frozen match go on here: an exported one whose new host did not start, or an imported one
    /// that should not wait for its first client.
    ///
    /// # Errors
    /// After a redirect, even one from before a restart.
    pub fn thaw(&mut self) -> Result<(), Refusal> {
        match self.saved.moving.whereabouts {
            Whereabouts::Here => {}
            Whereabouts::Gone(..) => {
                return Err(Refusal::invalid(
                    "the match has been redirected, and cannot run here again",
                ));
            }
            Whereabouts::Leaving(_) | Whereabouts::Arriving => self.run_here(),
        }
        Ok(())
    }

    /// How far the match has come in a move.
    pub fn move_stage(&self) -> MoveStage {
        self.saved.moving.stage()
    }

    pub(super) fn run_here(&mut self) {
        self.saved.moving.set(Whereabouts::Here);
        self.replicator
            .thaw(&std::mem::take(&mut self.saved.moving.handover));
        self.request_save();
    }

    pub(super) fn drive_redirect(&mut self) {
        let outcome = self
            .saved
            .moving
            .redirect_save
            .and_then(|mark| self.save_outcome(mark));
        let (Some(is_saved), Whereabouts::Gone(export, addrs)) =
            (outcome, &self.saved.moving.whereabouts)
        else {
            return;
        };
        if is_saved {
            self.replicator.redirect(addrs);
        } else {
            self.saved.moving.set(Whereabouts::Leaving(*export));
        }
        self.saved.moving.redirect_save = None;
    }

    /// An authority that the game has put in the frozen one's place is another match. That one can run,
    /// unless this host is still needed to lead players to the old one.
    pub(super) fn follow_replaced_authority(&mut self) {
        if !self.authority().is_frozen() {
            match self.saved.moving.whereabouts {
                Whereabouts::Here => {}
                Whereabouts::Gone(..) => self.replicator.freeze(),
                Whereabouts::Leaving(_) | Whereabouts::Arriving => self.run_here(),
            }
        }
    }

    pub(super) fn other_hosts_addrs(
        &self,
        host: impl ToSocketAddrs,
    ) -> Result<Vec<SocketAddr>, Refusal> {
        let resolved = host.to_socket_addrs().map_err(|error| {
            Refusal::invalid(format_args!("the address cannot be resolved: {error}"))
        })?;
        let addrs: Vec<SocketAddr> = resolved.collect();
        limits::check("addresses of a host", addrs.len(), limits::HOST_ADDRS)?;
        if addrs.is_empty()
            || addrs
                .iter()
                .any(|addr| addr.ip().is_unspecified() || addr.port() == 0)
        {
            return Err(Refusal::invalid("no client can reach that address"));
        }
        let is_own = |addr: &SocketAddr| {
            *addr == self.local_addr() || self.issuer.server_addrs().contains(addr)
        };
        if addrs.iter().all(is_own) {
            return Err(Refusal::invalid("that address is this host's own"));
        }
        Ok(addrs)
    }
}
