//! One of a harness's hosts, with all that outlasts its crash.

use std::sync::Arc;
use std::time::Duration;

use muster_server::renet::ConnectionConfig;
use muster_server::{Host, HostBuilder, HostError, PrivateKey, Settings};

use crate::pace::Pace;
use crate::{MemoryStorage, Net, Node};

type ServerCode = Box<dyn FnMut(&mut Host, Duration) + Send>;

/// A host's machine: its address, key, settings and disk.
pub struct Machine {
    /// `None` after a crash.
    pub(crate) host: Option<Host>,
    pace: Pace,
    code: Option<ServerCode>,
    pub(crate) settings: Settings,
    net: Net,
    node: Node,
    key: PrivateKey,
    channels: Option<ConnectionConfig>,
    storage: Option<MemoryStorage>,
}

impl Machine {
    pub(crate) fn new(
        net: &Net,
        mut settings: Settings,
        storage: Option<MemoryStorage>,
        channels: Option<ConnectionConfig>,
    ) -> Self {
        settings.net.bind.set_port(0);
        Self {
            host: None,
            pace: Pace::default(),
            code: None,
            settings,
            net: net.clone(),
            node: net.node(),
            key: PrivateKey::generate(),
            channels,
            storage,
        }
    }

    pub(crate) fn has_code(&self) -> bool {
        self.code.is_some()
    }

    pub(crate) fn step(&mut self, dt: Duration, now: Duration) {
        if let Some(host) = &mut self.host
            && let Some(dt) = self.pace.step(dt, now)
        {
            host.receive(dt);
            if let Some(code) = &mut self.code {
                code(host, dt);
            }
            host.send();
        }
    }

    /// As [`Harness::serve_with`](crate::Harness::serve_with).
    pub fn serve_with(&mut self, code: impl FnMut(&mut Host, Duration) + Send + 'static) {
        self.code = Some(Box::new(code));
    }

    /// Its place on the network.
    pub fn node(&self) -> &Node {
        &self.node
    }

    /// The settings that its host has at its next start, as a settings file would give them.
    pub fn settings_mut(&mut self) -> &mut Settings {
        &mut self.settings
    }

    /// Its disk, if it saves.
    pub fn storage(&self) -> Option<&MemoryStorage> {
        self.storage.as_ref()
    }

    /// Its host, unless that has crashed.
    pub fn running(&self) -> Option<&Host> {
        self.host.as_ref()
    }

    /// Freezes the host for a time, as a long frame does. Its socket goes on filling.
    pub fn stall(&mut self, time: Duration) {
        self.pace.stall_until(self.net.now() + time);
    }

    /// Kills the host, without a word to the clients. A save that is under way is lost.
    pub fn crash(&mut self) {
        if let Some(host) = self.host.take() {
            self.settings.seed = host.authority().settings().seed;
            self.settings.net.bind = host.local_addr();
        }
    }

    /// Crashes the host if it runs, and starts it on the same address with the same key, storage and
    /// settings. As in a real restart, what was set with `configure` is lost.
    pub fn restart(&mut self) {
        self.restart_with(|host| host).expect("the host starts");
    }

    /// As [`Self::restart`], with more to go on, such as an export.
    pub fn restart_with(
        &mut self,
        configure: impl FnOnce(HostBuilder) -> HostBuilder,
    ) -> Result<(), HostError> {
        self.crash();
        self.pace = Pace::default();
        let mut builder = Host::builder(self.settings.clone())
            .network(Arc::new(self.node.clone()))
            .private_key(self.key.clone());
        if let Some(storage) = &self.storage {
            builder = builder.storage(storage.clone());
        }
        if let Some(channels) = &self.channels {
            builder = builder.channels(channels.clone());
        }
        self.host = Some(configure(builder).bind()?);
        Ok(())
    }
}
