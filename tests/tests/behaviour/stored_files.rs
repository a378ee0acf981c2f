//! What users have on disk. The fixtures are never regenerated: each format keeps its own.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use muster_client::{Connection, State};
use muster_server::{Audience, Host, HostError, Refusal, Round, StateDir, Ticket};
use muster_shared::protocol::wire;
use muster_shared::udp::ticket::{PROTOCOL_ID, from_token};
use muster_tests::{Harness, MemoryStorage, Net};

use crate::*;

fn bind(directory: &Path) -> Result<Host, HostError> {
    Host::builder(settings(|settings| settings.net.bind.set_port(0)))
        .state_dir(directory)
        .bind()
}

#[test]
fn format_1_of_the_state_and_of_the_resume_file_still_take_a_seat_back() {
    let (net, disk, resume) = (
        Net::simulated(1),
        MemoryStorage::default(),
        MemoryStorage::default(),
    );
    disk.set_bytes(Some(include_bytes!("../../fixtures/v1/seats.state").into()));
    resume.set_bytes(Some(
        include_bytes!("../../fixtures/v1/guest.resume").into(),
    ));
    let private_key = include_str!("../../fixtures/v1/private.key")
        .parse()
        .unwrap();
    let on = || Arc::new(net.node());
    let mut host = Host::builder(settings(defaults))
        .network(on())
        .private_key(private_key)
        .storage(disk.clone())
        .bind()
        .unwrap();
    let mut client = Connection::builder()
        .network(on())
        .resume_store(resume.clone())
        .connect()
        .unwrap();
    for _ in 0..20 {
        host.update(seconds(1) / 60);
        client.update(seconds(1) / 60);
    }

    let me = client.mirror().me().unwrap();
    assert_eq!(
        (
            me.name.as_str(),
            me.team.as_str(),
            me.score,
            me.class.as_deref()
        ),
        ("Ada", "red", 12, Some("medic"))
    );
    assert_eq!(
        (me.meta.int("hand"), me.meta.audience("hand")),
        (Some(3), Some(Audience::Owner))
    );
    assert_eq!(
        (keys(host.roster())[1..].join(" "), host.roster().round()),
        ("bot held".into(), Round::Live)
    );
    assert_eq!(host.roster().meta().float("clock"), Some(1.5));
    let game = host.authority_mut();
    assert_eq!(
        game.request_switch(&me.key, "blue").unwrap_err().code(),
        "cooldown"
    );
    assert_eq!(
        game.join("troll"),
        Err(Refusal::Banned {
            reason: "spam".into()
        })
    );

    // Both files are now in format 2, and the seat has a secret in place of its resume tickets.
    drop((client, host));
    let mut host = Host::builder(settings(defaults))
        .network(on())
        .private_key(
            include_str!("../../fixtures/v1/private.key")
                .parse()
                .unwrap(),
        )
        .storage(disk)
        .bind()
        .unwrap();
    let old = MemoryStorage::default();
    old.set_bytes(Some(
        include_bytes!("../../fixtures/v1/guest.resume").into(),
    ));
    let mut clients = [resume, old].map(|store| {
        Connection::builder()
            .network(on())
            .resume_store(store)
            .connect()
            .unwrap()
    });
    for _ in 0..20 {
        host.update(seconds(1) / 60);
        for client in &mut clients {
            client.update(seconds(1) / 60);
        }
    }
    assert_eq!(clients[0].mirror().me().unwrap().score, 12);
    assert_eq!(
        clients[1].mirror().state(),
        &State::Closed(Refusal::SeatExpired)
    );
}

/// A host on the state of format 1, and Ada's resume file from then.
struct Upgraded {
    net: Net,
    host: Host,
    resume: MemoryStorage,
    ada: Key,
}

impl Upgraded {
    /// The bytes of `private.key`.
    const KEY: [u8; 32] = [
        202, 78, 71, 85, 0, 102, 57, 161, 135, 139, 232, 136, 245, 92, 230, 50, 106, 53, 70, 5,
        252, 134, 189, 103, 125, 207, 204, 200, 242, 1, 0, 7,
    ];

    fn new() -> Self {
        let net = Net::simulated(1);
        let (disk, resume) = (MemoryStorage::default(), MemoryStorage::default());
        disk.set_bytes(Some(include_bytes!("../../fixtures/v1/seats.state").into()));
        resume.set_bytes(Some(
            include_bytes!("../../fixtures/v1/guest.resume").into(),
        ));
        let host = Host::builder(settings(defaults))
            .network(Arc::new(net.node()))
            .private_key(
                include_str!("../../fixtures/v1/private.key")
                    .parse()
                    .unwrap(),
            )
            .storage(disk)
            .bind()
            .unwrap();
        let ada = key(keys(host.roster())[0]);
        Self {
            net,
            host,
            resume,
            ada,
        }
    }

    /// Minted by hand, since no issuer names a guest's key.
    fn expired_ticket(&self, player: &str) -> Ticket {
        let claims = wire::encode(&(1u64, player));
        let mut user_data = [0; 256];
        user_data[..claims.len()].copy_from_slice(&claims);
        let token = renetcode::ConnectToken::generate(
            seconds(1000),
            PROTOCOL_ID,
            60,
            1,
            10,
            vec![self.host.local_addr()],
            Some(&user_data),
            &Self::KEY,
        );
        from_token(token.unwrap()).unwrap()
    }

    /// Runs a client for a second, and says whom it played as.
    fn play(&mut self, ticket: Ticket, resume: MemoryStorage) -> Result<Key, Refusal> {
        let mut client = Connection::builder()
            .network(Arc::new(self.net.node()))
            .ticket(ticket)
            .resume_store(resume)
            .connect()
            .unwrap();
        for _ in 0..60 {
            self.host.update(seconds(1) / 60);
            client.update(seconds(1) / 60);
        }
        match client.mirror().state() {
            State::Closed(reason) => Err(reason.clone()),
            _ => Ok(client.mirror().me().unwrap().key.clone()),
        }
    }

    fn play_with_adas_file(&mut self, ticket: Ticket) -> Result<Key, Refusal> {
        self.play(ticket, self.resume.clone())
    }

    fn assert_that_ada_gets_her_seat(mut self) {
        let own = self.expired_ticket(&self.ada);
        assert_eq!(self.play_with_adas_file(own), Ok(self.ada));
    }
}

#[test]
fn a_resume_file_of_format_1_stands_in_only_for_its_own_players_ticket() {
    let mut game = Upgraded::new();
    let spent = game.host.ticket("bob").unwrap();
    game.play(spent.clone(), MemoryStorage::default()).unwrap();
    assert_eq!(game.play_with_adas_file(spent), Err(Refusal::TicketSpent));
    let expired = game.expired_ticket("bob");
    assert_eq!(
        game.play_with_adas_file(expired),
        Err(Refusal::TicketExpired)
    );
    let foreign = harness(defaults).host().ticket("bob").unwrap();
    let foreign = foreign.via(game.host.local_addr());
    assert_eq!(
        game.play_with_adas_file(foreign),
        Err(Refusal::TicketInvalid)
    );
    game.assert_that_ada_gets_her_seat();
}

#[test]
fn a_good_ticket_leaves_another_players_resume_tickets_in_the_file() {
    let mut game = Upgraded::new();
    let ticket = game.host.ticket("bob").unwrap();
    assert_eq!(game.play_with_adas_file(ticket), Ok(key("bob")));
    game.assert_that_ada_gets_her_seat();
}

#[test]
fn a_state_directory_keeps_its_key_and_its_seats_and_serves_one_server() {
    let directory = tempfile::tempdir().unwrap();
    let mut host = bind(directory.path()).unwrap();
    assert!(
        bind(directory.path())
            .unwrap_err()
            .to_string()
            .ends_with("another server is using this state directory")
    );
    let state = StateDir::open(directory.path()).unwrap();
    let private_key = state.private_key().unwrap().to_base64();
    assert_eq!(state.recorded_addrs().unwrap(), [host.local_addr()]);
    host.authority_mut().join("ada").unwrap();
    host.stop().unwrap();

    assert_eq!(keys(bind(directory.path()).unwrap().roster()), ["ada"]);
    assert_eq!(state.private_key().unwrap().to_base64(), private_key);
    #[cfg(unix)]
    for file in ["private.key", "seats.state"] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            fs::metadata(directory.path().join(file))
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o600
        );
    }
}

#[test]
fn a_damaged_or_newer_state_file_stops_start_up_and_is_left_as_it_is() {
    let (directory, sound) = (tempfile::tempdir().unwrap(), seated("ada", defaults).save());
    let (path, mut flipped) = (directory.path().join("seats.state"), sound.clone());
    flipped[40] ^= 1;
    StateDir::open(directory.path())
        .unwrap()
        .private_key()
        .unwrap();
    let newer = muster_shared::protocol::stored::Format {
        magic: b"MUSTERST",
        version: 3,
    }
    .seal(b"anything");
    for (bytes, cause) in [
        (flipped, "it is damaged"),
        (sound[..30].to_vec(), "it is damaged"),
        (Vec::new(), "it is damaged, or is some other kind of file"),
        (
            newer,
            "it is from a newer release: its format version is 3, and this release reads up to 2",
        ),
    ] {
        fs::write(&path, &bytes).unwrap();
        let way_out = if cause.contains("newer") {
            "run that release, or move the file away"
        } else {
            "put a good copy back, or start a fresh match (--fresh), which sets this one aside"
        };
        let expected = format!(
            "{}: the saved state cannot be opened: {cause}: {way_out}",
            path.display()
        );
        assert_eq!(bind(directory.path()).unwrap_err().to_string(), expected);
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn a_file_that_is_no_resume_file_is_not_overwritten() {
    let (file, ticket) = (
        tempfile::NamedTempFile::new().unwrap(),
        Harness::loopback(settings(defaults))
            .host()
            .ticket("ada")
            .unwrap(),
    );
    fs::write(&file, "my diary").unwrap();
    let error = Connection::builder()
        .ticket(ticket)
        .resume_file(file.path())
        .connect()
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains(&format!("{}: it is damaged", file.path().display()))
    );
    assert_eq!(fs::read(&file).unwrap(), b"my diary");
}

#[test]
fn saved_seats_without_their_key_stop_start_up() {
    let directory = tempfile::tempdir().unwrap();
    bind(directory.path()).unwrap().stop().unwrap();
    fs::remove_file(directory.path().join("private.key")).unwrap();
    assert!(
        bind(directory.path())
            .unwrap_err()
            .to_string()
            .contains("private.key: it is missing")
    );
}

#[cfg(unix)]
#[test]
fn a_stop_whose_save_fails_says_so() {
    let directory = tempfile::tempdir().unwrap();
    let host = bind(directory.path()).unwrap();
    drop(directory);
    assert_eq!(
        host.stop().unwrap_err().to_string(),
        "the seats could not be saved before stopping"
    );
}
