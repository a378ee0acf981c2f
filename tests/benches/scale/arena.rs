//! One match on loopback, with the server's CPU and heap accounted apart from its clients'.

use std::sync::Arc;
use std::time::Duration;

use muster_client::{Connection, ConnectionBuilder};
use muster_server::{Host, HostBuilder};
use muster_tests::{MemoryStorage, Net, Node};

use crate::common::{TICK, cpu_time};
use crate::workload::{self, Change, Script};

/// Simulated time after which waiting for the mirrors fails the run.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Client {
    pub connection: Connection,
    node: Node,
    resume_store: MemoryStorage,
}

impl Client {
    fn builder(node: &Node, resume_store: &MemoryStorage) -> ConnectionBuilder {
        Connection::builder()
            .network(Arc::new(node.clone()))
            .resume_store(resume_store.clone())
    }

    /// Dies without a word to the server, and starts again with nothing but its resume store.
    pub fn crash_and_restart(&mut self) {
        let restarted = Self::builder(&self.node, &self.resume_store)
            .connect()
            .expect("it has tickets");
        self.node.silently(|| self.connection = restarted);
    }
}

pub struct Arena {
    pub net: Net,
    pub host: Host,
    pub host_node: Node,
    pub clients: Vec<Client>,
    pub script: Script,
    /// The server's CPU in each tick.
    pub tick_costs: Vec<Duration>,
    /// What the server has allocated and not freed.
    pub heap_bytes: i64,
}

impl Arena {
    /// A match whose players are all connected and alive.
    pub fn new(seed: u64, players: usize, storage: Option<MemoryStorage>) -> Self {
        let (net, script) = (Net::loopback(seed), Script::new(seed, players));
        let (host_node, mut heap_bytes) = (net.node(), 0);
        let host = counting_heap(&mut heap_bytes, || {
            let builder =
                Host::builder(workload::settings(players)).network(Arc::new(host_node.clone()));
            let mut host = storage
                .into_iter()
                .fold(builder, HostBuilder::storage)
                .bind()
                .expect("the host starts");
            script
                .rows()
                .iter()
                .for_each(|row| row.seat(host.authority_mut()));
            host
        });
        let clients = script.rows().iter().map(|row| {
            let (node, resume_store) = (net.node(), MemoryStorage::default());
            let ticket = host.ticket(row.key.as_str()).expect("the key is valid");
            let connection = Client::builder(&node, &resume_store)
                .ticket(ticket)
                .connect();
            Client {
                connection: connection.expect("it has a ticket"),
                node,
                resume_store,
            }
        });
        let clients = clients.collect();
        let mut arena = Self {
            net,
            host,
            host_node,
            clients,
            script,
            tick_costs: Vec::new(),
            heap_bytes,
        };
        arena.settle();
        let spawns = arena.script.spawn_all();
        arena.step(&spawns);
        arena.settle();
        arena.tick_costs.clear();
        arena
    }

    /// One tick: the server with the game's calls and its events, then each client.
    pub fn step(&mut self, changes: &[Change]) {
        self.net.advance(TICK);
        let serve = || {
            self.host.receive(TICK);
            changes
                .iter()
                .for_each(|change| change.apply_to(self.host.authority_mut()));
            while self.host.authority_mut().poll_event().is_some() {}
            self.host.send();
        };
        self.tick_costs
            .push(counting_heap(&mut self.heap_bytes, || cpu_time(serve)));
        for Client { connection, .. } in &mut self.clients {
            connection.update(TICK);
            while connection.mirror_mut().poll_event().is_some() {}
        }
    }

    /// One tick of the script.
    pub fn play(&mut self) -> Vec<Change> {
        let changes = self.script.next_tick();
        self.step(&changes);
        changes
    }

    /// Steps until every mirror is whole and equals the server, and says how much simulated time that took.
    pub fn settle(&mut self) -> Duration {
        let start = self.net.now();
        while !self.is_settled() {
            assert!(
                self.net.now() < start + PATIENCE,
                "a mirror is still behind after {PATIENCE:?}"
            );
            self.step(&[]);
        }
        self.net.now() - start
    }

    fn is_settled(&self) -> bool {
        let mirrors = || self.clients.iter().map(|client| client.connection.mirror());
        mirrors().all(|mirror| mirror.is_synced())
            && mirrors().all(|mirror| {
                mirror
                    .me()
                    .is_some_and(|me| *mirror.roster() == self.host.roster().as_seen_by(&me.key))
            })
    }
}

/// Runs `work`, and adds the bytes that it leaves allocated to `total`.
fn counting_heap<T>(total: &mut i64, work: impl FnOnce() -> T) -> T {
    let mut result = None;
    *total += allocation_counter::measure(|| result = Some(work())).bytes_current;
    result.expect("the work has run")
}
