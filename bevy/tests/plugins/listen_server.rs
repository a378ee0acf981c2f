//! A host who plays too has one set of entities, and is marked as local.

use bevy_app::App;
use bevy_muster::muster_client::LocalClient;
use bevy_muster::muster_server::{Event, Key, Request};
use bevy_muster::{LocalPlayer, MusterClient, MusterServer, Player};

use crate::pair::{Pair, Transport, on_each_transport};
use crate::rig::{Peek, seated};

on_each_transport![
    the_host_has_one_entity_and_one_message_for_each_player,
    the_host_is_answered_like_any_client,
    the_players_go_with_the_server,
];

fn hosted_by_hal(transport: Transport) -> Pair {
    let mut pair = Pair::connected(transport);
    let link = pair.server.server().admit_local("hal");
    pair.server
        .insert_resource(MusterClient::from(LocalClient::new(link)));
    pair.run_until(|pair| pair.server.client().is_synced());
    pair.settle();
    pair
}

fn the_host_has_one_entity_and_one_message_for_each_player(transport: Transport) {
    let Pair {
        mut server,
        mut client,
        ..
    } = hosted_by_hal(transport);
    assert_eq!(server.keys::<Player>(), ["ada", "hal"]);
    assert_eq!(server.keys::<LocalPlayer>(), ["hal"]);
    assert_eq!(client.keys::<LocalPlayer>(), ["ada"]);

    let mut joins = server.roster_events();
    joins.retain(|event| matches!(event, Event::Joined { .. }));
    assert_eq!(
        joins,
        ["ada", "hal"].map(|key| Event::Joined {
            key: Key::new(key).unwrap()
        })
    );
}

fn the_host_is_answered_like_any_client(transport: Transport) {
    let mut pair = hosted_by_hal(transport);
    let id = pair.server.client().request(Request::Spectate).unwrap();
    pair.run_until(|pair| {
        pair.server
            .mirror_events()
            .contains(&Event::Answered { id, refusal: None })
    });
    assert!(
        pair.server
            .server()
            .roster()
            .get("hal")
            .unwrap()
            .team
            .is_spectator()
    );
}

fn the_players_go_with_the_server(transport: Transport) {
    let Pair { mut server, .. } = hosted_by_hal(transport);
    server.world_mut().remove_resource::<MusterServer>();
    server.update();
    assert_eq!(server.keys::<Player>(), [""; 0]);
}

#[test]
fn the_mark_follows_set_local() {
    let (mut app, _) = seated(["ada", "bob"]);
    let marked_after = |app: &mut App, key| {
        app.server().set_local(key).unwrap();
        app.update();
        app.keys::<LocalPlayer>()
    };
    assert_eq!(marked_after(&mut app, "ada"), ["ada"]);
    assert_eq!(marked_after(&mut app, "bob"), ["bob"]);
    assert_eq!(marked_after(&mut app, "nobody"), [""; 0]);
}
