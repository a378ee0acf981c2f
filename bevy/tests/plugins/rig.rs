//! A headless app on a clock that the test turns, and ways to look into it.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_muster::muster_server::{Event, Host, MusterChannel, Settings};
use bevy_muster::*;
use bevy_renet::netcode::{NetcodeClientPlugin, NetcodeServerPlugin};
use bevy_renet::renet::ConnectionConfig;
use bevy_renet::{RenetClientPlugin, RenetServerPlugin};
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use tracing_subscriber::util::SubscriberInitExt;

const FRAME: Duration = Duration::from_millis(20);

pub fn settings() -> Settings {
    let mut settings = Settings::default();
    settings.net.bind.set_port(0);
    settings.net.timeout_sec = 2.0;
    settings
}

pub fn host() -> MusterServer {
    Host::bind(settings()).unwrap().into()
}

pub fn channels() -> (ConnectionConfig, MusterChannel) {
    let mut config = ConnectionConfig::default();
    let channel = MusterChannel::add_to(&mut config, 9).unwrap();
    (config, channel)
}

#[derive(Resource, Default)]
struct Heard {
    roster: Vec<Event>,
    mirror: Vec<Event>,
    bindings: Vec<Binding>,
}

#[derive(Debug, PartialEq)]
pub enum Binding {
    Bound(Entity, Entity),
    Unbound(Entity, Entity),
}

/// An app with both plugins, no match yet, and a record of what it hears.
pub fn app() -> App {
    fn listen(
        mut roster: MessageReader<RosterEvent>,
        mut mirror: MessageReader<MirrorEvent>,
        mut heard: ResMut<Heard>,
    ) {
        heard
            .roster
            .extend(roster.read().map(|event| event.0.clone()));
        heard
            .mirror
            .extend(mirror.read().map(|event| event.0.clone()));
    }

    let mut app = App::new();
    app.add_plugins((
        TaskPoolPlugin::default(),
        TimePlugin,
        MusterServerPlugin,
        MusterClientPlugin,
    ))
    .add_plugins((
        RenetServerPlugin,
        NetcodeServerPlugin,
        RenetClientPlugin,
        NetcodeClientPlugin,
    ))
    .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME))
    .init_resource::<Heard>()
    .add_systems(Last, listen)
    .add_observer(
        |on: On<Bound>, roster: CurrentRoster, mut heard: ResMut<Heard>| {
            assert!(roster.get(&on.key).is_some(), "the record is known");
            heard.bindings.push(Binding::Bound(on.entity, on.player));
        },
    )
    .add_observer(|on: On<Unbound>, mut heard: ResMut<Heard>| {
        heard.bindings.push(Binding::Unbound(on.entity, on.player));
    });
    app
}

/// A server without clients, in which these keys have seats and entities.
pub fn seated<const N: usize>(keys: [&str; N]) -> (App, [Entity; N]) {
    let mut app = app();
    app.insert_resource(host());
    keys.iter().for_each(|key| app.server().join(*key).unwrap());
    app.update();
    let players = keys.map(|key| app.player(key).unwrap());
    (app, players)
}

/// Runs something, and gives what it logged on this thread.
pub fn logged(run: impl FnOnce()) -> String {
    #[derive(Clone, Default)]
    struct Log(Arc<Mutex<Vec<u8>>>);

    impl io::Write for Log {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt().with_writer(move || writer.clone());
    // This also takes in the `log` crate's records, which is what Bevy writes.
    let _guard = subscriber.set_default();
    run();
    String::from_utf8(log.0.lock().unwrap().clone()).unwrap()
}

/// A player's component.
pub fn component<C: Component + Clone>(app: &App, key: &str) -> Option<C> {
    app.world().get::<C>(app.player(key)?).cloned()
}

/// The sorted keys that `Changed<C>` has matched since the last call.
pub fn changed<C: Component>(app: &mut App) -> Vec<String> {
    let find = |players: Query<&Player, Changed<C>>| -> Vec<String> {
        players
            .iter()
            .map(|player| player.key().to_string())
            .collect()
    };
    let mut keys = app.world_mut().run_system_cached(find).unwrap();
    keys.sort();
    keys
}

pub trait Peek {
    fn server(&mut self) -> Mut<'_, MusterServer>;
    fn client(&mut self) -> Mut<'_, MusterClient>;
    fn player(&self, key: &str) -> Option<Entity>;
    /// The sorted keys of the player entities that have a `C`.
    fn keys<C: Component>(&mut self) -> Vec<String>;
    fn exists(&self, entity: Entity) -> bool;
    fn spawn(&mut self, bundle: impl Bundle) -> Entity;
    fn hang(&mut self, child: Entity, parent: Entity);
    // These three give what has come since the last call.
    fn roster_events(&mut self) -> Vec<Event>;
    fn mirror_events(&mut self) -> Vec<Event>;
    /// It runs a frame first.
    fn bindings(&mut self) -> Vec<Binding>;
}

impl Peek for App {
    fn server(&mut self) -> Mut<'_, MusterServer> {
        self.world_mut().resource_mut()
    }

    fn client(&mut self) -> Mut<'_, MusterClient> {
        self.world_mut().resource_mut()
    }

    fn player(&self, key: &str) -> Option<Entity> {
        self.world().resource::<Players>().get(key)
    }

    fn keys<C: Component>(&mut self) -> Vec<String> {
        let mut players = self.world_mut().query_filtered::<&Player, With<C>>();
        let mut keys: Vec<_> = players
            .iter(self.world())
            .map(|player| player.key().to_string())
            .collect();
        keys.sort();
        keys
    }

    fn exists(&self, entity: Entity) -> bool {
        self.world().get_entity(entity).is_ok()
    }

    fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn(bundle).id()
    }

    fn hang(&mut self, child: Entity, parent: Entity) {
        self.world_mut().entity_mut(child).insert(ChildOf(parent));
    }

    fn roster_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.world_mut().resource_mut::<Heard>().roster)
    }

    fn mirror_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.world_mut().resource_mut::<Heard>().mirror)
    }

    fn bindings(&mut self) -> Vec<Binding> {
        self.update();
        std::mem::take(&mut self.world_mut().resource_mut::<Heard>().bindings)
    }
}
