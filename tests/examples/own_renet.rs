//! Muster on a game's own renet and renet_netcode's stock transport, beside a chat channel.

use std::error::Error;
use std::net::UdpSocket;
use std::time::{Duration, SystemTime};

use muster_client::RenetMirror;
use muster_server::{Join, MusterChannel, PeerId, RenetHost, Settings};
use renet::{ConnectionConfig, RenetClient, RenetServer, ServerEvent};
use renet_netcode::{
    ClientAuthentication, ConnectToken, NetcodeClientTransport, NetcodeServerTransport,
    ServerAuthentication, ServerConfig,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TICK: Duration = Duration::from_millis(16);
const PROTOCOL: u64 = 7;
/// renet's default reliable, ordered channel.
const CHAT: u8 = 2;
/// The game's own accounts. A connect token carries the number, so the server can trust it.
const ACCOUNTS: [&str; 2] = ["ada", "grace"];

fn channels() -> Result<(ConnectionConfig, MusterChannel)> {
    let mut config = ConnectionConfig::default();
    let roster = MusterChannel::add_to(&mut config, 9)?;
    Ok((config, roster))
}

struct Server {
    renet: RenetServer,
    transport: NetcodeServerTransport,
    muster: RenetHost,
    private_key: [u8; 32],
}

impl Server {
    fn new() -> Result<Self> {
        let ((config, roster), private_key) = (channels()?, renet_netcode::generate_random_bytes());
        let socket = UdpSocket::bind("127.0.0.1:0")?;
        let netcode = ServerConfig {
            current_time: SystemTime::UNIX_EPOCH.elapsed()?,
            // More than there are seats, so that a returning player gets through to a full server.
            max_clients: 64,
            protocol_id: PROTOCOL,
            public_addresses: vec![socket.local_addr()?],
            authentication: ServerAuthentication::Secure { private_key },
        };
        let (transport, muster) = (
            NetcodeServerTransport::new(netcode, socket)?,
            RenetHost::new(Settings::default(), roster)?,
        );
        Ok(Self {
            renet: RenetServer::new(config),
            transport,
            muster,
            private_key,
        })
    }

    /// What the game's backend does.
    fn connect(&self, account: u8) -> Result<(RenetClient, NetcodeClientTransport)> {
        let (now, id) = (
            SystemTime::UNIX_EPOCH.elapsed()?,
            u64::from_le_bytes(renet_netcode::generate_random_bytes()),
        );
        let connect_token = ConnectToken::generate(
            now,
            PROTOCOL,
            60,
            id,
            10,
            self.transport.addresses(),
            Some(&[account; 256]),
            &self.private_key,
        )?;
        let transport = NetcodeClientTransport::new(
            now,
            ClientAuthentication::Secure { connect_token },
            UdpSocket::bind("127.0.0.1:0")?,
        )?;
        Ok((RenetClient::new(channels()?.0), transport))
    }

    fn tick(&mut self) -> Result<()> {
        self.renet.update(TICK);
        self.transport.update(TICK, &mut self.renet)?;
        while let Some(event) = self.renet.get_event() {
            if let ServerEvent::ClientConnected { client_id } = event
                && let Some([account, ..]) = self.transport.user_data(client_id)
            {
                self.muster
                    .admit(client_id, Join::new(ACCOUNTS[usize::from(account)]));
            }
        }
        self.muster.update(TICK, &mut self.renet);

        for client in self.renet.clients_id() {
            while let Some(said) = self.renet.receive_message(client, CHAT) {
                if let Some(speaker) = self.muster.roster().by_peer(PeerId(client)) {
                    let line = format!(
                        "[{}] {}: {}",
                        speaker.team,
                        speaker.name,
                        said.escape_ascii()
                    );
                    self.renet.broadcast_message(CHAT, line);
                }
            }
        }
        self.transport.send_packets(&mut self.renet);
        Ok(())
    }
}

struct Client {
    renet: RenetClient,
    transport: NetcodeClientTransport,
    muster: RenetMirror,
    chat: Vec<String>,
}

impl Client {
    fn new(server: &Server, account: u8) -> Result<Self> {
        let (renet, transport) = server.connect(account)?;
        Ok(Self {
            renet,
            transport,
            muster: RenetMirror::new(channels()?.1),
            chat: Vec::new(),
        })
    }

    fn tick(&mut self) {
        self.renet.update(TICK);
        // The transport fails once it is disconnected, which the mirror reports with its reason.
        let _ = self.transport.update(TICK, &mut self.renet);
        self.muster.update(TICK, &mut self.renet);
        while let Some(line) = self.renet.receive_message(CHAT) {
            self.chat.push(String::from_utf8_lossy(&line).into());
        }
        let _ = self.transport.send_packets(&mut self.renet);
    }
}

fn run_until(
    server: &mut Server,
    clients: &mut [Client],
    holds: impl Fn(&[Client]) -> bool,
) -> Result<()> {
    for _ in 0..600 {
        server.tick()?;
        clients.iter_mut().for_each(Client::tick);
        if holds(clients) {
            return Ok(());
        }
        std::thread::sleep(TICK);
    }
    Err("it did not happen within ten seconds".into())
}

fn main() -> Result<()> {
    let mut server = Server::new()?;
    let mut clients = [Client::new(&server, 0)?, Client::new(&server, 1)?];
    run_until(&mut server, &mut clients, |clients| {
        clients
            .iter()
            .all(|client| client.muster.roster().len() == 2)
    })?;
    server.muster.authority_mut().set_score("ada", 5)?;

    clients[0].renet.send_message(CHAT, "back in a moment");
    run_until(&mut server, &mut clients, |clients| {
        !clients[1].chat.is_empty()
    })?;
    println!("Grace reads: {}", clients[1].chat[0]);

    clients[0].transport.disconnect();
    run_until(&mut server, &mut clients, |clients| {
        clients[1]
            .muster
            .roster()
            .iter()
            .any(|player| !player.is_connected())
    })?;
    println!("Ada has dropped, and her seat is held.");

    (clients[0].renet, clients[0].transport) = server.connect(0)?;
    run_until(&mut server, &mut clients, |clients| {
        clients[0].muster.mirror().is_synced()
    })?;
    let ada = clients[0].muster.mirror().me().ok_or("Ada has her seat")?;
    println!("Ada is back on {} with {} points.", ada.team, ada.score);
    Ok(())
}
