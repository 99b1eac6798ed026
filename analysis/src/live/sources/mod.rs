//! The ways in: a port that workers connect to, and the socket of a process that listens.
//!
//! Each connection has a thread, which decodes it and hands the records to the [`Intake`].

mod blocks;
mod lines;

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
pub use blocks::BlockStream;
pub use lines::LineStream;
use socket2::{SockRef, TcpKeepalive};
use tautline_logformat::recording::MAGIC;

use super::intake::Intake;

const MOST_CONNECTIONS: usize = 2048;
/// The most connections that have not said yet who they are. Others wait for their turn.
const MOST_UNIDENTIFIED: usize = 64;
/// How long a connection has to say who it is, and in how many bytes.
const GREETING_TIME: Duration = Duration::from_secs(5);
const GREETING_BYTES: usize = 256 << 10;
/// The pause between keep-alive probes. A machine that is gone cannot close its connections, so
/// they are closed once it has left six probes unanswered.
const PROBE: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(10);

/// Takes connections in the background, for as long as the process lasts.
pub fn listen(listener: TcpListener, intake: Arc<Intake>) {
    thread::spawn(move || {
        let count = ConnectionCount::default();
        loop {
            if count.is_full() {
                thread::sleep(ACCEPT_PAUSE);
            } else if let Err(error) = accept(&listener, &count, &intake) {
                intake.complain(format!("cannot take a connection: {error}"));
                thread::sleep(ACCEPT_PAUSE);
            }
        }
    });
}

/// Counts connections. Each holds a clone of `open`, and of `unidentified` until it is let in.
#[derive(Clone, Default)]
struct ConnectionCount {
    open: Arc<()>,
    unidentified: Arc<()>,
}

impl ConnectionCount {
    fn is_full(&self) -> bool {
        Arc::strong_count(&self.unidentified) > MOST_UNIDENTIFIED
            || Arc::strong_count(&self.open) > MOST_CONNECTIONS
    }
}

fn accept(listener: &TcpListener, count: &ConnectionCount, intake: &Arc<Intake>) -> io::Result<()> {
    let (socket, peer) = listener.accept()?;
    let (ConnectionCount { open, unidentified }, intake) = (count.clone(), intake.clone());
    thread::Builder::new().spawn(move || {
        if let Err(error) = serve(socket, unidentified, &intake) {
            intake.complain(format!("closed a connection from {}: {error:#}", peer.ip()));
        }
        drop(open);
    })?;
    Ok(())
}

/// Joins a process that runs with `TAUTLINE=listen`.
pub fn attach(pid: u32, intake: &Arc<Intake>) -> Result<()> {
    let sockets = match tautline_recorder::listen::connect(pid) {
        Ok(sockets) => sockets,
        Err(error) => match error.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => bail!(
                "it is not listening. It must be your own, run with TAUTLINE=listen, and call \
                 tautline_timely::attach(worker)"
            ),
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                bail!("it does not answer; is it stopped?")
            }
            _ => return Err(error.into()),
        },
    };
    for socket in sockets {
        let control = socket.try_clone()?;
        control.set_read_timeout(Some(GREETING_TIME))?;
        let stream = BlockStream::admit(socket, intake)?;
        control.set_read_timeout(None)?;
        let intake = intake.clone();
        thread::Builder::new().spawn(move || {
            if let Err(error) = stream.read() {
                intake.complain(format!("left process {pid}: {error:#}"));
            }
        })?;
    }
    Ok(())
}

fn serve(socket: TcpStream, unidentified: Arc<()>, intake: &Arc<Intake>) -> Result<()> {
    let probes = TcpKeepalive::new().with_time(PROBE).with_interval(PROBE).with_retries(6);
    SockRef::from(&socket).set_tcp_keepalive(&probes)?;
    let allowance = Cell::new(Some((Instant::now() + GREETING_TIME, GREETING_BYTES)));
    let mut input =
        BufReader::with_capacity(1 << 16, Greeting { socket: &socket, allowance: &allowance });
    let welcome = || {
        allowance.set(None);
        drop(unidentified);
        socket.set_read_timeout(None)
    };
    match input.fill_buf().context("it sent nothing")?.first() {
        // A connection that sends nothing only checks whether the port is open.
        None => Ok(()),
        Some(&first) if first == MAGIC[0] => {
            let stream = BlockStream::admit(input, intake)?;
            welcome()?;
            stream.read()
        }
        Some(_) => {
            let stream = LineStream::admit(input, intake)?;
            welcome()?;
            stream.read()
        }
    }
}

/// A socket that has a deadline and a number of bytes, until its allowance is lifted.
struct Greeting<'a> {
    socket: &'a TcpStream,
    allowance: &'a Cell<Option<(Instant, usize)>>,
}

impl Read for Greeting<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some((deadline, bytes)) = self.allowance.get() else { return self.socket.read(buffer) };
        let spent = || io::Error::other("it did not say who it is within 5 seconds and 256 KiB");
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() || bytes == 0 {
            return Err(spent());
        }
        self.socket.set_read_timeout(Some(left))?;
        let read = self.socket.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => spent(),
            _ => error,
        })?;
        self.allowance.set(Some((deadline, bytes.saturating_sub(read))));
        Ok(read)
    }
}
