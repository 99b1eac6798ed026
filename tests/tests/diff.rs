//! `tautline diff`: pairing, noise, the gate, and its four formats.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tautline_tests::{Finished, alone, record, run, tautline, undisturbed};
use tempfile::TempDir;

/// A run on one worker. `operators` are in the order of their ids, each as `Name` or `Scope/Name`.
/// `epochs` has each one's milliseconds.
fn lines(operators: &[&str], epochs: &[Vec<u64>]) -> Vec<Value> {
    let mut lines = Vec::new();
    for (id, path) in operators.iter().enumerate() {
        let scoped = path.split_once('/').and_then(|(scope, name)| {
            Some((operators.iter().position(|other| *other == scope)?, name))
        });
        let (parent, name) = scoped.unzip();
        lines.push(json!({"operator_id": id, "name": name.unwrap_or(path), "parent": parent}));
    }
    let mut now = 0;
    for (epoch, times) in epochs.iter().enumerate() {
        for (id, ms) in times.iter().enumerate() {
            for (event, ms) in [("Start", 0), ("End", *ms)] {
                now += ms * 1_000_000;
                let mut line =
                    json!({"timestamp": now, "epoch": epoch, "local_worker": 0, "operator_id": id});
                (line["activity_type"], line["event_type"]) = ("Processing".into(), event.into());
                lines.push(line);
            }
        }
    }
    lines
}

/// One operator, with these milliseconds in its epochs.
fn series(times: impl IntoIterator<Item = u64>) -> Vec<Value> {
    lines(&["Map"], &times.into_iter().map(|ms| vec![ms]).collect::<Vec<_>>())
}

fn save(folder: &Path, name: &str, lines: &[Value]) -> PathBuf {
    fs::write(folder.join(name), lines.iter().map(|line| format!("{line}\n")).collect::<String>())
        .unwrap();
    folder.join(name)
}

fn diff(before: &[Value], after: &[Value], flags: &[&str]) -> Finished {
    let folder = TempDir::new().unwrap();
    let inputs = [save(folder.path(), "before", before), save(folder.path(), "after", after)];
    run(tautline(["diff"]).args(inputs).args(flags))
}

/// Each operator's ids in both runs, and its change in milliseconds.
fn pairs(before: &[Value], after: &[Value]) -> Value {
    let result = diff(before, after, &["--format", "json"]).json();
    let mut operators = result["operators"].as_array().unwrap().clone();
    operators.sort_by_key(|it| (it["after_id"].as_u64(), it["before_id"].as_u64()));
    let pair = |it: &Value| {
        json!([it["before_id"], it["after_id"], it["change_ns"].as_i64().unwrap() / 1_000_000])
    };
    operators.iter().map(pair).collect()
}

#[test]
fn an_inserted_operator_shifts_nothing() {
    let before = lines(&["Parse", "Map", "Map", "Join"], &[vec![5, 10, 40, 7]]);
    let inserted = |at: usize, name| {
        let (mut names, mut times) = (vec!["Parse", "Map", "Map", "Join"], vec![5, 10, 40, 7]);
        names.insert(at, name);
        times.insert(at, 2);
        lines(&names, &[times])
    };
    for (at, name) in (0..=4).flat_map(|at| [(at, "Filter"), (at, "Map")]) {
        let ids = (0..5).map(|id| (id != at).then(|| id - usize::from(id > at))).zip(0..);
        let expected: Value =
            ids.map(|(old, new)| json!([old, new, if old.is_none() { 2 } else { 0 }])).collect();
        assert_eq!(pairs(&before, &inserted(at, name)), expected, "{name} at {at}");
    }
    let removed = json!([[1, null, -2], [0, 0, 0], [2, 1, 0], [3, 2, 0], [4, 3, 0]]);
    assert_eq!(pairs(&inserted(1, "Map"), &before), removed);
}

#[test]
fn namesakes_pair_within_their_scopes_and_an_operator_may_move() {
    let before = lines(&["A", "A/Map", "B", "B/Map", "Sort"], &[vec![0, 10, 0, 20, 5]]);
    let after = lines(&["B", "B/Map", "A", "A/Map", "A/Sort"], &[vec![0, 10, 0, 20, 5]]);
    assert_eq!(
        pairs(&before, &after),
        json!([[2, 0, 0], [3, 1, -10], [0, 2, 0], [1, 3, 10], [4, 4, 0]])
    );
}

#[test]
fn the_gate_fails_only_above_its_limit() {
    let gate =
        |after, limit| diff(&series([100; 8]), &series([after; 8]), &["--fail-above", limit]);
    let text = gate(120, "10%").exits(1).stdout;
    assert!(
        text.starts_with("The run is 20% longer, from 800 ms to 960 ms.\nMap adds the most"),
        "{text}"
    );
    gate(120, "20%").exits(0);
    assert!(gate(50, "0%").exits(0).stdout.contains("50% shorter"));
    gate(120, "10").refuses(&["percentage"]);
    diff(&series([100]), &series([500]), &[]).exits(0);
    diff(&series([1000, 1]), &series([1000, 2]), &["--fail-above", "10%"]).exits(0);
    let few = diff(&series([100]), &series([120]), &["--fail-above", "10%"]).exits(1);
    assert!(few.stdout.contains("Noise cannot be judged"));
}

#[test]
fn noise_passes_the_gate_and_a_steady_change_does_not() {
    let gate = |before: &[Value], after: &[Value]| diff(before, after, &["--fail-above", "5%"]);
    let jittery = |seed, count, least: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        series((0..count).map(move |_| least + random.u64(..200)))
    };
    for seed in 0..10 {
        gate(&jittery(seed, 20, 1), &jittery(seed + 10, 20, 1)).exits(0);
    }
    gate(&jittery(0, 1000, 1), &jittery(1, 1000, 21)).exits(1);

    let hiccup = series((0..40).map(|epoch| if epoch == 7 { 200 } else { 10 }));
    let text = gate(&series([10; 40]), &hiccup).exits(0).stdout;
    assert!(
        text.starts_with("The change is within the noise") && text.contains("noise can explain"),
        "{text}"
    );

    // A first load that is long in both runs hides no change.
    let loaded = |first, rest| series([first].into_iter().chain([rest; 9]));
    for after in [loaded(1500, 15), loaded(1020, 30)] {
        let result = diff(&loaded(1000, 10), &after, &["--format", "json"]).json();
        assert_eq!(result["duration"]["within_noise"], false);
    }
}

#[test]
fn waiting_for_a_processor_is_the_machines_doing() {
    let with_load = |ms: u64, cpu_ms: [u64; 2]| {
        let [running, runnable] = cpu_ms.map(|ms| 8 * ms * 1_000_000);
        let cpu = json!({
            "elapsed_ns": running + runnable, "running_ns": running,
            "runnable_ns": runnable,
        });
        [series([ms; 8]), vec![json!({"timestamp": 5, "local_worker": 0, "sample": {"cpu": cpu}})]]
            .concat()
    };
    let gate =
        |ms, cpu| diff(&with_load(100, [100, 0]), &with_load(ms, cpu), &["--fail-above", "10%"]);
    assert!(gate(200, [100, 100]).exits(0).stdout.contains("waited for a processor"));
    gate(200, [200, 0]).exits(1);
    gate(300, [150, 150]).exits(1);
}

#[test]
fn a_problem_is_shown_and_fails_a_strict_gate() {
    let (whole, mut cut) = (series([10; 8]), series([10; 8]));
    cut.pop();
    assert!(diff(&whole, &cut, &[]).exits(0).stdout.contains("After: unmatched_start"));
    assert!(
        diff(&whole, &cut, &["--strict"]).exits(1).stdout.contains("Failed: a trace has problems")
    );
}

#[test]
fn names_stay_text() {
    let name = "</script><img onerror=x> |*@a\u{1b}[2J";
    let shown = |format| {
        diff(&lines(&[name], &[vec![1]]), &lines(&[name], &[vec![2]]), &["--format", format])
    };
    assert_eq!(shown("json").json()["operators"][0]["name"], name);
    assert!(shown("text").stdout.contains(r"|*@a\u{1b}[2J"));
    let (html, markdown) = (shown("html").stdout, shown("markdown").stdout);
    assert!(html.contains("<td>&lt;/script&gt;&lt;img onerror=x&gt;") && !html.contains("<img"));
    assert!(
        markdown.contains(
            r"| \</script\>\<img onerror=x\> \|\*@&#8203;a\\u{1b}\[2J | 1.00 ms | 2.00 ms |"
        ),
        "{markdown}"
    );
}

#[test]
fn a_file_gets_the_format_of_its_extension_and_is_never_an_input() {
    let folder = TempDir::new().unwrap();
    let input = save(folder.path(), "run.jsonl", &series([10]));
    let to = |name| {
        run(tautline(["diff"]).args([&input, &input]).arg("-o").arg(folder.path().join(name)))
    };
    for (name, start) in
        [("a.html", "<!doctype"), ("a.md", "### Both"), ("a.txt", "Both runs take")]
    {
        to(name).exits(0);
        assert!(fs::read_to_string(folder.path().join(name)).unwrap().starts_with(start));
    }
    to("run.jsonl").refuses(&["is an input"]);
}

#[test]
fn a_planted_regression_is_named_and_a_rerun_passes() {
    let (_turn, folder) = (alone(), TempDir::new().unwrap());
    let [first, second, slow] = ["first", "second", "slow"].map(|name| folder.path().join(name));
    undisturbed(&first, |to| record(to, "relay", &[]));
    undisturbed(&second, |to| record(to, "relay", &[]));
    // It was the smallest of the three legs.
    undisturbed(&slow, |to| record(to, "relay", &["--speedup", "LastLeg=0.04"]));
    let gate = |after| {
        run(tautline(["diff", "--format", "json", "--fail-above", "25%"]).args([&first, after]))
    };
    gate(&second).exits(0);
    let result: Value = serde_json::from_str(&gate(&slow).exits(1).stdout).unwrap();
    let top = &result["operators"][0];
    assert_eq!(
        (&top["name"], &top["within_noise"]),
        (&json!("LastLeg"), &json!(false)),
        "{result}"
    );
}

#[test]
fn a_change_in_part_of_a_run_does_not_pass_for_noise() {
    let slow_end = (0..1000).map(|epoch| if epoch < 820 { 1 } else { 100 });
    diff(&series([1; 1000]), &series(slow_end), &["--fail-above", "10%"]).exits(1);
}

#[test]
fn an_operator_of_one_run_alone_is_added_or_removed_and_never_noise() {
    // It works in one epoch only, as a hiccup would.
    let epochs: Vec<_> = (0..40).map(|epoch| vec![10, if epoch == 7 { 50 } else { 0 }]).collect();
    let (without, with) = (series([10; 40]), lines(&["Map", "Compact"], &epochs));
    for (runs, end) in
        [([&without, &with], "| added | +50.0 ms |"), ([&with, &without], "| removed | -50.0 ms |")]
    {
        let page = diff(runs[0], runs[1], &["--format", "markdown"]).exits(0).stdout;
        assert!(
            page.lines().any(|row| row.starts_with("| Compact |") && row.ends_with(end)),
            "{page}"
        );
    }
}

fn diff_sets(before: &[Vec<Value>], after: &[Vec<Value>], flags: &[&str]) -> Finished {
    let (folder, mut command) = (TempDir::new().unwrap(), tautline(["diff"]));
    for (flag, runs) in [("--before", before), ("--after", after)] {
        let file = |(run, index): (&Vec<Value>, u8)| {
            save(folder.path(), &format!("run{flag}-{index}"), run)
        };
        command.arg(flag).args(runs.iter().zip(0..).map(file));
    }
    run(command.args(flags))
}

#[test]
fn several_runs_give_a_verdict_that_one_disturbed_run_does_not_sway() {
    let runs = |times: &[u64]| Vec::from_iter(times.iter().map(|&ms| series([ms; 8])));
    let before = runs(&[100, 102, 160, 101, 99]);
    for (after, verdict, status) in [
        (&[110, 112, 109, 111, 113][..], "slower", 1),
        (&[90, 92, 89, 150, 91], "faster", 0),
        (&[101, 170, 99, 103, 100], "cannot_tell", 0),
        (&[200], "slower", 1),
    ] {
        let result = diff_sets(&before, &runs(after), &["--fail-above", "5%", "--format", "json"]);
        let result: Value = serde_json::from_str(&result.exits(status).stdout).unwrap();
        assert_eq!(result["verdict"], verdict, "{}", result["duration"]);
        let [low, high] =
            ["low", "high"].map(|end| result["duration"]["interval"][end].as_f64().unwrap());
        assert!((low..=high).contains(&result["duration"]["change"].as_f64().unwrap()));
    }
    let text = diff_sets(&before, &runs(&[110, 112, 109, 111, 113]), &[]).exits(0).stdout;
    // Each side's figure is that of its fastest run: 109 ms against 99 ms.
    assert!(text.starts_with("Slower: the run's length changed by +10.1% (+"), "{text}");
    run(&mut tautline(["diff", "--before", "a", "b"])).refuses(&["--after"]);
}

#[test]
fn an_incomplete_run_is_said_first_in_every_format_and_never_passes() {
    let whole = series([10; 8]);
    let lost = json!({"fact": {"problem": {"kind": "lost_worker", "count": 1, "message": "gone"}}});
    let killed = [series([12; 3]), vec![lost]].concat();
    for format in ["text", "markdown", "html"] {
        let page = diff(&whole, &killed, &["--format", format]).exits(0).stdout;
        let first = page.lines().find(|line| format != "html" || line.starts_with("<h1>")).unwrap();
        assert!(first.contains("is incomplete") && !page.contains("shorter"), "{page}");
    }
    let gate = ["--fail-above", "10%", "--format", "json"];
    let sets = [vec![whole.clone(); 3], vec![whole.clone(), killed.clone(), whole.clone()]];
    for result in [diff(&killed, &whole, &gate), diff_sets(&sets[0], &sets[1], &gate)] {
        let result: Value = serde_json::from_str(&result.exits(1).stdout).unwrap();
        assert_eq!(
            (&result["complete"], &result["verdict"]),
            (&json!(false), &json!("cannot_tell"))
        );
    }
}
