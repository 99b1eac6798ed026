//! The writer's thread: takes what the worker has queued, at a steady period, and writes it.

use std::fs::File;
use std::io::{self, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread::park_timeout;
use std::time::{Duration, Instant};

use tautline_logformat::recording::Header;
use tautline_logformat::sample::{Cpu, Reading};

use super::encoder::{Encoder, Failure, Position};
use crate::clock::CLOCK;
use crate::notice::{lock, warn};
use crate::record::{Batch, Entry, Loss, Recorder, WorkerExit};
use crate::system::ThreadClock;

const FILE_PERIOD: Duration = Duration::from_millis(100);
const SOCKET_PERIOD: Duration = Duration::from_millis(20);
const SURVEY_NS: u64 = 95_000_000;
const RETRY: Duration = Duration::from_millis(100);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// How long a program that has ended keeps trying a listener that it never reached.
const LAST_CHANCE: Duration = Duration::from_secs(1);

pub struct Writer {
    recorder: Arc<Mutex<Recorder>>,
    header: Header,
    position: Position,
    batch: Batch,
    thread: Option<Arc<ThreadClock>>,
    /// The time of the latest survey, and the thread's totals then.
    surveyed: (u64, Option<u64>, Option<u64>),
}

impl Writer {
    pub fn new(
        recorder: Arc<Mutex<Recorder>>,
        header: Header,
        thread: Option<Arc<ThreadClock>>,
    ) -> Self {
        let (position, batch) = Default::default();
        let mut writer =
            Self { recorder, header, position, batch, thread, surveyed: (0, None, None) };
        writer.cpu(CLOCK.now());
        writer
    }

    /// Writes to a file. After an error it keeps trying, since a full disk may get room again.
    pub fn record(mut self, file: File, folder: &Path, cap: Option<u64>) {
        let complain = |what: &str, error: io::Error| {
            warn(&format!("{what}, because {} cannot be written: {error}", folder.display()));
        };
        match Encoder::new(file, &self.header, cap) {
            Err(error) => complain("not recording", error),
            Ok(mut stream) => loop {
                match self.pump(&mut stream, FILE_PERIOD) {
                    Ok(()) => break,
                    Err(Failure::Capped) => {
                        warn("the recording has reached its size cap, and stops here");
                        if let Err(error) = stream.close_at_cap(&mut self.position) {
                            complain("the end of the recording is lost", error);
                        }
                        break;
                    }
                    Err(Failure::Io(error)) if self.batch.exit.is_some() => {
                        let records = self.position.loss.map_or(0, |loss| loss.records);
                        let worker = self.header.worker;
                        break complain(&format!("worker {worker} lost {records} records"), error);
                    }
                    Err(Failure::Io(error)) => {
                        complain("records are being dropped", error);
                        park_timeout(RETRY);
                        self.restart();
                    }
                }
            },
        }
        lock(&self.recorder).pause();
    }

    /// Writes to a listener, and connects again whenever that fails.
    pub fn connect(mut self, address: &str) {
        let mut ended_at = None;
        loop {
            let has_ended = lock(&self.recorder).has_ended();
            let error = match dial(address) {
                Err(error) => error,
                Ok(socket) => {
                    // The first reader gets the run from its start, if all of it is still here.
                    if self.header.part > 0 || lock(&self.recorder).has_lost() {
                        self.restart();
                    }
                    let Err(error) = self.send(socket) else { return };
                    self.header.part += 1;
                    error
                }
            };
            if has_ended {
                let waited = ended_at.get_or_insert_with(Instant::now).elapsed();
                if self.header.part > 0 || waited > LAST_CHANCE {
                    return warn(&format!("records could not be sent to {address}: {error}"));
                }
            }
            park_timeout(RETRY);
        }
    }

    /// Writes to each reader that attaches, and lets the worker off in between.
    #[cfg(unix)]
    pub fn serve(mut self, registration: &crate::listen::Registration) {
        while !lock(&self.recorder).has_ended() {
            let Some(socket) = registration.next_reader() else {
                std::thread::park();
                continue;
            };
            // Nothing is missing from a stream that begins only now.
            lock(&self.recorder).restart();
            self.position.loss = None;
            self.cpu(CLOCK.now());
            // An error means that the reader has left, as it may.
            let _ = self.send(&*socket);
            let _ = socket.shutdown(std::net::Shutdown::Both);
            lock(&self.recorder).pause();
            self.batch = Batch::default();
        }
    }

    fn restart(&mut self) {
        self.position.loss = Loss::join(self.position.loss, lock(&self.recorder).restart());
    }

    fn send(&mut self, socket: impl Write) -> io::Result<()> {
        match self.pump(&mut Encoder::new(socket, &self.header, None)?, SOCKET_PERIOD) {
            Err(Failure::Io(error)) => Err(error),
            Ok(()) | Err(Failure::Capped) => Ok(()),
        }
    }

    /// Writes until the worker ends or the stream fails.
    fn pump(&mut self, stream: &mut Encoder<impl Write>, period: Duration) -> Result<(), Failure> {
        let mut due = Instant::now();
        loop {
            self.take();
            let written = stream.write(&self.batch.entries, &mut self.position);
            let written = written.and_then(|()| {
                let now = Instant::now();
                if now < due && self.batch.loss.is_none() && self.batch.exit.is_none() {
                    return Ok(());
                }
                due = now + period;
                let watermark = self.batch.watermark.filter(|_| self.batch.exit.is_none());
                stream.flush(watermark, &mut self.position)
            });
            self.position.loss = Loss::join(self.position.loss, self.batch.loss);
            written?;
            if let Some(exit) = self.batch.exit {
                stream.gap(&mut self.position)?;
                stream.finish_lines(&mut self.position)?;
                stream.flush(None, &mut self.position)?;
                // Without a goodbye, the analysis reports the worker as lost.
                if exit == WorkerExit::Clean {
                    stream.goodbye()?;
                }
                return Ok(());
            }
            if self.batch.loss.is_none() {
                park_timeout(due.saturating_duration_since(Instant::now()));
            }
        }
    }

    fn take(&mut self) {
        self.batch.entries.clear();
        let mut recorder = lock(&self.recorder);
        let now = recorder.sample_time();
        let survey = now >= self.surveyed.0 + SURVEY_NS || recorder.has_ended();
        if survey {
            recorder.survey(now);
        }
        recorder.take(&mut self.batch);
        drop(recorder);
        if survey && let Some(cpu) = self.cpu(now) {
            self.batch.entries.push(Entry::Sample(now, Box::new(Reading::Cpu(cpu))));
        }
    }

    /// The worker thread's use of the processor since the previous call.
    fn cpu(&mut self, now: u64) -> Option<Cpu> {
        let thread = self.thread.as_deref();
        let (running, runnable) =
            (thread.and_then(ThreadClock::running), thread.and_then(ThreadClock::runnable));
        let earlier = std::mem::replace(&mut self.surveyed, (now, running, runnable));
        let mut cpu = Cpu::default();
        cpu.elapsed_ns = now.checked_sub(earlier.0).filter(|&elapsed| elapsed > 0)?;
        cpu.running_ns = running?.saturating_sub(earlier.1?).min(cpu.elapsed_ns);
        cpu.runnable_ns = runnable.zip(earlier.2).map(|(now, then)| now.saturating_sub(then));
        Some(cpu)
    }
}

fn dial(address: &str) -> io::Result<TcpStream> {
    let mut error = io::Error::other("the name has no address");
    for address in address.to_socket_addrs()? {
        match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT) {
            Ok(socket) => return socket.set_nodelay(true).map(|()| socket),
            Err(latest) => error = latest,
        }
    }
    Err(error)
}
