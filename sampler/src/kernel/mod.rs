//! Sampling threads through Linux's `perf_event_open`.

mod event;
mod process;
mod unwinding;

use std::collections::hash_map::Entry;
use std::io;
use std::time::Duration;

use event::Event;
use foldhash::HashMap;
use process::{Binaries, Process, Whereabouts};
use tautline_logformat::code::Lost;
use tautline_logformat::recording::Header;

use crate::round::{Round, Unwound};

/// How long a sample may take from its timestamp to the buffer.
const DELIVERY_NS: u64 = 2_000_000;

const ELSEWHERE: &str = "Workers on another machine or in a container were not sampled. Run \
    tautline record beside them to see what runs inside their operators.";

/// The threads that are being sampled.
#[derive(Default)]
pub struct Threads {
    threads: Vec<Thread>,
    processes: HashMap<u32, Process>,
    binaries: Binaries,
}

struct Thread {
    worker: u64,
    pid: u32,
    monotonic_offset_ns: u64,
    event: Event,
    reported_lost: u64,
}

impl Threads {
    pub fn follow(&mut self, header: &Header, round: &mut Round) {
        let Some((thread, monotonic_offset_ns)) = header.thread.zip(header.monotonic_offset_ns)
        else {
            return;
        };
        match process::whereabouts(header, thread) {
            Whereabouts::Here => {}
            Whereabouts::Ended => return,
            Whereabouts::Elsewhere => return round.missing.push(ELSEWHERE.into()),
        }
        let event = Event::open(thread, header.workers);
        if let Entry::Vacant(entry) = self.processes.entry(header.pid) {
            entry.insert(Process::new(header.pid)).load(&mut self.binaries, round);
        }
        match event {
            Ok(event) => self.threads.push(Thread {
                worker: header.worker,
                pid: header.pid,
                monotonic_offset_ns,
                event,
                reported_lost: 0,
            }),
            Err(event::Error::Open(error)) if error.raw_os_error() == Some(libc::ESRCH) => {}
            Err(error) => round.missing.push(refusal(&error, paranoia())),
        }
    }

    /// The pause between rounds in which no buffer fills by more than a quarter.
    pub fn pause(&self) -> Option<Duration> {
        self.threads.iter().map(|thread| thread.event.time_to_fill() / 4).min()
    }

    /// Moves the samples that have been taken into `round`, and lets go of threads that have ended.
    pub fn drain(&mut self, round: &mut Round, is_last: bool) {
        let now = event::monotonic_ns().saturating_sub(DELIVERY_NS);
        self.threads.retain_mut(|thread| {
            let Some(process) = self.processes.get_mut(&thread.pid) else { return false };
            let has_ended = is_last || thread.event.has_ended();
            let (worker, offset) = (thread.worker, thread.monotonic_offset_ns);
            thread.event.drain(|sample| {
                let timestamp = sample.time.saturating_add(offset);
                let addresses = process.unwind(sample, &mut self.binaries, round);
                round.samples.push(Unwound { worker, timestamp, addresses });
            });
            let lost = thread.event.lost(has_ended);
            if lost > std::mem::replace(&mut thread.reported_lost, lost) {
                round.lost.push(Lost::new(worker, lost));
            }
            let until = if has_ended { u64::MAX } else { now.saturating_add(offset) };
            round.complete_until.push((worker, until));
            !has_ended
        });
    }
}

/// The kernel's `perf_event_paranoid` setting. Above 2, only root may sample.
fn paranoia() -> Option<i32> {
    std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").ok()?.trim().parse().ok()
}

/// Says why a thread cannot be sampled, and what would allow it.
fn refusal(error: &event::Error, paranoia: Option<i32>) -> String {
    let is_denied = |error: &io::Error| error.kind() == io::ErrorKind::PermissionDenied;
    let (cause, remedy) = match error {
        event::Error::Open(error) if is_denied(error) && paranoia > Some(2) => {
            (error, "Allow it with: sudo sysctl kernel.perf_event_paranoid=2")
        }
        event::Error::Open(error) if error.raw_os_error() == Some(libc::EMFILE) => {
            (error, "Raise the limit on open files, with ulimit -n.")
        }
        event::Error::Open(error) => (
            error,
            "Run as the program's user with kernel.perf_event_paranoid at most 2, and give a \
             container --cap-add PERFMON.",
        ),
        event::Error::Map(error) => (error, "Raise the limit on locked memory, with ulimit -l."),
    };
    format!("The kernel refused to sample stacks: {cause}. {remedy}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_names_its_setting() {
        let open = |code| event::Error::Open(io::Error::from_raw_os_error(code));
        let map = event::Error::Map(io::Error::from_raw_os_error(libc::EPERM));
        assert!(
            refusal(&open(libc::EACCES), Some(4)).contains("sysctl kernel.perf_event_paranoid")
        );
        assert!(refusal(&open(libc::EPERM), Some(2)).contains("--cap-add PERFMON"));
        assert!(refusal(&open(libc::EMFILE), Some(4)).contains("ulimit -n"));
        assert!(refusal(&map, Some(2)).contains("ulimit -l"));
    }
}
