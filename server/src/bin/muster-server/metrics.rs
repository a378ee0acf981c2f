//! The host's figures for Prometheus, over HTTP.

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;
use std::{fmt, io};

use crossbeam_channel::{Receiver, Sender};
use muster_server::{Figures, Host};
use oxhttp::model::header::{CONNECTION, CONTENT_TYPE};
use oxhttp::model::{Body, Response, StatusCode};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, text};
use prometheus_client::metrics::TypedMetric;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

const SCRAPERS: usize = 16;
/// How long a scraper may be silent, and how long it waits for a tick.
const SCRAPE_TIME: Duration = Duration::from_secs(3);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct Metrics {
    addr: SocketAddr,
    /// Each scrape asks the tick thread for the figures, and is encoded on its own.
    scrapes: Receiver<Sender<Figures>>,
    tick_seconds: Histogram,
}

impl Metrics {
    pub fn start(wanted: SocketAddr) -> io::Result<Self> {
        // The HTTP server does not say which port it got.
        let addr = TcpListener::bind(wanted)?.local_addr()?;
        let (scrape_sender, scrapes) = crossbeam_channel::bounded(SCRAPERS);
        // From 16 µs to a quarter of a second.
        let tick_seconds = Histogram::new(exponential_buckets(16e-6, 2.0, 15));
        let ticks = tick_seconds.clone();
        oxhttp::Server::new(move |request| match request.uri().path() {
            "/" | "/metrics" => scrape(&scrape_sender, &ticks),
            _ => respond(
                StatusCode::NOT_FOUND,
                "text/plain",
                "The figures are at /metrics.\n".into(),
            ),
        })
        .bind(addr)
        .with_global_timeout(SCRAPE_TIME)
        .with_max_concurrent_connections(SCRAPERS)
        .spawn()?;
        Ok(Self {
            addr,
            scrapes,
            tick_seconds,
        })
    }

    pub fn addr(&self) -> SocketAddr {
        self.addr
    }

    pub fn note_tick(&self, took: Duration, host: &Host) {
        self.tick_seconds.observe(took.as_secs_f64());
        if let Ok(scrape) = self.scrapes.try_recv() {
            // It may have stopped waiting.
            let _ = scrape.try_send(host.figures());
        }
    }
}

fn scrape(scrapes: &Sender<Sender<Figures>>, tick_seconds: &Histogram) -> Response<Body> {
    let (sender, answer) = crossbeam_channel::bounded(1);
    // If the line is full this drops the sender, which ends the wait.
    let _ = scrapes.try_send(sender);
    let Ok(figures) = answer.recv_timeout(SCRAPE_TIME) else {
        return respond(
            StatusCode::SERVICE_UNAVAILABLE,
            "text/plain",
            "The server is not ticking.\n".into(),
        );
    };
    let mut registry = Registry::with_prefix("muster");
    registry.register(
        "tick_seconds",
        "How long a tick's work took",
        tick_seconds.clone(),
    );
    registry.register_collector(Box::new(Scraped(figures)));
    let mut body = String::new();
    text::encode(&mut body, &registry).expect("a string takes every write");
    respond(StatusCode::OK, OPEN_METRICS, body)
}

/// A connection that stayed open would keep another scraper out.
fn respond(status: StatusCode, content_type: &'static str, body: String) -> Response<Body> {
    let response = Response::builder()
        .status(status)
        .header(CONTENT_TYPE, content_type)
        .header(CONNECTION, "close");
    response.body(body.into()).expect("the headers are fixed")
}

#[derive(Debug)]
struct Scraped(Figures);

impl Collector for Scraped {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let Self(figures) = self;
        let mut page = Page(encoder);
        let count = ConstCounter::new;
        let seats = [
            ("connected", figures.connected),
            ("held", figures.held),
            ("reserved", figures.reserved),
            ("bot", figures.bots),
        ];
        page.family(
            "seats",
            "Seats",
            "state",
            seats.map(|(state, seats)| (state, ConstGauge::new(seats as i64))),
        )?;
        page.one(
            "queued",
            "Clients that wait for a seat",
            ConstGauge::new(figures.queued as i64),
        )?;
        page.one(
            "joins",
            "Clients seated with a ticket or as guests",
            count(figures.joins),
        )?;
        page.one(
            "returns",
            "Clients that came back to their seat",
            count(figures.returns),
        )?;

        let by_code = |counts: &BTreeMap<&'static str, u64>| {
            counts
                .clone()
                .into_iter()
                .map(|(code, times)| (code, count(times)))
        };
        page.family(
            "refusals",
            "Refusals of a seat",
            "code",
            by_code(&figures.refused_joins),
        )?;
        page.family(
            "refused_requests",
            "Refusals of a request",
            "code",
            by_code(&figures.refused_requests),
        )?;

        let traffic = [("sent", figures.sent), ("received", figures.received)];
        page.family(
            "bytes",
            "UDP payload",
            "direction",
            traffic.map(|(way, traffic)| (way, count(traffic.bytes))),
        )?;
        page.family(
            "datagrams",
            "Datagrams",
            "direction",
            traffic.map(|(way, traffic)| (way, count(traffic.datagrams))),
        )?;
        page.one(
            "junk_datagrams",
            "Datagrams dropped as junk",
            count(figures.junk_datagrams),
        )?;
        page.one(
            "loss_ratio",
            "The connections' mean loss",
            ConstGauge::new(f64::from(figures.loss)),
        )?;
        page.family(
            "saves",
            "Saves",
            "outcome",
            [
                ("ok", count(figures.saves)),
                ("failed", count(figures.failed_saves)),
            ],
        )
    }
}

struct Page<'a>(DescriptorEncoder<'a>);

impl Page<'_> {
    fn one(&mut self, name: &str, help: &str, metric: impl EncodeMetric) -> fmt::Result {
        metric.encode(
            self.0
                .encode_descriptor(name, help, None, metric.metric_type())?,
        )
    }

    fn family<M: EncodeMetric + TypedMetric>(
        &mut self,
        name: &str,
        help: &str,
        label: &str,
        members: impl IntoIterator<Item = (&'static str, M)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, M::TYPE)?;
        for (value, metric) in members {
            metric.encode(family.encode_family(&[(label, value)])?)?;
        }
        Ok(())
    }
}
