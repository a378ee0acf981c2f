//! Files of format 2, which every later release must open. They are never regenerated.

use std::collections::BTreeMap;
use std::sync::Arc;

use muster_client::{Connection, ConnectionBuilder, State};
use muster_server::{
    Audience, Host, HostBuilder, ObjectId, PlayerField, Refusal, Removal, Role, Round,
};
use muster_tests::MemoryStorage;

use crate::*;

const KIT: PlayerField<BTreeMap<String, u8>> = PlayerField::new("kit", Audience::Side);

fn holding(bytes: &[u8]) -> MemoryStorage {
    let storage = MemoryStorage::default();
    storage.set_bytes(Some(bytes.into()));
    storage
}

#[test]
fn the_state_file_opens_whole() {
    let state = holding(include_bytes!("../../fixtures/v2/seats.state"));
    let ada = check_match(|host| host.storage(state));
    assert!(!ada.alive);
}

#[test]
fn an_export_opens_whole() {
    let ada = check_match(|host| host.import(include_bytes!("../../fixtures/v2/match.export")));
    assert!(ada.alive);
}

/// Gives Ada's record, once her resume file has taken her seat back.
fn check_match(with_file: impl FnOnce(HostBuilder) -> HostBuilder) -> Record {
    let net = Net::simulated(1);
    let private_key = include_str!("../../fixtures/v2/private.key")
        .parse()
        .unwrap();
    let builder = Host::builder(settings(|settings| settings.game_version = "2".into()))
        .network(Arc::new(net.node()))
        .private_key(private_key);
    let mut host = with_file(builder).bind().unwrap();
    let mut arrive = |client: ConnectionBuilder| {
        let mut client = client
            .network(Arc::new(net.node()))
            .game_version("2")
            .connect()
            .unwrap();
        for _ in 0..20 {
            host.update(seconds(1) / 60);
            client.update(seconds(1) / 60);
        }
        client
    };
    let client = arrive(
        Connection::builder()
            .resume_store(holding(include_bytes!("../../fixtures/v2/guest.resume"))),
    );
    let late = arrive(
        Connection::builder().ticket(
            include_str!("../../fixtures/v2/spent.ticket")
                .parse()
                .unwrap(),
        ),
    );
    assert_eq!(*late.mirror().state(), State::Closed(Refusal::TicketSpent));

    let ada = client.mirror().me().unwrap();
    assert_eq!(
        (ada.name.as_str(), ada.team.as_str(), ada.score),
        ("Ada", "red", 12)
    );
    assert_eq!(ada.get(KIT), Ok(Some([("grenades".into(), 2)].into())));

    let game = host.authority_mut();
    let roster = game.roster();
    assert_eq!(
        (roster.len(), roster.round(), game.world()),
        (5, Round::Live, Some(&b"a world"[..]))
    );
    assert_eq!(record(game, "bob").party.as_deref(), Some("duo"));
    assert_eq!(record(game, "coach").role, Role::Coach);
    assert!(record(game, "bot").bot && !record(game, "held").is_connected());
    assert_eq!(
        (
            roster.side_meta("red").unwrap().int("won"),
            roster.meta().float("clock")
        ),
        (Some(3), Some(1.5))
    );
    assert_eq!(roster.teams().get("blue").unwrap().capacity, Some(9));
    assert_eq!(roster.team_of(ObjectId(1)).unwrap().id, "red");
    let gone = game.departed().next().unwrap();
    assert_eq!((gone.record.score, gone.reason), (7, Removal::Kicked));

    assert_eq!(
        game.join("troll"),
        Err(Refusal::Banned {
            reason: "spam".into()
        })
    );
    game.join("cy").unwrap();
    assert_eq!(
        (
            record(game, "cy").team.as_str(),
            record(game, "cy").party.as_deref()
        ),
        ("red", Some("late"))
    );
    game.set_meta("cy", "kit", 0).unwrap();
    assert_eq!(
        record(game, "cy").meta.audience("kit"),
        Some(Audience::Side)
    );
    game.despawn(&ada.key).unwrap();
    assert_eq!(
        game.request_switch(&ada.key, "blue").unwrap_err().code(),
        "cooldown"
    );
    ada.clone()
}
