//! The bytes of `docs/wire-format.md`.

use std::time::Duration;

use muster_server::{Field, Join, Label, PeerId, Pose, Quat, Refusal, Removal, Tick, Vec3};
use muster_shared::protocol::link::Link;
use muster_shared::protocol::wire::{
    self, Aside, Control, Decoder, Downstream, Edits, FrameEncoder, Upstream, WireRefusal,
};
use muster_shared::{Change, Edit, Slot};

use muster_tests::RawClient;

use crate::*;

fn ada() -> Record {
    let mut game = authority(defaults);
    game.advance(Tick(300));
    game.join(Join::new("ada").name("Ada").peer(PeerId(7)))
        .unwrap();
    game.set_class("ada", "medic").unwrap();
    game.set_alive("ada", true).unwrap();
    game.set_score("ada", -2).unwrap();
    game.set_meta("ada", "ping", 40).unwrap();
    record(&game, "ada").clone()
}

const ADA: [&[u8]; 13] = [
    b"\x03\x00\x04ping\x01\x00\x28",
    b"\x47\x00\x03Ada",
    b"\x56\x00\x00\x05medic",
    b"\x60\x00",
    b"\x70\x00",
    b"\x83\x00\x01",
    b"\x91\x00",
    b"\xa3\x00\x00",
    b"\xb4\x00\x01",
    b"\xc7\x00\x03ada",
    b"\xd5\x00\x07\0\0\0\0\0\0\0",
    b"\xe6\x00\x00\x04blue",
    b"\xf3\x00\xfb\x2c\x01",
];

#[test]
fn a_row_is_exactly_these_bytes() {
    assert_eq!(wire::encode_row(&ada()), ADA.concat());
    assert_eq!(wire::decode_row(&ADA.concat()), Ok(ada()));
}

#[test]
fn a_row_from_an_older_writer_has_defaults_for_what_it_lacks() {
    let mut expected = Record::new(key("ada"));
    expected.name = "Ada".into();
    assert_eq!(
        wire::decode_row(b"\x47\x01\x00\x03Ada\xc7\x00\x03ada"),
        Ok(expected)
    );
}

#[test]
fn a_row_from_a_newer_writer_is_read_without_what_is_new() {
    let unknown_kind_of_metadata = b"\x0c\x00\x03new\x00\x02\xff\xff";
    let unknown_tag_with_a_number = b"\xfb\x43\x01\x00\xfb\x00\x01";
    let unknown_tag_with_a_label = b"\xfb\x56\x01\x00\x00\x04clan";
    let row = [
        &ADA.concat()[..],
        unknown_kind_of_metadata,
        unknown_tag_with_a_number,
        unknown_tag_with_a_label,
    ];
    assert_eq!(wire::decode_row(&row.concat()), Ok(ada()));
}

#[test]
fn a_frame_names_a_label_once_and_a_player_by_slot() {
    let (ada, ping, mut encoder) = (
        ada(),
        Field::Meta(Label::new("ping").unwrap()),
        FrameEncoder::default(),
    );
    let mut frame = |tick, changes: &[Change]| {
        let mut edits = Edits::default();
        edits.field(Slot(5), &ada, &ping);
        encoder.frame(Tick(tick), changes, edits).to_vec()
    };
    assert_eq!(
        frame(300, &[]),
        b"\x0f\x42\xfb\x2c\x01\x00\x03\x00\x04ping\x01\x05\x28"
    );
    assert_eq!(
        frame(301, &[Change::Remove(Slot(2), Removal::Kicked)]),
        b"\x0e\x41\xfb\x2d\x01\x01\x03\x03\x02\x02\x03\x01\x01\x05\x28"
    );
    assert_eq!(frame(302, &[]), b"\x06\xae\x03\x01\x01\x05\x28");
}

#[test]
fn unknown_messages_changes_and_reasons_are_stepped_over() {
    let mut decoder = Decoder::default();
    assert!(decoder.decode(b"\x30anything").unwrap().is_none());
    let frame = decoder
        .decode(b"\x41\x05\x02\x03\x63\xff\xff\x04\x03\x02\x63\xff\xb3\x01\x00\x09")
        .unwrap();
    let Some(Downstream::Frame {
        tick,
        changes,
        edits,
        ..
    }) = frame
    else {
        panic!("{frame:?}")
    };
    assert_eq!((tick, edits), (Tick(5), vec![(Slot(0), Edit::Score(9))]));
    assert_eq!(changes, [Change::Remove(Slot(2), Removal::Unknown)]);

    let goodbye = Control::Goodbye(WireRefusal(Refusal::Refused {
        reason: "No.".into(),
    }));
    assert_eq!(wire::decode(b"\x00\x03No.\x01\xc8"), Ok(goodbye));
}

#[test]
fn the_greeting_and_a_version_refusal_never_change() {
    let (mut link, mut packet) = (Link::new(Duration::ZERO, 0), Vec::new());
    link.push(
        Upstream::Hello {
            protocol: 1,
            game_version: "1.2",
            credentials: &[],
        }
        .to_bytes(),
    );
    assert!(link.poll_packet(Duration::ZERO, &mut packet));
    assert_eq!(packet, b"\x81\x00\x00\x00\x00\x06\x00\x01\x031.2");
    let refusal = WireRefusal(Refusal::WrongProtocol {
        server: 1,
        client: 2,
    });
    assert!(wire::encode(&refusal).ends_with(&[3, 0, 1, 2]));
}

#[test]
fn an_acknowledgement_reports_gaps() {
    let (mut link, mut packet) = (Link::new(Duration::ZERO, 100), Vec::new());
    link.receive(Duration::ZERO, b"\x81\x00\x00\x00\x00ab")
        .unwrap();
    link.receive(Duration::ZERO, b"\x89\x02\x05\x00\x00f")
        .unwrap();
    assert!(link.poll_packet(Duration::from_millis(16), &mut packet));
    assert_eq!(packet, [0x82, 0, 2, 0, 0, 2, 16, 0, 85, 1, 3, 1]);
}

#[test]
fn a_pose_takes_twenty_bytes_and_keeps_its_rotation_within_a_quarter_of_a_degree() {
    for step in 0..2000 {
        let angle = |turn: f32| step as f32 * turn;
        let rotation = Quat::from_rotation_y(angle(0.37))
            * Quat::from_rotation_x(angle(0.11))
            * Quat::from_rotation_z(angle(0.05));
        let (pose, mut bytes) = (Pose::new(Vec3::new(1e6, -0.001, 3.0), rotation), Vec::new());
        Aside::Pose {
            cut: 1,
            tick: 2,
            pose,
        }
        .write(&mut bytes);
        let Ok(Some(Aside::Pose {
            cut: 1,
            tick: 2,
            pose: read,
        })) = Aside::read(&bytes)
        else {
            panic!()
        };
        assert_eq!((bytes.len(), read.position), (20, pose.position));
        assert!(read.rotation.angle_between(rotation).to_degrees() < 0.25);
    }
}

/// The manual's annotated join: the bytes under each of its headings.
fn documented_payloads() -> Vec<Vec<u8>> {
    let page = include_str!("../../../docs/wire-format.md");
    let (_, join) = page.split_once("## A join, byte by byte").unwrap();
    let mut payloads: Vec<Vec<u8>> = Vec::new();
    for line in join.lines().take_while(|line| !line.starts_with("## ")) {
        if !line.starts_with(' ') && line.ends_with(':') {
            payloads.push(Vec::new());
        } else if let (Some(line), Some(payload)) = (line.strip_prefix("  "), payloads.last_mut()) {
            let (bytes, _remark) = line.split_once("  ").unwrap_or((line, ""));
            payload.extend(
                bytes
                    .split(' ')
                    .map(|byte| u8::from_str_radix(byte, 16).unwrap()),
            );
        }
    }
    payloads
}

#[test]
fn the_manuals_join_is_what_a_host_does() {
    let mut game = harness(defaults);
    let mut ada = RawClient::connect(&mut game, "ada");
    let hello = ada.greet();
    game.step();
    ada.receive();
    let [challenge, welcome] = ada.payloads.try_into().unwrap();
    let roster = game.roster();
    let inflated = [vec![3], wire::encode_roster(roster, |_| true)].concat();
    assert_eq!(documented_payloads(), [challenge, hello, welcome, inflated]);
}
