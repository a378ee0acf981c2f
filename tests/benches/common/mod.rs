//! What the benchmarks on real sockets share.

use std::time::Duration;

use clap::ValueEnum;
use cpu_time::ThreadTime;

pub const TICK_RATE: u32 = 60;
pub const TICK: Duration = Duration::from_nanos(1_000_000_000 / TICK_RATE as u64);

/// The CPU that this thread spends on `work`, in the kernel too.
pub fn cpu_time(work: impl FnOnce()) -> Duration {
    let start = ThreadTime::now();
    work();
    start.elapsed()
}

/// Makes room for thousands of sockets, and warns if the system's buffers would drop their datagrams.
pub fn prepare_for_many_sockets() {
    const BUFFER_BYTES: usize = 4 * 1024 * 1024;
    rlimit::increase_nofile_limit(16_384).expect("the limit on open files can be raised");
    let probe = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::DGRAM, None);
    let granted = probe.and_then(|probe| {
        probe.set_recv_buffer_size(BUFFER_BYTES)?;
        probe.recv_buffer_size()
    });
    if granted.unwrap_or(0) < BUFFER_BYTES {
        eprintln!(
            "warning: socket buffers are capped under {BUFFER_BYTES} bytes (net.core.rmem_max on Linux), \
             so a server with 1000 clients may lose datagrams"
        );
    }
}

/// An option that was left out stands for all of its values.
pub fn chosen_or_all<T: ValueEnum>(chosen: &[T]) -> &[T] {
    if chosen.is_empty() {
        T::value_variants()
    } else {
        chosen
    }
}
