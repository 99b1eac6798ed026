//! What the operating system says about the host and about a worker's thread.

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
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: `time` outlives the call. The clock of a thread that has ended gives an error.
            let status = unsafe { libc::clock_gettime(self.clock, &mut time) };
            (status == 0).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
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
