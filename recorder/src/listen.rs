//! Joining a program that runs with `TAUTLINE=listen`.
//!
//! The program listens on the Unix socket at [`socket_path`], in a folder that only its user can
//! enter. Each connection carries one worker's stream, after this handshake:
//!
//! 1. The program sends one line: the numbers of its workers, separated by spaces.
//! 2. The reader answers with one of them and a newline.
//! 3. The program sends that worker's stream from now on, in the recording format.
//!
//! [`connect`] does this for every worker. To leave, close the connections. A worker has one reader
//! at a time, and a new one takes the place of the old.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crate::notice::lock;
use crate::system;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// The workers of a process start at about the same time, and a reader should hear of them all.
const START_UP: Duration = Duration::from_millis(200);
const MAX_LINE: usize = 1 << 20;

/// Where the process `pid` of the current user listens: `/tmp/tautline-UID/PID.sock`.
pub fn socket_path(pid: u32) -> PathBuf {
    folder().join(format!("{pid}.sock"))
}

/// Joins the process `pid`, and returns a stream in the recording format for each of its workers.
///
/// # Errors
///
/// [`NotFound`](io::ErrorKind::NotFound) or
/// [`ConnectionRefused`](io::ErrorKind::ConnectionRefused) if no such process of this user is
/// listening. A process that does not answer in five seconds gives a time-out.
pub fn connect(pid: u32) -> io::Result<Vec<UnixStream>> {
    check_private(&folder())?;
    let open = || {
        let socket = UnixStream::connect(socket_path(pid))?;
        read_line(&socket).map(|workers| (socket, workers))
    };
    let (_, workers) = open()?;
    let join = |worker| {
        let (mut socket, _) = open()?;
        socket.write_all(format!("{worker}\n").as_bytes())?;
        socket.set_read_timeout(None).map(|()| socket)
    };
    workers.split_whitespace().map(join).collect()
}

fn user() -> u32 {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

/// Not `TMPDIR`, on which the program and its reader may disagree.
fn folder() -> PathBuf {
    format!("/tmp/tautline-{}", user()).into()
}

fn check_private(folder: &Path) -> io::Result<()> {
    let found = folder.symlink_metadata()?;
    if found.is_dir() && found.uid() == user() && found.mode() & 0o077 == 0 {
        return Ok(());
    }
    let why = format!("{} is not a folder that only this user can enter", folder.display());
    Err(io::Error::new(io::ErrorKind::PermissionDenied, why))
}

/// Reads byte by byte, so as to take nothing of what follows the line.
fn read_line(mut socket: &UnixStream) -> io::Result<String> {
    socket.set_read_timeout(Some(HANDSHAKE_TIMEOUT))?;
    let (mut line, mut byte) = (String::new(), [0]);
    while line.len() < MAX_LINE {
        socket.read_exact(&mut byte)?;
        match byte {
            [b'\n'] => return Ok(line),
            [byte] => line.push(byte.into()),
        }
    }
    Err(io::Error::new(io::ErrorKind::InvalidData, "the handshake's line is too long"))
}

/// The process's socket, which is open while any worker is.
struct Server {
    listener: Arc<UnixListener>,
    workers: BTreeMap<u64, WorkerSlot>,
    latest_registration: Instant,
}

#[derive(Default)]
struct WorkerSlot {
    writer: Option<Thread>,
    reader: Option<Arc<UnixStream>>,
    is_new: bool,
}

static SERVER: Mutex<Option<Server>> = Mutex::new(None);

/// One worker's place at the socket.
pub(crate) struct Registration(u64);

impl Registration {
    pub(crate) fn open(worker: u64) -> Result<Self, String> {
        let mut server = lock(&SERVER);
        let server = match &mut *server {
            Some(server) => server,
            closed => closed.insert(Server::open().map_err(|error| {
                format!("cannot listen at {}: {error}", socket_path(std::process::id()).display())
            })?),
        };
        if server.workers.contains_key(&worker) {
            return Err("another computation in this process is already listening".into());
        }
        server.workers.insert(worker, WorkerSlot::default());
        server.latest_registration = Instant::now();
        Ok(Self(worker))
    }

    /// A reader that has come since the last call. If none has, the next one unparks this thread.
    pub(crate) fn next_reader(&self) -> Option<Arc<UnixStream>> {
        let mut server = lock(&SERVER);
        let slot = server.as_mut()?.workers.get_mut(&self.0)?;
        slot.writer = Some(std::thread::current());
        slot.reader = slot.reader.take().filter(|_| std::mem::take(&mut slot.is_new));
        slot.reader.clone()
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut server = lock(&SERVER);
        let is_last = |server: &mut Server| {
            server.workers.remove(&self.0);
            server.workers.is_empty()
        };
        if server.take_if(is_last).is_some() {
            let path = socket_path(std::process::id());
            // The thread that accepts finds the server gone once it is woken.
            let _ = UnixStream::connect(&path);
            let _ = std::fs::remove_file(path);
        }
    }
}

impl Server {
    fn open() -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder())?;
        check_private(&folder())?;
        let path = socket_path(std::process::id());
        // A process that had this id and was killed may have left its socket.
        let _ = std::fs::remove_file(&path);
        let listener = Arc::new(UnixListener::bind(path)?);
        let accepting = Arc::clone(&listener);
        system::spawn("tautline-listen", move || accept(&accepting))?;
        Ok(Self { listener, workers: BTreeMap::new(), latest_registration: Instant::now() })
    }
}

fn accept(listener: &Arc<UnixListener>) {
    for socket in listener.incoming() {
        let start_up = match &*lock(&SERVER) {
            Some(server) if Arc::ptr_eq(&server.listener, listener) => {
                START_UP.saturating_sub(server.latest_registration.elapsed())
            }
            _ => return,
        };
        std::thread::sleep(if socket.is_ok() { start_up } else { START_UP });
        // A reader that breaks off the handshake only loses its own connection.
        let _ = socket.and_then(admit);
    }
}

fn admit(mut socket: UnixStream) -> io::Result<()> {
    let workers: Vec<_> =
        lock(&SERVER).iter().flat_map(|server| server.workers.keys()).map(u64::to_string).collect();
    socket.set_write_timeout(Some(HANDSHAKE_TIMEOUT))?;
    socket.write_all(format!("{}\n", workers.join(" ")).as_bytes())?;
    socket.set_write_timeout(None)?;
    let worker: u64 = read_line(&socket)?.trim().parse().map_err(io::Error::other)?;
    if let Some(slot) = lock(&SERVER).as_mut().and_then(|server| server.workers.get_mut(&worker)) {
        if let Some(earlier) = slot.reader.replace(Arc::new(socket)) {
            // This also frees a writer that is stuck on a reader that has stopped.
            let _ = earlier.shutdown(Shutdown::Both);
        }
        slot.is_new = true;
        slot.writer.iter().for_each(Thread::unpark);
    }
    Ok(())
}
