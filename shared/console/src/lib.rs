//! What the two programs share: commands in, as JSON Lines or as words, and replies and events out.
//! Games have no use for it.

mod client_command;
mod input;
mod json;
mod output;
mod parse;
mod process;
mod text;
mod text_file;
mod words;

pub use self::client_command::ClientCommand;
pub use self::input::{Input, Line};
pub use self::json::{Failure, Reply, describe, event, merged, pose, reply};
pub use self::output::Output;
pub use self::parse::{json_or_text, parse, seconds};
pub use self::process::{start_logging, stop_signal};
pub use self::text::{json_line, printable, roster_table, seat_state};
pub use self::text_file::read_text;
