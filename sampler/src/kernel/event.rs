//! One thread's timer in the kernel, and the ring buffer that its samples arrive in.
//!
//! `man 2 perf_event_open` describes the attributes and the records.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings as perf;

use super::unwinding::{REGISTERS, Snapshot};
use crate::round::PERIOD_NS;

/// How much of the stack each sample copies. A deeper stack loses its outer frames.
const STACK_BYTES: usize = 16 << 10;
/// The memory that all buffers of a run aim for, which is the usual limit on locked memory.
const BUFFERS_BYTES: usize = 8 << 20;
const LARGEST_BUFFER: usize = 2 << 20;
const SMALLEST_BUFFER: usize = 128 << 10;

pub enum Error {
    Open(io::Error),
    Map(io::Error),
}

pub struct Event {
    file: File,
    /// One page of counters, and then the ring.
    memory: MmapRaw,
    ring_bytes: usize,
    /// A record that wraps around the ring's end is put together here.
    joined: Vec<u8>,
    lost: u64,
}

impl Event {
    /// Starts to sample `thread`, which is one of `workers` that share the locked memory.
    pub fn open(thread: u32, workers: u64) -> Result<Self, Error> {
        // Only some users may sample time in system calls, and kernels before 6.0 keep no total of
        // lost samples.
        let file = open(thread, true, true)
            .or_else(|_| open(thread, false, true))
            .or_else(|_| open(thread, true, false))
            .or_else(|_| open(thread, false, false))
            .map_err(Error::Open)?;
        let share = BUFFERS_BYTES / workers.clamp(1, 1024) as usize;
        let mut ring_bytes = 1 << share.clamp(SMALLEST_BUFFER, LARGEST_BUFFER).ilog2();
        loop {
            match MmapOptions::new().len(page_bytes() + ring_bytes).map_raw(&file) {
                Ok(memory) => {
                    return Ok(Self { file, memory, ring_bytes, joined: Vec::new(), lost: 0 });
                }
                Err(_) if ring_bytes > SMALLEST_BUFFER => ring_bytes /= 2,
                Err(error) => return Err(Error::Map(error)),
            }
        }
    }

    /// How long the thread must run to fill the buffer.
    pub fn time_to_fill(&self) -> Duration {
        Duration::from_nanos(PERIOD_NS * (self.ring_bytes / STACK_BYTES) as u64)
    }

    pub fn has_ended(&self) -> bool {
        let mut watched = libc::pollfd { fd: self.file.as_raw_fd(), events: 0, revents: 0 };
        // SAFETY: `watched` is one valid entry, and outlives the call.
        unsafe { libc::poll(&mut watched, 1, 0) };
        watched.revents & libc::POLLHUP != 0
    }

    /// Gives `each` the samples in the buffer, oldest first, and frees their room.
    pub fn drain(&mut self, mut each: impl FnMut(&Snapshot<'_>)) {
        let counters = self.memory.as_mut_ptr().cast::<perf::perf_event_mmap_page>();
        // SAFETY: the mapping begins with this page. Both counters are aligned, and the kernel too
        // reads and writes each of them whole.
        let (head, tail) = unsafe {
            let head = AtomicU64::from_ptr(&raw mut (*counters).data_head);
            (head, AtomicU64::from_ptr(&raw mut (*counters).data_tail))
        };
        let (ring, ring_bytes) = (self.memory.as_ptr().wrapping_add(page_bytes()), self.ring_bytes);
        // SAFETY: every call below stays within the ring and between the tail and the head, where
        // the kernel does not write.
        let bytes = |at: usize, length| unsafe { std::slice::from_raw_parts(ring.add(at), length) };
        let (mut position, end) = (tail.load(Ordering::Relaxed), head.load(Ordering::Acquire));
        while position < end {
            // Records are multiples of 8 bytes, so their 8-byte headers never wrap.
            let at = position as usize % ring_bytes;
            let header = bytes(at, 8);
            let kind = u32::from_ne_bytes([header[0], header[1], header[2], header[3]]);
            let length = usize::from(u16::from_ne_bytes([header[6], header[7]])).max(8);
            let record = if at + length <= ring_bytes {
                bytes(at, length)
            } else {
                self.joined.clear();
                self.joined.extend_from_slice(bytes(at, ring_bytes - at));
                self.joined.extend_from_slice(bytes(0, at + length - ring_bytes));
                &self.joined
            };
            match kind {
                perf::PERF_RECORD_SAMPLE => match snapshot(&record[8..]) {
                    Some(snapshot) => each(&snapshot),
                    None => self.lost += 1,
                },
                perf::PERF_RECORD_LOST => self.lost += word(record, 2).unwrap_or(0),
                _ => {}
            }
            position += length as u64;
            tail.store(position, Ordering::Release);
        }
    }

    /// How many samples have been lost so far.
    ///
    /// The kernel reports a loss only along with the next sample. So at the end its own total is
    /// read as well, which is not done earlier because reading it interrupts the thread.
    pub fn lost(&mut self, has_ended: bool) -> u64 {
        let mut counters = [0; 16];
        if has_ended && self.file.read(&mut counters).is_ok() {
            self.lost = self.lost.max(word(&counters, 1).unwrap_or(0));
        }
        self.lost
    }
}

fn open(thread: u32, in_kernel_too: bool, with_lost_total: bool) -> io::Result<File> {
    let mut attributes = perf::perf_event_attr {
        size: size_of::<perf::perf_event_attr>() as u32,
        type_: perf::PERF_TYPE_SOFTWARE,
        config: perf::PERF_COUNT_SW_CPU_CLOCK.into(),
        sample_type: u64::from(
            perf::PERF_SAMPLE_TIME | perf::PERF_SAMPLE_REGS_USER | perf::PERF_SAMPLE_STACK_USER,
        ),
        read_format: if with_lost_total { perf::PERF_FORMAT_LOST.into() } else { 0 },
        sample_regs_user: REGISTERS.iter().map(|register| 1 << register).sum(),
        sample_stack_user: STACK_BYTES as u32,
        clockid: libc::CLOCK_MONOTONIC,
        ..Default::default()
    };
    attributes.sample_period = PERIOD_NS;
    attributes.set_use_clockid(1);
    attributes.set_exclude_kernel((!in_kernel_too).into());
    attributes.set_exclude_hv(1);
    let flags = perf::PERF_FLAG_FD_CLOEXEC.into();
    let thread = i32::try_from(thread).map_err(|_| io::Error::from_raw_os_error(libc::ESRCH))?;
    // SAFETY: `attributes` outlives the call, and states its own size.
    match unsafe { perf_event_open_sys::perf_event_open(&mut attributes, thread, -1, -1, flags) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the call has just opened this descriptor, and nothing else owns it.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}

/// Reads a sample, which holds the time, the kind of registers, the registers, the room for the
/// stack, that many bytes, and how many of them are filled.
fn snapshot(body: &[u8]) -> Option<Snapshot<'_>> {
    word(body, 1).filter(|&kind| kind == u64::from(perf::PERF_SAMPLE_REGS_ABI_64))?;
    let mut registers = [0; REGISTERS.len()];
    for (index, register) in registers.iter_mut().enumerate() {
        *register = word(body, 2 + index)?;
    }
    let room = word(body, 2 + REGISTERS.len())? as usize;
    let (stack, rest) = body.get(8 * (3 + REGISTERS.len())..)?.split_at_checked(room)?;
    let stack = stack.get(..word(rest, 0).unwrap_or(0) as usize)?;
    Some(Snapshot { time: word(body, 0)?, registers, stack })
}

fn word(bytes: &[u8], index: usize) -> Option<u64> {
    bytes.get(8 * index..)?.first_chunk().copied().map(u64::from_ne_bytes)
}

fn page_bytes() -> usize {
    // SAFETY: the call takes and returns plain integers.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The clock that samples are stamped with.
pub fn monotonic_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` outlives the call.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
