//! What the end-to-end tests share: the real binaries, and ways to read what they print.
//!
//! The binaries must be built first, which `scripts/test` does.

pub mod rounds;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::Value;

/// Far longer than anything should take. It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// A path from the root of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// `tautline`, or one of the examples. `TAUTLINE_BINARIES` names another folder that has them.
pub fn binary(name: &str) -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let beside_the_test = test.parent().and_then(Path::parent).unwrap().into();
    let path =
        std::env::var_os("TAUTLINE_BINARIES").map_or(beside_the_test, PathBuf::from).join(name);
    assert!(path.exists(), "{name} is not built: run `cargo build --workspace` first");
    path
}

/// A `tautline` command with these first arguments.
pub fn tautline<S: AsRef<OsStr>>(arguments: impl IntoIterator<Item = S>) -> Command {
    let mut command = Command::new(binary("tautline"));
    command.args(arguments).env_remove("TAUTLINE").env_remove("CLICOLOR_FORCE");
    command.stdin(Stdio::null());
    command
}

/// Caps one of the command's resources.
pub fn cap(command: &mut Command, resource: i32, limit: u64) -> &mut Command {
    let limit = libc::rlimit { rlim_cur: limit, rlim_max: limit };
    // SAFETY: both calls may be made between `fork` and `exec`.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            if libc::setrlimit(resource as _, &limit) == 0 {
                Ok(())
            } else {
                Err(std::io::Error::last_os_error())
            }
        })
    }
}

/// What a process printed, and how it ended.
#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Checks the exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// The JSON that a successful command printed.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.exits(0).stdout).unwrap()
    }

    /// Checks that there was no result, and that the error says each of `words`.
    #[track_caller]
    pub fn refuses(self, words: &[&str]) {
        let error = self.exits(2).stderr;
        assert!(words.iter().all(|word| error.contains(word)), "not all of {words:?} in: {error}");
    }
}

/// A process that is killed if the test ends first.
pub struct Running {
    pub child: Child,
    outputs: [File; 2],
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let outputs = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let [stdout, stderr] = outputs.each_ref().map(|file| file.try_clone().unwrap());
        Self { child: command.stdout(stdout).stderr(stderr).spawn().unwrap(), outputs }
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: the id is that of a child that has not been waited for.
        assert_eq!(unsafe { libc::kill(self.child.id() as libc::pid_t, signal) }, 0);
    }

    /// What it has printed so far, on standard output and on standard error.
    pub fn so_far(&self) -> [String; 2] {
        self.outputs.each_ref().map(|file| {
            let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
            std::os::unix::fs::FileExt::read_exact_at(file, &mut bytes, 0).unwrap();
            String::from_utf8_lossy(&bytes).into_owned()
        })
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let status = eventually("the process ends", || self.child.try_wait().unwrap());
        let [stdout, stderr] = self.outputs.each_mut().map(|file| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        Finished { status, stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
pub fn run(command: &mut Command) -> Finished {
    Running::start(command).finish()
}

/// `tautline analyze INPUT --format json`, with more flags.
#[track_caller]
pub fn analyze(input: impl AsRef<OsStr>, flags: &[&str]) -> Value {
    run(tautline(["analyze", "--format", "json"]).arg(input).args(flags)).json()
}

/// Records an example in `folder`, and returns the analysis.
#[track_caller]
pub fn record(folder: &Path, example: &str, arguments: &[&str]) -> Value {
    let mut command = tautline(["record", "--format", "json", "-o"]);
    run(command.arg(folder).arg("--").arg(binary(example)).args(arguments)).json()
}

/// Calls `record` to fill `folder`, and again if the system says that other load kept a worker off
/// the processor: such a run really has another bottleneck. The last try counts whatever it says.
pub fn undisturbed(folder: &Path, record: impl Fn(&Path) -> Value) -> Value {
    for _ in 0..4 {
        let analysis = record(folder);
        let starved = |worker: &Value| {
            let time = |field: &str| worker["processor"][field].as_f64().unwrap_or(0.0);
            time("runnable_ns") > 0.08 * time("elapsed_ns")
        };
        if !analysis["worker_details"].as_array().unwrap().iter().any(starved) {
            return analysis;
        }
        std::fs::remove_dir_all(folder).unwrap();
    }
    record(folder)
}

/// The share of the critical path that the operators called `name` have.
pub fn path_share(analysis: &Value, name: &str) -> f64 {
    let operators = analysis["critical_path"]["by_operator"].as_array().unwrap().iter();
    let named = operators.filter(|operator| operator["name"] == name);
    let ns: f64 = named.map(|operator| operator["ns"].as_f64().unwrap()).sum();
    ns / analysis["duration_ns"].as_f64().unwrap()
}

/// The `kind` of each entry of `problems` or `findings`.
pub fn kinds<'a>(analysis: &'a Value, list: &str) -> Vec<&'a str> {
    analysis[list].as_array().unwrap().iter().map(|item| item["kind"].as_str().unwrap()).collect()
}

/// Polls until `check` gives a value.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Keeps the other tests of this file waiting, for one whose result depends on timing.
pub fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

/// Loopback addresses that were free a moment ago.
pub fn free_addresses(count: usize) -> Vec<String> {
    let listeners: Vec<_> = (0..count).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
    listeners.iter().map(|listener| listener.local_addr().unwrap().to_string()).collect()
}
