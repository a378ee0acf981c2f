//! The files of a host and of a connection, each written all or nothing.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use tempfile::{NamedTempFile, PersistError};

use crate::protocol::stored::FILE_BYTES;

/// A file's bytes, or `None` if there is no such file. An error names the path.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let read = |file| io::Read::read_to_end(&mut io::Read::take(file, FILE_BYTES), &mut bytes);
    match fs::File::open(path).and_then(read) {
        Ok(_) => Ok(Some(bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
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

/// Renames a damaged file to `NAME.damaged`.
pub fn set_aside(path: &Path) -> io::Result<()> {
    fs::rename(path, path.with_added_extension("damaged")).map_err(|error| at(path, error))
}

/// Removes what crashes in the middle of a [`write()`] have left beside this file, if it is that old.
pub fn remove_unfinished(path: &Path, older_than: Duration) {
    let prefix = unfinished_prefix(path);
    for entry in fs::read_dir(directory_of(path))
        .into_iter()
        .flatten()
        .flatten()
    {
        let is_old = || {
            let modified = entry.metadata().and_then(|file| file.modified());
            modified.is_ok_and(|at| at.elapsed().unwrap_or_default() >= older_than)
        };
        if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(prefix.as_bytes())
            && is_old()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// How the name of every file starts while it is being written.
pub const UNFINISHED_PREFIX: &str = ".muster-tmp";

/// With a checksum of the file's name, which itself may be too long to add to.
fn unfinished_prefix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    format!("{UNFINISHED_PREFIX}{:08x}", crc32fast::hash(name))
}

fn directory_of(path: &Path) -> &Path {
    let parent = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

fn publish(
    path: &Path,
    bytes: &[u8],
    rename: impl FnMut(NamedTempFile) -> Result<fs::File, PersistError>,
) -> io::Result<()> {
    let directory = directory_of(path);
    let mut file = NamedTempFile::with_prefix_in(unfinished_prefix(path), directory)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    rename_once_free(file, rename)?;
    // The new name is durable only once its directory is. Windows cannot open one.
    if cfg!(unix) {
        allow_unsupported(fs::File::open(directory).and_then(|directory| directory.sync_all()))?;
    }
    Ok(())
}

/// On Windows a rename fails while another program, such as a virus scanner, has either file open.
fn rename_once_free(
    mut file: NamedTempFile,
    mut rename: impl FnMut(NamedTempFile) -> Result<fs::File, PersistError>,
) -> io::Result<()> {
    const ERROR_SHARING_VIOLATION: i32 = 32;
    let is_in_use = |error: &io::Error| {
        error.kind() == ErrorKind::PermissionDenied
            || error.raw_os_error() == Some(ERROR_SHARING_VIOLATION)
    };
    // From 1 ms, which makes a second in all.
    for pause in (0..10).map(|retry| Duration::from_millis(1 << retry)) {
        match rename(file) {
            Err(failure) if is_in_use(&failure.error) => file = failure.file,
            outcome => return outcome.map(drop).map_err(Into::into),
        }
        std::thread::sleep(pause);
    }
    rename(file).map(drop).map_err(Into::into)
}

/// Some file systems cannot sync a directory, and one that may not be listed cannot be opened for it.
fn allow_unsupported(synced: io::Result<()>) -> io::Result<()> {
    // macOS has a number of its own for `ENOTSUP`, which Rust does not name.
    const MACOS_ENOTSUP: i32 = 45;
    let is_unsupported = |error: &io::Error| {
        matches!(
            error.kind(),
            ErrorKind::InvalidInput | ErrorKind::Unsupported | ErrorKind::PermissionDenied
        ) || (cfg!(target_vendor = "apple") && error.raw_os_error() == Some(MACOS_ENOTSUP))
    };
    match synced {
        Err(error) if is_unsupported(&error) => Ok(()),
        synced => synced,
    }
}

/// An error that says which file it is about.
pub fn at(path: &Path, error: impl Into<io::Error>) -> io::Error {
    let error = error.into();
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn a_directory_that_cannot_be_synced_is_no_failure_but_a_failing_disk_is() {
        let [einval, enotsup, eio] =
            [22, 95, 5].map(|code| allow_unsupported(Err(io::Error::from_raw_os_error(code))));
        assert!(einval.is_ok() && enotsup.is_ok() && eio.is_err());
    }

    #[test]
    fn a_rename_waits_for_a_scanner_but_not_for_ever() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("seats");
        let write_past = |mut refusals: u32, bytes: &[u8]| {
            publish(&path, bytes, |file| {
                if refusals == 0 {
                    return file.persist(&path);
                }
                refusals -= 1;
                let errors = [
                    ErrorKind::PermissionDenied.into(),
                    io::Error::from_raw_os_error(32),
                ];
                let error = errors.into_iter().nth(refusals as usize % 2).unwrap();
                Err(PersistError { error, file })
            })
        };
        write_past(4, b"first").unwrap();
        write_past(11, b"second").unwrap_err();
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }

    #[test]
    fn only_a_files_own_leftovers_are_removed() {
        let directory = tempfile::tempdir().unwrap();
        let [own, other] = ["own", "other"].map(|name| directory.path().join(name));
        let leftovers =
            [&own, &other].map(|path| directory.path().join(unfinished_prefix(path) + "abc"));
        for leftover in &leftovers {
            fs::write(leftover, "").unwrap();
        }
        remove_unfinished(&own, Duration::from_secs(3600));
        assert!(leftovers[0].exists());
        remove_unfinished(&own, Duration::ZERO);
        assert_eq!(leftovers.map(|leftover| leftover.exists()), [false, true]);
    }
}
