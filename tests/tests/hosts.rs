//! Programs on several hosts, and analyses on several processes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tautline_logformat::recording::{Decoder, Header, Item, Reader, Writer};
use tautline_tests::rounds::{MS, Rounds};
use tautline_tests::{
    Running, alone, analyze, binary, free_addresses, kinds, record, run, tautline,
};

fn hostfile(folder: &Path) -> PathBuf {
    let path = folder.join("hosts");
    fs::write(&path, free_addresses(2).join("\r\n")).unwrap();
    path
}

fn process(index: usize, hosts: &Path, input: &Path, flags: &[&str]) -> Running {
    let mut command =
        tautline(["analyze", "--format", "json", "--epochs", "--processes", "2", "--process"]);
    Running::start(
        command.arg(index.to_string()).arg("--hostfile").arg(hosts).arg(input).args(flags),
    )
}

/// Records `skewed-join` as two processes, each with a command and a folder of its own.
fn record_on_two_hosts(folder: &Path, flags: &[&str]) -> [PathBuf; 2] {
    fs::create_dir_all(folder).unwrap();
    let hosts = folder.join("hosts");
    fs::write(&hosts, free_addresses(2).join("\n")).unwrap();
    let folders = [0, 1].map(|index| folder.join(format!("host-{index}")));
    let start = |index: usize| {
        let mut command = tautline(["record", "-o"]);
        command.arg(&folders[index]).arg("--").arg(binary("skewed-join")).args(flags);
        Running::start(command.args(["-n", "2", "-p", &index.to_string(), "-h"]).arg(&hosts))
    };
    for running in [start(0), start(1)] {
        running.finish().exits(0);
    }
    folders
}

/// Copies worker 1's recording as a host whose clock is `offset_ns` ahead would have written it.
fn on_another_clock(from: &Path, offset_ns: i64) -> PathBuf {
    copy(from, offset_ns, |_| {})
}

/// Copies it as a host behind a proxy would have written it.
fn behind_a_proxy(from: &Path) -> PathBuf {
    copy(from, 2, |header| header.connections = vec![("far:4000".into(), "proxy:2101".into())])
}

fn copy(from: &Path, offset_ns: i64, change: impl FnOnce(&mut Header)) -> PathBuf {
    let to = from.with_extension(offset_ns.to_string());
    fs::create_dir(&to).unwrap();
    let mut reader = Reader::new(File::open(from.join("worker-1.taut")).unwrap()).unwrap();
    let mut header = reader.header().clone();
    (header.host, header.clock) = ("far".into(), "far".into());
    change(&mut header);
    let mut writer = Writer::new(File::create(to.join("worker-1.taut")).unwrap(), &header).unwrap();
    let (mut decoder, mut events, mut samples) = (Decoder::new(1), Vec::new(), Vec::new());
    while let Some(item) = reader.next_item().unwrap() {
        match item {
            Item::Facts(facts) => facts.iter().for_each(|fact| writer.fact(fact).unwrap()),
            Item::Records(block) => decoder.decode(&block, &mut events, &mut samples).unwrap(),
            _ => {}
        }
        for mut sample in samples.drain(..) {
            sample.timestamp = sample.timestamp.wrapping_add_signed(offset_ns);
            writer.sample(&sample).unwrap();
        }
        for mut event in events.drain(..) {
            event.timestamp = event.timestamp.wrapping_add_signed(offset_ns);
            writer.push(&event).unwrap();
        }
    }
    writer.goodbye().unwrap();
    to
}

#[test]
fn threads_and_processes_give_identical_json() {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("run");
    record(&input, "bfs", &["-w3", "--epochs", "150"]);
    let with_threads = |threads| {
        run(tautline(["analyze", "--format", "json", "--epochs", "--threads", threads]).arg(&input))
            .exits(0)
            .stdout
    };
    let expected = with_threads("1");
    assert!(serde_json::from_str::<Value>(&expected).unwrap()["records"].as_u64() > Some(100_000));
    assert!(with_threads("4") == expected);

    // Process 1 has only its own worker's file.
    let (share, hosts) = (folder.path().join("share"), hostfile(folder.path()));
    fs::create_dir_all(share.join("stacks")).unwrap();
    for file in
        ["worker-1.taut", "stacks/worker-1.taut"].iter().filter(|it| input.join(it).exists())
    {
        fs::rename(input.join(file), share.join(file)).unwrap();
    }
    let follower = process(1, &hosts, &share, &[]);
    assert!(process(0, &hosts, &input, &["--threads", "2"]).finish().exits(0).stdout == expected);
    assert_eq!(follower.finish().exits(0).stdout, "");
}

/// Writes the lines of a run of four workers into two files. `is_first` divides its records.
fn divided(folder: &Path, is_first: impl Fn(&Value) -> bool) -> [PathBuf; 2] {
    let mut trace = Rounds::new(4, &["Map"]).repeat(10, |trace, epoch| {
        (0..4).for_each(|worker| trace.work(worker, 0, (1 + (epoch + worker as u64) % 5) * MS, 1));
    });
    trace.lines.insert(0, json!({"fact": {"worker": {"worker": 2, "name": "third"}}}));
    [true, false].map(|first| {
        let path = folder.join(format!("{first}.jsonl"));
        let is_own = |line: &&Value| first == (line["local_worker"].is_null() || is_first(line));
        let lines = trace.lines.iter().filter(is_own).map(|line| format!("{line}\n"));
        fs::write(&path, lines.collect::<String>()).unwrap();
        path
    })
}

#[test]
fn each_process_can_have_its_own_workers_json_lines() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = divided(folder.path(), |line| line["local_worker"].as_u64() < Some(2));
    let text = fs::read_to_string(&second).unwrap();
    fs::write(&second, text + "{\"unheard_of\": 1}\n").unwrap();
    let expected = analyze(folder.path(), &["--epochs"]);
    assert_eq!(kinds(&expected, "problems"), ["unknown_event"]);

    let hosts = hostfile(folder.path());
    let follower = process(1, &hosts, &second, &[]);
    assert_eq!(process(0, &hosts, &first, &[]).finish().json(), expected);
    follower.finish().exits(0);
}

#[test]
fn processes_with_different_records_for_one_worker_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = divided(folder.path(), |line| line["epoch"].as_u64() < Some(5));
    let hosts = hostfile(folder.path());
    for running in [process(1, &hosts, &second, &[]), process(0, &hosts, &first, &[])] {
        let error = running.finish().exits(2).stderr;
        assert!(error.contains("have different records for worker 0"), "{error}");
    }
}

#[test]
fn process_0_decides_whether_repeated_dataflows_are_summed() {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("run");
    record(&input, "dataflow-churn", &["--epochs", "20"]);
    for (own, others) in [(&["--each-dataflow"][..], &[][..]), (&[], &["--each-dataflow"])] {
        let hosts = hostfile(folder.path());
        let follower = process(1, &hosts, &input, others);
        let together = process(0, &hosts, &input, own).finish().json();
        follower.finish().exits(0);
        assert!(together == analyze(&input, &[&["--epochs"], own].concat()), "{own:?}");
    }
}

#[test]
fn a_peer_that_never_comes_fails_or_dies_gives_an_error() {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let (case, hosts) =
        (tautline_tests::repository("tests/cases/relay.jsonl"), hostfile(folder.path()));
    for index in 0..2 {
        let missing = format!("analysis process {}", 1 - index);
        process(index, &hosts, &case, &["--peer-timeout", "300ms"])
            .finish()
            .refuses(&[&missing, "did not come"]);
    }

    let failing = process(1, &hosts, &folder.path().join("nowhere"), &[]);
    process(0, &hosts, &case, &[]).finish().refuses(&["analysis process 1 failed", "nowhere"]);
    failing.finish().exits(2);

    // The peer is connected, and still waits for its input, when the signal comes.
    let pipe = folder.path().join("pipe");
    run(std::process::Command::new("mkfifo").arg(&pipe)).exits(0);
    for signal in [libc::SIGKILL, libc::SIGSTOP] {
        let (leader, peer) =
            (process(0, &hosts, &case, &["--peer-timeout", "3s"]), process(1, &hosts, &pipe, &[]));
        let _open = File::options().write(true).open(&pipe).unwrap();
        peer.signal(signal);
        leader.finish().refuses(&["lost the connection to analysis process 1"]);
    }
}

#[test]
fn a_clock_that_is_seconds_off_is_corrected() {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let [near, far] = record_on_two_hosts(folder.path(), &[]);
    for offset_ns in [3_000_000_000, -5_000_000_000, 7_200_000_000_000] {
        let far = on_another_clock(&far, offset_ns);
        let analysis = analyze(&near, &[far.to_str().unwrap()]);
        assert_eq!(kinds(&analysis, "problems"), ["clock_skew"], "{}", analysis["problems"]);
        assert_eq!(analysis["critical_path"]["by_operator"][0]["name"], "SkewedJoin");
        // Worker 0 may still have the most time, if its process started a second late.
        let operators = analysis["operators"].as_array().unwrap();
        let join = operators.iter().find(|it| it["name"] == "SkewedJoin").unwrap();
        assert_eq!(join["by_worker"][0]["worker"], 1, "{join}");
        assert!(join["by_worker"][0]["path_ns"].as_u64() > Some(300_000_000), "{join}");
        let shift = &analysis["clock_shifts"][1];
        assert!(
            shift["host"] == "far"
                && (shift["offset_ns"].as_i64().unwrap() + offset_ns).abs() < 5_000_000,
            "{shift}"
        );

        let as_they_are = analyze(&near, &[far.to_str().unwrap(), "--no-clock-correction"]);
        assert!(as_they_are["duration_ns"].as_u64() > Some(offset_ns.unsigned_abs()));
        assert_eq!(as_they_are["clock_shifts"], Value::Array(vec![]));
    }
}

#[test]
fn folders_from_different_runs_are_refused_by_name() {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let [first, _] = record_on_two_hosts(&folder.path().join("monday"), &[]);
    let [_, second] = record_on_two_hosts(&folder.path().join("tuesday"), &[]);
    // Monday's run id may have been used again, on the same host or on another.
    let monday = Reader::new(File::open(first.join("worker-0.taut")).unwrap()).unwrap();
    let Header { run: id, clock, .. } = monday.header();
    let reused = copy(&second, 3, |header| header.run = id.clone());
    let reused_here = copy(&second, 4, |it| (it.run, it.clock) = (id.clone(), clock.clone()));
    for second in [&on_another_clock(&second, 1), &second, &reused, &reused_here] {
        run(tautline(["analyze"]).arg(&first).arg(second)).refuses(&["monday", "tuesday", "run"]);
    }

    let hosts = hostfile(folder.path());
    let follower = process(1, &hosts, &second, &[]);
    process(0, &hosts, &first, &[]).finish().refuses(&["monday", "tuesday", "different run"]);
    follower.finish().exits(2);
    let follower = process(1, &hosts, &first, &[]);
    process(0, &hosts, &second, &[]).finish().refuses(&["monday", "tuesday", "different run"]);
    follower.finish().exits(2);
}

#[test]
fn behind_a_proxy_the_messages_tell_runs_apart() {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let record = |name, flags| record_on_two_hosts(&folder.path().join(name), flags);
    let [near, far] = record("monday", &[]);
    let with = |far: &Path| run(tautline(["analyze"]).arg(&near).arg(behind_a_proxy(far)));
    with(&far).exits(0);
    with(&record("faster", &["--speedup", "SkewedJoin=1.5"])[1]).refuses(&["faster", "one run"]);
    with(&record("longer", &["--epochs", "60"])[1]).refuses(&["longer", "never sent"]);
}
