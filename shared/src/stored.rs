//! What Muster keeps on disk: a versioned, checksummed envelope, written all or nothing.

use std::io::{self, Write};
use std::path::Path;

use thiserror::Error;

/// Why stored bytes cannot be opened.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum StoredError {
    /// They do not start as this kind of file does.
    #[error("it is damaged, or is some other kind of file")]
    Foreign,
    /// The checksum or the contents are wrong.
    #[error("it is damaged")]
    Damaged,
    /// A later release wrote them.
    #[error(
        "it is from a newer release: its format version is {found}, and this release reads up to {known}"
    )]
    Newer {
        /// Their format version.
        found: u32,
        /// The newest that this release reads.
        known: u32,
    },
}

/// One kind of file: `magic`, a version, the body, and a CRC-32 of all that.
pub struct Format {
    /// What every file of this kind starts with.
    pub magic: &'static [u8; 8],
    /// The version that this release writes.
    pub version: u32,
}

impl Format {
    /// Wraps a body.
    pub fn seal(&self, body: &[u8]) -> Vec<u8> {
        let mut bytes = [self.magic.as_slice(), &self.version.to_le_bytes(), body].concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// Unwraps a body.
    pub fn open<'a>(&self, bytes: &'a [u8]) -> Result<&'a [u8], StoredError> {
        let rest = bytes.strip_prefix(self.magic).ok_or(StoredError::Foreign)?;
        let (version, rest) = rest.split_first_chunk().ok_or(StoredError::Damaged)?;
        let (body, checksum) = rest.split_last_chunk().ok_or(StoredError::Damaged)?;
        if crc32fast::hash(&bytes[..bytes.len() - checksum.len()]).to_le_bytes() != *checksum {
            return Err(StoredError::Damaged);
        }
        match u32::from_le_bytes(*version) {
            found if found > self.version => Err(StoredError::Newer {
                found,
                known: self.version,
            }),
            _ => Ok(body),
        }
    }
}

/// The most that [`read`] takes from a file, which is more than any that Muster writes.
pub const FILE_BYTES: u64 = 256 * 1024 * 1024;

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

impl From<StoredError> for io::Error {
    fn from(error: StoredError) -> Self {
        io::Error::new(io::ErrorKind::InvalidData, error)
    }
}
