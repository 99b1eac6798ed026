//! `tautline check`: each measure, the selectors, holding and resolving, and mistakes in rules.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tautline_tests::{Finished, alone, record, repository, run, tautline};
use tempfile::TempDir;

/// In each epoch `Parse` runs on worker 0, a message flies, and `Join` in `Loop` runs on worker 1.
/// Each entry has those three times in milliseconds.
fn relay(folder: &Path, epochs: &[[u64; 3]]) -> PathBuf {
    let mut lines = vec![
        json!({"operator_id": 1, "name": "Parse"}),
        json!({"operator_id": 2, "name": "Join", "parent": 3}),
        json!({"operator_id": 3, "name": "Loop"}),
    ];
    let mut now = 0;
    for (epoch, [parse, flight, join]) in epochs.iter().enumerate() {
        let mut log = |after: u64, worker: u64, activity: &str, event: &str| {
            now += after * 1_000_000;
            let mut line = json!({
                "timestamp": now, "epoch": epoch, "local_worker": worker,
                "activity_type": activity, "event_type": event,
            });
            match activity {
                "Processing" => line["operator_id"] = json!(worker + 1),
                _ => line["remote_worker"] = json!(1 - worker),
            }
            lines.push(line);
        };
        log(0, 0, "Processing", "Start");
        log(*parse, 0, "Processing", "End");
        log(0, 0, "DataMessage", "Sent");
        log(*flight, 1, "DataMessage", "Received");
        log(0, 1, "Processing", "Start");
        log(*join, 1, "Processing", "End");
        log(0, 1, "ControlMessage", "Sent");
        log(0, 0, "ControlMessage", "Received");
    }
    let path = folder.join("relay.jsonl");
    fs::write(&path, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    path
}

fn check(epochs: &[[u64; 3]], rules: &str, flags: &[&str]) -> Finished {
    let folder = TempDir::new().unwrap();
    let mut command = tautline(["check"]);
    command.arg(relay(folder.path(), epochs)).args(flags);
    if !rules.is_empty() {
        fs::write(folder.path().join("rules.toml"), rules).unwrap();
        command.arg("--rules").arg(folder.path().join("rules.toml"));
    }
    run(&mut command)
}

/// The alerts of one rule, whose exit status must agree with them.
fn alerts(epochs: &[[u64; 3]], rule: &str) -> Vec<Value> {
    let finished = check(epochs, &format!("[[rule]]\n{rule}"), &["--format", "json"]);
    let result: Value = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
    let alerts = result["alerts"].as_array().unwrap().clone();
    assert_eq!(result["passed"], alerts.is_empty());
    finished.exits(i32::from(!alerts.is_empty()));
    alerts
}

/// Such as `+2 -4` for firing in epoch 2 and resolving in epoch 4.
fn story(alerts: &[Value]) -> String {
    let sign = |alert: &Value| if alert["state"] == "fired" { '+' } else { '-' };
    let steps = alerts.iter().map(|alert| format!("{}{}", sign(alert), alert["window"]["epoch"]));
    steps.collect::<Vec<_>>().join(" ")
}

const CALM: [u64; 3] = [6, 1, 3];
const SLOW: [u64; 3] = [6, 4, 30];

#[test]
fn an_alert_carries_its_window_and_path() {
    let found = alerts(&[CALM, SLOW, CALM], "measure = 'epoch_latency'\nabove = '20ms'");
    assert_eq!(story(&found), "+1 -2");
    assert_eq!(found[0]["id"], found[1]["id"]);
    assert_eq!((&found[0]["value"], &found[0]["at_ns"]), (&json!(40e6), &json!(50_000_000)));
    let top = &found[0]["window"]["critical_path"]["by_operator"][0];
    assert_eq!((&top["name"], &top["ns"]), (&json!("Join"), &json!(30_000_000)));
    assert_eq!(story(&alerts(&[CALM, SLOW], "measure = 'epoch_latency'\nabove = '40ms'")), "");
}

#[test]
fn each_measure_names_its_culprit() {
    let first = |rule| alerts(&[CALM, SLOW, CALM], rule).remove(0);
    let long = first("measure = 'activation'\nabove = '10ms'");
    assert_eq!(json!([long["name"], long["worker"], long["value"]]), json!(["Join", 1, 30e6]));
    let flight = first("measure = 'flight'\nabove = '2ms'");
    assert_eq!(json!([flight["from"], flight["to"], flight["value"]]), json!([0, 1, 4e6]));
    let share = first("measure = 'path_share'\nabove = '70%'");
    assert_eq!(json!([share["name"], share["value"]]), json!(["Join", 0.75]));
    let skew = first("measure = 'skew'\nabove = 1.5");
    assert_eq!(json!([skew["name"], skew["worker"], skew["value"]]), json!(["Parse", 0, 2.0]));
    let stall = alerts(&[CALM, SLOW, SLOW], "measure = 'no_progress'\nabove = '15ms'");
    assert_eq!(story(&stall), "+1 -1 +2 -2");
}

#[test]
fn a_rule_holds_before_it_fires_and_before_it_resolves() {
    let middling = [6, 1, 11];
    let epochs = [SLOW, CALM, SLOW, SLOW, middling, CALM, SLOW, CALM, CALM];
    let told = |more: &str| {
        story(&alerts(&epochs, &format!("measure = 'epoch_latency'\nabove = '20ms'\n{more}")))
    };
    assert_eq!(told(""), "+0 -1 +2 -4 +6 -7");
    assert_eq!(told("for = 2"), "+3 -4");
    assert_eq!(told("for = 3"), "");
    assert_eq!(told("for = 2\nresolve_at = '15ms'"), "+3 -5");
    assert_eq!(told("for = 2\nresolve_at = '15ms'\nresolve_after = 2"), "+3 -8");
}

#[test]
fn selectors_combine() {
    let shares = |select: &str| {
        let found = alerts(
            &[CALM, CALM],
            &format!("measure = 'path_share'\nabove = '1%'\nselect = {select}"),
        );
        found.iter().map(|alert| alert["value"].as_f64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(shares("{ operator = '*' }"), [0.6, 0.3]);
    assert_eq!(shares("{ operator = 'J?i*' }"), [0.3]);
    assert_eq!(shares("{ operator = 'Loop/*' }"), [0.3]);
    assert_eq!(shares("{ not = { operator = 2 } }"), [0.6]);
    assert_eq!(shares("{ worker = 'worker 1' }"), [0.3]);
    assert_eq!(shares("{ link = '0 -> *' }"), [0.1]);
    assert_eq!(shares("{ all = [{ operator = '*' }, { not = { worker = 1 } }] }"), [0.6]);
    assert_eq!(shares("{ any = [{ operator = 'Join' }, { link = '*' }] }\nper = 'total'"), [0.4]);
}

#[test]
fn the_bottleneck_moves_only_when_the_new_one_lasts() {
    let epochs = [CALM, CALM, SLOW, CALM, SLOW, SLOW, SLOW, SLOW];
    let found = alerts(&epochs, "measure = 'bottleneck_moves'\nfor = 2\nresolve_after = 2");
    assert_eq!(story(&found), "+5 -7");
    assert!(found[0]["message"].as_str().unwrap().contains("from Parse to Join in Loop"));
}

#[test]
fn flags_give_the_common_limits() {
    let text =
        check(&[CALM, SLOW], "", &["--max-epoch", "20ms", "--max-flight", "1s"]).exits(1).stdout;
    assert!(text.starts_with("1 of 2 rules fired in 2 epochs."), "{text}");
    assert!(text.contains("--max-epoch: Epoch 1 took 40.0 ms; the limit is 20.0 ms."), "{text}");
    check(&[CALM, SLOW], "", &["--max-epoch", "20ms", "--hold", "2"]).exits(0);
    check(&[CALM], "", &[]).refuses(&["nothing to check"]);
    check(&[CALM], "", &["--max-share", "60"]).refuses(&["percentage"]);
    check(&[CALM], "", &["--max-epoch", "1s", "--window", "1ms"]).refuses(&["--window"]);
}

#[test]
fn a_run_that_never_advances_is_one_epoch() {
    let limit = |limit| {
        run(tautline(["check", "--max-epoch", limit]).arg(repository("tests/cases/relay.jsonl")))
    };
    assert!(limit("19ms").exits(1).stdout.contains("Epoch 0 took 20.0 ms"));
    limit("20ms").exits(0);
}

#[test]
fn a_rule_that_selects_nothing_is_pointed_out() {
    let rules = "[[rule]]\nmeasure = 'activation'\nabove = '1ms'\nselect = { operator = 'Jion' }";
    assert!(check(&[CALM], rules, &[]).exits(0).stderr.contains("selects nothing"));
    check(&[CALM], rules, &["--strict"]).exits(1);
}

#[test]
fn a_mistake_is_reported_with_its_line_before_the_input_is_opened() {
    let mistakes = [
        ("measure = 'latency'", 3, "epoch_latency"),
        ("measure = 'flight'", 3, "`above`"),
        ("measure = 'flight'\nabove = 5", 4, "250ms"),
        ("measure = 'flight'\nabove = 5ms", 4, ""),
        ("measure = 'flight'\nabove = '5ms'\nfro = 2", 5, "`fro`"),
        ("measure = 'flight'\nabove = '5ms'\nfor = '2s'", 5, "number of windows"),
        ("measure = 'flight'\nabove = '5ms'\nresolve_at = '6ms'", 5, "higher"),
        ("measure = 'flight'\nabove = '5ms'\nselect = { link = '0' }", 5, "0 -> 1"),
        ("measure = 'flight'\nabove = '5ms'\nselect.operator = 'A'", 5, "not measured on"),
        ("measure = 'flight'\nabove = '5ms'\nper = 'operator'", 5, "[link, total]"),
        ("measure = 'skew'\nabove = 2\n[rule.select]\noperator = ['A']", 6, "`any`"),
        ("measure = 'path_share'\nabove = 0.5", 4, "percentage"),
        ("measure = 'no_progress'\nabove = '1s'\nfor = 2", 5, "does not apply"),
        ("measure = 'skew'\nabove = 2\n[[rule]]\nmeasure = 'skew'\nabove = 3", 6, "another rule"),
    ];
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("rules.toml");
    for (rule, line, cause) in mistakes {
        fs::write(&path, format!("\u{feff}# Saved on Windows\r\n[[rule]]\r\n{rule}")).unwrap();
        run(tautline(["check", "missing", "--rules"]).arg(&path))
            .refuses(&[&format!("rules.toml, line {line}:"), cause]);
    }
}

#[test]
fn rules_as_people_save_them_give_the_clean_answer() {
    let answer = |rules| check(&[SLOW, SLOW], rules, &["--format", "json"]).exits(1).stdout;
    let clean = answer("[[rule]]\nmeasure = 'skew'\nper = 'total'\nabove = 1.5\nfor = 2\n");
    let saved = [
        "\u{feff}[[rule]]\r\n\r\nmeasure = 'skew' # why\r\nper = 'total'\r\nabove = 1.5\r\nfor = 2",
        "[[rule]]\nname = ''\nmeasure = 'SKEW'\nper = 'Total'\nabove = '1.5'\nfor = '2'\n",
    ];
    saved.into_iter().for_each(|rules| assert_eq!(answer(rules), clean, "{rules}"));
}

#[test]
fn a_real_program_fails_the_rule_for_its_planted_bottleneck() {
    let (_turn, folder) = (alone(), TempDir::new().unwrap());
    let recording = folder.path().join("run");
    record(&recording, "relay", &["--epochs", "20"]);
    let flags = ["check", "--format", "json", "--max-share", "40%", "--hold", "3"];
    let result: Value =
        serde_json::from_str(&run(tautline(flags).arg(&recording)).exits(1).stdout).unwrap();
    assert!(result["alerts"].as_array().unwrap().iter().any(|alert| alert["name"] == "MiddleLeg"));
}
