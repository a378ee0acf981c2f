//! bevy_replicon over renet, in the smallest Bevy app that runs it.

mod components;

use std::net::SocketAddr;

use bevy_app::{App, PluginGroup, PostUpdate};
use bevy_ecs::schedule::{Schedules, SingleThreadedExecutor};
use bevy_replicon::prelude::*;
use bevy_replicon_renet::netcode::{NetcodeClientTransport, NetcodeServerTransport};
use bevy_replicon_renet::{
    RenetChannelsExt, RenetClient, RenetServer, RepliconRenetClientPlugin,
    RepliconRenetServerPlugin,
};
use bevy_state::app::StatesPlugin;
use bevy_time::{TimePlugin, TimeUpdateStrategy};

use super::stock::Backend;
use super::{Client, Rows, Server};
use crate::common::TICK;
use crate::game::Game;
use crate::workload::{Change, Row};

/// Either end: its app, and how it was set up.
pub struct Replicon<Setup> {
    app: App,
    setup: Setup,
}

pub type RepliconServer = Replicon<Backend>;
type RepliconClient = Replicon<Game>;

impl<Setup> Rows for Replicon<Setup> {
    fn row_count(&self) -> usize {
        components::row_count(self.app.world())
    }

    fn row(&self, key: &str) -> Option<Row> {
        components::row(self.app.world(), key)
    }
}

/// An app with one end's plugins only, so that it pays for none of the other's systems.
fn app(add_plugins: impl FnOnce(&mut App) -> &mut App) -> App {
    let mut app = App::new();
    app.add_plugins((TimePlugin, StatesPlugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(TICK));
    components::register(add_plugins(&mut app));
    app.finish();
    // The thread's CPU clock must see all of the work, whichever of Bevy's features are on.
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    app
}

impl RepliconServer {
    pub fn new(rows: &[Row], game: Game) -> Self {
        // By default it replicates on Bevy's fixed step, which is not this tick.
        let plugins = RepliconPlugins.set(ServerPlugin::new(PostUpdate));
        let plugins = plugins
            .disable::<ClientPlugin>()
            .disable::<ClientMessagePlugin>();
        let mut app = app(|app| app.add_plugins((plugins, RepliconRenetServerPlugin)));
        rows.iter()
            .for_each(|row| components::spawn(app.world_mut(), row));

        let own = app.world().resource::<RepliconChannels>();
        let channels = game.channels(own.server_configs(), own.client_configs());
        let (backend, transport) = Backend::listen(rows.len(), channels.clone(), game);
        app.insert_resource(RenetServer::new(channels))
            .insert_resource(NetcodeServerTransport(transport));
        Self {
            app,
            setup: backend,
        }
    }
}

impl Server for RepliconServer {
    fn addr(&self) -> SocketAddr {
        self.setup.addr
    }

    fn dial(&self, key: &str, via: SocketAddr) -> Box<dyn Client> {
        let plugins = RepliconPlugins
            .build()
            .disable::<ServerPlugin>()
            .disable::<ServerMessagePlugin>();
        let mut app = app(|app| app.add_plugins((plugins, RepliconRenetClientPlugin)));
        app.insert_resource(RenetClient::new(self.setup.channels.clone()))
            .insert_resource(NetcodeClientTransport(self.setup.dial(key, via)));
        Box::new(Replicon {
            app,
            setup: self.setup.game,
        })
    }

    fn step(&mut self, changes: &[Change]) -> usize {
        let world = self.app.world_mut();
        changes
            .iter()
            .for_each(|change| components::apply(world, change));
        let inputs = self
            .setup
            .game
            .serve(&mut world.resource_mut::<RenetServer>());
        self.app.update();
        inputs
    }
}

impl Client for RepliconClient {
    fn step(&mut self) -> usize {
        let states = self
            .setup
            .play(&mut self.app.world_mut().resource_mut::<RenetClient>());
        self.app.update();
        states
    }
}
