//! The threads that talk to the sidecar. Each job has its own, so that a slow call delays no other.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::game_server::{Counter, GameServer};
use super::sidecar::Sidecar;
use crate::udp::Pulse;

const HEALTH_INTERVAL: Duration = Duration::from_secs(1);
const REPORT_INTERVAL: Duration = Duration::from_millis(100);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// The sidecar only queues a Ready. If that has had no effect after this long, it is said again.
const READY_INTERVAL: Duration = Duration::from_secs(5);
const SHUTDOWN_TIME: Duration = Duration::from_secs(3);

pub(super) struct Update {
    pub server: GameServer,
    pub public_addrs: Vec<SocketAddr>,
}

/// What the host wants Agones to know.
#[derive(Default)]
struct Report {
    /// `None` until the host has heard of its GameServer, and so may say Ready.
    seats: Option<Counter>,
    /// What Agones is believed to have.
    known_seats: Option<Counter>,
}

pub(super) struct Workers {
    sidecar: Sidecar,
    report: SharedReport,
    /// Dropping it ends the threads.
    running: Option<Sender<Infallible>>,
}

#[derive(Clone, Default)]
struct SharedReport(Arc<Mutex<Report>>);

impl SharedReport {
    /// It is never held during a call.
    fn lock(&self) -> MutexGuard<'_, Report> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Workers {
    pub fn start(
        sidecar: Sidecar,
        pulse: Pulse,
        needs_address: bool,
    ) -> io::Result<(Self, Receiver<Update>)> {
        let (running, is_running) = crossbeam_channel::bounded(0);
        let (update_sender, updates) = crossbeam_channel::bounded(16);
        let report = SharedReport::default();
        let job = |name| Job {
            name,
            sidecar: sidecar.clone(),
            is_running: is_running.clone(),
        };

        job("watch").repeat(move |sidecar| watch(sidecar, &update_sender, needs_address))?;
        job("health").repeat(move |sidecar| ping(sidecar, &pulse))?;
        let shared = report.clone();
        job("ready").repeat(move |sidecar| say_ready(sidecar, &shared))?;
        let shared = report.clone();
        job("counter").repeat(move |sidecar| count_seats(sidecar, &shared))?;
        Ok((
            Self {
                sidecar,
                report,
                running: Some(running),
            },
            updates,
        ))
    }

    pub fn report(&self, seats: Counter) {
        self.report.lock().seats = Some(seats);
    }

    /// An allocation may change the counter too, which is then put right.
    pub fn note_counter(&self, seats: Option<Counter>) {
        if seats.is_some() {
            self.report.lock().known_seats = seats;
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.running = None;
        // A process that has failed may be started again in place.
        if thread::panicking() {
            return;
        }
        let deadline = Instant::now() + SHUTDOWN_TIME;
        let (done, is_done) = crossbeam_channel::bounded(1);
        let sidecar = self.sidecar.clone();
        let _ = thread::Builder::new().spawn(move || {
            while Instant::now() < deadline {
                if sidecar.post("shutdown").is_ok() {
                    let _ = done.send(());
                    return;
                }
                thread::sleep(RETRY_INTERVAL);
            }
        });
        if is_done.recv_deadline(deadline).is_err() {
            tracing::warn!("the Agones sidecar could not be told of the shutdown");
        }
    }
}

struct Job {
    name: &'static str,
    sidecar: Sidecar,
    is_running: Receiver<Infallible>,
}

/// How long until a job's next turn, or `None` if it is done.
type NextTurn = io::Result<Option<Duration>>;

impl Job {
    /// Of failures in a row, only the first is logged.
    fn repeat(self, mut turn: impl FnMut(&Sidecar) -> NextTurn + Send + 'static) -> io::Result<()> {
        let builder = thread::Builder::new().name(format!("agones-{}", self.name));
        let run = move || {
            let mut was_failing = false;
            loop {
                let outcome = turn(&self.sidecar);
                if let (Err(error), false) = (&outcome, was_failing) {
                    tracing::warn!(call = self.name, %error, "the Agones sidecar is tried again");
                }
                was_failing = outcome.is_err();
                let Some(pause) = outcome.unwrap_or(Some(RETRY_INTERVAL)) else {
                    return;
                };
                if self.is_running.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        };
        builder.spawn(run).map(drop)
    }
}

/// An address that cannot be resolved is tried again, and the host is not Ready meanwhile.
fn watch(sidecar: &Sidecar, updates: &Sender<Update>, needs_address: bool) -> NextTurn {
    let mut watch = sidecar.watch()?;
    while let Some(server) = watch.next().transpose()? {
        let public_addrs = if needs_address {
            server.public_addrs()?
        } else {
            Vec::new()
        };
        if updates
            .send(Update {
                server,
                public_addrs,
            })
            .is_err()
        {
            return Ok(None);
        }
    }
    Ok(Some(REPORT_INTERVAL))
}

fn ping(sidecar: &Sidecar, pulse: &Pulse) -> NextTurn {
    if !pulse.is_beating() {
        return Ok(Some(REPORT_INTERVAL));
    }
    sidecar.post("health")?;
    Ok(Some(HEALTH_INTERVAL))
}

/// The state is read afresh each time, since the watch may be behind.
fn say_ready(sidecar: &Sidecar, report: &SharedReport) -> NextTurn {
    if report.lock().seats.is_none() {
        return Ok(Some(REPORT_INTERVAL));
    }
    if !sidecar.game_server()?.is_starting() {
        return Ok(None);
    }
    sidecar.post("ready")?;
    Ok(Some(READY_INTERVAL))
}

fn count_seats(sidecar: &Sidecar, report: &SharedReport) -> NextTurn {
    let changed = {
        let mut report = report.lock();
        let changed = report
            .seats
            .filter(|seats| report.known_seats != Some(*seats));
        // Before the call, so that what the watch says meanwhile stands.
        report.known_seats = report.seats.or(report.known_seats);
        changed
    };
    if let Some(seats) = changed
        && let Err(error) = sidecar.set_seats(seats)
    {
        report.lock().known_seats = None;
        return Err(error);
    }
    Ok(Some(REPORT_INTERVAL))
}
