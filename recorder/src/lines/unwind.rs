//! Copies the worker's return addresses while it builds a channel.
//!
//! Unwinding takes longer than building does. So a server that builds one dataflow again and again
//! is recognised by the channels so far and the depth of its stack, and then only spot-checked.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::symbols::Stack;

/// After a channel has had the same stack this often, it is taken to have it again.
const TRUSTED_AFTER: u64 = 12;
/// A trusted channel is still unwound once in so many times.
const CHECKED_EVERY: u64 = 256;
const MOST_KNOWN: usize = 16_384;
const MOST_FRAMES: usize = 256;

#[derive(Default)]
pub struct Unwinder {
    /// A hash of the channels that the current dataflow has so far.
    so_far: DefaultHasher,
    known: HashMap<u64, Known>,
    /// Each stack that was unwound, and how often.
    stacks: HashMap<Vec<usize>, (Arc<Stack>, u64)>,
}

struct Known {
    stack: Arc<Stack>,
    /// How often it was seen. `None` once different code has built a channel that looks the same.
    times: Option<u64>,
}

impl Unwinder {
    /// The stack on which `channel` is being built, and whether it is a familiar one.
    #[inline(never)]
    pub fn stack(&mut self, channel: impl Hash) -> (Arc<Stack>, bool) {
        let depth = 0_u8;
        (channel, std::ptr::from_ref(&depth).addr()).hash(&mut self.so_far);
        let key = self.so_far.finish();
        if let Some(Known { stack, times: Some(times) }) = self.known.get_mut(&key) {
            *times += 1;
            if *times > TRUSTED_AFTER && *times % CHECKED_EVERY != 0 {
                return (Arc::clone(stack), true);
            }
        }
        let (stack, is_familiar) = self.intern(return_addresses());
        if self.known.len() == MOST_KNOWN {
            self.known.clear();
        }
        let first = || Known { stack: Arc::clone(&stack), times: Some(1) };
        let known = self.known.entry(key).or_insert_with(first);
        known.times.take_if(|_| known.stack.addresses != stack.addresses);
        (stack, is_familiar)
    }

    /// A compiler may copy a loop's body, so that several stacks take turns to build one dataflow.
    /// Those are unwound each time, but each becomes familiar too.
    fn intern(&mut self, addresses: Vec<usize>) -> (Arc<Stack>, bool) {
        if self.stacks.len() == MOST_KNOWN {
            self.stacks.clear();
        }
        let new = |addresses: &Vec<usize>| (Stack::new(addresses.clone()), 0);
        let (stack, times) = self.stacks.entry(addresses).or_insert_with_key(new);
        *times += 1;
        (Arc::clone(stack), *times > TRUSTED_AFTER)
    }

    pub fn start_dataflow(&mut self) {
        self.so_far = DefaultHasher::new();
    }
}

#[inline(never)]
fn return_addresses() -> Vec<usize> {
    let mut addresses = Vec::with_capacity(32);
    let keep = |frame: &backtrace::Frame| {
        addresses.push(frame.ip().addr());
        addresses.len() < MOST_FRAMES
    };
    // SAFETY: the system's unwinder may be used by several threads at once. The safe call would
    // wait for the lock that is held while symbols are read.
    #[cfg(unix)]
    unsafe {
        backtrace::trace_unsynchronized(keep);
    }
    #[cfg(not(unix))]
    backtrace::trace(keep);
    addresses
}
