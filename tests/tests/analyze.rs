//! `analyze` and `what-if` as a user meets them.

use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::process::Command;
use std::ptr::null_mut;

use serde_json::json;
use tautline_tests::rounds::{MS, Rounds};
use tautline_tests::{analyze, kinds, repository, run, tautline};

/// Two workers and ten epochs. Worker 1's Join takes 8 ms, and 30 ms in epoch 6.
fn trace() -> Rounds {
    let mut trace = Rounds::new(2, &[]).repeat(10, |trace, epoch| {
        (0..2).for_each(|worker| trace.work(worker, 1, 2 * MS, 10));
        trace.work(0, 2, MS, 10);
        trace.work(1, 2, if epoch == 6 { 30 } else { 8 } * MS, 90);
        trace.work(0, 3, MS, 10);
    });
    trace.lines.extend([
        json!({"operator_id": 1, "name": "Map"}),
        json!({"operator_id": 2, "name": "Join", "parent": 4}),
        json!({"operator_id": 3, "name": "Map", "parent": 4}),
        json!({"operator_id": 4, "name": "Iterate", "role": "scope"}),
        json!({"fact": {"channel": {"channel_id": 9, "from": 1, "to": 2, "data_type": "alloc::vec::Vec<(u64, my::Order)>"}}}),
    ]);
    trace
}

fn text(arguments: &[&str]) -> tautline_tests::Finished {
    run(tautline(arguments).arg(trace().file().path()))
}

#[test]
fn the_text_leads_with_the_answer_and_fits_a_screen() {
    let text = text(&["analyze"]).exits(0).stdout;
    assert!(
        text.starts_with("Join in Iterate on worker 1 is 84% of the critical path.\n"),
        "{text}"
    );
    assert!(
        text.contains("after Map; on (u64, Order)") && text.contains("epoch 6: 32.0 ms"),
        "{text}"
    );
    assert!(
        text.lines().count() <= 30 && text.lines().all(|line| line.chars().count() <= 100),
        "{text}"
    );
    assert!(!text.contains('\x1b'), "{text}");
}

/// What `command` shows on a terminal of this many columns.
fn on_a_terminal(mut command: Command, columns: u16) -> String {
    let mut size = libc::winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the pointers outlive the call, and nothing else owns the descriptors that it opens.
    let [mut screen, terminal] = unsafe {
        let opened =
            libc::openpty(&mut screen, &mut terminal, null_mut(), null_mut(), &raw mut size);
        assert_eq!(opened, 0);
        [screen, terminal].map(|descriptor| File::from_raw_fd(descriptor))
    };
    let mut child = command.env("NO_COLOR", "1").stdout(terminal).spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // On Linux, the end of a terminal's output is an error.
    let _ = screen.read_to_end(&mut shown);
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap()
}

#[test]
fn the_tables_fit_the_terminal_and_lose_no_figure() {
    let commands: [&[&str]; 5] = [
        &["analyze", "iterate-reduce", "--slack", "--waits", "--epochs"],
        &["analyze", "iterate-reduce", "--epoch", "2"],
        &["analyze", "spark-skewed-key", "--operators", "--waits", "--epochs"],
        &["what-if", "spark-skewed-key", "--speedup", "1=2"],
        &["diff", "spark-skewed-key", "spark-slow-batches"],
    ];
    for arguments in commands {
        let shown = |columns| {
            let mut command = tautline(arguments);
            command.current_dir(repository("datasets"));
            on_a_terminal(command, columns)
        };
        let times = |text: &str| {
            [" ns", " µs", " ms"].map(|unit| text.replace("\r\n", " ").matches(unit).count())
        };
        let wide = shown(300);
        for columns in [60, 80] {
            let text = shown(columns);
            assert!(text.lines().all(|line| line.chars().count() <= columns.into()), "{text}");
            assert_eq!(times(&text), times(&wide), "{text}");
        }
    }
}

#[test]
fn each_epoch_has_a_row() {
    let text = text(&["analyze", "--epochs"]).exits(0).stdout;
    let rows: Vec<_> = text.lines().skip_while(|line| !line.starts_with("Epoch  ")).collect();
    assert_eq!(rows[0], "Epoch        From   Length  Most of its path");
    assert_eq!(rows[7], "6         60.0 ms  32.0 ms   94% Join in Iterate on worker 1");
    assert_eq!(rows.len(), 11);
}

#[test]
fn colour_can_be_forced_and_refused() {
    let file = trace().file();
    let with = |variables: &[&str]| {
        let mut command = tautline(["analyze"]);
        run(command
            .arg(file.path())
            .env_remove("NO_COLOR")
            .envs(variables.iter().map(|name| (name, "1"))))
        .stdout
        .contains('\x1b')
    };
    assert!(with(&["CLICOLOR_FORCE"]) && !with(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let mut trace = trace();
    trace.lines.push(json!({"operator_id": 2, "name": "Jo\u{1b}[2J\r\nin"}));
    let (file, mut command) =
        (trace.file(), tautline(["analyze", "--operators", "--waits", "--epochs"]));
    let text = run(command.arg(file.path()).env("CLICOLOR_FORCE", "1")).exits(0).stdout;
    assert!(
        text.contains(r"Jo\u{1b}[2J\r\nin") && !text.contains("\x1b[2J") && !text.contains('\r'),
        "{text}"
    );
}

#[test]
fn waits_slack_and_operator_facts_are_in_the_json() {
    let analysis = analyze(trace().file().path(), &["--slack"]);
    let (join, wait) = (&analysis["operators"][0], &analysis["waits"]["by_pair"][0]);
    assert_eq!(
        (&join["name"], &join["scopes"], &join["activations"]),
        (&json!("Join"), &json!(["Iterate"]), &json!(20))
    );
    assert_eq!((&join["records_in"], &join["record_skew"]), (&json!(1000), &json!(1.8)));
    assert_eq!(
        (&join["longest_activation_ns"], &join["least_slack_ns"]),
        (&json!(30 * MS), &json!(0))
    );
    let inner_map = analysis["operators"]
        .as_array()
        .unwrap()
        .iter()
        .find(|operator| operator["id"] == 3)
        .unwrap();
    // It ends 6 ms before worker 1 does, less one flight.
    assert_eq!(inner_map["least_slack_ns"], 6 * MS - 10_000);
    assert_eq!((&wait["waiter"], &wait["cause"]), (&json!(0), &json!(1)));
    assert_eq!(wait["ns"], 82 * MS - 9 * 10_000);
}

#[test]
fn one_epoch_is_shown_beside_a_median_one() {
    let chain = &analyze(trace().file().path(), &["--epoch", "6"])["chain"];
    let join =
        chain["steps"].as_array().unwrap().iter().find(|step| step["name"] == "Join").unwrap();
    assert_eq!(
        (&join["worker"], &join["ns"], &join["typical_ns"]),
        (&json!(1), &json!(30 * MS), &json!(8 * MS))
    );
    assert!(
        text(&["analyze", "--epoch", "6"])
            .exits(0)
            .stdout
            .starts_with("Epoch 6 took 32.0 ms, where the median is 10.0 ms.")
    );
    text(&["analyze", "--epoch", "60"]).refuses(&["epoch 60 has no window"]);
}

#[test]
fn times_and_epochs_narrow_the_analysis() {
    let file = trace().file();
    let by_epoch = analyze(file.path(), &["--epoch-range", "2..4", "--epochs"]);
    assert_eq!(
        (&by_epoch["duration_ns"], &by_epoch["epochs"][2]["epoch"]),
        (&json!(30 * MS), &json!(4))
    );
    assert_eq!(by_epoch["operators"][0]["longest_activation_ns"], 8 * MS);
    let by_time = analyze(file.path(), &["--from", "63ms", "--to", "70ms"]);
    assert_eq!(
        by_time["critical_path"]["by_operator"],
        json!([{"id": 2, "name": "Join", "scopes": ["Iterate"], "ns": 7 * MS}])
    );
    text(&["analyze", "--from", "1h"]).refuses(&["past the end"]);
    text(&["analyze", "--from", "5"]).refuses(&["250ms"]);
    text(&["analyze", "--epoch-range", "50.."]).refuses(&["0 to 9"]);
}

#[test]
fn fixed_windows_are_led_by_participation_and_stand_in_for_missing_epochs() {
    assert!(
        text(&["analyze", "--window", "5ms"])
            .exits(0)
            .stdout
            .contains("of the critical participation.")
    );
    text(&["analyze", "--window", "1ns"]).refuses(&["limit"]);
    let mut endless = Rounds::new(1, &["Map"]);
    endless.work(0, 0, 2_500 * MS, 1);
    let file = endless.file();
    let analysis = analyze(file.path(), &["--epochs"]);
    assert_eq!(
        analysis["windowing"],
        json!({"window_ns": 1_000 * MS, "fallback": true, "paced": false})
    );
    assert_eq!(
        [&analysis["epochs"], &analysis["windows"]].map(|list| list.as_array().unwrap().len()),
        [1, 3]
    );
    assert!(run(tautline(["analyze"]).arg(file.path())).stdout.contains("no epoch ever advanced"));
}

#[test]
fn what_if_takes_scopes_workers_links_and_spreads() {
    let gain = |change: &[&str]| {
        let result = text(&[&["what-if", "--format", "json"], change].concat()).json();
        let next = result["predicted_critical_path"]["by_operator"][0]["name"].clone();
        (
            (result["duration_ns"].as_f64().unwrap() - result["predicted_ns"].as_f64().unwrap())
                .round() as u64,
            next,
        )
    };
    assert_eq!(gain(&["--speedup", "Iterate=2"]), (51 * MS, json!("Join")));
    assert_eq!(gain(&["--speedup", "Iterate/Map=10"]), (0, json!("Join")));
    assert_eq!(gain(&["--speedup", "Map in Iterate=10"]), (0, json!("Join")));
    assert_eq!(gain(&["--speedup-worker", "1=2"]).0, 61 * MS);
    assert_eq!(gain(&["--speedup-link", "1:0=2"]).0, 5_000);
    // Worker 0 takes on what worker 1 sheds, and still has its own Map of 1 ms to do.
    let (gained, next) = gain(&["--spread", "join"]);
    assert!(gained.abs_diff(36 * MS) < MS / 2 && next == "Join", "{gained} ns, then {next}");
    assert_eq!(gain(&["--speedup", "2=1000"]).1, json!("Map"));
}

#[test]
fn spreading_gains_nothing_when_the_other_workers_are_as_busy() {
    let trace = Rounds::new(2, &["A", "B"]).repeat(10, |trace, _| {
        (0..2).for_each(|worker| trace.work(worker, worker as u64, 8 * MS, 1))
    });
    let result = run(tautline(["what-if", "--format", "json", "--spread", "A", "--spread", "B"])
        .arg(trace.file().path()))
    .json();
    assert_eq!(result["predicted_ns"], result["duration_ns"]);
}

#[test]
fn even_work_is_not_blamed_on_the_worker_that_the_path_stays_on() {
    let trace = Rounds::new(2, &["Map"]).repeat(10, |trace, _| {
        (0..2).for_each(|worker| trace.work(worker, 0, (20 + worker as u64) * MS, 1))
    });
    assert_eq!(
        analyze(trace.file().path(), &[])["headline"],
        "Map, over 2 workers, is >99% of the critical path."
    );
}

#[test]
fn a_bad_file_among_a_folders_traces_is_not_skipped() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(repository("tests/cases/relay.jsonl"), folder.path().join("w0.log")).unwrap();
    std::fs::write(folder.path().join("notes.txt"), "Not a trace.").unwrap();
    run(tautline(["analyze"]).arg(folder.path())).exits(0);
    std::fs::write(folder.path().join("w1.log"), "Starting up\n{}").unwrap();
    run(tautline(["analyze"]).arg(folder.path())).refuses(&["w1.log"]);
}

#[test]
fn an_unknown_or_ambiguous_name_lists_the_candidates() {
    text(&["what-if", "--speedup", "Map=2"]).refuses(&[
        "2 operators are called Map",
        "1  Map,",
        "3  Map in Iterate,",
    ]);
    text(&["what-if", "--speedup", "Jion=2"])
        .refuses(&["no operator is called Jion", "2  Join in Iterate"]);
    text(&["what-if", "--speedup-worker", "7=2"]).refuses(&["no worker is called 7", "worker 1"]);
    text(&["what-if", "--speedup", "Join=0"]).refuses(&["not a factor"]);
}

#[test]
fn strict_fails_on_any_problem() {
    let mut trace = trace();
    run(tautline(["analyze", "--strict"]).arg(trace.file().path())).exits(0);
    trace.lines.remove(0);
    run(tautline(["analyze", "--strict"]).arg(trace.file().path())).exits(1);
    assert_eq!(kinds(&analyze(trace.file().path(), &[]), "problems"), ["unmatched_end"]);
}

#[test]
fn bad_input_is_named_with_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let refuses = |name: &str, content: Option<&str>, words: &[&str]| {
        let path = folder.path().join(name);
        content.inspect(|content| std::fs::write(&path, content).unwrap());
        run(tautline(["analyze"]).arg(path)).refuses(&[&[name], words].concat());
    };
    let record = |timestamp: u64, worker: u64| {
        json!({
            "timestamp": timestamp, "local_worker": worker, "activity_type": "Busy",
            "event_type": "Start",
        })
    };
    refuses("missing", None, &["No such file"]);
    refuses("nothing", Some(""), &["empty"]);
    refuses("prose", Some("Dear reader,\n"), &[]);
    refuses("names", Some("{\"operator_id\": 1, \"name\": \"Map\"}\n"), &["no records"]);
    refuses("broken", Some(&format!("{}\n{{\"timestamp\": }}\n{0}\n", record(0, 0))), &["line 2"]);
    refuses("aeons", Some(&format!("{}\n{}\n", record(0, 0), record(u64::MAX, 0))), &["100 years"]);

    let far = folder.path().join("far");
    std::fs::write(
        &far,
        format!("{}\n{}\n", record(u64::MAX - 5, 1 << 63), record(u64::MAX, 1 << 63)),
    )
    .unwrap();
    assert_eq!(
        analyze(far, &[])["critical_path"]["by_worker"],
        json!([{"worker": 1_u64 << 63, "ns": 5}])
    );
}
