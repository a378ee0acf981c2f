//! `muster-server` and `muster-client` as real processes.

mod console;
mod lifecycle;
mod process;
mod settings;
