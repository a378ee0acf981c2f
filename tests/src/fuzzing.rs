//! What the fuzz targets and the seeded property tests both run. Each function takes any bytes, and
//! panics only if Muster does or if somebody other than the sender is harmed.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use muster_client::{Connection, Follower};
use muster_server::renet::ConnectionConfig;
use muster_server::{
    Audience, Authority, Host, Join, ObjectId, PeerId, Replicator, Request, Round, Settings, Tick,
    Ticket,
};
use muster_shared::protocol::link::Link;
use muster_shared::protocol::stored::Format;
use muster_shared::protocol::wire::{
    self, Control, Edits, FrameEncoder, PROTOCOL_VERSION, Upstream, View,
};
use muster_shared::udp::Network;
use muster_shared::udp::datagram::ConnectionId;
use muster_shared::udp::noise::{Credentials, Secret};
use muster_shared::{Change, Field, RequestId, Slot, TeamId, TeamReason};

use crate::{Harness, MemoryStorage, Net, RawClient};

const TICK: Duration = Duration::from_millis(16);
const SEPARATOR: u8 = 0xa5;

/// A fuzz target, and sound inputs to start it from.
pub type Target = (&'static str, fn(&[u8]), fn() -> Vec<Vec<u8>>);

/// Every target, under its name in `fuzz/`.
pub const TARGETS: [Target; 4] = [
    ("datagrams", datagrams, datagram_seeds),
    ("messages", messages, message_seeds),
    ("tickets", tickets, ticket_seeds),
    ("state", state, state_seeds),
];

/// An input is several pieces, each led by a byte that says what to do with it.
fn pieces(input: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let mut rest = input;
    std::iter::from_fn(move || {
        let (&action, tail) = rest.split_first()?;
        let end = tail
            .windows(2)
            .position(|pair| pair == [SEPARATOR; 2])
            .unwrap_or(tail.len());
        rest = tail.get(end + 2..).unwrap_or_default();
        Some((action, &tail[..end]))
    })
    .take(32)
}

fn joined(pieces: &[(u8, &[u8])]) -> Vec<u8> {
    pieces
        .iter()
        .flat_map(|(action, piece)| [&[*action], *piece, &[SEPARATOR; 2]].concat())
        .collect()
}

fn packets(link: &mut Link) -> Vec<Vec<u8>> {
    let mut packet = Vec::new();
    std::iter::from_fn(|| {
        link.poll_packet(Duration::ZERO, &mut packet)
            .then(|| packet.clone())
    })
    .collect()
}

fn greeting() -> Link {
    let credentials = wire::encode(&Credentials {
        secret: Secret::generate(),
        run: 0,
        was_seated: false,
        password: "",
    });
    let mut link = Link::new(Duration::ZERO, usize::MAX);
    link.push(
        Upstream::Hello {
            protocol: PROTOCOL_VERSION,
            game_version: "",
            credentials: &credentials,
        }
        .to_bytes(),
    );
    link
}

/// Datagrams at a host from a stranger, from a connected client and in a bystander's name, and at a
/// client that is joining and one that is coming back.
pub fn datagrams(input: &[u8]) {
    let mut settings = Settings::default();
    settings.net.guests = true;
    let mut game = Harness::new(
        Net::simulated(0),
        settings,
        None,
        Some(ConnectionConfig::default()),
    );
    let ada = game.connect("ada");
    game.node(ada).tap();
    game.settle();
    let adas_datagrams = game.node(ada).tap();
    let mut stranger = RawClient::new(&mut game, "stranger");
    let mut impostor = RawClient::new(&mut game, "impostor");
    impostor.id = ConnectionId::read(&adas_datagrams[0]);
    let mut rude = RawClient::connect(&mut game, "rude");

    let mut false_host = game
        .net()
        .node()
        .bind((Ipv4Addr::LOCALHOST, 0).into())
        .expect("a free port");
    let false_addr = false_host.local_addr();
    let ticket = game
        .host()
        .ticket("misled")
        .expect("a valid key")
        .via(false_addr);
    game.connect_with(|client| client.ticket(ticket));
    game.connect_with(|client| client.guest(false_addr, "Misled"));
    game.step();
    let misled = [(); 2].map(|()| {
        false_host
            .recv(&mut [0; 1400])
            .expect("a client's request")
            .1
    });

    for (action, piece) in pieces(input) {
        match action % 8 {
            0 => stranger.send_datagram(piece),
            1 => rude.send_with_id(piece),
            2 => rude.send_payload(piece),
            3 => {
                for client in misled {
                    false_host.send(piece, client).expect("its socket works");
                }
            }
            4 => game.step_by(TICK * 10),
            5 => impostor.send_with_id(piece),
            6 => stranger.send_datagram(&adas_datagrams[piece.len() % adas_datagrams.len()]),
            _ => game.node(ada).change_address().expect("a free port"),
        }
    }
    game.authority()
        .set_score("ada", 1)
        .expect("a bystander keeps their seat");
    let peer = game.roster().get("ada").and_then(|ada| ada.peer);
    for _ in 0..12 {
        game.step_by(TICK * 10);
    }
    assert!(game.is_current(ada), "a bystander's mirror goes on");
    assert_eq!(
        game.roster().get("ada").and_then(|ada| ada.peer),
        peer,
        "on the same connection"
    );
}

fn datagram_seeds() -> Vec<Vec<u8>> {
    let mut settings = Settings::default();
    settings.net.guests = true;
    let mut game = Harness::simulated(0, settings);
    let server = game.host().local_addr();
    let clients = [
        game.connect("ada"),
        game.connect_with(|client| client.guest(server, "Guest")),
    ];
    let nodes = [
        game.node(clients[0]),
        game.node(clients[1]),
        game.host_node(),
    ]
    .map(Clone::clone);
    for node in &nodes {
        node.tap();
    }
    game.run_for(TICK * 8);
    game.restart(clients[0]);
    game.run_for(TICK * 2);
    let captured = nodes.iter().flat_map(|node| node.tap());
    let renet: [&[u8]; 5] = [
        &[0, 0, 2, 0, 1, 0, 1, 7],
        &[1, 1, 0, 0, 1, 1, 7],
        &[2, 2, 1, 0, 1, 2, 1, 7],
        &[3, 3, 0, 0, 1, 2, 1, 7],
        &[4, 4, 3, 1, 0],
    ];
    let hello = packets(&mut greeting()).concat();
    let payloads = renet
        .into_iter()
        .chain([
            hello.as_slice(),
            &[0x7d; 9],
            &[0x7e; 9],
            &[0x7c, 1, 4, 4, 3, 1, 0],
        ])
        .map(|payload| joined(&[(2, payload), (4, &[]), (2, payload)]));
    let everywhere = |datagram: Vec<u8>| {
        let id_len = ConnectionId::read(&datagram).map_or(0, |_| ConnectionId::BYTES);
        let bare = &datagram[id_len..];
        joined(&[
            (0, &datagram),
            (1, bare),
            (3, bare),
            (5, bare),
            (7, &[]),
            (6, bare),
        ])
    };
    captured.map(everywhere).chain(payloads).collect()
}

fn small_match() -> Authority {
    let mut game = Authority::new(Settings::default()).expect("the defaults are valid");
    let mut play = || {
        game.join(Join::new("ada").party("duo"))?;
        game.join(Join::new("bot").bot())?;
        game.join("held")?;
        game.note_disconnected("held")?;
        game.set_alive("bot", true)?;
        game.set_meta_for("ada", "ammo", 3, Audience::Side)?;
        game.set_match_meta("clock", 1.5)?;
        game.set_object_team(ObjectId(1), "red")?;
        game.reserve("late", Duration::from_secs(9))?;
        game.ban("troll", "spam")
    };
    play().expect("nothing here is refused");
    game
}

/// Messages and link packets, into a server from a seated client and into a client from its server.
pub fn messages(input: &[u8]) {
    let (mut server, mut client, peer) =
        (Replicator::new(small_match()), Follower::new(""), PeerId(1));
    let (mut up, mut down) = (greeting(), Link::new(Duration::ZERO, usize::MAX));
    server.open(peer, "rude");
    client.open();
    down.push(Control::Welcome(muster_shared::Key::new("ada").expect("a valid key")).to_bytes());
    down.push(wire::snapshot(server.authority().roster(), Tick(0)));

    for (action, piece) in [(u8::MAX, &[][..])].into_iter().chain(pieces(input)) {
        match action {
            0 => up.push(wire::framed(piece)),
            1 => down.push(wire::framed(piece)),
            2 => server.receive(peer, piece),
            3 => client.receive(piece),
            4 => drop(wire::decode_roster(piece)),
            _ => {}
        }
        packets(&mut up)
            .iter()
            .for_each(|packet| server.receive(peer, packet));
        packets(&mut down)
            .iter()
            .for_each(|packet| client.receive(packet));
        server.advance(TICK);
        server.flush(|_, _| {});
        client.advance(TICK);
        client.flush(|_| {});
    }
    while let Some(event) = server.authority_mut().poll_event() {
        if let muster_server::Event::Asked { value, .. } = event {
            let _ = value.decode::<Vec<(String, Option<u8>)>>();
        }
    }
    let mirror = client.mirror();
    let _ = (
        mirror.camera(),
        mirror.server_tick(),
        mirror.time_until(Tick(u64::MAX)),
        mirror.roster().emptiest(),
    );
    assert!(
        server
            .authority()
            .roster()
            .get("ada")
            .is_some_and(|ada| ada.is_connected()),
        "a bystander keeps their seat"
    );
}

fn message_seeds() -> Vec<Vec<u8>> {
    let game = small_match();
    let (roster, ada) = (game.roster(), game.roster().get("ada").expect("seated"));
    let (mut public, mut private, ammo) = (
        Edits::default(),
        Edits::default(),
        ada.meta.iter().next().expect("set"),
    );
    public.field(Slot(0), ada, &Field::Name);
    public.field(Slot(0), ada, &Field::Score);
    private.meta(Slot(0), ammo.0, Some(ammo.1));
    let changes = [
        Change::Team(Slot(0), TeamId::spectator(), TeamReason::Forced),
        Change::Drop {
            slot: Slot(1),
            until: Tick(9),
            was_alive: true,
        },
        Change::Round(Round::Live),
    ];
    let view = Control::View(View {
        cut: 1,
        target: Some(Slot(1)),
        watchers: vec![Slot(2)],
    });
    let down = [
        view.to_bytes(),
        wire::private(private),
        FrameEncoder::default().frame(Tick(1), &changes, public),
        Control::Terms(Default::default()).to_bytes(),
    ];
    // Each is short enough for its length to be one byte.
    let down: Vec<(u8, &[u8])> = down.iter().map(|message| (1, &message[1..])).collect();

    let requests = [
        Request::Spectate,
        Request::switch("red").expect("an id"),
        Request::ask(&[("class", 3)]).expect("small"),
        Request::Next,
        Request::Pause(TICK),
    ];
    let up = requests.map(|request| {
        joined(&[(
            0,
            &Upstream::Request(RequestId(0), &wire::encode(&request)).to_bytes()[1..],
        )])
    });
    let ack_and_pose: &[u8] = &[
        0x86, 1, 0, 0, 0, 0, 0, 0, 9, 1, 3, 4, 20, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
        1, 2, 3, 4,
    ];
    let others = [
        joined(&[&down[..], &[(3, ack_and_pose), (2, ack_and_pose)]].concat()),
        joined(&[(4, &wire::encode_roster(roster, |_| true))]),
    ];
    up.into_iter().chain(others).collect()
}

/// A ticket as text and as bytes, and a resume file's body, each taken as far as a first request.
pub fn tickets(input: &[u8]) {
    let node = Arc::new(Net::simulated(0).node());
    let resumers = [1, 2].map(|version| {
        let store = MemoryStorage::default();
        store.set_bytes(Some(
            Format {
                magic: b"MUSTERRS",
                version,
            }
            .seal(input),
        ));
        Connection::builder().resume_store(store)
    });
    let parsed = [
        Ticket::from_bytes(input),
        String::from_utf8_lossy(input).parse(),
    ];
    let builders = parsed
        .into_iter()
        .flatten()
        .map(|ticket| Connection::builder().ticket(ticket));
    for builder in builders.chain(resumers) {
        if let Ok(mut connection) = builder.network(node.clone()).connect() {
            (0..4).for_each(|_| connection.update(Duration::from_secs(4)));
        }
    }
}

/// What is between a stored file's version and its checksum.
fn body(sealed: &[u8]) -> Vec<u8> {
    sealed[12..sealed.len() - 4].to_vec()
}

fn ticket_seeds() -> Vec<Vec<u8>> {
    let mut game = Harness::simulated(0, Settings::default());
    let (ada, ticket) = (
        game.join("ada"),
        game.host().ticket("bob").expect("a valid key"),
    );
    vec![
        ticket.to_bytes(),
        ticket.to_base64().into_bytes(),
        body(&game.resume_store(ada).bytes().expect("stored")),
        body(include_bytes!("../fixtures/v1/guest.resume")),
    ]
}

/// A state file, as it is and with a checksum that fits, restored and then played on.
pub fn state(input: &[u8]) {
    let _ = Authority::restore(Settings::default(), input);
    for version in [1, 2] {
        play_on(
            Format {
                magic: b"MUSTERST",
                version,
            }
            .seal(input),
        );
    }
}

fn play_on(saved: Vec<u8>) {
    let storage = MemoryStorage::default();
    storage.set_bytes(Some(saved));
    let Ok(mut host) = Host::builder(Settings::default())
        .network(Arc::new(Net::simulated(0).node()))
        .storage(storage)
        .bind()
    else {
        return;
    };
    let game = host.authority_mut();
    for key in game.roster().keys().cloned().collect::<Vec<_>>() {
        let _ = (
            game.join(key.as_str()),
            game.request_switch(&key, "red"),
            game.spawn(&key),
            game.set_name(&key, "Ada"),
        );
    }
    let _ = (
        game.join("new"),
        game.rebalance(),
        game.scramble(),
        game.swap_sides("red", "blue"),
    );
    game.set_round(Round::Over);
    (0..3).for_each(|_| host.update(Duration::from_secs(40)));
    Authority::restore(Settings::default(), &host.save()).expect("what a host saves opens again");
}

fn state_seeds() -> Vec<Vec<u8>> {
    let mut game = Harness::simulated(0, Settings::default());
    game.join("ada");
    vec![
        body(&small_match().save()),
        body(&game.host().save()),
        small_match().save(),
        body(include_bytes!("../fixtures/v1/seats.state")),
    ]
}
