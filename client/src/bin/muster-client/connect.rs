//! From the flags to a connection.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use muster_client::{ConnectError, Connection, Ticket};
use muster_console as console;
use muster_shared::udp::noise::fingerprint;

use crate::{Cli, Exit};

pub fn connect(cli: &Cli) -> Result<Connection, Exit> {
    let mut builder = Connection::builder()
        .game_version(cli.game_version.as_deref().unwrap_or_default())
        .password(cli.password.as_deref().unwrap_or_default());
    let mut resume = cli.resume.clone();

    let mut missing_ticket = None;
    if let Some(path) = &cli.ticket {
        match read_ticket(path) {
            Ok(ticket) => builder = builder.ticket(ticket),
            // A careful script deletes a ticket after use, and the resume file does without it. One
            // that is there and broken may be somebody else's, who must not get this file's seat.
            Err(exit) if cli.guest.is_none() && !path.exists() => missing_ticket = Some(exit),
            Err(exit) => return Err(exit),
        }
    }
    let host = cli.guest.as_deref().map(str::trim);
    if let Some(host) = host {
        let name = cli.name.as_deref().unwrap_or_default();
        builder = builder.guest(host, name);
        resume = resume.or_else(|| default_resume_file(host, name));
    }
    if let Some(path) = &resume {
        builder = builder.resume_file(path);
    }

    builder.connect().map_err(|error| match error {
        ConnectError::NoWayIn => missing_ticket.unwrap_or_else(|| {
            Exit::failed(format_args!(
                "{}: {error}",
                resume.unwrap_or_default().display()
            ))
        }),
        ConnectError::Resolve(_) => Exit::usage(format_args!(
            "--guest {}: {error}",
            host.unwrap_or_default()
        )),
        ConnectError::LongPassword => Exit::usage(error),
        _ => Exit::failed(error),
    })
}

fn read_ticket(path: &Path) -> Result<Ticket, Exit> {
    let text = console::read_text(path).map_err(Exit::usage)?;
    text.parse()
        .map_err(|error| Exit::usage(format_args!("{}: {error}", path.display())))
}

/// In the user's own directory, under a name that no text of theirs can lead out of.
fn default_resume_file(host: &str, name: &str) -> Option<PathBuf> {
    let directory = dirs::state_dir()
        .or_else(dirs::data_local_dir)?
        .join("muster");
    // If this fails so does the first write, which is reported.
    let _ = fs::create_dir_all(&directory);
    let mut file = String::from("guest-");
    for byte in fingerprint(format!("{}\n{name}", host.to_lowercase()).as_bytes()) {
        write!(file, "{byte:02x}").ok()?;
    }
    Some(directory.join(file + ".resume"))
}
