//! What is measured. Less is better in all of it.

use std::collections::BTreeMap;

/// The figures that apply to a workload.
pub type Figures = BTreeMap<Measure, f64>;

/// Bytes are those on the wire: UDP's payload, and 28 for the headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    ServerCpu,
    ClientCpu,
    WireDown,
    WireUp,
    Wire,
    Datagrams,
    AddedServerCpu,
    AddedWire,
    AddedDatagrams,
    JoinDown,
    JoinUp,
    Join,
    RoundTrips,
    BytesPerChange,
    RoamBytes,
    RoamMillis,
    P99,
}

impl Measure {
    /// Its key in JSON, and its label in a table.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::ServerCpu => ("server_us", "server µs per tick"),
            Self::ClientCpu => ("client_us", "client µs per tick"),
            Self::WireDown => ("wire_down", "B/s per client, down"),
            Self::WireUp => ("wire_up", "B/s per client, up"),
            Self::Wire => ("wire", "B/s per client, both ways"),
            Self::Datagrams => ("datagrams", "datagrams/s per client"),
            Self::AddedServerCpu => ("added_server_us", "changes add: server µs"),
            Self::AddedWire => ("added_wire", "changes add: B/s"),
            Self::AddedDatagrams => ("added_datagrams_percent", "changes add: % datagrams"),
            Self::JoinDown => ("wire_down", "bytes down"),
            Self::JoinUp => ("wire_up", "bytes up"),
            Self::Join => ("wire", "bytes both ways"),
            Self::RoundTrips => ("round_trips", "round trips"),
            Self::BytesPerChange => ("bytes_per_change", "bytes per change and reader"),
            Self::RoamBytes => ("roam_bytes", "bytes that it adds"),
            Self::RoamMillis => ("roam_ms", "ms until current"),
            Self::P99 => ("p99_ms", "p99 ms until shown"),
        }
    }
}

/// The median of each measure. Of an even number of runs, it is the worse of the middle two.
pub fn median(runs: &[Figures]) -> Figures {
    let median_of = |&measure| {
        let mut values: Vec<f64> = runs.iter().map(|run| run[&measure]).collect();
        values.sort_by(f64::total_cmp);
        (measure, values[values.len() / 2])
    };
    runs[0].keys().map(median_of).collect()
}
