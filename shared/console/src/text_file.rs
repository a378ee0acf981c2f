//! Text from files and pipes, in whichever encoding the shell wrote it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use muster_shared::udp::files;

/// The most that is read of a settings file or a ticket file.
const TEXT_FILE_BYTES: u64 = 8 * 1024 * 1024;

/// A text file, in UTF-8 or in whatever its byte-order mark says. An error names the path.
pub fn read_text(path: &Path) -> io::Result<String> {
    read_within_limit(path).map_err(|error| files::at(path, error))
}

fn read_within_limit(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    let mut text = String::new();
    let len = decoded(file)
        .take(TEXT_FILE_BYTES + 1)
        .read_to_string(&mut text)?;
    if len as u64 > TEXT_FILE_BYTES {
        let problem = format!("it is over the limit of {TEXT_FILE_BYTES} bytes");
        return Err(io::Error::other(problem));
    }
    Ok(text)
}

pub(super) fn decoded(reader: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytes::new(reader)
}
