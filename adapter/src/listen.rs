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

use crate::{lock, system};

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
struct Hall {
    listener: Arc<UnixListener>,
    seats: BTreeMap<u64, Seat>,
    latest_arrival: Instant,
}

#[derive(Default)]
struct Seat {
    writer: Option<Thread>,
    reader: Option<Arc<UnixStream>>,
    is_new: bool,
}

static HALL: Mutex<Option<Hall>> = Mutex::new(None);

/// One worker's place at the socket.
pub(crate) struct Door(u64);

impl Door {
    pub(crate) fn open(worker: u64) -> Result<Self, String> {
        let mut hall = lock(&HALL);
        let hall = match &mut *hall {
            Some(hall) => hall,
            closed => closed.insert(Hall::open().map_err(|error| {
                format!("cannot listen at {}: {error}", socket_path(std::process::id()).display())
            })?),
        };
        if hall.seats.contains_key(&worker) {
            return Err("another computation in this process is already listening".into());
        }
        hall.seats.insert(worker, Seat::default());
        hall.latest_arrival = Instant::now();
        Ok(Self(worker))
    }

    /// A reader that has come since the last call. If none has, the next one unparks this thread.
    pub(crate) fn next_reader(&self) -> Option<Arc<UnixStream>> {
        let mut hall = lock(&HALL);
        let seat = hall.as_mut()?.seats.get_mut(&self.0)?;
        seat.writer = Some(std::thread::current());
        seat.reader = seat.reader.take().filter(|_| std::mem::take(&mut seat.is_new));
        seat.reader.clone()
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        let mut hall = lock(&HALL);
        let is_last = |hall: &mut Hall| {
            hall.seats.remove(&self.0);
            hall.seats.is_empty()
        };
        if hall.take_if(is_last).is_some() {
            let path = socket_path(std::process::id());
            // The thread that accepts finds the hall gone once it is woken.
            let _ = UnixStream::connect(&path);
            let _ = std::fs::remove_file(path);
        }
    }
}

impl Hall {
    fn open() -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder())?;
        check_private(&folder())?;
        let path = socket_path(std::process::id());
        // A process that had this id and was killed may have left its socket.
        let _ = std::fs::remove_file(&path);
        let listener = Arc::new(UnixListener::bind(path)?);
        let accepting = Arc::clone(&listener);
        system::spawn("tautline-listen", move || accept(&accepting))?;
        Ok(Self { listener, seats: BTreeMap::new(), latest_arrival: Instant::now() })
    }
}

fn accept(listener: &Arc<UnixListener>) {
    for socket in listener.incoming() {
        let start_up = match &*lock(&HALL) {
            Some(hall) if Arc::ptr_eq(&hall.listener, listener) => {
                START_UP.saturating_sub(hall.latest_arrival.elapsed())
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
        lock(&HALL).iter().flat_map(|hall| hall.seats.keys()).map(u64::to_string).collect();
    socket.set_write_timeout(Some(HANDSHAKE_TIMEOUT))?;
    socket.write_all(format!("{}\n", workers.join(" ")).as_bytes())?;
    socket.set_write_timeout(None)?;
    let worker: u64 = read_line(&socket)?.trim().parse().map_err(io::Error::other)?;
    if let Some(seat) = lock(&HALL).as_mut().and_then(|hall| hall.seats.get_mut(&worker)) {
        if let Some(earlier) = seat.reader.replace(Arc::new(socket)) {
            // This also frees a writer that is stuck on a reader that has stopped.
            let _ = earlier.shutdown(Shutdown::Both);
        }
        seat.is_new = true;
        seat.writer.iter().for_each(Thread::unpark);
    }
    Ok(())
}
