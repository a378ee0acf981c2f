//! What leaves the server, read from the packets themselves rather than from a mirror.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_server::{
    Audience, Field, ForceCamera, Join, Label, PeerId, PlayerField, Pose, Quat, Refusal,
    Replicator, Role, Round, TeamSet, Tick, Value, Vec3,
};
use muster_shared::protocol::link::Link;
use muster_shared::protocol::wire::{Aside, Decoder, Downstream, PROTOCOL_VERSION, Upstream};
use muster_shared::{Change, Edit, FieldOwner, RosterStore, Slot};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::*;

#[test]
fn a_change_of_side_swaps_the_side_fields_in_the_same_update() {
    let mut game = harness(defaults);
    let ada = game.join(Join::new("ada").team("blue"));
    for (key, side) in [("blue", "blue"), ("red", "red"), ("fan", "spectator")] {
        game.authority().join(Join::new(key).team(side)).unwrap();
        game.authority()
            .set_meta_for(key, "plan", key, Audience::Side)
            .unwrap();
        game.authority()
            .set_meta_for(key, "hand", key, Audience::Owner)
            .unwrap();
    }
    game.authority()
        .set_meta_for("ada", "plan", "ada", Audience::Side)
        .unwrap();
    game.authority()
        .set_meta_for("ada", "suspect", true, Audience::Server)
        .unwrap();
    for (side, expected) in [
        ("blue", "ada.plan blue.plan"),
        ("red", "ada.plan red.plan"),
        ("spectator", "ada.plan"),
    ] {
        game.events(ada);
        game.authority().force_team("ada", side).unwrap();
        game.step();
        let seen = game[ada].roster().iter().flat_map(|record| {
            record
                .meta
                .iter()
                .map(|(name, _)| format!("{}.{name}", record.key))
        });
        assert_eq!(seen.collect::<Vec<_>>().join(" "), expected);
    }
    let lost_plan = Event::Changed {
        key: key("red"),
        fields: vec![Field::Meta(Label::new("plan").unwrap())],
    };
    assert_eq!(game.events(ada)[1..], [lost_plan]);
}

#[test]
fn a_private_change_costs_other_clients_nothing() {
    let sent = |audience: Option<Audience>| {
        let mut game = harness(defaults);
        game.join(Join::new("ada").team("blue"));
        game.authority()
            .join(Join::new("enemy").team("red"))
            .unwrap();
        for tick in 0..100 {
            audience.into_iter().for_each(|audience| {
                game.authority()
                    .set_meta_for("enemy", "secret", tick, audience)
                    .unwrap()
            });
            game.step();
        }
        game.host_node().sent()
    };
    assert_eq!(
        [Audience::Side, Audience::Owner, Audience::Server].map(|audience| sent(Some(audience))),
        [sent(None); 3]
    );
}

/// Written by name only, so that it is private by the authority's memory alone.
const ROLE: PlayerField<u8> = PlayerField::new("role", Audience::Owner);
const KIT: PlayerField<[u32; 4]> = PlayerField::new("kit", Audience::Side).within_ms(50);
const PLAYERS: usize = 8;
const OBSERVER: &str = "6";
const COACH: &str = "7";
const TICK: Duration = Duration::from_nanos(16_666_667);

/// The server at the end of a tick: its roster, and each player's target and watchers.
struct Moment {
    roster: RosterStore,
    views: BTreeMap<Key, (Option<Key>, Vec<Key>)>,
    /// Each viewer with each target that `may_watch` allowed.
    permitted: Vec<(Key, Key)>,
}

impl Moment {
    fn of(game: &Authority) -> Self {
        let view = |key: &Key| {
            (
                key.clone(),
                (
                    game.target_of(key).cloned(),
                    game.watchers_of(key)
                        .filter(|watcher| *watcher != OBSERVER)
                        .cloned()
                        .collect(),
                ),
            )
        };
        let pairs = game.roster().keys().flat_map(|viewer| {
            game.watchable(viewer)
                .map(|target| (viewer.clone(), target.clone()))
        });
        Self {
            roster: game.roster().clone().into(),
            views: game.roster().keys().map(view).collect(),
            permitted: pairs.collect(),
        }
    }

    fn value(&self, slot: Slot, field: &str) -> &Value {
        self.roster.meta_at(slot).unwrap().get(field).unwrap()
    }

    /// Written from the rule, not from the code under test.
    fn may_see(&self, viewer: &str, slot: Slot, field: &str) -> bool {
        let audience = match field {
            "role" => Audience::Owner,
            _ => self.roster.meta_at(slot).unwrap().audience(field).unwrap(),
        };
        let viewers_side = self.roster.get(viewer).map(|viewer| &viewer.team);
        let (is_owner, is_ally) = match slot.owner() {
            FieldOwner::Player => {
                let owner = self.roster.at(slot).unwrap();
                (
                    owner.key == viewer,
                    viewers_side == Some(&owner.team) && ["blue", "red"].contains(&&*owner.team),
                )
            }
            FieldOwner::Side(side) => (false, viewers_side == Some(&self.roster.teams()[side].id)),
            FieldOwner::Match => (false, false),
        };
        match audience {
            Audience::Everybody => true,
            Audience::Side => is_ally || is_owner,
            Audience::Owner => is_owner,
            Audience::Server => false,
        }
    }
}

/// A client that checks everything that it is sent.
struct Spy {
    key: String,
    peer: PeerId,
    link: Link,
    decoder: Decoder,
    deaf_until: u64,
}

#[derive(Debug, Default)]
struct Seen {
    private_fields: u32,
    side_fields: u32,
    amendments: u32,
    last_records: u32,
    restarts: u32,
    poses: u32,
    snapshots: u32,
}

impl Spy {
    fn connect(server: &mut Replicator, player: usize, tick: u64) -> Self {
        let (key, peer, mut link) = (
            player.to_string(),
            PeerId(tick * 10 + player as u64),
            Link::new(TICK * tick as u32, usize::MAX),
        );
        link.push(
            Upstream::Hello {
                protocol: PROTOCOL_VERSION,
                game_version: "",
                credentials: &[],
            }
            .to_bytes(),
        );
        let join = match key.as_str() {
            OBSERVER => Join::new(&key).role(Role::Observer),
            COACH => Join::new(&key).role(Role::Coach).team("blue"),
            _ => Join::new(&key),
        };
        server.open(peer, join);
        Self {
            key,
            peer,
            link,
            decoder: Decoder::default(),
            deaf_until: 0,
        }
    }

    /// A pose is never sent again, so it is read even from a packet that is then lost.
    fn inspect_pose(&self, packet: &[u8], history: &[Moment], seen: &mut Seen) {
        if let Some(Aside::Pose { tick, pose, .. }) =
            Link::new(TICK, 0).receive(TICK, packet).unwrap()
        {
            let (then, owner) = (
                &history[usize::from(tick)],
                key(&pose.position.x.to_string()),
            );
            assert_eq!(then.views[self.key.as_str()].0.as_ref(), Some(&owner));
            if self.key == COACH && then.roster.get(COACH).unwrap().team.is_playing() {
                assert!(then.roster.same_team(COACH, &owner));
            }
            assert!(then.permitted.contains(&(key(&self.key), owner)));
            seen.poses += 1;
        }
    }

    fn inspect(&mut self, packet: &[u8], history: &[Moment], seen: &mut Seen) {
        self.link
            .receive(TICK * history.len() as u32, packet)
            .unwrap();
        while let Some(message) = self.link.next_message().unwrap() {
            let (tick, changes, public, private) = match self.decoder.decode(message).unwrap() {
                Some(Downstream::Frame {
                    tick,
                    changes,
                    edits,
                    private,
                }) => (tick, changes, edits, private),
                Some(Downstream::Snapshot {
                    tick,
                    roster,
                    private,
                }) => {
                    seen.snapshots += 1;
                    let owned = |(name, entry): (&Label, &muster_shared::Entry)| {
                        (name.clone(), Some(entry.clone()))
                    };
                    let fields = roster.all_meta().flat_map(|(slot, meta)| {
                        meta.iter()
                            .map(owned)
                            .map(move |(name, entry)| (slot, Edit::Meta(name, entry)))
                    });
                    (tick, Vec::new(), fields.collect(), private)
                }
                _ => continue,
            };
            let then = &history[tick.0 as usize];
            seen.private_fields += private.edits.len() as u32;
            for (slot, edit) in &private.edits {
                seen.side_fields += u32::from(slot.owner() != FieldOwner::Player);
                seen.amendments += u32::from(matches!(edit, Edit::Amend(..)));
            }
            changes.iter().for_each(|change| check_change(change, seen));
            public
                .iter()
                .chain(&private.edits)
                .for_each(|(slot, edit)| self.check_edit(*slot, edit, tick, history));
            if let Some(view) = private.view {
                let key_at = |slot| then.roster.at(slot).unwrap().key.clone();
                assert_eq!(
                    (
                        view.target.map(key_at),
                        view.watchers.into_iter().map(key_at).collect()
                    ),
                    then.views[self.key.as_str()]
                );
            }
        }
    }

    fn check_edit(&self, slot: Slot, edit: &Edit, tick: Tick, history: &[Moment]) {
        let (before, then) = (&history[tick.0 as usize - 1], &history[tick.0 as usize]);
        match edit {
            Edit::Meta(name, Some(entry)) => {
                assert!(
                    then.may_see(&self.key, slot, name),
                    "{} was sent {name} of {slot} at {tick}",
                    self.key
                );
                assert_eq!(then.value(slot, name), &entry.value);
            }
            Edit::Amend(name, delta) => {
                assert!(
                    before.may_see(&self.key, slot, name) && then.may_see(&self.key, slot, name),
                    "{} was sent part of {name} at {tick}",
                    self.key
                );
                let Value::Structured(old) = before.value(slot, name) else {
                    panic!("{name} was no struct")
                };
                assert_eq!(
                    &Value::Structured(delta.apply(old).unwrap()),
                    then.value(slot, name)
                );
            }
            // Even the name of a field is sent only to those who had it.
            Edit::Meta(name, None) => {
                assert!(
                    before.may_see(&self.key, slot, name),
                    "{} heard of {name} at {tick}",
                    self.key
                )
            }
            _ => {}
        }
    }
}

fn check_change(change: &Change, seen: &mut Seen) {
    match change {
        Change::Join(_, record) => assert_eq!(record.meta.iter().len(), 0),
        Change::Final(_, record) => {
            assert!(
                record
                    .meta
                    .iter()
                    .all(|(name, entry)| entry.audience == Audience::Everybody
                        && !["role", "kit"].contains(&name.as_str()))
            );
            seen.last_records += 1;
        }
        Change::Meta(..) => panic!("only a snapshot holds {change:?}"),
        _ => {}
    }
}

fn churn(game: &mut Authority, rng: &mut Pcg64Mcg) {
    let (player, field) = (
        rng.random_range(0..PLAYERS),
        ["a", "b"][rng.random_range(0..2)],
    );
    let (key, side) = (
        player.to_string(),
        [
            "blue",
            "red",
            "blue",
            "red",
            "players",
            "spectator",
            "unassigned",
        ][rng.random_range(0..7)],
    );
    let audience = [
        Audience::Everybody,
        Audience::Side,
        Audience::Owner,
        Audience::Server,
    ][rng.random_range(0..4)];
    let _ = match rng.random_range(0..60) {
        44..47 => game.set_meta(&key, "role", rng.random::<u8>()),
        47 => game.remove_meta(&key, "role"),
        48..52 => game.update(&key, KIT, |kit| kit[player % 4] += 1),
        52..55 => game.set_meta_for(
            &key,
            field,
            Value::of(&[rng.random::<i32>()]).unwrap(),
            audience,
        ),
        55..59 => game.set_side_meta_for(
            side,
            field,
            Value::of(&[rng.random::<i32>()]).unwrap(),
            audience,
        ),
        59 => game.remove_side_meta(side, field),
        0..12 => game.set_meta_for(&key, field, rng.random::<i32>(), audience),
        12..14 => game.remove_meta(&key, field),
        14..16 => game.set_match_meta_for(field, rng.random::<i32>(), audience),
        16..21 => game.force_team(&key, side),
        21..26 => game.set_alive(&key, rng.random()),
        26..34 => game.set_pose(&key, Pose::new(Vec3::X * player as f32, Quat::IDENTITY)),
        34 => game.swap_sides("blue", "red"),
        35 => game.watch_next(&key),
        36 => {
            game.set_round([Round::None, Round::Live, Round::Over][rng.random_range(0..3)]);
            Ok(())
        }
        40 => game.request_switch(&key, side),
        41 => game.leave_spectators(&key),
        42 => game.watch(&key, &rng.random_range(0..PLAYERS).to_string()),
        43 => {
            let camera = [
                ForceCamera::Any,
                ForceCamera::Any,
                ForceCamera::OwnSide,
                ForceCamera::Nobody,
            ][rng.random_range(0..4)];
            game.configure(|settings| {
                (
                    settings.spectate.force_camera,
                    settings.spectate.dead_see_enemies,
                ) = (camera, rng.random())
            })
            .map_err(Refusal::invalid)
        }
        37 if rng.random_bool(0.05) => game.kick(&key, ""),
        _ => game.set_match_meta("bulk", vec![rng.random::<u8>(); 5000]),
    };
}

#[test]
fn no_client_is_ever_sent_a_pose_or_a_field_that_it_may_not_have() {
    let mut seen = Seen::default();
    let mut connections = 0;
    for seed in 0..24 {
        let rng = &mut Pcg64Mcg::seed_from_u64(seed);
        let mut server = Replicator::new(authority(|settings| {
            settings.teams = if seed % 4 == 3 {
                TeamSet::free_for_all()
            } else {
                TeamSet::standard_pair()
            };
        }));
        server.authority_mut().clear(ROLE).unwrap();
        let mut spies: Vec<Spy> = (0..PLAYERS)
            .map(|player| Spy::connect(&mut server, player, 0))
            .collect();
        let (mut history, mut packet) = (vec![Moment::of(server.authority())], Vec::new());
        for tick in 1..1200 {
            server.advance(TICK);
            (0..rng.random_range(0..8)).for_each(|_| churn(server.authority_mut(), rng));
            if rng.random_bool(0.002) {
                let game = server.authority_mut();
                *game = Authority::restore(game.settings().clone(), &game.save()).unwrap();
                seen.restarts += 1;
            }
            for (player, spy) in spies.iter_mut().enumerate() {
                if rng.random_bool(0.002) {
                    *spy = Spy::connect(&mut server, player, tick);
                    connections += 1;
                } else if rng.random_bool(0.002) {
                    spy.deaf_until = tick + 200;
                }
                while spy.link.poll_packet(TICK * tick as u32, &mut packet) {
                    server.receive(spy.peer, &packet);
                }
            }
            let mut sent = Vec::new();
            server.flush(|peer, packet| sent.push((peer, packet.to_vec())));
            history.push(Moment::of(server.authority()));
            for (peer, packet) in sent {
                let Some(spy) = spies.iter_mut().find(|spy| spy.peer == peer) else {
                    continue;
                };
                spy.inspect_pose(&packet, &history, &mut seen);
                if spy.deaf_until < tick && rng.random_bool(0.85) {
                    spy.inspect(&packet, &history, &mut seen);
                }
            }
        }
    }
    assert!(
        seen.private_fields > 5000
            && seen.side_fields > 500
            && seen.amendments > 500
            && seen.last_records > 0
            && seen.restarts > 10
            && seen.poses > 1000
            && seen.snapshots > 24 * (PLAYERS as u32 - 1) + connections,
        "{seen:?}"
    );
}
