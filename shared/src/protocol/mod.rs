//! How a roster travels and is stored. Nothing here has a socket, a clock or a file.

pub mod link;
pub mod stored;
pub mod wire;
