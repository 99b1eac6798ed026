//! Each way in gives what the saved stream gives.

use std::path::Path;

use serde_json::{Value, json};
use tautline_tests::{
    Running, analyze, binary, eventually, free_addresses, kinds, path_share, repository, run,
    tautline,
};

use crate::support::*;

#[track_caller]
fn equals_offline(results: &Results, input: &Path) {
    let offline = analyze(input, &["--epochs"]);
    let (live, saved) = (results.epochs(), offline["epochs"].as_array().unwrap());
    assert_eq!(live.len(), saved.len(), "{}", input.display());
    live.iter().zip(saved).for_each(|(live, saved)| assert_eq!(live, saved));
    for field in ["critical_path", "records", "duration_ns", "waits", "problems"] {
        assert_eq!(results.summary[field], offline[field], "{field} of {}", input.display());
    }
}

#[test]
fn a_watched_program_has_the_windows_of_its_saved_stream() {
    let runs = [
        ("serial-stage", "1", &["--epochs", "20"][..]),
        ("paced-source", "1", &["--epochs", "30", "--spin"]),
        ("bfs", "2", &["--epochs", "30", "-w3"]),
        ("bare-exchange", "1", &["--epochs", "2000"]),
    ];
    for (name, threads, arguments) in runs {
        let folder = tempfile::tempdir().unwrap();
        let mut command = live("watch", &["--threads", threads, "-o"]);
        command.arg(folder.path()).arg("--").arg(binary(name)).args(arguments);
        let results = Profiler::start(&mut command).exits(0);
        assert_eq!(results.summary["problems"], json!([]), "{name}");
        assert!(results.windows.len() >= 20, "{name}");
        assert!(results.windows.iter().all(|window| window["complete"] == true));
        equals_offline(&results, folder.path());
    }
}

#[test]
fn processes_that_start_before_the_listener_are_seen_from_their_start() {
    let (folder, address) = (tempfile::tempdir().unwrap(), free_addresses(1).remove(0));
    let saved = folder.path().join("saved");
    let _programs = two_processes(folder.path(), &format!("connect:{address}"), &ENDLESS);
    std::thread::sleep(std::time::Duration::from_millis(300));
    let profiler = Profiler::start(live("watch", &["--listen", &address, "-o"]).arg(&saved));
    profiler.goes_on(30);
    let results = profiler.leave();
    assert_eq!((&results.summary["workers"], &results.windows[0]["epoch"]), (&json!(2), &json!(0)));
    assert_eq!(results.summary["complete"], true);
    assert_eq!(results.summary["records"], analyze(&saved, &[])["records"]);
}

#[test]
fn json_lines_give_what_their_file_gives() {
    for case in ["barrier", "late-closer", "overlapping-epochs", "idle-tail", "nested"] {
        let path = repository(&format!("tests/cases/{case}.jsonl"));
        let text = std::fs::read_to_string(&path).unwrap();
        let mut lines: Vec<Value> = text.lines().map(|line| line.parse().unwrap()).collect();
        lines.sort_by_key(|line| line["timestamp"].as_u64());
        let mut stream = format!("\u{feff}{{\"workers\": {}}}\r\n", analyze(&path, &[])["workers"]);
        stream.extend(lines.iter().map(|line| format!("{line}\r\n")));

        let (profiler, address) = Profiler::listen(&[]);
        drop(send(&address, stream.trim_end().as_bytes()));
        let results = profiler.exits(0);
        if case == "overlapping-epochs" {
            // A worker's epochs go back there, which those of a stream may not.
            assert!(results.problem("late_record").contains("worker 1"));
        } else if case == "nested" {
            // A stored run of one epoch sums its shares from fixed windows, and rounds otherwise.
            assert_eq!(results.windows[0]["critical_path"], analyze(&path, &[])["critical_path"]);
        } else {
            equals_offline(&results, &path);
        }
    }
}

#[test]
fn attaching_twice_finds_the_names_and_no_faults() {
    let mut program = Running::start(&mut example("moving-bottleneck", "listen", &ENDLESS));
    let (pid, mut seen) = (listening(&program), 0);
    for _ in 0..2 {
        let folder = tempfile::tempdir().unwrap();
        let profiler = Profiler::start(live("attach", &[&pid, "-o"]).arg(folder.path()));
        profiler.goes_on(20);
        let results = profiler.leave();
        assert_eq!(results.summary["problems"], json!([]));
        let share = |name| path_share(&results.summary, name);
        assert!(share("Compress") + share("Encrypt") > 0.0, "{}", results.summary);
        equals_offline(&results, folder.path());

        let epoch = |window: Option<&Value>| window.unwrap()["epoch"].as_u64().unwrap();
        assert!(epoch(results.windows.first()) >= seen);
        seen = epoch(results.windows.last());
        assert!(program.child.try_wait().unwrap().is_none());
    }
}

#[test]
fn attach_takes_several_processes_and_misses_one_that_is_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let programs = two_processes(folder.path(), "listen", &ENDLESS);
    let [first, second] = programs.each_ref().map(listening);
    let attach = |pids: &[&str]| {
        let profiler = Profiler::start(&mut live("attach", pids));
        profiler.goes_on(10);
        profiler.leave()
    };
    let both = attach(&[&first, &second]);
    assert_eq!((&both.summary["complete"], &both.summary["workers"]), (&json!(true), &json!(2)));
    assert!(attach(&[&first]).problem("lost_worker").contains("Worker 1 never came"));
}

#[test]
fn the_saved_stream_keeps_its_newest_part_under_the_cap_and_no_token() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = live("watch", &["--window", "100ms", "--max-size", "1MB", "-o"]);
    command
        .arg(folder.path())
        .args(["--listen", "127.0.0.1:0", "--"])
        .env("TAUTLINE_TOKEN", "s3cr3t-t0k3n");
    let profiler = Profiler::start(command.arg(binary("bare-exchange")).args(ENDLESS));
    let files = || folder.path().read_dir().unwrap().map(|file| file.unwrap().path());
    eventually("the oldest files go", || {
        let names: Vec<_> = files().map(|path| path.display().to_string()).collect();
        (names.len() > 4 && !names.iter().any(|name| name.contains(".000001."))).then_some(())
    });
    let results = profiler.leave();

    let bytes: Vec<u8> = files().flat_map(|path| std::fs::read(path).unwrap()).collect();
    assert!((500_000..=1_000_000).contains(&bytes.len()), "{} bytes", bytes.len());
    assert!(!bytes.windows(6).any(|bytes| bytes == b"s3cr3t"));
    let saved = analyze(folder.path(), &[]);
    assert!(saved["records"].as_u64() < results.summary["records"].as_u64());
    assert!(path_share(&saved, "Exchange") > 0.0, "the names are restated");
    let problems = kinds(&saved, "problems");
    assert!(problems.contains(&"dropped_records"), "{problems:?}");
    assert!(!problems.iter().any(|kind| ["unmatched_end", "lost_worker"].contains(kind)));
}

#[test]
fn a_duration_ends_the_program_and_gives_the_usual_summary() {
    let mut command = tautline(["watch", "--no-dashboard", "--duration", "2500ms", "--"]);
    let finished = run(command.arg(binary("paced-source")).args(ENDLESS)).exits(0);
    assert!(finished.stdout.contains("of the critical path."), "{}", finished.stdout);
    assert!(!finished.stdout.contains("incomplete"), "{}", finished.stdout);
    assert!(finished.stderr.contains("of the path. "), "no status in {}", finished.stderr);
    assert!(!finished.stderr.contains("http://") && !finished.stderr.contains("warning"));
}

#[test]
fn what_gives_no_stream_says_why() {
    run(&mut tautline(["watch", "--", "true"])).refuses(&["true sent nothing", "attach(worker)"]);
    run(&mut tautline(["watch", "--", "sh", "-c", "exit 7"])).exits(7);
    let nobody = ["watch", "--listen", "127.0.0.1:0", "--duration", "1ms"];
    run(&mut tautline(nobody)).refuses(&["no worker connected"]);
    let own = std::process::id().to_string();
    run(&mut tautline(["attach", &own])).refuses(&[&own, "TAUTLINE=listen"]);
}
