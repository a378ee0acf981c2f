//! The versioned, checksummed envelope around whatever Muster stores.

use std::io;

use thiserror::Error;

/// The most that is read of stored bytes, which is more than Muster ever writes.
pub const FILE_BYTES: u64 = 256 * 1024 * 1024;

/// Why stored bytes cannot be opened.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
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

/// What was inside an envelope.
pub struct Opened<'a> {
    /// The format's version, or an earlier one.
    pub version: u32,
    /// The body, as that version lays it out.
    pub body: &'a [u8],
}

impl Format {
    /// Wraps a body.
    pub fn seal(&self, body: &[u8]) -> Vec<u8> {
        let mut bytes = [self.magic.as_slice(), &self.version.to_le_bytes(), body].concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// Unwraps a body.
    pub fn open<'a>(&self, bytes: &'a [u8]) -> Result<Opened<'a>, StoredError> {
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
            version => Ok(Opened { version, body }),
        }
    }
}

impl From<StoredError> for io::Error {
    fn from(error: StoredError) -> Self {
        io::Error::new(io::ErrorKind::InvalidData, error)
    }
}
