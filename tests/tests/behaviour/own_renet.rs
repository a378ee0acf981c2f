//! The adapters on a game's own renet, over a transport that is no more than a loop.

use std::time::Duration;

use muster_client::{LocalClient, RenetMirror, State};
use muster_server::renet::{ConnectionConfig, RenetClient, RenetServer};
use muster_server::{Audience, ChannelError, MusterChannel, Refusal, RenetHost, Request};

use crate::*;

const TICK: Duration = Duration::from_millis(16);

struct Game {
    config: ConnectionConfig,
    channel: MusterChannel,
    server: RenetServer,
    host: RenetHost,
    clients: Vec<(u64, RenetClient, RenetMirror)>,
}

impl Game {
    fn new() -> Self {
        let mut config = ConnectionConfig::default();
        assert_eq!(
            MusterChannel::add_to(&mut config, 2),
            Err(ChannelError::Repeated(2))
        );
        let channel = MusterChannel::add_to(&mut config, 40).unwrap();
        let host = RenetHost::new(
            settings(|settings| settings.roster.max_players = 2),
            channel,
        )
        .unwrap();
        Self {
            server: RenetServer::new(config.clone()),
            config,
            channel,
            host,
            clients: Vec::new(),
        }
    }

    fn connect(&mut self, id: u64, key: &str, mirror: Option<RenetMirror>) {
        let mut client = RenetClient::new(self.config.clone());
        client.set_connected();
        self.server.add_connection(id);
        self.host.admit(id, key);
        self.clients.push((
            id,
            client,
            mirror.unwrap_or_else(|| RenetMirror::new(self.channel)),
        ));
        self.run();
    }

    fn run(&mut self) {
        for _ in 0..20 {
            self.host.update(TICK, &mut self.server);
            for (id, client, mirror) in &mut self.clients {
                let _ = self.server.process_local_client(*id, client);
                if client.is_connected() != self.server.is_connected(*id) {
                    client.disconnect();
                    self.server.remove_connection(*id);
                }
                mirror.update(TICK, client);
            }
        }
    }

    fn state(&self, client: usize) -> &State {
        self.clients[client].2.mirror().state()
    }
}

#[test]
fn a_seat_is_held_and_taken_back_under_the_same_client_id() {
    let mut game = Game::new();
    game.connect(1, "ada", None);
    game.clients[0]
        .2
        .mirror_mut()
        .request(Request::switch("red").unwrap())
        .unwrap();
    game.run();
    game.clients[0].1.disconnect();
    game.run();
    assert_eq!(
        (
            game.state(0),
            record(game.host.authority(), "ada").is_connected()
        ),
        (&State::Reconnecting, false)
    );

    let (_, _, mirror) = game.clients.remove(0);
    game.connect(1, "ada", Some(mirror));
    assert_eq!(
        (game.state(0), game.clients[0].2.roster()),
        (&State::Synced, game.host.roster())
    );
    assert_eq!(record(game.host.authority(), "ada").team, "red");
}

#[test]
fn stale_and_refused_connections_are_told_why_and_closed() {
    let mut game = Game::new();
    [(1, "ada"), (2, "bob"), (3, "ada"), (4, "cy")]
        .into_iter()
        .for_each(|(id, key)| game.connect(id, key, None));
    let states = [
        State::Closed(Refusal::Replaced),
        State::Synced,
        State::Synced,
        State::Closed(Refusal::Full { seats: 2 }),
    ];
    assert_eq!(
        [0, 1, 2, 3].map(|client| game.state(client).clone()),
        states
    );
    assert_eq!(game.server.connected_clients(), 2);
}

#[test]
fn a_listen_servers_own_player_is_a_client_like_any_other() {
    let mut game = Game::new();
    game.connect(1, "guest", None);
    game.host
        .authority_mut()
        .set_meta_for("guest", "hand", 7, Audience::Owner)
        .unwrap();
    let mut own = LocalClient::new(game.host.admit_local("host"));
    let id = own.mirror_mut().request(Request::Spectate).unwrap();
    for _ in 0..3 {
        own.update(TICK);
        game.run();
    }
    assert_eq!(*own.roster(), game.host.roster().as_seen_by("host"));
    assert_eq!(
        (
            own.roster().get("guest").unwrap().meta.int("hand"),
            own.mirror().me()
        ),
        (None, game.host.roster().me())
    );
    assert_eq!(
        std::iter::from_fn(|| own.mirror_mut().poll_event()).last(),
        Some(Event::Answered { id, refusal: None })
    );

    let mut refused = LocalClient::new(game.host.admit_local("third"));
    refused.update(TICK);
    game.run();
    refused.update(TICK);
    assert_eq!(
        refused.mirror().state(),
        &State::Closed(Refusal::Full { seats: 2 })
    );
    assert_eq!(game.host.roster().me().unwrap().key, "host");

    game.host.update(seconds(60), &mut game.server);
    assert!(
        record(game.host.authority(), "host").is_connected(),
        "a pause is no drop"
    );
    drop(own);
    game.run();
    assert!(!record(game.host.authority(), "host").is_connected());
}
