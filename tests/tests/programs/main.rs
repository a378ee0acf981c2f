//! `muster-server` and `muster-client` as real processes.

mod agones;
mod console;
mod fleets;
mod lifecycle;
mod operating;
mod process;
mod settings;
mod sidecar;
