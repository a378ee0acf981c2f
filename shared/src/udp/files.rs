//! The files of a host and of a connection, each written all or nothing.

use std::io::{self, Write};
use std::path::Path;

use crate::protocol::stored::FILE_BYTES;

/// A file's bytes, or `None` if there is no such file. An error names the path.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let read = |file| io::Read::read_to_end(&mut io::Read::take(file, FILE_BYTES), &mut bytes);
    match std::fs::File::open(path).and_then(read) {
        Ok(_) => Ok(Some(bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(at(path, error)),
    }
}

/// Replaces a file atomically and durably, with one that only its owner can read.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    publish(path, bytes, |file| file.persist(path)).map_err(|error| at(path, error))
}

/// As [`write()`], but fails with `AlreadyExists` rather than replace a file.
pub fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    publish(path, bytes, |file| file.persist_noclobber(path)).map_err(|error| at(path, error))
}

/// How the name of a file starts while it is being written.
pub const UNFINISHED_PREFIX: &str = ".muster-tmp";

fn publish(
    path: &Path,
    bytes: &[u8],
    rename: impl FnOnce(tempfile::NamedTempFile) -> Result<std::fs::File, tempfile::PersistError>,
) -> io::Result<()> {
    let directory = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::with_prefix_in(UNFINISHED_PREFIX, directory)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    rename(file)?;
    // The new name is durable only once its directory is. Windows cannot open one.
    #[cfg(unix)]
    std::fs::File::open(directory)?.sync_all()?;
    Ok(())
}

/// An error that says which file it is about.
pub fn at(path: &Path, error: impl Into<io::Error>) -> io::Error {
    let error = error.into();
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
