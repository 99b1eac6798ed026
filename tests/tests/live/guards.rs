//! What does not belong on the port closes its own connection, and nothing else.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;
use tautline_tests::{run, tautline};

use crate::support::*;

fn is_closed(socket: &mut TcpStream) -> bool {
    socket.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    match socket.read(&mut [0]) {
        Ok(bytes) => bytes == 0,
        Err(error) => error.kind() == std::io::ErrorKind::ConnectionReset,
    }
}

#[test]
fn garbage_and_other_runs_close_only_their_own_connection() {
    let (profiler, address) = Profiler::listen(&["--strict"]);
    let mut workers = puppets(&address);
    workers.iter_mut().for_each(|worker| worker.run(0..3));
    profiler.prints("window", |_| true);

    let garbage: [(&[u8], &str); 5] = [
        (b"GET / HTTP/1.1\r\n\r\n", "neither a Tautline stream nor JSON Lines"),
        (b"TAUTOLOGY and more", "does not begin as a Tautline recording does"),
        (b"TAUTLINE\x63\0\0\0", "format version 99"),
        (b"{\"workers\": 3}\n", "from another run"),
        (b"{\"workers\": 2000}\n", "from 1 to 1024"),
    ];
    for (bytes, reason) in garbage {
        assert!(is_closed(&mut send(&address, bytes)));
        profiler.says(reason);
    }
    let mut endless_line = send(&address, b"");
    let _ = endless_line.write_all(&[b'x'; 400_000]);
    assert!(is_closed(&mut endless_line));
    let mut other = Puppet::connect(&address, 0, |header| header.run = "theirs".into());
    assert!(is_closed(other.writer.get_mut()));
    let mut twin = Puppet::connect(&address, 1, |header| header.pid = 7);
    assert!(is_closed(twin.writer.get_mut()));
    profiler.says("already has a worker 1");

    workers.into_iter().for_each(|worker| worker.finish(3..6));
    let results = profiler.exits(0);
    assert_eq!((results.windows.len(), &results.summary["problems"]), (6, &json!([])));
}

#[test]
fn a_mistake_in_json_lines_is_named_and_what_came_before_is_used() {
    let record = |ns: u64, event| {
        let record = json!({
            "timestamp": ns, "local_worker": 0, "activity_type": "Processing",
            "event_type": event,
        });
        format!("{record}\n")
    };
    let (profiler, address) = Profiler::listen(&["--strict"]);
    let sound = format!("{{\"workers\": 1}}\n{}{}", record(0, "Start"), record(MS, "End"));
    assert!(is_closed(&mut send(
        &address,
        format!("{sound}{}", record(2 * MS, "Ended")).as_bytes()
    )));
    assert!(profiler.says("line 4: ").contains("Ended"));
    let leap = format!("{{\"workers\": 1}}\n{}", record(1 << 60, "Start"));
    assert!(is_closed(&mut send(&address, leap.as_bytes())));
    profiler.says("more than a week from");
    profiler.0.signal(libc::SIGINT);
    let results = profiler.exits(1);
    assert_eq!(results.summary["duration_ns"], MS);
    results.problem("lost_worker");
}

#[test]
fn a_token_is_asked_of_every_stream_and_needed_beyond_loopback() {
    let mut command = live("watch", &["--listen", "127.0.0.1:0"]);
    let profiler = Profiler::start(command.env("TAUTLINE_TOKEN", "sesame"));
    let address = profiler.address();
    for token in [None, Some("sesam".into()), Some("sesamE".into())] {
        let mut stranger = Puppet::connect(&address, 0, |header| header.token = token);
        assert!(is_closed(stranger.writer.get_mut()));
    }
    assert!(is_closed(&mut send(&address, b"{\"workers\": 2}\n")));
    profiler.says("no token, or the wrong one");

    Puppet::connect(&address, 0, |header| header.token = Some("sesame".into())).finish(0..1);
    let lines = r#"{"workers": 2, "token": "sesame"}
{"timestamp": 5000000, "local_worker": 1, "activity_type": "Waiting", "event_type": "End"}"#;
    drop(send(&address, lines.as_bytes()));
    let results = profiler.exits(0);
    assert_eq!(results.summary["records"], 4);
    assert!(!results.stderr.contains("sesame"));

    let mut everywhere = tautline(["watch", "--duration", "1ms", "--listen", "0.0.0.0:0"]);
    run(everywhere.env_remove("TAUTLINE_TOKEN")).refuses(&["other machines", "TAUTLINE_TOKEN"]);
}

/// The first line of a stream of one worker, and an activation for each pair of times.
fn activations(times: &[[u64; 2]]) -> Vec<u8> {
    let record = |(timestamp, event)| {
        json!({
            "timestamp": timestamp, "local_worker": 0, "activity_type": "Processing",
            "event_type": event,
        })
    };
    let records = times.iter().flat_map(|times| times.iter().zip(["Start", "End"])).map(record);
    [json!({"workers": 1})]
        .into_iter()
        .chain(records)
        .map(|line| format!("{line}\n"))
        .collect::<String>()
        .into()
}

#[test]
fn a_leap_of_millions_of_windows_is_refused() {
    let (profiler, address) = Profiler::listen(&["--no-dashboard", "--window", "1ms"]);
    let _socket = send(&address, &activations(&[[0, 3_600_000_000_000]]));
    profiler.says("more than 200000 windows after");
}

#[test]
fn a_sender_that_closes_and_comes_back_is_not_dropped_in_silence() {
    let (profiler, address) = Profiler::listen(&["--no-dashboard"]);
    let two_workers = String::from_utf8(activations(&[[0, 10]]))
        .unwrap()
        .replace("\"workers\":1", "\"workers\":2");
    let mut first = send(&address, two_workers.as_bytes());
    first.shutdown(std::net::Shutdown::Write).unwrap();
    assert!(is_closed(&mut first));
    let _again = send(&address, two_workers.as_bytes());
    profiler.says("ended when its connection closed");
    assert!(profiler.leave().problem("dropped_records").contains("Keep the connection open"));
}

#[test]
fn a_saved_stream_keeps_the_problems_that_its_records_no_longer_show() {
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("run");
    let (profiler, address) = Profiler::listen(&["--no-dashboard", "-o", saved.to_str().unwrap()]);
    drop(send(&address, &activations(&[[100, 200], [50, 300]])));
    profiler.exits(0).problem("late_record");
    assert_eq!(
        tautline_tests::kinds(&tautline_tests::analyze(&saved, &[]), "problems"),
        ["late_record"]
    );
}
