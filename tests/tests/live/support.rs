//! A profiler whose output can be read while it runs, and things to connect to it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tautline_logformat::ActivityType::{DataMessage, Processing};
use tautline_logformat::Event;
use tautline_logformat::EventType::{End, Received, Sent, Start};
use tautline_logformat::recording::{Header, Writer};
use tautline_tests::{Running, binary, eventually, free_addresses, tautline};

pub const MS: u64 = 1_000_000;
/// More epochs than any test lasts.
pub const ENDLESS: [&str; 2] = ["--epochs", "1000000000"];

pub struct Profiler(pub Running);

/// What a profiler printed.
pub struct Results {
    pub windows: Vec<Value>,
    pub summary: Value,
    pub lines: Vec<Value>,
    pub stderr: String,
}

/// `tautline COMMAND`, with JSON for its output.
pub fn live(command: &str, flags: &[&str]) -> Command {
    let mut command = tautline([command, "--format", "json"]);
    command.args(flags).env_remove("TAUTLINE_TOKEN");
    command
}

impl Profiler {
    pub fn start(command: &mut Command) -> Self {
        Self(Running::start(command))
    }

    /// One that listens on a free port, and that port.
    pub fn listen(flags: &[&str]) -> (Self, String) {
        let profiler = Self::start(live("watch", flags).args(["--listen", "127.0.0.1:0"]));
        let address = profiler.address();
        (profiler, address)
    }

    pub fn address(&self) -> String {
        self.says("Listening on ").trim_end_matches('.').into()
    }

    /// Waits for `words` on standard error, and returns the rest of their line.
    #[track_caller]
    pub fn says(&self, words: &str) -> String {
        eventually(&format!("it says {words:?}"), || {
            Some(self.0.so_far()[1].split_once(words)?.1.split_once('\n')?.0.to_owned())
        })
    }

    /// The whole lines of one type so far.
    pub fn lines(&self, kind: &str) -> Vec<Value> {
        let [stdout, _] = self.0.so_far();
        let start = format!("{{\"type\":\"{kind}\"");
        let lines = stdout.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.filter(|line| line.starts_with(&start)).map(|line| line.parse().unwrap()).collect()
    }

    /// Waits for a line of one type that passes `test`.
    #[track_caller]
    pub fn prints(&self, kind: &str, test: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("it prints the {kind}"), || {
            std::thread::sleep(std::time::Duration::from_millis(20));
            self.lines(kind).into_iter().find(&test)
        })
    }

    /// Waits until `more` more windows have closed.
    #[track_caller]
    pub fn goes_on(&self, more: usize) {
        let wanted = self.lines("window").len() + more;
        eventually("more windows close", || (self.lines("window").len() >= wanted).then_some(()));
    }

    #[track_caller]
    pub fn leave(self) -> Results {
        self.0.signal(libc::SIGINT);
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Results {
        let finished = self.0.finish().exits(code);
        let lines: Vec<Value> = finished.stdout.lines().map(|line| line.parse().unwrap()).collect();
        let summary = lines.last().unwrap().clone();
        assert_eq!(summary["type"], "summary");
        let windows = lines.iter().filter(|line| line["type"] == "window").cloned().collect();
        Results { windows, summary, lines, stderr: finished.stderr }
    }
}

impl Results {
    /// The windows as `analyze --epochs` lists them.
    pub fn epochs(&self) -> Vec<Value> {
        let mut windows = self.windows.clone();
        for window in &mut windows {
            window.as_object_mut().unwrap().retain(|key, _| key != "type" && key != "complete");
        }
        windows
    }

    /// The message of a problem that must be there.
    #[track_caller]
    pub fn problem(&self, kind: &str) -> &str {
        let problems = &self.summary["problems"];
        let found = problems.as_array().unwrap().iter().find(|problem| problem["kind"] == kind);
        found.unwrap_or_else(|| panic!("no {kind} in {problems}"))["message"].as_str().unwrap()
    }
}

/// An example, with `TAUTLINE` set to `destination`.
pub fn example(name: &str, destination: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(binary(name));
    command.args(arguments).env("TAUTLINE", destination).env_remove("TAUTLINE_TOKEN");
    command
}

/// `paced-source` as two processes of one worker each.
pub fn two_processes(folder: &Path, destination: &str, arguments: &[&str]) -> [Running; 2] {
    let hosts = folder.join("hosts");
    std::fs::write(&hosts, free_addresses(2).join("\n")).unwrap();
    ["0", "1"].map(|process| {
        let mut command = example("paced-source", destination, arguments);
        Running::start(command.args(["-n", "2", "-p", process, "-h"]).arg(&hosts))
    })
}

/// Waits until a process that runs with `TAUTLINE=listen` can be joined, and returns its id.
pub fn listening(program: &Running) -> String {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    let (user, pid) = (unsafe { libc::geteuid() }, program.child.id());
    let socket = format!("/tmp/tautline-{user}/{pid}.sock");
    eventually("the program listens", || Path::new(&socket).exists().then_some(pid.to_string()))
}

pub fn send(address: &str, bytes: &[u8]) -> TcpStream {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.write_all(bytes).unwrap();
    socket
}

/// One of two workers, whose every record the test decides.
pub struct Puppet {
    worker: u64,
    /// How far its clock is ahead.
    pub ahead: u64,
    /// The operator that it runs. At first that has the worker's number.
    pub operator: u64,
    pub writer: Writer<TcpStream>,
}

impl Puppet {
    pub fn connect(address: &str, worker: u64, change: impl FnOnce(&mut Header)) -> Self {
        let mut header = Header::new(worker, 2);
        header.run = "ours".into();
        change(&mut header);
        let writer = Writer::new(send(address, b""), &header).unwrap();
        Self { worker, ahead: 0, operator: worker, writer }
    }

    /// Each epoch takes 10 ms. Worker 0 works for 4, and sends to worker 1, which works for 5.
    pub fn run(&mut self, epochs: std::ops::Range<u64>) {
        for epoch in epochs.clone() {
            let at = |ms, activity, event| {
                Event::new(self.ahead + (epoch * 10 + ms) * MS, activity, event).with_epoch(epoch)
            };
            let work = |ms, event| at(ms, Processing, event).with_operator_id(self.operator);
            let message = |ms, event| {
                at(ms, DataMessage, event)
                    .with_remote_worker(1 - self.worker)
                    .with_correlator_id(epoch)
            };
            let events = match self.worker {
                0 => [work(0, Start), message(4, Sent), work(4, End)],
                _ => [work(4, Start), message(5, Received), work(9, End)],
            };
            events.iter().for_each(|event| self.writer.push(event).unwrap());
        }
        self.writer.watermark(self.ahead + epochs.end * 10 * MS, epochs.end).unwrap();
    }

    pub fn finish(mut self, epochs: std::ops::Range<u64>) {
        self.run(epochs);
        self.writer.goodbye().unwrap();
    }
}

pub fn puppets(address: &str) -> [Puppet; 2] {
    [0, 1].map(|worker| Puppet::connect(address, worker, |_| {}))
}

/// The server's address, and its token.
pub fn server(profiler: &Profiler) -> (String, String) {
    let url = profiler.says("http://");
    let (address, token) = url.trim_end_matches('/').split_once('/').unwrap();
    (address.into(), token.into())
}

pub fn get(address: &str, path: &str, fields: &str) -> (u16, String) {
    let request = format!("GET {path} HTTP/1.1\r\nConnection: close\r\n{fields}\r\n\r\n");
    let mut response = String::new();
    send(address, request.as_bytes()).read_to_string(&mut response).unwrap();
    (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
}
