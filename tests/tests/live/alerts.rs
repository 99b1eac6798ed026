//! Alerts reach their subscribers, and no subscriber holds the analysis up.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::Value;
use tautline_tests::{run, tautline};

use crate::support::*;

fn hook() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/hook", listener.local_addr().unwrap());
    (listener, url)
}

fn answer(listener: &TcpListener) -> Value {
    let mut request = BufReader::new(listener.accept().unwrap().0);
    let head = (&mut request).lines().map(|line| line.unwrap().to_lowercase());
    let head: Vec<_> = head.take_while(|line| !line.is_empty()).collect();
    assert!(
        head[0].starts_with("post /hook")
            && head.contains(&"content-type: application/json".into())
    );
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    request.read_exact(&mut body).unwrap();
    request.get_mut().write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n").unwrap();
    serde_json::from_slice(&body).unwrap()
}

fn listen(flags: &[&str]) -> (Profiler, String) {
    let mut command = live("watch", &["--listen", "127.0.0.1:0", "--max-epoch", "15ms"]);
    let profiler = Profiler::start(command.args(flags).env("NO_PROXY", "*"));
    let address = profiler.address();
    (profiler, address)
}

#[test]
fn an_alert_fires_and_resolves_with_its_evidence_everywhere() {
    let (log, (listener, url)) = (tempfile::NamedTempFile::new().unwrap(), hook());
    let (profiler, address) =
        listen(&["--webhook", &url, "--alert-log", log.path().to_str().unwrap()]);
    for mut worker in puppets(&address) {
        worker.run(0..3);
        worker.finish(5..8);
    }
    let posted = [answer(&listener), answer(&listener)];
    let results = profiler.exits(1);

    assert_eq!(
        posted.each_ref().map(|alert| alert["state"].as_str().unwrap()),
        ["fired", "resolved"]
    );
    assert_eq!(posted[0]["window"], results.epochs()[3]);
    let logged = std::fs::read_to_string(log.path()).unwrap();
    assert_eq!(logged.lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>(), posted);
    assert!(results.lines.iter().filter(|line| line["type"] == "alert").eq(&posted));
    assert!(results.stderr.contains("Epoch 5 took 30.0 ms"), "{}", results.stderr);
}

#[test]
fn slack_gets_plain_text() {
    let (rules, (listener, url)) = (tempfile::NamedTempFile::new().unwrap(), hook());
    let rule = "[[rule]]\nname = '<!channel> & *all*'\nmeasure = 'epoch_latency'\nabove = '15ms'";
    std::fs::write(&rules, rule).unwrap();
    let mut command = live("watch", &["--listen", "127.0.0.1:0", "--slack", &url, "--rules"]);
    let profiler = Profiler::start(command.arg(rules.path()).env("NO_PROXY", "*"));
    for mut worker in puppets(&profiler.address()) {
        worker.run(0..3);
        worker.finish(5..8);
    }
    let expected = [
        "fired in a stream: Epoch 5 took 30.0 ms; the limit is 15.0 ms.",
        "resolved in a stream: Epoch 6 took 10.0 ms; the limit is 15.0 ms.",
    ];
    for words in expected {
        let text = format!("&lt;!channel&gt; &amp; *all* {words}");
        assert_eq!(answer(&listener), serde_json::json!({"text": text, "mrkdwn": false}));
    }
    profiler.exits(1);
}

#[test]
fn a_webhook_that_never_answers_delays_no_window() {
    let (_deaf, url) = hook();
    let (profiler, address) = listen(&["--webhook", &url]);
    for mut worker in puppets(&address) {
        (0..400).for_each(|round| worker.run(4 * round..4 * round + 2));
        worker.writer.goodbye().unwrap();
    }
    // At five seconds for each of them, waiting would outlast the test's patience.
    let results = profiler.exits(1);
    assert_eq!(results.windows.len(), 800);
    assert!(results.stderr.contains("798 alerts did not reach the webhook"), "{}", results.stderr);
}

#[test]
fn a_webhook_that_fails_is_named_without_its_url() {
    let (listener, url) = hook();
    let (profiler, address) = listen(&["--webhook", &url.replace("http:", "https:")]);
    for mut worker in puppets(&address) {
        worker.run(0..1);
        worker.finish(3..4);
    }
    let mut greeting = [0];
    listener.accept().unwrap().0.read_exact(&mut greeting).unwrap();
    assert_eq!(greeting, [0x16], "a TLS handshake begins");
    let stderr = profiler.exits(1).stderr;
    assert!(stderr.contains("cannot send an alert to the webhook") && !stderr.contains("/hook"));
}

#[test]
fn a_mistake_is_reported_before_the_program_starts() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rules.toml"), "[[rule]]\n\nmeasure = \"speed\"\n").unwrap();
    std::fs::write(folder.path().join("sound.toml"), "[[rule]]\nmeasure = 'skew'\nabove = 2")
        .unwrap();
    let mistakes: [(&[&str], &str); 7] = [
        (&["--rules", "sound.toml", "--alert-log", "sound.toml"], "is an input"),
        (&["--rules", "rules.toml"], "line 3"),
        (&["--max-epoch", "1s", "--webhook", "localhost"], "http://"),
        (&["--max-epoch", "1s", "--alert-log", "absent/log"], "absent/log"),
        (&["--alert-log", "log"], "--rules"),
        (&["--slack", "http://127.0.0.1:1"], "--rules"),
        (&["--max-epoch", "1s", "--alertmanager", "localhost"], "--alertmanager must be"),
    ];
    for (flags, words) in mistakes {
        let mut command = tautline(["watch"]);
        run(command.args(flags).args(["--", "touch", "started"]).current_dir(&folder))
            .refuses(&[words]);
        assert!(!folder.path().join("started").exists());
    }
}

#[test]
fn an_epoch_that_never_closes_breaks_the_limit_too() {
    let mut command =
        live("watch", &["--no-dashboard", "--duration", "2s", "--max-epoch", "100ms", "--"]);
    let results = Profiler::start(command.arg(tautline_tests::binary("stuck-input"))).exits(1);
    assert!(results.lines.iter().any(|line| line["type"] == "alert" && line["state"] == "fired"));
}

#[test]
fn a_rule_that_selects_nothing_is_named() {
    let rules = tempfile::NamedTempFile::new().unwrap();
    let rule = "[[rule]]\nname = \"typo\"\nmeasure = \"activation\"\nabove = \"1s\"\nselect = { operator = \"Jion\" }\n";
    std::fs::write(&rules, rule).unwrap();
    let (profiler, address) = Profiler::listen(&[
        "--no-dashboard",
        "--strict",
        "--rules",
        rules.path().to_str().unwrap(),
    ]);
    puppets(&address).into_iter().for_each(|worker| worker.finish(0..3));
    assert!(profiler.exits(1).stderr.contains("the rule \"typo\" selects nothing"));
}
