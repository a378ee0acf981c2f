//! A game's own messages through `Host` and `Connection`, on the same socket as the roster.

use std::error::Error;
use std::time::Duration;

use muster_client::Connection;
use muster_server::renet::{ConnectionConfig, DefaultChannel};
use muster_server::{Host, Join, Settings};

const TICK: Duration = Duration::from_millis(16);

fn main() -> Result<(), Box<dyn Error>> {
    let mut settings = Settings::default();
    settings.net.bind.set_port(0);
    let mut host = Host::builder(settings)
        .channels(ConnectionConfig::default())
        .bind()?;
    let ticket = host.ticket(Join::new("ada").name("Ada"))?;
    let mut client = Connection::builder()
        .ticket(ticket)
        .channels(ConnectionConfig::default())
        .connect()?;

    for _ in 0..600 {
        host.receive(TICK);
        for (key, _input) in host.receive_messages(DefaultChannel::Unreliable) {
            host.authority_mut().add_score(&key, 1)?;
            if host
                .roster()
                .get(&key)
                .is_some_and(|player| player.score == 30)
            {
                host.broadcast_message(DefaultChannel::ReliableOrdered, format!("{key} wins"))?;
            }
        }
        // The changed score leaves in the same datagram as the game's messages.
        host.send();

        client.receive(TICK);
        if let Some(news) = client.receive_message(DefaultChannel::ReliableOrdered) {
            let score = client.mirror().me().map_or(0, |me| me.score);
            println!(
                "The server says \"{}\", and the mirror shows {score} points.",
                news.escape_ascii()
            );
            return Ok(());
        }
        if client.mirror().is_synced() {
            client.send_message(DefaultChannel::Unreliable, "jump")?;
        }
        client.send();
        std::thread::sleep(TICK);
    }
    Err("nobody won within ten seconds".into())
}
