//! What the operating system says about the host, the process and a worker's thread.

use std::thread::JoinHandle;

pub use thread_clock::ThreadClock;

#[cfg(unix)]
pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the length passed is within the buffer, and leaves its last zero in place.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(not(unix))]
pub fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}

/// The reading of the clock behind [`std::time::Instant`], in nanoseconds.
#[cfg(unix)]
pub fn monotonic_ns() -> Option<u64> {
    #[cfg(not(target_vendor = "apple"))]
    return read_clock(libc::CLOCK_MONOTONIC);
    #[cfg(target_vendor = "apple")]
    return read_clock(libc::CLOCK_UPTIME_RAW);
}

#[cfg(not(unix))]
pub fn monotonic_ns() -> Option<u64> {
    None
}

#[cfg(unix)]
fn read_clock(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` outlives the call. A clock that no longer exists gives an error.
    let status = unsafe { libc::clock_gettime(clock, &mut time) };
    (status == 0).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// The kernel's id of the calling thread.
#[cfg(target_os = "linux")]
pub fn thread_id() -> Option<u32> {
    // SAFETY: `gettid` takes nothing and cannot fail. C libraries before 2019 lack its wrapper.
    unsafe { libc::syscall(libc::SYS_gettid) }.try_into().ok()
}

#[cfg(not(target_os = "linux"))]
pub fn thread_id() -> Option<u32> {
    None
}

/// Leaves the calling thread about a tenth of a processor that another thread wants too.
pub fn give_way() {
    // Only Linux keeps a niceness for each thread.
    #[cfg(target_os = "linux")]
    if let Some(thread) = thread_id() {
        // SAFETY: both calls take only numbers. If they fail, the thread runs as before.
        unsafe {
            let own = libc::getpriority(libc::PRIO_PROCESS, thread);
            libc::setpriority(libc::PRIO_PROCESS, thread, own + 10);
        }
    }
}

/// Both ends of each of the process's TCP connections. The host's name stands for loopback.
#[cfg(unix)]
pub fn connections() -> Vec<(String, String)> {
    use std::net::{SocketAddr, TcpStream};
    use std::os::fd::FromRawFd;

    /// Timely connects before the program opens much else.
    const MOST_FILES: usize = 4096;

    let host = host_name();
    let name = |end: SocketAddr| match end.ip().to_canonical() {
        address if address.is_loopback() => format!("{host}:{}", end.port()),
        address => format!("{address}:{}", end.port()),
    };
    let ends = |file: std::fs::DirEntry| {
        let descriptor = file.file_name().to_str()?.parse().ok()?;
        // SAFETY: it is never closed, only asked for its addresses, which fails for other files.
        let socket = std::mem::ManuallyDrop::new(unsafe { TcpStream::from_raw_fd(descriptor) });
        Some((name(socket.local_addr().ok()?), name(socket.peer_addr().ok()?)))
    };
    let files = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    files.take(MOST_FILES).filter_map(ends).collect()
}

#[cfg(not(unix))]
pub fn connections() -> Vec<(String, String)> {
    Vec::new()
}

pub fn program_name() -> String {
    let path = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Starts a thread that takes none of the program's signals, and that cannot end the program by
/// writing to a closed socket or past a file size limit.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> std::io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name(name.to_owned()).spawn(|| {
        #[cfg(unix)]
        // SAFETY: `sigfillset` initialises the set, and the mask is this thread's own.
        unsafe {
            let mut all = std::mem::MaybeUninit::uninit();
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), std::ptr::null_mut());
        }
        body();
    })
}

#[cfg(target_os = "linux")]
mod thread_clock {
    use std::fs::File;
    use std::os::unix::fs::FileExt;

    /// The processor time of one thread, which any thread may read.
    pub struct ThreadClock {
        clock: libc::clockid_t,
        schedstat: Option<File>,
    }

    impl ThreadClock {
        pub fn of_this_thread() -> Option<Self> {
            let mut clock = 0;
            // SAFETY: the thread is the calling one, and `clock` outlives the call.
            let status = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
            let schedstat = File::open("/proc/thread-self/schedstat").ok();
            (status == 0).then_some(Self { clock, schedstat })
        }

        /// Nanoseconds spent running.
        pub fn running(&self) -> Option<u64> {
            super::read_clock(self.clock)
        }

        /// Nanoseconds spent ready to run, without a processor.
        pub fn runnable(&self) -> Option<u64> {
            let mut line = [0; 64];
            let length = self.schedstat.as_ref()?.read_at(&mut line, 0).ok()?;
            std::str::from_utf8(&line[..length]).ok()?.split(' ').nth(1)?.parse().ok()
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod thread_clock {
    /// Only Linux tells a thread that sleeps from one that waits for a processor.
    pub enum ThreadClock {}

    impl ThreadClock {
        pub fn of_this_thread() -> Option<Self> {
            None
        }

        pub fn running(&self) -> Option<u64> {
            match *self {}
        }

        pub fn runnable(&self) -> Option<u64> {
            match *self {}
        }
    }
}
