//! Gets a worker's records out of the process, on a thread of its own.

mod encoder;
mod writer;

use std::fs::File;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::Thread;
use std::time::Duration;

use tautline_logformat::MAX_WORKERS;
use tautline_logformat::recording::{EXTENSION, Header};

use writer::Writer;

use crate::clock::CLOCK;
use crate::event::Round;
use crate::lines::wait_for_symbols;
use crate::notice::{lock, warn};
use crate::record::{Recorder, WorkerExit};
use crate::settings::{Destination, Settings};
use crate::shape::Shape;
use crate::system::{self, ThreadClock};

/// How long a worker that has ended waits for its writer.
const EXIT_WAIT: Duration = Duration::from_millis(1900);
/// The backlog at which the writer is woken early, while the entries are still in the cache.
const WAKE_AT: usize = 16_384;

/// The worker's end of the writer. Dropping it ends the recording.
pub struct Output {
    recorder: Arc<Mutex<Recorder>>,
    writer: Thread,
    /// Disconnects when the writer is done.
    done: Receiver<()>,
}

impl Output {
    /// Starts the writer for the worker on this thread.
    pub fn start(worker: usize, workers: usize, settings: Settings) -> Result<Self, String> {
        if workers > MAX_WORKERS {
            return Err(format!("the program has more than the limit of {MAX_WORKERS} workers"));
        }
        let mut header = Header::new(worker as u64, workers as u64);
        header.run = settings.run.unwrap_or_default();
        header.program = system::program_name();
        header.host = system::host_name();
        header.pid = std::process::id();
        header.clock = CLOCK.name.clone();
        header.thread = system::thread_id();
        header.monotonic_offset_ns = CLOCK.monotonic_offset_ns;

        let wanted = settings.destination != Some(Destination::Listen);
        let write: Box<dyn FnOnce(Writer) + Send> = match settings.destination {
            Some(Destination::Record(folder)) => {
                let file = create(&folder, worker)?;
                header.connections = system::connections();
                let share = settings.max_bytes.map(|bytes| bytes / workers as u64);
                Box::new(move |writer| writer.record(file, &folder, share))
            }
            Some(Destination::Connect(address)) => {
                header.token = settings.token;
                Box::new(move |writer| writer.connect(&address))
            }
            #[cfg(unix)]
            Some(Destination::Listen) => {
                let registration = crate::listen::Registration::open(worker as u64)?;
                header.token = settings.token;
                Box::new(move |writer| writer.serve(&registration))
            }
            _ => return Err("listening needs Unix sockets, which this system lacks".into()),
        };

        let thread = ThreadClock::of_this_thread().map(Arc::new);
        let recorder =
            Recorder::new((worker, workers), thread.clone(), settings.manual_epochs, wanted);
        let recorder = Arc::new(Mutex::new(recorder));
        let writer = Writer::new(Arc::clone(&recorder), header, thread);
        let (working, done) = mpsc::channel();
        let writer = system::spawn("tautline", move || {
            write(writer);
            drop(working);
        });
        let writer = writer.map_err(|error| format!("cannot start a thread: {error}"))?;
        Ok(Self { recorder, writer: writer.thread().clone(), done })
    }

    pub fn recorder(&self) -> MutexGuard<'_, Recorder> {
        lock(&self.recorder)
    }

    /// See [`Recorder::round`].
    #[inline]
    pub fn round(&self, round: &Round, built: &mut Vec<Shape>) -> bool {
        let mut recorder = self.recorder();
        let before = recorder.backlog();
        let detailed = recorder.round(round, built);
        let wake = before < WAKE_AT && recorder.backlog() >= WAKE_AT;
        drop(recorder);
        if wake {
            self.writer.unpark();
        }
        detailed
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let exit = if std::thread::panicking() { WorkerExit::Panicked } else { WorkerExit::Clean };
        self.recorder().finish(exit);
        self.writer.unpark();
        let is_late = |wait| self.done.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);
        if !is_late(EXIT_WAIT / 2) {
            return;
        }
        // The writer of a short run may be waiting for the operators' lines.
        wait_for_symbols();
        if is_late(EXIT_WAIT / 2) {
            warn("the end of the recording is lost, because it could not be written in 2 seconds");
        }
    }
}

fn create(folder: &Path, worker: usize) -> Result<File, String> {
    let shown = folder.display();
    std::fs::create_dir_all(folder).map_err(|error| format!("cannot create {shown}: {error}"))?;
    let path = folder.join(format!("worker-{worker}.{EXTENSION}"));
    File::create_new(path).map_err(|error| match error.kind() {
        std::io::ErrorKind::AlreadyExists => {
            format!("{shown} already holds a recording. Remove it, or choose another folder.")
        }
        _ => format!("cannot write in {shown}: {error}"),
    })
}
