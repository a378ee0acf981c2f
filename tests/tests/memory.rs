//! What a long life or a flood leaves on the heap. Host and clients are counted together.

use std::sync::Arc;
use std::time::Duration;

use allocation_counter::measure;
use muster_client::{Connection, State};
use muster_server::{Audience, Host, Join, Pose, Quat, Request, Settings, Vec3};
use muster_tests::{Faults, Harness, MemoryStorage, Net, Node, RawClient};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const TICK_RATE: u32 = 4;
const HOUR: u64 = 3600 * TICK_RATE as u64;

/// Not a harness, which keeps every client that it has ever had.
struct Server {
    net: Net,
    clients: Arc<Node>,
    host: Host,
    /// Connected all day, so that its counters wrap.
    regular: Connection,
    visitor: Option<Connection>,
}

impl Server {
    fn new() -> Self {
        let (net, settings) = (
            Net::simulated(0),
            Settings {
                tick_rate: TICK_RATE,
                ..Settings::default()
            },
        );
        net.set_faults(Faults::loss(0.02));
        let (clients, host) = (
            Arc::new(net.node()),
            Host::builder(settings).network(Arc::new(net.node())),
        );
        let host = host.storage(MemoryStorage::default()).bind().unwrap();
        let ticket = host.ticket(Join::new("regular").team("spectator")).unwrap();
        let regular = Connection::builder()
            .network(clients.clone())
            .ticket(ticket)
            .connect()
            .unwrap();
        Self {
            net,
            clients,
            host,
            regular,
            visitor: None,
        }
    }

    fn churn(&mut self, tick: u64) {
        if tick.is_multiple_of(40) {
            let ticket = self
                .host
                .ticket(
                    Join::new(format!("visitor-{tick}"))
                        .name("Ada")
                        .party(format!("party-{tick}")),
                )
                .unwrap();
            self.visitor = Some(
                Connection::builder()
                    .network(self.clients.clone())
                    .ticket(ticket)
                    .connect()
                    .unwrap(),
            );
        }
        if tick % 40 == 20 {
            self.visitor.iter_mut().for_each(|visitor| {
                drop(visitor.mirror_mut().request(Request::ask(&tick).unwrap()))
            });
        }
        let (game, bot) = (self.host.authority_mut(), format!("bot-{}", tick / 8));
        if tick.is_multiple_of(8) {
            game.join(Join::new(&bot).name("Bot").bot())
                .and(game.set_alive(&bot, true))
                .unwrap();
            let _ = game.kick(&format!("bot-{}", (tick / 8).wrapping_sub(2)), "");
        }
        game.set_class(&bot, format!("class-{tick}").as_str())
            .unwrap();
        game.set_meta(&bot, &format!("field-{tick}"), "x".repeat(40))
            .unwrap();
        game.set_meta_for(&bot, &format!("secret-{}", tick % 64), 1, Audience::Side)
            .unwrap();
        game.set_pose(&bot, Pose::new(Vec3::X * tick as f32, Quat::IDENTITY))
            .unwrap();
    }

    fn step(&mut self) {
        let dt = Duration::from_secs(1) / TICK_RATE;
        self.net.advance(dt);
        self.host.update(dt);
        while self.host.authority_mut().poll_event().is_some() {}
        for client in self.visitor.iter_mut().chain([&mut self.regular]) {
            client.update(dt);
            while client.mirror_mut().poll_event().is_some() {}
        }
    }

    fn play(&mut self, hours: std::ops::Range<u64>) {
        for tick in hours.start * HOUR..hours.end * HOUR {
            self.churn(tick);
            self.step();
        }
    }
}

#[test]
fn a_day_of_churn_leaves_memory_flat_and_wraps_every_counter() {
    let mut server = Server::new();
    server.play(0..1);
    let first_peer = server.regular.mirror().me().unwrap().peer;
    // By then every bounded list has filled.
    server.play(1..13);
    let grown = measure(|| server.play(13..25)).bytes_current;
    assert!(grown < 64 * 1024, "{grown} bytes more after twelve hours");

    // Over 2^24 bytes and 2^16 ticks on one connection wrap the stream offset and the pose's tick.
    (0..8).for_each(|_| server.step());
    let mirror = server.regular.mirror();
    assert_eq!(
        (mirror.roster(), mirror.me().unwrap().peer),
        (&server.host.roster().as_seen_by("regular"), first_peer)
    );
    assert!(mirror.camera().unwrap().position.x >= (25 * HOUR - 16) as f32);

    // Its secret is as good as on the first day.
    server
        .host
        .authority_mut()
        .note_disconnected("regular")
        .unwrap();
    (0..60).for_each(|_| server.step());
    assert_eq!(server.regular.mirror().state(), &State::Synced);
}

#[test]
fn junk_and_a_client_that_never_reads_cost_bounded_memory() {
    let mut settings = Settings::default();
    settings.net.timeout_sec = 3600.0;
    let (mut game, mut rng) = (Harness::simulated(0, settings), Pcg64Mcg::seed_from_u64(0));
    let (deaf, mut flooder) = (game.join("deaf"), RawClient::new(&mut game, "flooder"));
    game.crash(deaf);
    let grown = measure(|| {
        for tick in 0..1200 {
            (0..800).for_each(|_| flooder.send_datagram(&rng.random::<[u8; 32]>()));
            game.authority()
                .set_match_meta("bulk", format!("{tick:8000}"))
                .unwrap();
            game.step();
            drop((game.host_events(), flooder.receive()));
        }
    });
    assert!(grown.bytes_max < 512 * 1024, "{grown:?}");
    assert_eq!(game.host().junk_datagrams(), 960_000);
}

#[test]
fn decoding_allocates_for_the_bytes_that_came_and_never_for_a_claimed_length() {
    use muster_shared::protocol::wire;

    let claim_of_4_mb = [252, 0, 0, 0x3d, 0, b'x'];
    for variant in [1, 2, 5] {
        let request = [&[variant][..], &claim_of_4_mb].concat();
        let used = measure(|| assert!(wire::decode::<Request>(&request).is_err()));
        assert_eq!(used.bytes_total, 0);
    }
    let key_in_row_16383 = b"\xc7\x01\xfb\xff\x3f\x01k";
    let used = measure(|| assert!(wire::decode_row(key_in_row_16383).is_err()));
    assert!(used.bytes_total < 100, "{used:?}");
}
