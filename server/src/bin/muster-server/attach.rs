//! The socket through which `muster-server console` talks to a running server, at both ends.
//!
//! The console's first byte says whether it speaks JSON or words. After that the socket carries just
//! what the server's standard input and output would.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
#[cfg(unix)]
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

use crossbeam_channel::Receiver;
use muster_console::{Input, Output};
use muster_shared::udp::files;
#[cfg(windows)]
use uds_windows::{UnixListener, UnixStream};

use crate::session::Session;

/// In the state directory. A socket is made with whatever access the umask allows, so it is the
/// directory around it that keeps others out.
const DIRECTORY: &str = "console";
const SOCKET: &str = "socket";
const JSON: u8 = b'j';
const WORDS: u8 = b'w';
const GREETING_TIME: Duration = Duration::from_secs(2);

/// The server's end. Dropping it removes the socket.
pub struct Listener {
    path: PathBuf,
    sessions: Receiver<Session>,
}

impl Listener {
    /// The caller has the state directory's lock, so any socket there is a dead server's.
    pub fn start(state_dir: &Path) -> io::Result<Self> {
        let directory = state_dir.join(DIRECTORY);
        let path = directory.join(SOCKET);
        fs::create_dir_all(&directory)?;
        keep_to_owner(&directory, 0o700)?;
        let _ = fs::remove_file(&path);
        let listener = open_socket(&directory, |path| UnixListener::bind(path))?;
        keep_to_owner(&path, 0o600)?;

        let (sender, sessions) = crossbeam_channel::bounded(0);
        thread::Builder::new()
            .name("muster-console".into())
            .spawn(move || {
                loop {
                    match listener.accept() {
                        Ok((stream, _)) => {
                            if let Ok(session) = greet(stream) {
                                drop(sender.send(session));
                            }
                        }
                        // As when the process has no descriptors left.
                        Err(_) => thread::sleep(Duration::from_millis(100)),
                    }
                }
            })?;
        Ok(Self { path, sessions })
    }

    pub fn accept(&self) -> Option<Session> {
        self.sessions.try_recv().ok()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn greet(mut stream: UnixStream) -> io::Result<Session> {
    let mut language = [0];
    stream.set_read_timeout(Some(GREETING_TIME))?;
    stream.read_exact(&mut language)?;
    stream.set_read_timeout(None)?;
    let is_json = language == [JSON];
    let input = Input::reading(stream.try_clone()?);
    Ok(Session::new(
        input,
        Output::writing(ClosesWhenDropped(stream), is_json),
        is_json,
    ))
}

/// The thread that reads has a handle too, which would keep the socket open.
struct ClosesWhenDropped(UnixStream);

impl Write for ClosesWhenDropped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Drop for ClosesWhenDropped {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

/// The console's end. It runs until its input has ended and every command is answered, or the server stops.
pub fn run(state_dir: &Path, is_json: bool) -> io::Result<()> {
    let connect = || open_socket(&state_dir.join(DIRECTORY), |path| UnixStream::connect(path));
    let mut stream = connect().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => files::at(
            state_dir,
            io::Error::other("no server is running with this state directory"),
        ),
        _ => files::at(state_dir, error),
    })?;
    stream.write_all(&[if is_json { JSON } else { WORDS }])?;
    let mut commands = stream.try_clone()?;
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut commands);
        let _ = commands.shutdown(Shutdown::Write);
    });
    let mut replies = BufReader::new(stream);
    let mut first = String::new();
    replies.read_line(&mut first)?;
    if !first.contains("ready") {
        return Err(io::Error::other(format!(
            "the server turned this console away: {}",
            first.trim()
        )));
    }
    if let Err(error) = io::copy(&mut first.as_bytes().chain(replies), &mut io::stdout()) {
        match error.kind() {
            // The reader has all that it wanted.
            io::ErrorKind::BrokenPipe => return Ok(()),
            // The server has gone with commands unread.
            io::ErrorKind::ConnectionReset => {}
            _ => return Err(error),
        }
    }
    // Only a crash leaves the socket behind with nobody listening.
    if connect().is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused) {
        return Err(io::Error::other("the server has died"));
    }
    Ok(())
}

/// A socket's path may be only about a hundred bytes long, so a longer one is named from its own
/// directory. No other thread may use a relative path meanwhile.
fn open_socket<T>(directory: &Path, open: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    let path = directory.join(SOCKET);
    if path.as_os_str().len() < 100 {
        return open(&path);
    }
    let before = env::current_dir()?;
    env::set_current_dir(directory)?;
    let opened = open(Path::new(SOCKET));
    env::set_current_dir(before)?;
    opened
}

#[cfg(unix)]
fn keep_to_owner(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

/// Windows has no modes. The state directory's own access list decides there.
#[cfg(windows)]
fn keep_to_owner(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}
