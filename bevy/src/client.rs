//! The mirroring end.

use std::ops::{Deref, DerefMut};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
#[cfg(feature = "renet")]
use bevy_renet::{RenetClient, renet};
use bevy_time::{Real, Time};
#[cfg(feature = "renet")]
use muster_client::RenetMirror;
use muster_client::{Connection, LocalClient, Mirror, State};

use crate::roster::Identity;
use crate::schedule;

/// Runs the [`MusterClient`] resource whenever there is one. It needs Bevy's `TimePlugin`.
#[derive(Debug, Default)]
pub struct MusterClientPlugin;

impl Plugin for MusterClientPlugin {
    fn build(&self, app: &mut App) {
        schedule::add_end::<MusterClient, _, _>(app, receive, send);
    }
}

/// A match that this app mirrors, made `from` a [`Connection`], a `RenetMirror` or a [`LocalClient`].
///
/// It dereferences to the [`Mirror`]. Leave `poll_event` to the plugin, and read
/// [`MirrorEvent`](crate::MirrorEvent)s. Removing or replacing it despawns its players.
#[derive(Resource, Debug)]
pub struct MusterClient {
    transport: Transport,
    pub(crate) identity: Identity,
}

#[derive(Debug)]
enum Transport {
    Udp(Box<Connection>),
    Local(Box<LocalClient>),
    #[cfg(feature = "renet")]
    Renet(Box<RenetMirror>),
}

impl MusterClient {
    fn new(transport: Transport) -> Self {
        Self {
            transport,
            identity: Identity::default(),
        }
    }

    /// The [`Connection`], if it was made from one: for the game's own messages, and to disconnect.
    pub fn connection_mut(&mut self) -> Option<&mut Connection> {
        if let Transport::Udp(connection) = &mut self.transport {
            Some(connection)
        } else {
            None
        }
    }

    /// The [`RenetMirror`], if it was made from one.
    #[cfg(feature = "renet")]
    pub fn renet_mirror_mut(&mut self) -> Option<&mut RenetMirror> {
        if let Transport::Renet(mirror) = &mut self.transport {
            Some(mirror)
        } else {
            None
        }
    }

    /// Runs a listen server's own client outside the frame, so that it can answer a goodbye.
    #[cfg(feature = "server")]
    pub(crate) fn update_if_local(&mut self, dt: std::time::Duration) {
        if let Transport::Local(client) = &mut self.transport {
            client.update(dt);
        }
    }

    /// Whether it is what a listen server has left behind, which must not bring the players back.
    pub(crate) fn is_leftover(&self) -> bool {
        matches!(
            (&self.transport, self.state()),
            (Transport::Local(_), State::Closed(_))
        )
    }
}

impl From<Connection> for MusterClient {
    fn from(connection: Connection) -> Self {
        Self::new(Transport::Udp(Box::new(connection)))
    }
}

impl From<LocalClient> for MusterClient {
    fn from(client: LocalClient) -> Self {
        Self::new(Transport::Local(Box::new(client)))
    }
}

/// It runs on bevy_renet's [`RenetClient`] resource. To reconnect, replace that one and keep this one.
#[cfg(feature = "renet")]
impl From<RenetMirror> for MusterClient {
    fn from(mirror: RenetMirror) -> Self {
        Self::new(Transport::Renet(Box::new(mirror)))
    }
}

impl Deref for MusterClient {
    type Target = Mirror;

    fn deref(&self) -> &Mirror {
        match &self.transport {
            Transport::Udp(connection) => connection.mirror(),
            Transport::Local(client) => client.mirror(),
            #[cfg(feature = "renet")]
            Transport::Renet(mirror) => mirror.mirror(),
        }
    }
}

impl DerefMut for MusterClient {
    fn deref_mut(&mut self) -> &mut Mirror {
        match &mut self.transport {
            Transport::Udp(connection) => connection.mirror_mut(),
            Transport::Local(client) => client.mirror_mut(),
            #[cfg(feature = "renet")]
            Transport::Renet(mirror) => mirror.mirror_mut(),
        }
    }
}

fn receive(
    mut client: ResMut<MusterClient>,
    time: Res<Time<Real>>,
    #[cfg(feature = "renet")] renet: Option<ResMut<RenetClient>>,
) {
    match &mut client.transport {
        Transport::Udp(connection) => connection.receive(time.delta()),
        Transport::Local(client) => client.receive(time.delta()),
        #[cfg(feature = "renet")]
        Transport::Renet(mirror) => with_renet(renet, |renet| mirror.receive(time.delta(), renet)),
    }
}

fn send(
    mut client: ResMut<MusterClient>,
    #[cfg(feature = "renet")] renet: Option<ResMut<RenetClient>>,
) {
    match &mut client.transport {
        Transport::Udp(connection) => connection.send(),
        Transport::Local(client) => client.send(),
        #[cfg(feature = "renet")]
        Transport::Renet(mirror) => with_renet(renet, |renet| mirror.send(renet)),
    }
}

/// A client that never connects stands in for a missing one, so that the mirror sees the loss and its
/// clock goes on.
#[cfg(feature = "renet")]
fn with_renet(client: Option<ResMut<RenetClient>>, run: impl FnOnce(&mut renet::RenetClient)) {
    match client {
        Some(mut client) => run(&mut client),
        None => {
            let mut absent = renet::RenetClient::new(renet::ConnectionConfig::default());
            // A disconnected client ignores messages, even on a channel that it does not have.
            absent.disconnect();
            run(&mut absent);
        }
    }
}
