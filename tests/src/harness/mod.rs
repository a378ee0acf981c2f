//! A host and its clients, stepped together.

mod client;
mod waiting;

use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Duration;

use muster_client::{ConnectError, Connection, ConnectionBuilder};
use muster_server::renet::ConnectionConfig;
use muster_server::{Authority, Event, Host, HostBuilder, HostError, Join, Roster, Settings};

use self::client::Client;
use crate::pace::Pace;
use crate::{Machine, MemoryStorage, Net, Node};

/// One of a harness's clients. Index the harness with it to get its [`Connection`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientId(usize);

/// One of a harness's hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostId(usize);

impl HostId {
    /// The one that a harness starts with. Every call that names no host is about this one.
    pub const FIRST: Self = Self(0);
}

/// Hosts and their clients on one [`Net`]. Nothing happens between calls, and a call that waits for
/// something panics if it has not happened after two virtual minutes.
pub struct Harness {
    net: Net,
    channels: Option<ConnectionConfig>,
    machines: Vec<Machine>,
    clients: Vec<Client>,
}

impl Harness {
    /// A host on a simulated network.
    pub fn simulated(seed: u64, settings: Settings) -> Self {
        Self::new(Net::simulated(seed), settings, None, None)
    }

    /// A host on real loopback sockets.
    pub fn loopback(settings: Settings) -> Self {
        Self::new(Net::loopback(0), settings, None, None)
    }

    /// A host that may save its seats, and carry the game's own channels. It takes a free port.
    pub fn new(
        net: Net,
        settings: Settings,
        storage: Option<MemoryStorage>,
        channels: Option<ConnectionConfig>,
    ) -> Self {
        let mut first = Machine::new(&net, settings, storage, channels.clone());
        first.restart();
        Self {
            net,
            channels,
            machines: vec![first],
            clients: Vec::new(),
        }
    }

    /// Starts another host, on a machine of its own with a disk.
    pub fn add_host(&mut self, settings: Settings) -> HostId {
        self.add_host_with(settings, |host| host)
            .expect("the host starts")
    }

    /// As [`Self::add_host`], with more to go on, such as an export.
    pub fn add_host_with(
        &mut self,
        settings: Settings,
        configure: impl FnOnce(HostBuilder) -> HostBuilder,
    ) -> Result<HostId, HostError> {
        let disk = MemoryStorage::default();
        let mut machine = Machine::new(&self.net, settings, Some(disk), self.channels.clone());
        machine.restart_with(configure)?;
        self.machines.push(machine);
        Ok(HostId(self.machines.len() - 1))
    }

    /// Any of the hosts.
    pub fn host_at(&self, host: HostId) -> &Host {
        self.machines[host.0]
            .running()
            .expect("the host is running")
    }

    /// Any of the hosts, to change.
    pub fn host_at_mut(&mut self, host: HostId) -> &mut Host {
        self.machines[host.0]
            .host
            .as_mut()
            .expect("the host is running")
    }

    /// A host's machine, to crash, stall or restart it.
    pub fn machine(&mut self, host: HostId) -> &mut Machine {
        &mut self.machines[host.0]
    }

    /// The network.
    pub fn net(&self) -> &Net {
        &self.net
    }

    /// How much time a step takes.
    pub fn tick_length(&self) -> Duration {
        self.machines[0].settings.tick_length()
    }

    /// The host.
    pub fn host(&mut self) -> &mut Host {
        self.host_at_mut(HostId::FIRST)
    }

    /// The host, unless it has crashed.
    pub fn running_host(&self) -> Option<&Host> {
        self.machines[0].running()
    }

    /// The host's authority.
    pub fn authority(&mut self) -> &mut Authority {
        self.host().authority_mut()
    }

    /// The host's roster.
    pub fn roster(&self) -> &Roster {
        self.running_host().expect("the host is running").roster()
    }

    /// The host's machine.
    pub fn host_node(&self) -> &Node {
        self.machines[0].node()
    }

    /// Every client that has been started.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> + use<> {
        (0..self.clients.len()).map(ClientId)
    }

    /// A client's machine.
    pub fn node(&self, client: ClientId) -> &Node {
        &self.clients[client.0].node
    }

    /// Where a client keeps its way back.
    pub fn resume_store(&self, client: ClientId) -> &MemoryStorage {
        &self.clients[client.0].resume
    }

    /// A client, unless it has crashed.
    pub fn running(&self, client: ClientId) -> Option<&Connection> {
        self.clients[client.0].connection.as_ref()
    }

    /// Runs the game's server code in each step, between the host's `receive` and `send`. It is given
    /// the same `dt`, and goes on after a restart. For another host, use [`Machine::serve_with`].
    pub fn serve_with(&mut self, code: impl FnMut(&mut Host, Duration) + Send + 'static) {
        self.machines[0].serve_with(code);
    }

    /// Runs the game's client code likewise.
    pub fn play_with(
        &mut self,
        client: ClientId,
        code: impl FnMut(&mut Connection, Duration) + Send + 'static,
    ) {
        self.clients[client.0].code = Some(Box::new(code));
    }

    /// Takes the host's events that nothing else has polled.
    pub fn host_events(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.machines[0].host.as_mut()?.authority_mut().poll_event())
            .collect()
    }

    /// Takes a client's events that nothing else has polled.
    pub fn events(&mut self, client: ClientId) -> Vec<Event> {
        let connection = &mut self.clients[client.0].connection;
        std::iter::from_fn(|| connection.as_mut()?.mirror_mut().poll_event()).collect()
    }

    /// Starts a client with a new ticket, and waits until every mirror shows it.
    pub fn join(&mut self, join: impl Into<Join>) -> ClientId {
        let client = self.connect(join);
        assert_eq!(self.outcome(client), Ok(()), "the join is accepted");
        self.settle();
        client
    }

    /// Starts a client with a new ticket.
    pub fn connect(&mut self, join: impl Into<Join>) -> ClientId {
        let ticket = self.host().ticket(join).expect("the join is valid");
        self.connect_with(|client| client.ticket(ticket))
    }

    /// Starts a client in any way, on a new machine.
    pub fn connect_with(
        &mut self,
        configure: impl FnOnce(ConnectionBuilder) -> ConnectionBuilder,
    ) -> ClientId {
        self.clients.push(Client::new(self.net.node()));
        let client = ClientId(self.clients.len() - 1);
        self.restart_with(client, configure)
            .expect("the client has a way in");
        client
    }

    /// Kills a client, without a word to the host.
    pub fn crash(&mut self, client: ClientId) {
        let Client {
            connection, node, ..
        } = &mut self.clients[client.0];
        node.silently(|| drop(connection.take()));
    }

    /// Crashes a client if it runs, and starts it again with nothing but its resume store.
    pub fn restart(&mut self, client: ClientId) {
        self.restart_with(client, |client| client)
            .expect("the client has a seat to resume");
    }

    /// As [`Self::restart`], with more to go on.
    pub fn restart_with(
        &mut self,
        client: ClientId,
        configure: impl FnOnce(ConnectionBuilder) -> ConnectionBuilder,
    ) -> Result<(), ConnectError> {
        self.crash(client);
        let client = &mut self.clients[client.0];
        let mut builder = Connection::builder()
            .network(Arc::new(client.node.clone()))
            .resume_store(client.resume.clone());
        if let Some(channels) = &self.channels {
            builder = builder.channels(channels.clone());
        }
        client.pace = Pace::default();

        client.connection = Some(
            configure(builder.game_version(&self.machines[0].settings.game_version)).connect()?,
        );
        Ok(())
    }

    /// Freezes a client for a time, as a long frame does. Its socket goes on filling.
    pub fn stall(&mut self, client: ClientId, time: Duration) {
        self.clients[client.0]
            .pace
            .stall_until(self.net.now() + time);
    }

    /// Freezes the host likewise.
    pub fn stall_host(&mut self, time: Duration) {
        self.machines[0].stall(time);
    }

    /// Kills the host, without a word to the clients. A save that is under way is lost.
    pub fn crash_host(&mut self) {
        self.machines[0].crash();
    }

    /// Crashes the host if it runs, and starts it on the same address with the same key, storage and
    /// settings. With `fresh` it starts a new match.
    pub fn start_host(&mut self, fresh: bool) {
        self.machines[0]
            .restart_with(|host| host.fresh(fresh))
            .expect("the host starts");
    }

    /// One tick: each host, then each client.
    pub fn step(&mut self) {
        self.step_by(self.tick_length());
    }

    /// One update of each host and client, after this much time.
    pub fn step_by(&mut self, dt: Duration) {
        self.net.advance(dt);
        let now = self.net.now();
        for machine in &mut self.machines {
            machine.step(dt, now);
        }
        for client in &mut self.clients {
            client.step(dt, now);
        }
    }
}

impl Index<ClientId> for Harness {
    type Output = Connection;
    fn index(&self, client: ClientId) -> &Connection {
        self.running(client).expect("the client is running")
    }
}

impl IndexMut<ClientId> for Harness {
    fn index_mut(&mut self, client: ClientId) -> &mut Connection {
        self.clients[client.0]
            .connection
            .as_mut()
            .expect("the client is running")
    }
}
