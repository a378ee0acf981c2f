//! The resources can be inserted, replaced and removed while the app runs.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemOnce;
use bevy_muster::muster_client::State;
use bevy_muster::muster_server::{Authority, Event, RenetHost};
use bevy_muster::{CurrentRoster, MusterClient, MusterServer, Player};
use bevy_renet::{RenetClient, RenetServer};

use crate::pair::{Pair, Transport, on_each_transport};
use crate::rig::Binding::Unbound;
use crate::rig::{Peek, app, channels, host, seated, settings};

on_each_transport![removing_the_client_unbinds_and_despawns];

fn removing_the_client_unbinds_and_despawns(transport: Transport) {
    let Pair { mut client, .. } = Pair::connected(transport);
    let ada = client.player("ada").unwrap();
    let hand = client.spawn(ChildOf(ada));
    client.bindings();
    client.world_mut().remove_resource::<MusterClient>();
    assert_eq!(client.bindings(), [Unbound(hand, ada)]);
    assert_eq!(
        (
            client.player("ada"),
            client.exists(ada),
            client.exists(hand)
        ),
        (None, false, false)
    );
}

fn records(app: &mut App) -> usize {
    app.world_mut()
        .run_system_once(|roster: CurrentRoster| roster.len())
        .unwrap()
}

#[test]
fn a_restored_match_can_follow_a_menu() {
    let save = seated(["ada", "bob"]).0.server().save();
    let mut app = app();
    app.update();
    assert_eq!(records(&mut app), 0);

    let restored = Authority::restore(settings(), &save).unwrap();
    app.insert_resource(MusterServer::from(RenetHost::with_authority(
        restored,
        channels().1,
    )));
    app.update();
    let events = app.roster_events();
    assert_eq!(records(&mut app), 2);
    assert!(matches!(
        events[..],
        [Event::Restored { .. }, Event::Restored { .. }]
    ));
    assert_eq!(app.keys::<Player>(), ["ada", "bob"]);
}

#[test]
fn another_match_has_other_entities_for_the_same_keys() {
    let ways: [fn(&mut App, MusterServer); 2] = [
        |app, next| app.world_mut().insert_resource(next),
        |app, next| *app.server() = next,
    ];
    for replace in ways {
        let (mut app, [before]) = seated(["ada"]);
        let mut next = host();
        next.join("ada").unwrap();
        replace(&mut app, next);
        app.update();
        assert!(!app.exists(before));
        assert_eq!(app.keys::<Player>(), ["ada"]);
    }
}

#[test]
fn borrowing_the_resource_out_of_the_world_keeps_its_entities() {
    let (mut app, [ada]) = seated(["ada"]);
    app.world_mut().resource_scope(|_, _: Mut<MusterServer>| {});
    app.update();
    assert_eq!(app.player("ada"), Some(ada));
}

#[test]
fn losing_renets_resources_is_a_drop() {
    let Pair {
        mut server,
        mut client,
        ..
    } = Pair::connected(Transport::Renet);
    server.world_mut().remove_resource::<RenetServer>();
    client.world_mut().remove_resource::<RenetClient>();
    server.update();
    client.update();
    assert!(!server.server().roster().get("ada").unwrap().is_connected());
    assert_eq!(*client.client().state(), State::Reconnecting);
    assert_eq!(
        [server.keys::<Player>(), client.keys::<Player>()],
        [["ada"], ["ada"]]
    );
}
