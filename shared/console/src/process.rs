//! What is set up once for the whole process: logs and signals.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tracing_subscriber::EnvFilter;

/// Logs to standard error as `RUST_LOG` says, until the guard is dropped. Lines that nobody reads are
/// dropped rather than waited for.
pub fn start_logging() -> impl Sized {
    let (writer, guard) = tracing_appender::non_blocking::NonBlockingBuilder::default()
        .buffered_lines_limit(4096)
        .finish(io::stderr());
    let wanted = std::env::var("RUST_LOG").unwrap_or_else(|_| "info".into());
    // renet and renetcode log an error for each bad packet, which would let anybody fill the disk.
    let filter = EnvFilter::new(format!("renet=off,renetcode=off,{wanted}"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(writer)
        .with_ansi(io::stderr().is_terminal())
        .init();
    guard
}

/// Gives a function that says whether Ctrl-C or SIGTERM has come, or the program's terminal has closed.
/// Call it before any thread is started.
pub fn stop_signal() -> io::Result<impl Fn() -> bool> {
    #[cfg(unix)]
    block_job_signals()?;
    let stopping = Arc::new(AtomicBool::new(false));
    let flag = stopping.clone();
    ctrlc::set_handler(move || flag.store(true, Ordering::Relaxed)).map_err(io::Error::other)?;
    #[cfg(windows)]
    watch_for_closed_window(stopping.clone())?;
    Ok(move || stopping.load(Ordering::Relaxed))
}

/// Every later thread inherits this.
#[cfg(unix)]
fn block_job_signals() -> io::Result<()> {
    use nix::sys::signal::{SigSet, Signal};

    // It would stop a background job that reads its terminal.
    let mut signals = SigSet::from(Signal::SIGTTIN);
    // The handler takes this signal even where `nohup` has had it ignored. `nohup` also takes the output
    // off the terminal, which can be seen.
    if !io::stdout().is_terminal() {
        signals.add(Signal::SIGHUP);
    }
    Ok(signals.thread_block()?)
}

/// Windows ends the process as soon as a handler of this event returns, as ctrlc's does at once.
/// tokio's never returns, which leaves the five seconds that Windows allows. It is registered last, and
/// so is asked first.
#[cfg(windows)]
fn watch_for_closed_window(stopping: Arc<AtomicBool>) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let mut closed = tokio::signal::windows::ctrl_close()?;
    std::thread::Builder::new().spawn(move || {
        runtime.block_on(closed.recv());
        stopping.store(true, Ordering::Relaxed);
    })?;
    Ok(())
}
