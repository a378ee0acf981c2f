//! The directory in which a server keeps its private key and its saved seats.

use std::fs::{self, File, TryLockError};
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use muster_shared::udp::files;

use crate::{PrivateKey, Storage};

const KEY_FILE: &str = "private.key";
const ADDRESS_FILE: &str = "address";
/// Is there while the last server that ran here did not take tickets under `private.key`.
const OTHER_KEY_FILE: &str = "other-key";
const SEATS_FILE: &str = "seats.state";
const LOCK_FILE: &str = "lock";

/// A server's state directory. Only its owner can read what is in it.
#[derive(Clone, Debug)]
pub struct StateDir(PathBuf);

impl StateDir {
    /// Opens the directory, and makes it if it is not there.
    ///
    /// # Errors
    /// If it cannot be made.
    pub fn open(path: impl Into<PathBuf>) -> io::Result<Self> {
        let path = path.into();
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder
            .recursive(true)
            .create(&path)
            .map_err(|error| files::at(&path, error))?;
        Ok(Self(path))
    }

    /// A directory that a server has made, or `None`. It changes nothing on the disk.
    pub fn existing(path: impl Into<PathBuf>) -> Option<Self> {
        Some(Self(path.into())).filter(|directory| directory.0.is_dir())
    }

    /// The private key, if one has been made.
    ///
    /// # Errors
    /// If the file cannot be read, or is damaged.
    pub fn existing_key(&self) -> io::Result<Option<PrivateKey>> {
        self.read(KEY_FILE, str::parse)
    }

    /// The private key, which is made on first use.
    ///
    /// # Errors
    /// If the file cannot be read or written, or is damaged.
    pub fn private_key(&self) -> io::Result<PrivateKey> {
        if let Some(key) = self.existing_key()? {
            return Ok(key);
        }
        let key = PrivateKey::generate();
        match files::write_new(
            &self.0.join(KEY_FILE),
            format!("{}\n", key.to_base64()).as_bytes(),
        ) {
            // Another process was quicker, and its key stands.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                self.existing_key()?.ok_or(error)
            }
            written => written.map(|()| key),
        }
    }

    /// The public addresses of the last server that ran here, if one has.
    ///
    /// # Errors
    /// If the file cannot be read, or is damaged.
    pub fn recorded_addrs(&self) -> io::Result<Vec<SocketAddr>> {
        let parse = |text: &str| text.split_whitespace().map(str::parse).collect();
        Ok(self.read(ADDRESS_FILE, parse)?.unwrap_or_default())
    }

    /// Guards against making a new key, under which the backend's tickets would no longer work.
    ///
    /// # Errors
    /// If there are saved seats and no key.
    pub fn check_key_is_there(&self) -> io::Result<()> {
        let path = self.0.join(KEY_FILE);
        if self.seats_path().exists() && !path.exists() {
            let problem =
                "it is missing, and the saved seats need it: put it back, or start a fresh match";
            return Err(files::at(
                &path,
                io::Error::new(io::ErrorKind::NotFound, problem),
            ));
        }
        Ok(())
    }

    /// Whether the last server that ran here was given its key, or derived one for its match.
    pub fn last_used_another_key(&self) -> bool {
        self.0.join(OTHER_KEY_FILE).exists()
    }

    /// Leaves what a ticket for this run needs. `key` is `None` if it is not known yet.
    pub(crate) fn record_run(
        &self,
        addrs: &[SocketAddr],
        key: Option<&PrivateKey>,
    ) -> io::Result<()> {
        let lines: String = addrs.iter().map(|addr| format!("{addr}\n")).collect();
        files::write(&self.0.join(ADDRESS_FILE), lines.as_bytes())?;
        let marker = self.0.join(OTHER_KEY_FILE);
        match (self.existing_key().ok().flatten(), key) {
            (Some(own), Some(key)) if own.0 == key.0 => {}
            (Some(_), _) => return files::write(&marker, &[]),
            (None, _) => {}
        }
        if marker.exists() {
            fs::remove_file(marker)?;
        }
        Ok(())
    }

    pub(crate) fn seats_path(&self) -> PathBuf {
        self.0.join(SEATS_FILE)
    }

    fn read<T, E: ToString>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> io::Result<Option<T>> {
        let path = self.0.join(name);
        let Some(bytes) = files::read(&path)? else {
            return Ok(None);
        };
        match parse(&String::from_utf8_lossy(&bytes)) {
            Ok(value) => Ok(Some(value)),
            Err(error) => Err(files::at(
                &path,
                io::Error::new(io::ErrorKind::InvalidData, error.to_string()),
            )),
        }
    }

    /// Takes the directory for one server, and starts the thread that writes its saves.
    pub(crate) fn lock(&self) -> io::Result<DiskStorage> {
        let path = self.0.join(LOCK_FILE);
        // NFS locks only a file that is open for writing. A read-only disk must not stop the match either.
        let lock = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path)
            .or_else(|error| File::open(&path).map_err(|_| files::at(&path, error)))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => files::at(
                &self.0,
                io::Error::other("another server is using this state directory"),
            ),
            TryLockError::Error(error) => files::at(&path, error),
        })?;
        remove_unfinished(&self.0);

        let (saves, to_write) = crossbeam_channel::bounded::<Vec<u8>>(1);
        let (written, results) = crossbeam_channel::bounded(1);
        let seats = self.seats_path();
        let write = move || {
            for bytes in to_write {
                // Nobody may be left to hear how it went.
                let _ = written.send(files::write(&seats, &bytes));
            }
        };
        thread::Builder::new()
            .name("muster-save".into())
            .spawn(write)?;
        Ok(DiskStorage {
            path: self.seats_path(),
            saves: Some(saves),
            results,
            _lock: lock,
        })
    }
}

/// A crash in the middle of a save leaves its temporary file.
fn remove_unfinished(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .to_string_lossy()
            .starts_with(files::UNFINISHED_PREFIX)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

pub(crate) struct DiskStorage {
    path: PathBuf,
    saves: Option<Sender<Vec<u8>>>,
    results: Receiver<io::Result<()>>,
    _lock: File,
}

impl Storage for DiskStorage {
    fn load(&mut self) -> io::Result<Option<Vec<u8>>> {
        files::read(&self.path)
    }

    fn begin_save(&mut self, bytes: Vec<u8>) {
        // A writer that has gone never reports, which the host takes for a failed save.
        if let Some(saves) = &self.saves {
            let _ = saves.send(bytes);
        }
    }

    fn poll_save(&mut self) -> Option<io::Result<()>> {
        self.results.try_recv().ok()
    }

    fn set_aside(&mut self) -> io::Result<()> {
        files::set_aside(&self.path)
    }
}

/// The lock must outlast the last write, or it could overwrite the next server's. Only a hung disk
/// is not waited for.
impl Drop for DiskStorage {
    fn drop(&mut self) {
        self.saves = None;
        while self.results.recv_timeout(Duration::from_secs(5)).is_ok() {}
    }
}
