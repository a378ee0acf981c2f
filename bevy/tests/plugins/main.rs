//! The plugins in real headless apps. It is one program, so that Bevy is linked once.

mod binding;
mod bodies;
mod components;
mod exit;
mod fields;
mod frame_order;
mod listen_server;
mod matches_come_and_go;
mod pair;
mod pause;
mod reflection;
mod rig;
mod seats;
