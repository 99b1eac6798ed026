//! A queue to something slow, which never makes the sender wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Instant;

/// Items that may wait. More are dropped, and counted.
const CAPACITY: usize = 256;

pub struct Outlet<T> {
    queue: SyncSender<T>,
    offered: u64,
    delivered: Arc<AtomicU64>,
    /// Disconnects when the thread is done.
    done: Receiver<()>,
}

impl<T: Send + 'static> Outlet<T> {
    /// `deliver` runs on a thread of its own, and says whether the item got there.
    pub fn new(mut deliver: impl FnMut(T) -> bool + Send + 'static) -> Self {
        let (queue, items) = mpsc::sync_channel(CAPACITY);
        let (working, done) = mpsc::channel();
        let delivered = Arc::new(AtomicU64::new(0));
        let count = delivered.clone();
        std::thread::spawn(move || {
            for item in items {
                count.fetch_add(deliver(item).into(), Ordering::Relaxed);
            }
            drop((deliver, working));
        });
        Self { queue, offered: 0, delivered, done }
    }

    /// Says whether there was room.
    pub fn offer(&mut self, item: T) -> bool {
        self.offered += 1;
        self.queue.try_send(item).is_ok()
    }

    /// Waits until `deadline` at most, and returns how many items never got there.
    pub fn close(self, deadline: Instant) -> u64 {
        drop(self.queue);
        let _ = self.done.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        self.offered - self.delivered.load(Ordering::Relaxed)
    }
}
