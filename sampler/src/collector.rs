//! The thread that empties the kernel's buffers. It does nothing slow, or they would overflow.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use tautline_logformat::code::Location;
use tautline_logformat::recording::Header;

use crate::kernel::Threads;
use crate::round::Round;

/// The longest time between two rounds.
const LONGEST_PAUSE: Duration = Duration::from_millis(25);

pub enum Request {
    Follow(Box<Header>),
    Quote(Vec<Location>),
}

/// Sends rounds to `outbox` until `inbox` is closed.
pub fn run(inbox: &Receiver<Request>, outbox: &SyncSender<Round>) {
    let (mut threads, mut followed) = (Threads::default(), HashSet::default());
    let (mut round, mut due) = (Round::default(), Instant::now());
    loop {
        let request = inbox.recv_timeout(due.saturating_duration_since(Instant::now()));
        let is_last = matches!(request, Err(RecvTimeoutError::Disconnected));
        match request {
            Ok(Request::Follow(header)) => {
                if header.thread.is_some() && followed.insert(header.worker) {
                    // If the worker can be sampled, the same round replaces this promise.
                    round.complete_until.push((header.worker, u64::MAX));
                    threads.follow(&header, &mut round);
                    due = Instant::now();
                }
            }
            Ok(Request::Quote(places)) => round.places.extend(places),
            Err(_) => {}
        }
        if is_last || Instant::now() >= due {
            due = Instant::now() + threads.pause().unwrap_or(LONGEST_PAUSE).min(LONGEST_PAUSE);
            threads.drain(&mut round, is_last);
            if outbox.send(std::mem::take(&mut round)).is_err() || is_last {
                return;
            }
        }
    }
}
