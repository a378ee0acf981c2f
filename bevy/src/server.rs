//! The authoritative end.

use std::ops::{Deref, DerefMut};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
#[cfg(feature = "renet")]
use bevy_renet::{RenetServer, renet};
use bevy_time::{Real, Time};
#[cfg(feature = "renet")]
use muster_server::RenetHost;
use muster_server::{Authority, Host, Join, LocalLink};

use crate::match_watch::MatchWatch;
use crate::roster::Identity;
use crate::schedule;

/// Runs the [`MusterServer`] resource whenever there is one. It needs Bevy's `TimePlugin`.
#[derive(Debug, Default)]
pub struct MusterServerPlugin;

impl Plugin for MusterServerPlugin {
    fn build(&self, app: &mut App) {
        schedule::add_end::<MusterServer, _, _>(app, receive, send);
    }
}

/// A match that this app is the authority of, made `from` a [`Host`] or a `RenetHost`.
///
/// It dereferences to the [`Authority`]. Leave `poll_event` to the plugin, and read
/// [`RosterEvent`](crate::RosterEvent)s. Removing or replacing it, or its authority, despawns its
/// players. It stops cleanly when the app exits.
#[derive(Resource, Debug)]
pub struct MusterServer {
    transport: Transport,
    pub(crate) identity: Identity,
    watch: Option<MatchWatch>,
}

#[derive(Debug)]
enum Transport {
    Udp(Box<Host>),
    #[cfg(feature = "renet")]
    Renet(Box<RenetHost>),
}

impl MusterServer {
    fn new(transport: Transport) -> Self {
        Self {
            transport,
            identity: Identity::default(),
            watch: None,
        }
    }

    /// Takes a new identity if the authority has been replaced.
    pub(crate) fn notice_next_match(&mut self) {
        if !self.watch.as_ref().is_some_and(|watch| watch.is_of(self)) {
            self.watch = Some(MatchWatch::new(self));
            self.identity = Identity::default();
        }
    }

    /// The [`Host`], if it was made from one: for tickets, the address and link figures.
    pub fn host(&self) -> Option<&Host> {
        match &self.transport {
            Transport::Udp(host) => Some(host),
            #[cfg(feature = "renet")]
            Transport::Renet(_) => None,
        }
    }

    /// The same, for the game's own messages, and to stop before the app exits.
    pub fn host_mut(&mut self) -> Option<&mut Host> {
        match &mut self.transport {
            Transport::Udp(host) => Some(host),
            #[cfg(feature = "renet")]
            Transport::Renet(_) => None,
        }
    }

    /// The [`RenetHost`], if it was made from one: for link figures.
    #[cfg(feature = "renet")]
    pub fn renet_host(&self) -> Option<&RenetHost> {
        if let Transport::Renet(host) = &self.transport {
            Some(host)
        } else {
            None
        }
    }

    /// The same, to admit connections and for a clean stop.
    #[cfg(feature = "renet")]
    pub fn renet_host_mut(&mut self) -> Option<&mut RenetHost> {
        if let Transport::Renet(host) = &mut self.transport {
            Some(host)
        } else {
            None
        }
    }

    /// Seats a listen server's own player, without a socket. Give the link to a `LocalClient`.
    pub fn admit_local(&mut self, join: impl Into<Join>) -> LocalLink {
        match &mut self.transport {
            Transport::Udp(host) => host.admit_local(join),
            #[cfg(feature = "renet")]
            Transport::Renet(host) => host.admit_local(join),
        }
    }
}

impl From<Host> for MusterServer {
    fn from(host: Host) -> Self {
        Self::new(Transport::Udp(Box::new(host)))
    }
}

/// It runs on bevy_renet's [`RenetServer`] resource. While there is none, nobody is connected.
#[cfg(feature = "renet")]
impl From<RenetHost> for MusterServer {
    fn from(host: RenetHost) -> Self {
        Self::new(Transport::Renet(Box::new(host)))
    }
}

impl Deref for MusterServer {
    type Target = Authority;

    fn deref(&self) -> &Authority {
        match &self.transport {
            Transport::Udp(host) => host.authority(),
            #[cfg(feature = "renet")]
            Transport::Renet(host) => host.authority(),
        }
    }
}

impl DerefMut for MusterServer {
    fn deref_mut(&mut self) -> &mut Authority {
        match &mut self.transport {
            Transport::Udp(host) => host.authority_mut(),
            #[cfg(feature = "renet")]
            Transport::Renet(host) => host.authority_mut(),
        }
    }
}

fn receive(
    mut server: ResMut<MusterServer>,
    time: Res<Time<Real>>,
    #[cfg(feature = "renet")] renet: Option<ResMut<RenetServer>>,
) {
    match &mut server.transport {
        Transport::Udp(host) => host.receive(time.delta()),
        #[cfg(feature = "renet")]
        Transport::Renet(host) => with_renet(renet, |renet| host.receive(time.delta(), renet)),
    }
}

fn send(
    mut server: ResMut<MusterServer>,
    #[cfg(feature = "renet")] renet: Option<ResMut<RenetServer>>,
) {
    match &mut server.transport {
        Transport::Udp(host) => host.send(),
        #[cfg(feature = "renet")]
        Transport::Renet(host) => with_renet(renet, |renet| host.send(renet)),
    }
}

/// An empty server stands in for a missing one, so that seats are still held and still expire, and a
/// local player is still served.
#[cfg(feature = "renet")]
fn with_renet(server: Option<ResMut<RenetServer>>, run: impl FnOnce(&mut renet::RenetServer)) {
    match server {
        Some(mut server) => run(&mut server),
        None => run(&mut renet::RenetServer::new(
            renet::ConnectionConfig::default(),
        )),
    }
}
