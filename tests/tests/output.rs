//! A full disk, an unwritable place, a closed pipe and Ctrl-C, for every command that writes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use tautline_tests::rounds::{MS, Rounds};
use tautline_tests::{Running, analyze, binary, cap, eventually, repository, run, tautline};
use tempfile::TempDir;

/// The commands that write one file. Each is run in `datasets`.
const WRITERS: [&str; 11] = [
    "export relay --to jsonl",
    "export relay --to msgpack",
    "export relay --to csv",
    "export relay --to parquet",
    "export relay --to perfetto",
    "export relay --to dot",
    "export relay --to openpmd",
    "report relay",
    "diff relay decoy",
    "diff relay decoy --format json",
    "diff relay decoy --format html",
];

/// The commands that print, and the status of each. A gate's verdict stands if nobody reads it.
const PRINTERS: [(&str, i32); 9] = [
    ("analyze relay --epochs", 0),
    ("analyze relay --epochs --format json", 0),
    ("analyze relay/worker-1.taut --strict", 1),
    ("what-if relay --speedup MiddleLeg=2", 0),
    ("what-if relay --speedup MiddleLeg=2 --format json", 0),
    ("check relay --max-epoch 1ms", 1),
    ("check relay --max-epoch 1ms --format json", 1),
    ("diff skewed-join relay --fail-above 1%", 1),
    ("completions bash", 0),
];

fn command(words: &str) -> Command {
    let mut command = tautline(words.split(' '));
    command.current_dir(repository("datasets"));
    command
}

/// `words`, with a short run of an example for their program.
fn with_program(mut words: Command, epochs: u32) -> Command {
    words.arg("--").arg(binary("relay")).args(["--epochs", &epochs.to_string()]);
    words
}

fn to(words: &str, output: &Path) -> Command {
    let mut command = command(words);
    command.arg("-o").arg(output);
    command
}

/// Every way to print a result, with its status. `folder` is for a recording.
fn printers(folder: &Path) -> Vec<(Command, i32)> {
    let writers = WRITERS.map(|words| (to(words, Path::new("-")), 0));
    let runners = [to("record", folder), command("watch"), command("watch --format json")];
    let runners = runners.map(|words| (with_program(words, 3), 0));
    let printers = PRINTERS.map(|(words, status)| (command(words), status));
    printers.into_iter().chain(writers).chain(runners).collect()
}

/// The exit status and standard error.
fn printing_to(command: &mut Command, stdout: impl Into<Stdio>) -> (Option<i32>, String) {
    let output = command.stdout(stdout).stderr(Stdio::piped()).output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into_owned())
}

/// As on a full disk, a write to any file fails after `bytes`. Pipes have no such limit.
fn on_a_full_disk(command: &mut Command, bytes: u64) -> (Option<i32>, String) {
    printing_to(cap(command, libc::RLIMIT_FSIZE as _, bytes), Stdio::piped())
}

fn files(folder: impl AsRef<Path>) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn a_closed_pipe_is_a_quiet_end_and_keeps_a_verdict() {
    for (mut command, status) in printers(TempDir::new().unwrap().path()) {
        let (_, closed) = std::io::pipe().unwrap();
        let (code, said) = printing_to(&mut command, closed);
        assert!(code == Some(status) && !said.contains("error"), "{command:?}: {code:?}, {said}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_standard_output_is_an_error() {
    for (mut command, _) in printers(TempDir::new().unwrap().path()) {
        let (code, said) = printing_to(&mut command, fs::File::create("/dev/full").unwrap());
        let explains =
            said.contains("cannot write to standard output") && said.contains("No space");
        assert!(code == Some(2) && explains, "{command:?}: {code:?}, {said}");
    }
}

#[test]
fn a_full_disk_leaves_what_was_there() {
    let folder = TempDir::new().unwrap();
    let output = folder.path().join("out.html");
    for words in WRITERS {
        run(&mut to(words, &output)).exits(0);
        let whole = fs::read(&output).unwrap();
        for room in [0, whole.len() - 1] {
            let (code, said) = on_a_full_disk(&mut to(words, &output), room as u64);
            assert!(code == Some(2) && said.contains("too large"), "{words}: {code:?}, {said}");
            assert!(fs::read(&output).unwrap() == whole && files(&folder) == 1, "{words}");
        }
    }
}

#[test]
fn a_recording_that_fills_the_disk_is_kept_as_far_as_it_goes_and_says_so() {
    for words in ["record", "watch"] {
        let folder = TempDir::new().unwrap();
        let (code, said) = on_a_full_disk(&mut with_program(to(words, folder.path()), 250), 30_000);
        assert!(code == Some(0) && said.contains("too large"), "{words}: {code:?}, {said}");
        assert_eq!(analyze(folder.path(), &[])["complete"], false, "{words}");
    }
}

#[test]
fn an_alert_log_that_fills_the_disk_has_whole_lines() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut watch = command("watch --max-stall 1ms --alert-log");
    watch.arg(log.path());
    let (code, said) = on_a_full_disk(&mut with_program(watch, 20), 20_000);
    assert!(code == Some(1) && said.contains("did not reach"), "{code:?}, {said}");
    let logged = fs::read_to_string(log.path()).unwrap();
    assert!(logged.ends_with("}\n"), "{logged}");
    logged.lines().for_each(|line| drop(line.parse::<serde_json::Value>().unwrap()));
}

#[test]
fn a_place_that_cannot_be_written_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let place = file.path().join("under-a-file");
    let runners = ["record", "watch"].map(|words| with_program(to(words, &place), 3));
    let writers = WRITERS.into_iter().chain(["report relay decoy"]).map(|words| to(words, &place));
    for mut command in writers.chain(runners) {
        run(&mut command).refuses(&["cannot", "under-a-file"]);
    }
}

#[test]
fn a_folder_that_got_no_recording_goes_away() {
    let folder = TempDir::new().unwrap();
    for words in ["record", "watch"] {
        run(to(words, &folder.path().join("run")).args(["--", "true"])).refuses(&["nothing"]);
        assert_eq!(files(&folder), 0, "{words}");
    }
}

#[test]
fn a_replaced_file_stays_private() {
    let file = tempfile::NamedTempFile::new().unwrap();
    run(&mut to("report relay", file.path())).exits(0);
    assert_eq!(fs::metadata(file.path()).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn ctrl_c_leaves_no_half_written_file() {
    let trace = Rounds::new(2, &["Map"]).repeat(20_000, |trace, _| trace.work(0, 0, MS, 1)).file();
    let folder = TempDir::new().unwrap();
    let mut export = to("export --to perfetto", &folder.path().join("out"));
    let running = Running::start(export.arg(trace.path()));
    eventually("writing has begun", || (files(&folder) > 0).then_some(()));
    running.signal(libc::SIGINT);
    running.finish().exits(128 + libc::SIGINT);
    assert_eq!(files(&folder), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn an_input_on_standard_input_is_not_replaced() {
    let trace = Rounds::new(1, &["Map"]).repeat(2, |trace, _| trace.work(0, 0, MS, 1)).file();
    let mut export = to("export - --to perfetto", trace.path());
    run(export.stdin(fs::File::open(trace.path()).unwrap())).refuses(&["is an input"]);
}
