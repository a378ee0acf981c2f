//! What the UDP ring needs on both ends: sockets, tickets, files, the Noise handshakes, and the guards
//! in front of renet and netcode.

mod channels;
pub mod datagram;
pub mod files;
mod network;
pub mod noise;
pub mod payload;
mod port;
mod renet_guard;
pub mod ticket;

pub use self::channels::{ChannelError, GameChannels, MusterChannel};
pub use self::network::{Network, Socket, Udp};
pub use self::port::{Port, Traffic};
