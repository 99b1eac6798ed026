//! The same records give the same answer as files, as live streams, and as the saved streams.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tautline_logformat::ActivityType::{DataMessage, Processing, Waiting};
use tautline_logformat::EventType::{End, Received, Sent, Start};
use tautline_logformat::fact::{Engine, Operator};
use tautline_logformat::recording::{Header, Writer};
use tautline_logformat::{Event, Fact};
use tautline_tests::{analyze, binary, kinds, path_share, repository, run, tautline};

use crate::support::*;

const EPOCHS: u64 = 40;
const ANSWER: [&str; 8] = [
    "headline",
    "duration_ns",
    "records",
    "critical_path",
    "waits",
    "clock_shifts",
    "problems",
    "complete",
];

/// Each worker's records of a run in which all work, send to all others, and wait for all others.
///
/// Workers start at different times, and their clocks are up to three seconds apart. The first
/// epoch has the fastest flights, since a live analysis aligns the clocks from the first messages.
fn random_run(random: &mut fastrand::Rng) -> Vec<Vec<Event>> {
    let workers = random.u64(2..=4);
    let mut now: Vec<_> = (0..workers).map(|_| random.u64(..30 * MS)).collect();
    let mut records = vec![Vec::new(); workers as usize];
    for epoch in 0..EPOCHS {
        let at = |time, activity, event| Event::new(time, activity, event).with_epoch(epoch);
        let message = |time, event, other: u64| {
            at(time, DataMessage, event).with_remote_worker(other).with_correlator_id(epoch)
        };
        let others = |worker| (0..workers).filter(move |&other| other != worker);
        for ((worker, events), now) in (0..).zip(&mut records).zip(&mut now) {
            let operator = random.u64(1..=3);
            events.push(at(*now, Processing, Start).with_operator_id(operator));
            *now += random.u64(MS..5 * MS);
            events.push(at(*now, Processing, End).with_operator_id(operator));
            events.extend(others(worker).map(|to| message(*now, Sent, to)));
            events.push(at(*now, Waiting, Start));
        }
        let sent = now.clone();
        for ((worker, events), now) in (0..).zip(&mut records).zip(&mut now) {
            let mut flight = || if epoch == 0 { MS / 10 } else { random.u64(40 * MS..41 * MS) };
            let mut arrivals: Vec<_> =
                others(worker).map(|from| (sent[from as usize] + flight(), from)).collect();
            arrivals.sort_unstable();
            for (time, from) in arrivals {
                *now = time.max(*now);
                events.push(message(*now, Received, from));
            }
            events.push(at(*now, Waiting, End));
        }
    }
    for events in &mut records {
        let skew = random.u64(..3000 * MS);
        for (number, event) in (0..).zip(events) {
            (event.timestamp, event.seq_no) = (event.timestamp + skew, number);
        }
    }
    records
}

/// A worker's stream as JSON Lines, in one piece for each epoch.
fn as_lines(worker: u64, workers: u64, events: &[Event]) -> Vec<Vec<u8>> {
    let line = |event: &Event| {
        let record = json!({
            "timestamp": event.timestamp, "local_worker": worker, "epoch": event.epoch,
            "activity_type": event.activity_type.to_string(),
            "event_type": format!("{:?}", event.event_type),
            "operator_id": event.operator_id(), "remote_worker": event.remote_worker(),
            "correlator_id": event.correlator_id(),
        });
        format!("{record}\n")
    };
    let mut pieces: Vec<String> = events
        .chunk_by(|a, b| a.epoch == b.epoch)
        .map(|it| it.iter().map(line).collect())
        .collect();
    pieces[0].insert_str(0, &format!("{}\n", json!({"workers": workers})));
    pieces.into_iter().map(String::into_bytes).collect()
}

/// The same in the recording format, from a host of its own.
fn as_blocks(worker: u64, workers: u64, events: &[Event]) -> Vec<Vec<u8>> {
    let mut header = Header::new(worker, workers);
    (header.run, header.host) = ("ours".into(), format!("host-{worker}"));
    header.clock.clone_from(&header.host);
    let (mut writer, mut pieces) = (Writer::new(Vec::new(), &header).unwrap(), Vec::new());
    writer.fact(&Fact::Operator(Operator::new(1, "Map"))).unwrap();
    for events in events.chunk_by(|a, b| a.epoch == b.epoch) {
        events.iter().for_each(|event| writer.push(event).unwrap());
        writer.flush().unwrap();
        pieces.push(std::mem::take(writer.get_mut()));
    }
    writer.goodbye().unwrap();
    pieces.push(std::mem::take(writer.get_mut()));
    pieces
}

fn analyze_all(files: &[PathBuf]) -> Value {
    run(tautline(["analyze", "--format", "json", "--epochs"]).args(files)).json()
}

#[track_caller]
fn assert_same_answer(files: &Value, live: &Results, saved: &Path, what: &str) {
    let saved = analyze(saved, &["--epochs"]);
    for field in ANSWER {
        assert_eq!(live.summary[field], files[field], "live {field} of {what}");
        assert_eq!(saved[field], files[field], "saved {field} of {what}");
    }
    assert_eq!(saved["epochs"], files["epochs"], "saved epochs of {what}");
}

#[test]
fn files_streams_and_saved_streams_agree_with_late_starts_and_skewed_clocks() {
    for seed in 0..8 {
        let (mut random, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let records = random_run(&mut random);
        let encode = if seed % 2 == 0 { as_lines } else { as_blocks };
        let workers = records.len() as u64;
        let streams: Vec<_> = (0..).zip(&records).map(|(id, it)| encode(id, workers, it)).collect();
        let write = |(worker, pieces): (usize, &Vec<Vec<u8>>)| {
            let path = folder.path().join(format!("worker-{worker}"));
            std::fs::write(&path, pieces.concat()).unwrap();
            path
        };
        let files = analyze_all(&streams.iter().enumerate().map(write).collect::<Vec<_>>());
        assert_eq!(kinds(&files, "problems"), ["clock_skew"], "seed {seed}");

        let saved = folder.path().join("saved");
        let threads = (1 + seed % 3).to_string();
        let flags = ["--no-dashboard", "--threads", &threads, "-o", saved.to_str().unwrap()];
        let (profiler, address) = Profiler::listen(&flags);
        let connect = |pieces: &Vec<Vec<u8>>| {
            std::thread::sleep(Duration::from_millis(random.u64(..100)));
            (send(&address, &pieces[..5].concat()), Vec::from(&pieces[5..]).into_iter())
        };
        let mut connections: Vec<_> = streams.iter().rev().map(connect).collect();
        // Half of the runs go on after the analysis has started, and the others end before.
        if seed < 4 {
            profiler.prints("window", |_| true);
        }
        while !connections.is_empty() {
            let chosen = random.usize(..connections.len());
            let (socket, rest) = &mut connections[chosen];
            match rest.next() {
                Some(piece) => socket.write_all(&piece).unwrap(),
                None => drop(connections.swap_remove(chosen)),
            }
        }
        let live = profiler.exits(0);
        assert_same_answer(&files, &live, &saved, &format!("seed {seed}"));
        assert_eq!(Value::from(live.epochs()), files["epochs"], "live epochs of seed {seed}");
    }
}

/// Sends each of the files on a connection of its own, and returns their answer once it has been
/// seen to be the live one and the saved one too.
fn sent_live(names: &[&str]) -> Value {
    let paths: Vec<_> = names.iter().map(|it| repository(&format!("tests/lines/{it}"))).collect();
    let folder = tempfile::tempdir().unwrap();
    let (profiler, address) = Profiler::listen(&["-o", folder.path().to_str().unwrap()]);
    paths.iter().for_each(|path| drop(send(&address, &std::fs::read(path).unwrap())));
    let (live, files) = (profiler.exits(0), analyze_all(&paths));
    assert_same_answer(&files, &live, folder.path(), names[0]);
    files
}

#[test]
fn a_receipt_without_a_send_does_not_keep_the_saved_stream_from_opening() {
    assert_eq!(kinds(&sent_live(&["stray-receipt.jsonl"]), "problems"), ["unmatched_receive"]);
}

#[test]
fn a_stream_can_ask_for_a_longer_horizon() {
    let answer = sent_live(&["long-flight.jsonl"]);
    assert_eq!(answer["problems"], json!([]));
    assert!(answer["headline"].as_str().unwrap().contains("in flight"), "{}", answer["headline"]);
}

#[test]
fn streams_that_name_no_clock_are_aligned() {
    let answer = sent_live(&["two-clocks-0.jsonl", "two-clocks-1.jsonl"]);
    assert_eq!((path_share(&answer, "B") * 100.0).round(), 68.0);
}

#[test]
fn input_on_an_exact_schedule_is_not_hurried_by_faster_work() {
    sent_live(&["exact-pace.jsonl"]);
    let mut command = tautline(["what-if", "--format", "json", "--speedup", "Work=2"]);
    let answer = run(command.arg(repository("tests/lines/exact-pace.jsonl"))).json();
    let [before, after] = ["duration_ns", "predicted_ns"].map(|it| answer[it].as_u64().unwrap());
    assert_eq!(before - after, 2 * MS, "only the last epoch's 4 ms of work are halved");
}

#[test]
fn a_late_start_is_not_taken_for_waiting_live_either() {
    let folder = tempfile::tempdir().unwrap();
    let (profiler, address) = Profiler::listen(&["-o", folder.path().to_str().unwrap()]);
    for (worker, start) in [(0, 0), (1, 900 * MS)] {
        let mut header = Header::new(worker, 2);
        (header.run, header.clock) = ("ours".into(), "shared".into());
        let mut writer = Writer::new(Vec::new(), &header).unwrap();
        writer.fact(&Fact::Engine(Engine::new("timely"))).unwrap();
        for (time, event) in [(start, Start), (start + 100 * MS, End)] {
            writer.push(&Event::new(time, Processing, event).with_operator_id(1)).unwrap();
        }
        writer.goodbye().unwrap();
        drop(send(&address, writer.get_mut()));
    }
    let (live, saved) = (profiler.exits(0).summary, analyze(folder.path(), &[]));
    assert_eq!(live["headline"], saved["headline"]);
    assert!(live["headline"].as_str().unwrap().starts_with("operator 1"), "{}", live["headline"]);
}

#[test]
fn a_large_operator_id_is_printed() {
    let mut command = tautline(["analyze", "--operators"]);
    let table = run(command.arg(repository("tests/lines/large-ids.jsonl"))).exits(0).stdout;
    assert!(table.lines().any(|row| row.contains("1000000000") && row.contains("Big")), "{table}");
}

#[test]
fn repeated_dataflows_are_summed_live_as_in_the_saved_stream() {
    let watch = |flags: &[&str], saved: &Path| {
        let mut command = live("watch", flags);
        command.arg("-o").arg(saved).arg("--").arg(binary("dataflow-churn"));
        Profiler::start(command.args(["--epochs", "60"])).exits(0).summary
    };
    let busy_queries = |analysis: &Value| -> Vec<Value> {
        let operators = analysis["operators"].as_array().unwrap().iter();
        operators.filter(|it| it["name"] == "Query").map(|it| it["busy_ns"].clone()).collect()
    };
    let folder = tempfile::tempdir().unwrap();
    let (summed, apart) = (folder.path().join("summed"), folder.path().join("apart"));
    let (live, saved) = (watch(&[], &summed), analyze(&summed, &[]));
    assert_eq!(busy_queries(&live).len(), 1);
    assert_eq!(busy_queries(&live), busy_queries(&saved));
    assert_eq!(live["critical_path"], saved["critical_path"]);
    assert_eq!(busy_queries(&analyze(&summed, &["--each-dataflow"])).len(), 60);
    assert_eq!(busy_queries(&watch(&["--each-dataflow"], &apart)).len(), 60);
}

#[test]
fn one_thread_two_threads_and_two_processes_with_a_folder_each_agree() {
    for seed in 0..4 {
        let folder = tempfile::tempdir().unwrap();
        let mut random = fastrand::Rng::with_seed(seed);
        let records = random_run(&mut random);
        let hosts = ["near", "far"].map(|name| folder.path().join(name));
        hosts.iter().for_each(|host| std::fs::create_dir(host).unwrap());
        // Worker 0 lies with process 1, which is never so where the workers are dealt by number.
        for (worker, events) in (0..).zip(&records) {
            let host = &hosts[[1, 0].get(worker as usize).map_or(random.usize(..2), |&host| host)];
            let stream = as_blocks(worker, records.len() as u64, events).concat();
            std::fs::write(host.join(format!("worker-{worker}.taut")), stream).unwrap();
        }
        let analyze = || tautline(["analyze", "--format", "json", "--epochs"]);
        let on = |threads| run(analyze().args(["--threads", threads]).args(&hosts)).json();
        let expected = on("1");
        assert_eq!(on("2"), expected, "seed {seed}");

        let hostfile = folder.path().join("hosts");
        std::fs::write(&hostfile, tautline_tests::free_addresses(2).join("\n")).unwrap();
        let [leader, follower] = [0, 1].map(|index| {
            let mut command = analyze();
            command.args(["--processes", "2", "--process", &index.to_string(), "--hostfile"]);
            tautline_tests::Running::start(command.arg(&hostfile).arg(&hosts[index]))
        });
        assert_eq!(leader.finish().json(), expected, "seed {seed}");
        follower.finish().exits(0);
    }
}
